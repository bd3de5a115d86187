#include "database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <set>
#include <stdexcept>

namespace drover::test {
namespace {

std::string sqlite_path() {
  static const TempDir folder;
  return folder.path() / "shop.db";
}

}  // namespace

const Certificates& database_certificates() {
  static const Certificates certificates("IP:127.0.0.1");
  return certificates;
}

const Postgres& postgres() {
  static const Postgres server({}, &database_certificates());
  return server;
}

const MariaDb& mariadb() {
  static const MariaDb server(&database_certificates());
  return server;
}

void run_sqlite(const std::string& path, const std::string& statements) {
  sqlite3* opened = nullptr;
  sqlite3_open(path.c_str(), &opened);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(opened, sqlite3_close);
  sqlite3_busy_timeout(opened, 15'000);
  if (sqlite3_exec(opened, statements.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw std::runtime_error(sqlite3_errmsg(opened));
  }
}

Database::Database(Kind kind) : kind_(kind) {
  static std::set<Kind> filled;
  if (!filled.insert(kind).second) return;
  sql("CREATE TABLE items (id INTEGER PRIMARY KEY, name VARCHAR(50));"
      "INSERT INTO items VALUES (0, 'zero'), (1, 'one'), (2, 'o''b\"é'), (3, NULL), (12, 'twelve');"
      "CREATE TABLE tags (id INTEGER, tag VARCHAR(50));"
      "INSERT INTO tags VALUES (1, 'a'), (2, 'b'), (1, 'c')");
}

SourceConfig Database::config(std::optional<std::uint16_t> port) const {
  if (kind_ == Kind::sqlite) return source_at(kind_, sqlite_path());
  return source_at(kind_, kind_ == Kind::postgres ? postgres().url(port) : mariadb().url(port));
}

std::string Database::sql(const std::string& statements) const {
  if (kind_ == Kind::sqlite) return run_sqlite(sqlite_path(), statements), "";
  return kind_ == Kind::postgres ? postgres().sql(statements) : mariadb().sql(statements);
}

std::string Database::series(const std::string& count) const {
  if (kind_ == Kind::postgres) return fmt::format("SELECT generate_series(1, {}) AS n", count);
  if (kind_ == Kind::mysql) return fmt::format("SELECT seq AS n FROM seq_1_to_{}", count);
  return fmt::format("WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {}) SELECT n FROM s",
                     count);
}

int Database::running(const std::string& text) const {
  const char* others = kind_ == Kind::postgres
                           ? "pg_stat_activity WHERE pid <> pg_backend_pid() AND state = 'active' AND query"
                           : "information_schema.processlist WHERE id <> connection_id() AND info";
  return std::stoi(sql(fmt::format("SELECT count(*) FROM {} LIKE '%{}%'", others, text)));
}

std::string json_of(Harness& source, const std::string& expression, const std::string& from) {
  const std::string query = "SELECT " + expression + " AS v" + (from.empty() ? "" : " FROM " + from);
  const std::string row = source.load(source.route("k:{id}", query), "1");
  constexpr std::string_view kStart = R"({"v":)";
  return row.starts_with(kStart) ? row.substr(kStart.size(), row.size() - kStart.size() - 1) : row;
}

}  // namespace drover::test
