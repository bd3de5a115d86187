#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace drover::bench {

/// The value that `key` holds: its own name, padded to `size`, so that a reply meant for another key is caught.
inline std::string padded(std::string key, std::size_t size) {
  key.resize(size, '.');
  return key;
}

/// Builds RESP bytes: requests, and the replies that they must get.
class Frames {
 public:
  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  Frames& append(const Frames& more) {
    bytes_.append(more.bytes_);
    return *this;
  }
  Frames& line(std::string_view text) {
    bytes_.append(text).append("\r\n");
    return *this;
  }
  Frames& array(std::size_t count) { return header('*', count); }
  Frames& bulk(std::string_view text) { return header('$', text.size()).line(text); }

  /// `bulk(padded(key, size))`, without the copy.
  Frames& value(std::string_view key, std::size_t size) {
    header('$', size).bytes_.append(key).append(size - key.size(), '.');
    return line("");
  }

  template <class... Words>
  Frames& command(const Words&... words) {
    array(sizeof...(words));
    (bulk(words), ...);
    return *this;
  }

 private:
  Frames& header(char type, std::size_t count) {
    bytes_.push_back(type);
    const fmt::format_int digits(count);
    return line({digits.data(), digits.size()});
  }

  std::string bytes_;
};

}  // namespace drover::bench
