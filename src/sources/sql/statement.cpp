#include "sources/sql/statement.h"

namespace drover::sources {

Statement statement_for(SourceConfig::Kind kind, const Request& request) {
  Statement statement{.lone = !request.batch};
  std::vector<std::size_t> numbers(request.values.size());
  const auto placeholder = [&](std::size_t value, const KeyPattern::Capture& capture) -> std::string {
    // PostgreSQL gives a parameter one type, so a capture used twice cannot fit one column and be refused by another.
    const bool numbered = kind == SourceConfig::Kind::postgres;
    if (!numbered || numbers[value] == 0) {
      statement.parameters.push_back({request.values[value], capture.kind == KeyPattern::Kind::integer});
      numbers[value] = statement.parameters.size();
    }
    return numbered ? "$" + std::to_string(numbers[value]) : "?";
  };

  for (const auto& piece : request.lookup().pieces()) {
    const auto* hole = std::get_if<Template::Hole>(&piece);
    if (hole == nullptr) {
      statement.sql += std::get<std::string>(piece);
      continue;
    }
    const auto& capture = request.route->key.captures()[hole->capture];
    statement.sql += placeholder(hole->capture, capture);
    for (std::size_t i = 1; request.batch && i < request.values.size(); ++i) {
      statement.sql += "," + placeholder(i, capture);
    }
  }
  return statement;
}

Statement statement_for(const Template& listing) {
  Statement statement;
  for (const auto& piece : listing.pieces()) statement.sql += std::get<std::string>(piece);
  return statement;
}

}  // namespace drover::sources
