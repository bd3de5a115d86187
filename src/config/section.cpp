#include "config/section.h"

#include <fmt/format.h>

#include <stdexcept>
#include <vector>

#include "config/quantity.h"
#include "config/settings.h"
#include "config/suggest.h"

namespace drover::config {
namespace {

std::string file_form(std::string_view key) { return std::string(key) + "_file"; }

std::string mend_for(std::string_view section, std::string_view key) {
  if (key.find(':') != std::string_view::npos) return "put a space after the colon";
  std::vector<std::string_view> known;
  for (const Setting& setting : settings()) {
    if (setting.section == section) known.push_back(setting.key);
  }
  return suggest(key, known);
}

}  // namespace

Section::Section(Field field, std::string_view section) : field_(std::move(field)), section_(section) {
  for (auto& [key, child] : field_.entries()) {
    if (find_setting(section_, key) != nullptr) {
      fields_.emplace(key, std::move(child));
    } else if (!section_.empty() || !key.starts_with("x-")) {
      child.complain("unknown key; " + mend_for(section_, key));
    }
  }
}

Field Section::operator[](std::string_view key) const {
  if (find_setting(section_, key) == nullptr) throw std::logic_error(fmt::format("{} is not in settings()", key));
  const auto found = fields_.find(key);
  return found == fields_.end() ? field_.absent_child(key) : found->second;
}

Field Section::required(std::string_view key, std::string_view example) const {
  auto field = (*this)[key];
  if (!field) field.complain(fmt::format("is required, as in `{}: {}`", key, example));
  return field;
}

void Section::refuse(std::initializer_list<std::string_view> keys, std::string_view why) {
  for (const auto key : keys) {
    if (const auto field = (*this)[key]) field.complain(why);
    fields_.erase(std::string(key));
  }
}

template <class T>
void Section::ranged(std::string_view key, T& target, Result<T> (*parse)(std::string_view)) const {
  const auto field = (*this)[key];
  const auto value = field.parsed(parse);
  if (!value) return;
  const Setting& setting = *find_setting(section_, key);
  if (*value < *parse(setting.least) || *value > *parse(setting.most)) {
    field.reject(fmt::format("must be from {} to {}", setting.least, setting.most));
  } else {
    target = *value;
  }
}

void Section::flag(std::string_view key, bool& target) const { target = (*this)[key].boolean().value_or(target); }
void Section::count(std::string_view key, std::size_t& target) const { ranged(key, target, parse_count); }
void Section::size(std::string_view key, std::size_t& target) const { ranged(key, target, parse_size); }
void Section::duration(std::string_view key, Millis& target) const { ranged(key, target, parse_duration); }
void Section::percentage(std::string_view key, double& target) const { ranged(key, target, parse_percentage); }

void Section::count(std::string_view key, int& target) const {
  auto wide = static_cast<std::size_t>(target);
  count(key, wide);
  target = static_cast<int>(wide);
}

bool Section::has_secret(std::string_view key) const { return (*this)[key] || (*this)[file_form(key)]; }

std::optional<GivenSecret> Section::secret(std::string_view key) const {
  const auto direct = (*this)[key];
  const auto file = (*this)[file_form(key)];
  if (direct && file) {
    file.complain(fmt::format("{} is set too; keep one", key));
    return std::nullopt;
  }
  auto text = file ? file.secret_file() : direct.text();
  if (!text) return std::nullopt;
  return GivenSecret{file ? file : direct, std::move(*text)};
}

}  // namespace drover::config
