#pragma once

#include <string>
#include <string_view>

#include "sources/sql/row.h"

namespace drover::sources {

/// Reads PostgreSQL's text form of a value, which ends in a NUL. The cell may point into `scratch`.
Cell postgres_cell(unsigned type, std::string_view text, std::string& scratch);

}  // namespace drover::sources
