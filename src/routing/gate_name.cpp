#include "routing/gate_name.h"

#include <fmt/format.h>

#include "routing/slot.h"

namespace drover {
namespace {
constexpr std::string_view kOpening = "gate:{";
}

std::string gate_name(std::string_view prefix, std::string_view key) {
  if (key.find('}') == std::string_view::npos) return fmt::format("{}{}{}}}", prefix, kOpening, key);
  const auto tag = hash_tag(key);
  return fmt::format("{}{}{}}}{}", prefix, kOpening, tag.empty() ? tag_for(slot_of(key)) : std::string(tag), key);
}

std::optional<std::string_view> key_of_gate(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix) || !name.substr(prefix.size()).starts_with(kOpening)) return std::nullopt;
  name.remove_prefix(prefix.size() + kOpening.size());
  const auto close = name.find('}');
  if (close == std::string_view::npos) return std::nullopt;
  return close + 1 == name.size() ? name.substr(0, close) : name.substr(close + 1);
}

}  // namespace drover
