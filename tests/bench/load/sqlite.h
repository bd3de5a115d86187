#pragma once

#include <memory>
#include <string>

struct sqlite3;

namespace drover::bench {

/// A connection to a SQLite file, which it creates if need be.
class Sqlite {
 public:
  explicit Sqlite(const std::string& path);

  /// Runs statements, and gives the first column of their last row.
  std::string sql(const std::string& statements) const;

 private:
  std::shared_ptr<sqlite3> db_;
};

}  // namespace drover::bench
