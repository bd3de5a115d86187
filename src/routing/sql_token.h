#pragma once

#include <string_view>

#include "base/result.h"
#include "routing/template.h"

namespace drover {

/// Just enough of SQL's lexical structure to know where a parameter can stand.
struct SqlToken {
  enum class Kind { code, quoted, comment, parameter };
  Kind kind;
  std::string_view text;
};

/// The token at the start of `sql`, which is not empty.
Result<SqlToken> first_token(std::string_view sql, Template::Syntax dialect);

}  // namespace drover
