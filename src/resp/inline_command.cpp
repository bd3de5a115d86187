#include "resp/inline_command.h"

#include <algorithm>
#include <charconv>

namespace drover::resp {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";
constexpr std::string_view kWordEnds = " \t\r\n\"'";

char take(std::string_view& text) {
  const char c = text.front();
  text.remove_prefix(1);
  return c;
}

/// `text` starts just after a backslash within double quotes.
char take_escaped(std::string_view& text) {
  unsigned char byte = 0;
  if (text.size() >= 3 && text[0] == 'x' && std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1) {
    text.remove_prefix(3);
    return static_cast<char>(byte);
  }
  switch (const char c = take(text)) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'b': return '\b';
    case 'a': return '\a';
    default: return c;
  }
}

/// `text` starts at the opening quote. The closing one must end the word.
bool take_quoted(std::string_view& text, std::string& word) {
  const char quote = take(text);
  while (!text.empty()) {
    const char c = take(text);
    if (c == quote) return text.empty() || kSpaces.find(text.front()) != std::string_view::npos;
    const bool escapes = c == '\\' && !text.empty() && (quote == '"' || text.front() == quote);
    word += escapes ? take_escaped(text) : c;
  }
  return false;
}

}  // namespace

std::optional<std::vector<std::string>> split_inline(std::string_view line) {
  std::vector<std::string> words;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(kSpaces), line.size()));
    if (line.empty()) return words;
    auto& word = words.emplace_back(line.substr(0, line.find_first_of(kWordEnds)));
    line.remove_prefix(word.size());
    if ((line.starts_with('"') || line.starts_with('\'')) && !take_quoted(line, word)) return std::nullopt;
  }
}

}  // namespace drover::resp
