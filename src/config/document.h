#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace drover::config {

struct Problem {
  int line;
  std::string text;
};

/// A YAML value, with its aliases and merge keys resolved.
struct Node {
  enum class Kind { null, scalar, list, map };
  struct Child {
    std::string key;  // empty in a list
    int line;
    std::shared_ptr<const Node> value;
  };

  Kind kind = Kind::null;
  std::string text;
  std::vector<Child> children;
};

/// Null if the text is too broken to read on; `problems` then says why.
std::shared_ptr<const Node> parse_document(const std::string& text, std::vector<Problem>& problems);

/// Text from the file, for a message: cut where a mistyped `key:value` or a URL could go on with a secret.
std::string shown_key(std::string_view key);

}  // namespace drover::config
