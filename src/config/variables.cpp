#include "config/variables.h"

#include <fmt/format.h>

#include "routing/name.h"

namespace drover::config {
namespace {

/// `reference` is what stands between the braces.
Result<std::string> value_of(std::string_view reference, const Environment& environment) {
  const std::string name(leading_name(reference));
  const auto rest = reference.substr(name.size());
  const auto value = environment.variable(name);
  if (rest.empty()) {
    if (value) return *value;
    return Failed{fmt::format("the environment variable {0} is not set; set it, or write ${{{0}:-default}}", name)};
  }
  if (!rest.starts_with(":-") || rest.find("${") != std::string_view::npos) {
    return Failed{"a variable is written ${NAME} or ${NAME:-default}; write $${ for the text ${"};
  }
  return value && !value->empty() ? *value : std::string(rest.substr(2));
}

}  // namespace

Result<std::string> expand_variables(std::string_view text, const Environment& environment) {
  const auto is_reference = [](std::string_view rest) {
    return rest.starts_with("${") && !leading_name(rest.substr(2)).empty();
  };
  std::string result;
  while (!text.empty()) {
    if (text.starts_with('$') && is_reference(text.substr(1))) {
      result += '$';
      text.remove_prefix(2);
    } else if (is_reference(text)) {
      const auto close = text.find('}');
      if (close == std::string_view::npos) return Failed{"has ${ without }; write $${ for the text ${"};
      const auto value = value_of(text.substr(2, close - 2), environment);
      if (!value) return value.failure();
      result += *value;
      text.remove_prefix(close + 1);
    } else {
      result += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace drover::config
