#pragma once

#include <mysql.h>

#include <string>
#include <vector>

#include "sources/sql/row.h"

namespace drover::sources {

std::vector<std::string> column_names(const MYSQL_FIELD* fields, unsigned count);

/// The buffers that an executed statement's rows are fetched into.
class MysqlRows {
 public:
  /// `fields` are those of this execution.
  MysqlRows(MYSQL_STMT* statement, const MYSQL_FIELD* fields);

  /// Whether the table has changed under the statement, which must then be prepared again.
  bool outdated() const { return outdated_; }
  /// After each fetch.
  const Row& read();

 private:
  struct Column {
    enum class Form { exact, flag, bit, bits, float32, float64, timestamp, text, json, binary };

    Form form = Form::text;
    std::string buffer;
    unsigned long length = 0;
    my_bool null = 0;
  };

  static Column::Form form_of(const MYSQL_FIELD& field);
  std::string_view bytes(unsigned index);
  Cell cell(unsigned index);

  MYSQL_STMT* statement_;
  Row row_;
  std::vector<Column> columns_;
  bool outdated_ = false;
};

}  // namespace drover::sources
