#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace drover {

/// What a key's `{name}` parts hold, in the pattern's order.
using Captures = std::vector<std::string>;

/// A route's `key`, such as `product:{id:int}`. No capture is ever empty.
class KeyPattern {
 public:
  enum class Kind { segment, integer, any };
  struct Capture {
    std::string name;
    Kind kind;
    bool operator==(const Capture&) const = default;
  };

  static Result<KeyPattern> parse(std::string_view text);

  const std::string& text() const { return text_; }
  const std::vector<Capture>& captures() const { return captures_; }

  /// Allocates nothing.
  bool matches(std::string_view key) const;
  std::optional<Captures> capture(std::string_view key) const;
  /// The key that has these captures, if the pattern allows them.
  std::optional<std::string> key_for(std::span<const std::string> values) const;

  bool operator==(const KeyPattern&) const = default;

 private:
  std::string text_;
  std::vector<Capture> captures_;
};

}  // namespace drover
