#pragma once

#include <zlib.h>

#include <functional>
#include <string_view>

namespace drover::sources {

/// Inflates a gzip stream piece by piece. libcurl's own decoder would pass a cut stream as whole.
class Gunzip {
 public:
  Gunzip();
  ~Gunzip();
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;

  /// False if the stream is damaged, or `sink` refuses more.
  bool write(std::string_view bytes, const std::function<bool(std::string_view)>& sink);
  bool complete() const { return complete_; }

 private:
  z_stream stream_{};
  bool complete_ = false;
};

}  // namespace drover::sources
