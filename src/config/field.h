#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "config/document.h"
#include "config/load.h"

namespace drover::config {

/// What all the fields of one load share.
struct Reading {
  /// Thrown to end a load that has more problems than anyone would read.
  struct GivenUp {};
  static constexpr std::size_t kMaxProblems = 200;

  const Environment& environment;
  std::filesystem::path folder;  // what relative paths start from
  std::vector<std::filesystem::path> files;
  std::vector<Problem> problems;
};

/// One value of the file, or the place where one is absent. A reader that fails records why, and returns nothing;
/// so does one of an absent field, without a word.
class Field {
 public:
  Field(Reading& reading, const Node* node, std::string name, int line);

  explicit operator bool() const { return node_ != nullptr; }
  bool is_map() const { return node_ != nullptr && node_->kind == Node::Kind::map; }
  const std::string& name() const { return name_; }
  int line() const { return line_; }
  Field absent_child(std::string_view key) const;

  void complain(std::string_view what) const;
  /// Complains of the value, quoting it as it is written unless it might be a secret.
  void reject(std::string_view reason) const;

  std::vector<std::pair<std::string, Field>> entries() const;
  /// A value that is no list is a list of one.
  std::vector<Field> items() const;

  std::optional<std::string> text() const;
  /// Text that is not empty.
  std::optional<std::string> word() const;
  std::optional<bool> boolean() const;
  std::filesystem::path resolve(std::string_view path) const;

  struct File {
    std::string path;
    std::string content;
  };
  std::optional<File> file() const;
  /// The content of the file that this field names, without its last line break.
  std::optional<std::string> secret_file() const;

  /// `parse` takes the text and returns a Result.
  template <class Parse>
  auto parsed(Parse parse) const {
    std::optional<std::remove_cvref_t<decltype(*parse(std::string()))>> value;
    if (const auto written = text()) {
      if (auto result = parse(*written)) {
        value = std::move(*result);
      } else {
        reject(result.failure().reason);
      }
    }
    return value;
  }

  template <class T>
  void choose(T& target, std::initializer_list<std::pair<std::string_view, T>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& choice : choices) names.push_back(choice.first);
    if (const auto index = index_in(names)) target = std::data(choices)[*index].second;
  }

 private:
  Field child(const Node* node, std::string_view key, int line) const;
  std::optional<std::size_t> index_in(const std::vector<std::string_view>& names) const;

  Reading* reading_;
  const Node* node_;
  std::string name_;
  int line_;
};

}  // namespace drover::config
