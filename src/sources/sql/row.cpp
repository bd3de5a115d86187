#include "sources/sql/row.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <cmath>

#include "base/text.h"
#include "sources/json.h"

namespace drover::sources {
namespace {

template <class Float>
std::string shortest(Float number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  return fmt::to_string(number);
}

void append_base64(std::string& out, std::string_view bytes) {
  out += '"';
  const std::size_t at = out.size();
  out.resize(at + (bytes.size() + 2) / 3 * 4 + 1);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&out[at]), reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  out.back() = '"';  // over the NUL
}

bool append_text(std::string& out, std::string_view text) {
  if (!is_utf8(text)) return false;
  append_quoted(out, text);
  return true;
}

}  // namespace

Cell integer_cell(std::string_view digits, bool declared_boolean) {
  if (declared_boolean && digits == "0") return {Cell::Type::boolean, "false"};
  if (declared_boolean && digits == "1") return {Cell::Type::boolean, "true"};
  return {Cell::Type::number, digits};
}

Cell declared_json_cell(std::string_view text) {
  return {Json::parse(text) ? Cell::Type::json : Cell::Type::text, text};
}

std::string float_text(double number) { return shortest(number); }
std::string float_text(float number) { return shortest(number); }

bool append_json(std::string& out, const Cell& cell) {
  switch (cell.type) {
    case Cell::Type::null: out += "null"; return true;
    case Cell::Type::binary: append_base64(out, cell.bytes); return true;
    case Cell::Type::text: return append_text(out, cell.bytes);
    case Cell::Type::number:
      if (cell.bytes == "NaN" || cell.bytes.ends_with("Infinity")) return append_text(out, cell.bytes);
      [[fallthrough]];
    case Cell::Type::boolean:
    case Cell::Type::json: out += cell.bytes; return true;
  }
  return false;
}

Status append_json(std::string& out, const Row& row) {
  out += '{';
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (i > 0) out += ',';
    const bool named = append_text(out, row.names[i]);
    out += ':';
    if (!named || !append_json(out, row.cells[i])) {
      return Failed{"column " + printable(row.names[i]) + " holds text that is not UTF-8; select it as binary"};
    }
  }
  out += '}';
  return Done{};
}

}  // namespace drover::sources
