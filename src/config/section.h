#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "config/field.h"

namespace drover::config {

/// A secret, and the field that gave it: `KEY` or `KEY_file`.
struct GivenSecret {
  Field field;
  std::string text;
};

/// A map whose keys are those of one section of `settings()`. Each reader leaves its target alone if the key is absent.
class Section {
 public:
  /// Complains of unknown keys.
  Section(Field field, std::string_view section);

  const Field& whole() const { return field_; }
  Field operator[](std::string_view key) const;
  Field required(std::string_view key, std::string_view example) const;
  /// Complains of each of `keys` that is set, and forgets it.
  void refuse(std::initializer_list<std::string_view> keys, std::string_view why);

  void flag(std::string_view key, bool& target) const;
  void count(std::string_view key, std::size_t& target) const;
  void count(std::string_view key, int& target) const;
  void size(std::string_view key, std::size_t& target) const;
  void duration(std::string_view key, Millis& target) const;
  void percentage(std::string_view key, double& target) const;

  bool has_secret(std::string_view key) const;
  std::optional<GivenSecret> secret(std::string_view key) const;

 private:
  template <class T>
  void ranged(std::string_view key, T& target, Result<T> (*parse)(std::string_view)) const;

  Field field_;
  std::string_view section_;
  std::map<std::string, Field, std::less<>> fields_;
};

}  // namespace drover::config
