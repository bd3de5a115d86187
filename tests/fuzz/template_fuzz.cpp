#include "fuzz.h"
#include "routing/template.h"

using namespace drover;
using fuzz::require;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using enum Template::Syntax;
  static const KeyPattern pattern = *KeyPattern::parse("k:{a}:{id:int}");
  const auto text = fuzz::as_text(data, size);
  for (const auto syntax : {sql, mysql, sqlite, path}) {
    const auto parsed = Template::parse(text, syntax, pattern);
    if (!parsed) continue;
    std::string joined;
    for (const auto& piece : parsed->pieces()) {
      const auto* hole = std::get_if<Template::Hole>(&piece);
      joined += hole != nullptr ? '{' + pattern.captures().at(hole->capture).name + '}' : std::get<std::string>(piece);
    }
    require(joined == text, "the pieces give the text back");
    if (syntax == path) {
      require(text.starts_with('/') && !text.starts_with("//") &&
                  text.find_first_of("\\# \t\r\n") == std::string_view::npos,
              "a path cannot leave its host or its request line");
    }
  }
  return 0;
}
