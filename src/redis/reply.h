#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

/// A decoded reply, for Drover's own conversations. Clients' replies are never decoded.
struct Reply {
  enum class Kind { nil, text, integer, array, error };

  Kind kind = Kind::nil;
  std::string text;
  std::int64_t integer = 0;
  std::vector<Reply> items;

  /// `frame` is whole, and uses only RESP2's types.
  static Reply decode(std::string_view frame);

  bool failed() const { return kind == Kind::error; }
  /// Nil if there is no such item.
  const Reply& operator[](std::size_t index) const;
  /// What follows `name` in an array of pairs; nil if nothing does.
  const Reply& field(std::string_view name) const;
  bool contains(std::string_view word) const;
};

}  // namespace drover
