#pragma once

#include <cstddef>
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
///
/// A key is read in one pass: captures are taken from its two ends, and one, the pivot, gets what lies between.
/// A pattern that cannot be read so is refused.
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

  /// What every matching key starts with.
  const std::string& prefix() const { return literals_.front(); }

  /// Allocates nothing.
  bool matches(std::string_view key) const;
  std::optional<Captures> capture(std::string_view key) const;
  /// The key that has these captures, if the pattern allows them.
  std::optional<std::string> key_for(std::span<const std::string> values) const;
  /// True only if this pattern matches every key that `other` does.
  bool covers(const KeyPattern& other) const;

  bool operator==(const KeyPattern&) const = default;

 private:
  Status add_capture(std::string_view inside);
  Status choose_pivot();
  template <class Found>
  bool split(std::string_view key, Found found) const;

  std::string text_;
  std::vector<Capture> captures_;
  std::vector<std::string> literals_{1};  // one before each capture, and one after the last
  std::size_t pivot_ = 0;
};

}  // namespace drover
