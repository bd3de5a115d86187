#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.h"
#include "routing/pattern.h"

namespace drover {

/// A `query` or a `path`: text with holes for a key's captures. The sources decide how a hole is filled.
class Template {
 public:
  /// `sql` is PostgreSQL's. The dialects differ in how they quote, comment and mark parameters.
  enum class Syntax { sql, mysql, sqlite, path };
  struct Hole {
    std::size_t capture;  // index into the pattern's captures
    bool operator==(const Hole&) const = default;
  };
  using Piece = std::variant<std::string, Hole>;

  static Result<Template> parse(std::string_view text, Syntax syntax, const KeyPattern& pattern);

  const std::string& text() const { return text_; }
  const std::vector<Piece>& pieces() const { return pieces_; }
  bool has_holes() const;

  bool operator==(const Template&) const = default;

 private:
  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace drover
