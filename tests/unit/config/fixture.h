#pragma once

#include <map>
#include <string>

#include "config/load.h"

namespace drover::test {

using Strings = std::map<std::string, std::string>;

/// Loads `yaml` as /etc/drover/d.yaml, in a world that has only these files and variables.
LoadedConfig load(const std::string& yaml, Strings files = {}, const Strings& variables = {});
/// Throws with the problems, if there are any.
Config valid(const std::string& yaml, const Strings& files = {}, const Strings& variables = {});
/// One a line, each starting with its line's number.
std::string problems_of(const std::string& yaml, const Strings& files = {}, const Strings& variables = {});

}  // namespace drover::test
