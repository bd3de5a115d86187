#include "sources/http/url.h"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <string_view>

namespace drover::sources {
namespace {

namespace urls = boost::urls;

std::size_t dot_segments(std::string_view path) {
  std::size_t count = 0;
  for (std::size_t at = 0; at <= path.size();) {
    const std::size_t end = std::min(path.find_first_of("/\\", at), path.size());
    const auto segment = path.substr(at, end - at);
    if (segment == "." || segment == "..") ++count;
    at = end + 1;
  }
  return count;
}

/// The part before the query, with captures as they are.
std::string decoded_path(const Template& path, const Captures& captures) {
  std::string result;
  for (const auto& piece : path.pieces()) {
    if (const auto* hole = std::get_if<Template::Hole>(&piece)) {
      result += captures[hole->capture];
      continue;
    }
    const auto& text = std::get<std::string>(piece);
    result += text.substr(0, text.find('?'));
    if (text.find('?') != std::string::npos) break;
  }
  return result;
}

}  // namespace

BaseUrl::BaseUrl(const std::string& url) {
  const auto parts = urls::parse_uri(url);
  if (!parts) return;  // the configuration refuses such a URL
  root = std::string(parts->scheme()) + "://" + std::string(parts->encoded_host_and_port()) +
         std::string(parts->encoded_path());
  root.erase(root.find_last_not_of('/') + 1);
  query = std::string(parts->encoded_query());
  user = parts->user();
  password = parts->password();
}

std::string BaseUrl::join(const std::string& path) const {
  std::string url = root + (path.starts_with('/') || path.starts_with('?') ? "" : "/") + path;
  if (!query.empty()) url += (path.find('?') == std::string::npos ? '?' : '&') + query;
  return url;
}

std::string render_path(const Template& path, std::span<const std::string> values, bool batch) {
  std::string result;
  for (const auto& piece : path.pieces()) {
    const auto* hole = std::get_if<Template::Hole>(&piece);
    if (hole == nullptr) {
      result += std::get<std::string>(piece);
      continue;
    }
    const char* separator = "";
    for (const auto& value : batch ? values : values.subspan(hole->capture, 1)) {
      result += std::exchange(separator, ",") + urls::encode(value, urls::unreserved_chars);
    }
  }
  return result;
}

bool climbs(const Template& path, const Captures& captures) {
  const std::size_t count = dot_segments(decoded_path(path, captures));
  return count > 0 && count > dot_segments(decoded_path(path, Captures(captures.size(), "x")));
}

}  // namespace drover::sources
