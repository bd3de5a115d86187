#include "routing/pattern.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "routing/name.h"

namespace drover {
namespace {

using Kind = KeyPattern::Kind;
constexpr auto npos = std::string_view::npos;
constexpr std::size_t kMaxCaptures = 32;
constexpr std::size_t kMaxSize = 4096;

bool strip_front(std::string_view& key, std::string_view literal) {
  if (!key.starts_with(literal)) return false;
  key.remove_prefix(literal.size());
  return true;
}

bool strip_back(std::string_view& key, std::string_view literal) {
  if (!key.ends_with(literal)) return false;
  key.remove_suffix(literal.size());
  return true;
}

bool allows(Kind kind, std::string_view value) {
  if (value.empty()) return false;
  if (kind == Kind::integer) return to_integer(value).has_value();
  return kind == Kind::any || value.find(':') == npos;
}

/// Whether a capture is told from the literal beside it, whose nearest byte is `edge`.
bool is_bounded(Kind kind, std::string_view literal, char edge) {
  return kind == Kind::integer ? !is_digit(edge) : kind == Kind::segment && literal.find(':') != npos;
}

/// The bounded capture at the start of `key`, which `next` follows; empty if there is none.
std::string_view front_capture(std::string_view key, Kind kind, std::string_view next) {
  if (kind == Kind::integer) {
    return {key.begin(), std::find_if_not(key.begin() + (key.starts_with('-') ? 1 : 0), key.end(), is_digit)};
  }
  const auto colon = key.find(':');
  const auto lead = next.find(':');
  return key.substr(0, colon == npos || colon < lead ? 0 : colon - lead);
}

/// The bounded capture at the end of `key`, which follows `previous`; empty if there is none.
std::string_view back_capture(std::string_view key, Kind kind, std::string_view previous) {
  if (kind == Kind::integer) {
    auto begin = std::find_if_not(key.rbegin(), key.rend(), is_digit).base();
    // In `{slug}-{id:int}` the dash is the pattern's, not a sign.
    if (begin != key.begin() && begin[-1] == '-' && !previous.ends_with('-')) --begin;
    return {begin, key.end()};
  }
  const auto colon = key.rfind(':');
  const auto begin = colon == npos ? npos : colon + previous.size() - previous.rfind(':');
  return key.substr(std::min(begin, key.size()));
}

}  // namespace

Result<KeyPattern> KeyPattern::parse(std::string_view text) {
  if (text.empty()) return Failed{"is empty; write a pattern such as product:{id}"};
  if (text.size() > kMaxSize) return Failed{fmt::format("is longer than {} bytes", kMaxSize)};
  KeyPattern pattern;
  pattern.text_ = text;
  while (!text.empty()) {
    const char c = text.front();
    if (c != '{' && c != '}') {
      pattern.literals_.back() += c;
      text.remove_prefix(1);
    } else if (text.starts_with("{{") || text.starts_with("}}")) {
      pattern.literals_.back() += c;
      text.remove_prefix(2);
    } else if (const auto close = text.find('}'); c == '{' && close != npos) {
      if (auto added = pattern.add_capture(text.substr(1, close - 1)); !added) return added.failure();
      text.remove_prefix(close + 1);
    } else {
      return Failed{fmt::format("has an unmatched {0}; write {0}{0} for a literal brace", c)};
    }
  }
  if (auto chosen = pattern.choose_pivot(); !chosen) return chosen.failure();
  return pattern;
}

Status KeyPattern::add_capture(std::string_view inside) {
  const auto name = leading_name(inside);
  const auto type = inside.substr(name.size());
  if (name.empty() || !(type.empty() || is_word(type, ":int") || is_word(type, ":any"))) {
    return Failed{fmt::format("has {{{}}}; write {{name}}, {{name:int}} or {{name:any}}, and double a literal brace",
                              printable(inside, 40))};
  }
  if (std::ranges::find(captures_, name, &Capture::name) != captures_.end()) {
    return Failed{fmt::format("has {{{}}} twice; give each capture its own name", name)};
  }
  if (!captures_.empty() && literals_.back().empty()) {
    return Failed{
        fmt::format("has nothing between {{{}}} and {{{}}}; part them with a colon", captures_.back().name, name)};
  }
  if (captures_.size() == kMaxCaptures) return Failed{fmt::format("has more than {} captures", kMaxCaptures)};
  captures_.push_back({std::string(name), type.empty()            ? Kind::segment
                                          : is_word(type, ":int") ? Kind::integer
                                                                  : Kind::any});
  literals_.emplace_back();
  return Done{};
}

Status KeyPattern::choose_pivot() {
  while (pivot_ + 1 < captures_.size() &&
         is_bounded(captures_[pivot_].kind, literals_[pivot_ + 1], literals_[pivot_ + 1].front())) {
    ++pivot_;
  }
  for (std::size_t i = pivot_ + 1; i < captures_.size(); ++i) {
    if (is_bounded(captures_[i].kind, literals_[i], literals_[i].back())) continue;
    return Failed{fmt::format(
        "is ambiguous: nothing shows where {{{}}} ends and {{{}}} begins; part them with a colon, make one an :int, "
        "and use :any at most once",
        captures_[pivot_].name, captures_[i].name)};
  }
  return Done{};
}

template <class Found>
bool KeyPattern::split(std::string_view key, Found found) const {
  if (!strip_front(key, prefix())) return false;
  if (captures_.empty()) return key.empty();
  if (!strip_back(key, literals_.back())) return false;
  const auto take = [&](std::size_t index, std::string_view value) {
    found(index, value);
    return allows(captures_[index].kind, value);
  };
  for (std::size_t i = 0; i < pivot_; ++i) {
    const auto value = front_capture(key, captures_[i].kind, literals_[i + 1]);
    key.remove_prefix(value.size());
    if (!take(i, value) || !strip_front(key, literals_[i + 1])) return false;
  }
  for (std::size_t i = captures_.size() - 1; i > pivot_; --i) {
    const auto value = back_capture(key, captures_[i].kind, literals_[i]);
    key.remove_suffix(value.size());
    if (!take(i, value) || !strip_back(key, literals_[i])) return false;
  }
  return take(pivot_, key);
}

bool KeyPattern::matches(std::string_view key) const {
  return split(key, [](std::size_t, std::string_view) {});
}

std::optional<Captures> KeyPattern::capture(std::string_view key) const {
  Captures values(captures_.size());
  if (!split(key, [&](std::size_t index, std::string_view value) { values[index] = value; })) return std::nullopt;
  return values;
}

std::optional<std::string> KeyPattern::key_for(std::span<const std::string> values) const {
  if (values.size() != captures_.size()) return std::nullopt;
  std::string key = prefix();
  for (std::size_t i = 0; i < values.size(); ++i) key.append(values[i]).append(literals_[i + 1]);
  bool same = true;
  const auto compare = [&](std::size_t index, std::string_view value) { same = same && value == values[index]; };
  if (!split(key, compare) || !same) return std::nullopt;
  return key;
}

bool KeyPattern::covers(const KeyPattern& other) const {
  if (!other.prefix().starts_with(prefix())) return false;
  if (other.captures_.empty()) return matches(other.prefix());
  if (captures_.size() == 1 && captures_.front().kind == Kind::any &&
      other.literals_.back().ends_with(literals_.back())) {
    return true;
  }
  const auto includes = [](const Capture& wide, const Capture& narrow) {
    return wide.kind == narrow.kind || wide.kind == Kind::any ||
           (wide.kind == Kind::segment && narrow.kind == Kind::integer);
  };
  return literals_ == other.literals_ && std::ranges::equal(captures_, other.captures_, includes);
}

}  // namespace drover
