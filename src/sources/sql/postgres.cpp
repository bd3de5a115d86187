#include "sources/sql/connection.h"
#include "sources/sql/postgres_link.h"
#include "sources/sql/postgres_types.h"

namespace drover::sources {
namespace {

std::vector<std::string> column_names(const PGresult* result) {
  std::vector<std::string> names(static_cast<std::size_t>(PQnfields(result)));
  for (int i = 0; auto& name : names) name = PQfname(result, i++);
  return names;
}

Cell read_cell(const PGresult* result, int column, std::string& scratch) {
  if (PQgetisnull(result, 0, column) != 0) return {};
  const auto size = static_cast<std::size_t>(PQgetlength(result, 0, column));
  return postgres_cell(PQftype(result, column), {PQgetvalue(result, 0, column), size}, scratch);
}

class Postgres final : public Connection {
 public:
  explicit Postgres(const SourceConfig& config) : link_(config) {}

  Trouble open(const Patience& patience) override { return link_.open(patience); }

  /// The unnamed statement is prepared, bound and run in one round trip, and leaves nothing for a pooler to lose.
  Trouble run(const Statement& statement, const Patience& patience, const OnRow& on_row) override {
    std::vector<const char*> values;
    values.reserve(statement.parameters.size());
    for (const auto& parameter : statement.parameters) values.push_back(parameter.text.c_str());
    if (PQsendQueryParams(link_.get(), statement.sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(),
                          nullptr, nullptr, 0) == 0) {
      return link_.lost();
    }
    PQsetSingleRowMode(link_.get());

    Row row;
    Trouble fault = link_.results(patience, [&](const PGresult* result) {
      if (row.names.empty()) row = Row(column_names(result));
      if (PQntuples(result) == 0 || row.names.empty()) return true;
      for (std::size_t i = 0; i < row.cells.size(); ++i) {
        row.cells[i] = read_cell(result, static_cast<int>(i), row.scratch[i]);
      }
      return on_row(row);
    });
    // A pooler may pass on those of another client's LISTEN, and libpq would keep them for ever.
    while (PGnotify* stray = PQnotifies(link_.get())) PQfreemem(stray);
    return !fault && row.names.empty() ? no_columns() : fault;
  }

  /// In a transaction, so that a pooler sends both steps to one server.
  Trouble describe(const Statement& statement, const Patience& patience, std::vector<std::string>& names) override {
    const auto keep_names = [&](const PGresult* result) {
      names = column_names(result);
      return true;
    };
    if (auto fault = link_.execute("BEGIN", patience)) return fault;
    if (PQsendPrepare(link_.get(), "", statement.sql.c_str(), 0, nullptr) == 0) return link_.lost();
    if (auto fault = link_.results(patience, keep_names)) return fault;
    if (PQsendDescribePrepared(link_.get(), "") == 0) return link_.lost();
    if (auto fault = link_.results(patience, keep_names)) return fault;
    return link_.execute("ROLLBACK", patience);
  }

 private:
  PostgresLink link_;
};

}  // namespace

std::unique_ptr<Connection> make_postgres(const SourceConfig& config) { return std::make_unique<Postgres>(config); }

}  // namespace drover::sources
