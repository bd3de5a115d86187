#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness.h"
#include "support/databases.h"

namespace drover::test {

// Each starts when it is first asked for, and serves the whole program.
const Certificates& database_certificates();
const Postgres& postgres();
const MariaDb& mariadb();

/// One of the three kinds of database, with the tables `items` (id, name) and `tags` (id, tag).
class Database {
 public:
  explicit Database(Kind kind);

  Kind kind() const { return kind_; }
  std::uint16_t port() const { return kind_ == Kind::postgres ? postgres().port() : mariadb().port(); }
  /// `port` is that of something in front of the server.
  SourceConfig config(std::optional<std::uint16_t> port = std::nullopt) const;
  /// A server also gives the rows, as lines.
  std::string sql(const std::string& statements) const;

  /// A query for the numbers from 1 to `count`, in a column `n`.
  std::string series(const std::string& count) const;
  /// How many other connections to the server run a query that has `text` in it.
  int running(const std::string& text) const;

 private:
  Kind kind_;
};

void run_sqlite(const std::string& path, const std::string& statements);

/// The JSON form of `expression`, read from the table `from` if there is one.
std::string json_of(Harness& source, const std::string& expression, const std::string& from = "");

}  // namespace drover::test
