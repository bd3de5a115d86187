#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drover::resp {

/// The words of a command typed as a line, with Redis's quoting; nothing if the quotes do not balance.
std::optional<std::vector<std::string>> split_inline(std::string_view line);

}  // namespace drover::resp
