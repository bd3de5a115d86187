#include "load/sqlite.h"

#include <sqlite3.h>

#include <stdexcept>

namespace drover::bench {

Sqlite::Sqlite(const std::string& path) {
  sqlite3* db = nullptr;
  const int status = sqlite3_open(path.c_str(), &db);
  db_.reset(db, sqlite3_close);
  if (status != SQLITE_OK) throw std::runtime_error(path + ": " + sqlite3_errstr(status));
}

std::string Sqlite::sql(const std::string& statements) const {
  std::string text;
  const auto keep = [](void* into, int, char** columns, char**) {
    *static_cast<std::string*>(into) = columns[0] != nullptr ? columns[0] : "";
    return 0;
  };
  if (sqlite3_exec(db_.get(), statements.c_str(), keep, &text, nullptr) != SQLITE_OK) {
    throw std::runtime_error(std::string("SQLite: ") + sqlite3_errmsg(db_.get()));
  }
  return text;
}

}  // namespace drover::bench
