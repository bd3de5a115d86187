#include <unordered_map>

#include "sources/sql/connection.h"
#include "sources/sql/postgres_link.h"
#include "sources/sql/postgres_types.h"

namespace drover::sources {
namespace {

constexpr std::size_t kMostPrepared = 512;
constexpr std::size_t kMostParameters = 8;

/// The result's columns or the parameters' types no longer fit, or the statement is gone.
bool is_outdated(const Fault& fault) {
  return std::ranges::any_of(std::array{"(SQLSTATE 0A", "(SQLSTATE 26", "(SQLSTATE 42"},
                             [&](const char* state) { return fault.reason.find(state) != std::string::npos; });
}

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

  /// A pooler gives out process ids of its own, and may send each query to another server.
  Trouble open(const Patience& patience) override {
    if (auto fault = link_.open(patience)) return fault;
    if (PQsendQuery(link_.get(), "SELECT pg_backend_pid()") == 0) return link_.lost();
    const Trouble fault = link_.results(patience, [this](const PGresult* result) {
      direct_ = PQntuples(result) == 1 && std::to_string(PQbackendPID(link_.get())) == PQgetvalue(result, 0, 0);
      return true;
    });
    return fault && fault->cause != Fault::Cause::request ? fault : std::nullopt;
  }

  /// A short statement is planned once, where the server keeps it. Otherwise the unnamed statement is prepared,
  /// bound and run in one round trip, and leaves nothing for a pooler to lose.
  Trouble run(const Statement& statement, const Patience& patience, const OnRow& on_row) override {
    const auto known = prepared_.find(statement.sql);
    if (known != prepared_.end()) {
      Trouble fault = execute(known->second, statement, patience, on_row);
      // Its parameter's type may have been widened since, and the key then has a row after all.
      if (fault && fault->cause == Fault::Cause::key) return execute("", statement, patience, on_row);
      // A change to a table can outdate a kept statement, which a new connection mends.
      if (fault && fault->cause == Fault::Cause::request && is_outdated(*fault)) fault->cause = Fault::Cause::lost;
      return fault;
    }
    std::string name;
    if (direct_ && statement.parameters.size() <= kMostParameters && prepared_.size() < kMostPrepared) {
      name = "drover_" + std::to_string(prepared_.size());
      if (PQsendPrepare(link_.get(), name.c_str(), statement.sql.c_str(), 0, nullptr) == 0) return link_.lost();
      if (auto fault = link_.results(patience, [](const PGresult*) { return true; })) return fault;
      prepared_.emplace(statement.sql, name);
    }
    return execute(name, statement, patience, on_row);
  }

  Trouble execute(const std::string& name, const Statement& statement, const Patience& patience, const OnRow& on_row) {
    std::vector<const char*> values;
    values.reserve(statement.parameters.size());
    for (const auto& parameter : statement.parameters) values.push_back(parameter.text.c_str());
    const int count = static_cast<int>(values.size());
    const int sent =
        name.empty()
            ? PQsendQueryParams(link_.get(), statement.sql.c_str(), count, nullptr, values.data(), nullptr, nullptr, 0)
            : PQsendQueryPrepared(link_.get(), name.c_str(), count, values.data(), nullptr, nullptr, 0);
    if (sent == 0) return link_.lost();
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
  bool direct_ = false;
  std::unordered_map<std::string, std::string> prepared_;  // names, by SQL
};

}  // namespace

std::unique_ptr<Connection> make_postgres(const SourceConfig& config) { return std::make_unique<Postgres>(config); }

}  // namespace drover::sources
