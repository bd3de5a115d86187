#pragma once

#include <string>
#include <vector>

#include "sources/driver.h"

namespace drover::sources {

/// SQL with placeholders, and what to bind to them.
struct Statement {
  struct Parameter {
    std::string text;
    bool integer = false;  // from an `{id:int}` capture
  };

  std::string sql;
  std::vector<Parameter> parameters;
  bool lone = false;  // one key's, so the same SQL will come again
};

/// A hole becomes one placeholder, or in a batch a list of them.
Statement statement_for(SourceConfig::Kind kind, const Request& request);
Statement statement_for(const Template& listing);

}  // namespace drover::sources
