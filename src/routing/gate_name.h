#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace drover {

/// The name of `key`'s gate, which is in the same cluster slot. Part of stored format 1:
/// `PREFIXgate:{KEY}` if the key holds no `}`, and otherwise `PREFIXgate:{TAG}KEY`, where TAG is the key's
/// hash tag or, if it has none, the smallest decimal number in its slot.
std::string gate_name(std::string_view prefix, std::string_view key);

/// The key whose gate is `name`, if it is one.
std::optional<std::string_view> key_of_gate(std::string_view prefix, std::string_view name);

}  // namespace drover
