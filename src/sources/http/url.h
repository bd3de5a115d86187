#pragma once

#include <span>
#include <string>

#include "routing/template.h"

namespace drover::sources {

/// An HTTP source's `url`, taken apart.
struct BaseUrl {
  explicit BaseUrl(const std::string& url);

  /// The URL of a rendered path, without credentials.
  std::string join(const std::string& path) const;

  std::string root;   // up to the end of the path prefix, with no closing slash
  std::string query;  // sent with every request; it may hold a secret
  std::string user;
  std::string password;
};

/// Fills each hole with its capture, percent-encoded; or for a batch, with all of the ids, joined by commas.
std::string render_path(const Template& path, std::span<const std::string> values, bool batch = false);

/// Whether the captures put a `.` or `..` segment in the path, as a server that decodes it first would see it.
bool climbs(const Template& path, const Captures& captures);

}  // namespace drover::sources
