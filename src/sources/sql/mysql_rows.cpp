#include "sources/sql/mysql_rows.h"

#include <algorithm>
#include <cstring>

namespace drover::sources {
namespace {

constexpr std::size_t kBufferSize = 256;  // more than any number or date needs
constexpr unsigned kBinaryCharset = 63;

bool is_json(const MYSQL_FIELD& field) {
  MARIADB_CONST_STRING format{};
  mariadb_field_attr(&format, &field, MARIADB_FIELD_ATTR_FORMAT_NAME);
  return field.type == MYSQL_TYPE_JSON || std::string_view(format.str, format.length) == "json";
}

/// ZEROFILL pads a number, which JSON forbids.
std::string_view unpadded(std::string_view digits) {
  while (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') digits.remove_prefix(1);
  return digits;
}

template <class Float>
std::string float_in(const std::string& buffer) {
  Float number{};
  std::memcpy(&number, buffer.data(), sizeof number);
  return float_text(number);
}

std::string big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8U | byte;
  return std::to_string(number);
}

}  // namespace

std::vector<std::string> column_names(const MYSQL_FIELD* fields, unsigned count) {
  std::vector<std::string> names(count);
  for (auto& name : names) name = fields++->name;
  return names;
}

MysqlRows::Column::Form MysqlRows::form_of(const MYSQL_FIELD& field) {
  using Form = Column::Form;
  switch (field.type) {
    case MYSQL_TYPE_TINY: return field.length == 1 ? Form::flag : Form::exact;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
    case MYSQL_TYPE_NEWDECIMAL: return Form::exact;
    case MYSQL_TYPE_BIT: return field.length == 1 ? Form::bit : Form::bits;
    case MYSQL_TYPE_FLOAT: return Form::float32;
    case MYSQL_TYPE_DOUBLE: return Form::float64;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP: return Form::timestamp;
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_TIME: return Form::text;
    default: return is_json(field) ? Form::json : field.charsetnr == kBinaryCharset ? Form::binary : Form::text;
  }
}

MysqlRows::MysqlRows(MYSQL_STMT* statement, const MYSQL_FIELD* fields)
    : statement_(statement),
      row_(column_names(fields, mysql_stmt_field_count(statement))),
      columns_(row_.names.size()) {
  std::vector<MYSQL_BIND> binds(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const MYSQL_FIELD& field = fields[i];
    Column& column = columns_[i];
    // Fields that the server did not send again are the library's copies of these, less the mark of JSON.
    const MYSQL_FIELD& prepared = mariadb_stmt_fetch_fields(statement)[i];
    outdated_ = outdated_ || row_.names[i] != prepared.name || (is_json(field) && !is_json(prepared));
    column.form = form_of(outdated_ ? field : prepared);
    column.buffer.resize(kBufferSize);
    // The library would round a floating-point number that it made into text.
    const bool floating = column.form == Column::Form::float32 || column.form == Column::Form::float64;
    binds[i].buffer_type = floating ? field.type : MYSQL_TYPE_STRING;
    binds[i].buffer = column.buffer.data();
    binds[i].buffer_length = column.buffer.size();
    binds[i].length = &column.length;
    binds[i].is_null = &column.null;
  }
  mysql_stmt_bind_result(statement, binds.data());
}

const Row& MysqlRows::read() {
  for (unsigned i = 0; i < columns_.size(); ++i) row_.cells[i] = columns_[i].null != 0 ? Cell{} : cell(i);
  return row_;
}

/// What does not fit the buffer is copied from the library's own.
std::string_view MysqlRows::bytes(unsigned index) {
  const Column& column = columns_[index];
  if (column.length <= column.buffer.size()) return {column.buffer.data(), column.length};
  std::string& whole = row_.scratch[index];
  whole.resize(column.length);
  MYSQL_BIND bind{};
  bind.buffer_type = MYSQL_TYPE_STRING;
  bind.buffer = whole.data();
  bind.buffer_length = whole.size();
  mysql_stmt_fetch_column(statement_, &bind, index, 0);
  return whole;
}

Cell MysqlRows::cell(unsigned index) {
  using Form = Column::Form;
  Column& column = columns_[index];
  std::string& scratch = row_.scratch[index];
  const std::string_view text = bytes(index);
  switch (column.form) {
    case Form::exact:
    case Form::flag: return integer_cell(unpadded(text), column.form == Form::flag);
    case Form::bit:
    case Form::bits: return integer_cell(scratch = big_endian(text), column.form == Form::bit);
    case Form::float32: return {Cell::Type::number, scratch = float_in<float>(column.buffer)};
    case Form::float64: return {Cell::Type::number, scratch = float_in<double>(column.buffer)};
    case Form::json: return declared_json_cell(text);
    case Form::binary: return {Cell::Type::binary, text};
    case Form::timestamp: std::ranges::replace(column.buffer, ' ', 'T'); break;
    case Form::text: break;
  }
  return {Cell::Type::text, text};
}

}  // namespace drover::sources
