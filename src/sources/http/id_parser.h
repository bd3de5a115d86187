#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace drover::sources {

/// Reads a listing piece by piece: a JSON array of strings and numbers, or one id to a line.
class IdParser {
 public:
  /// Returns false to stop.
  using Emit = std::function<bool(std::string)>;

  explicit IdParser(Emit emit);
  ~IdParser();

  Status write(std::string_view bytes);
  /// `delimited` says that the transport would have noticed a cut.
  Status finish(bool delimited);

 private:
  struct Array;

  Status begin();
  Status write_lines(std::string_view bytes);
  Status end_line();

  Emit emit_;
  bool lines_ = false;
  std::unique_ptr<Array> array_;
  std::string pending_;  // the first bytes, until they show the form; then an unfinished line
};

}  // namespace drover::sources
