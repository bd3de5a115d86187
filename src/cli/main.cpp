#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <span>

#include "base/text.h"
#include "cli/commands.h"
#include "telemetry/log.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace drover::cli {
namespace {

namespace po = boost::program_options;

constexpr int kUsageError = 2;

class Arguments {
 public:
  explicit Arguments(po::variables_map values) : values_(std::move(values)) {}

  bool has(const std::string& name) const { return values_.contains(name); }

  std::optional<std::string> text(const std::string& name) const {
    return has(name) ? std::optional(values_[name].as<std::string>()) : std::nullopt;
  }

  std::optional<int> number(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    const auto value = to_integer<int>(*text(name));
    if (!value || *value < 0) throw po::error(fmt::format("--{} takes a whole number, 0 or more", name));
    return value;
  }

  std::string config() const {
    if (!has("config")) throw po::error("--config FILE is required");
    return *text("config");
  }

 private:
  po::variables_map values_;
};

struct Option {
  std::string_view name;
  std::string_view value;  // empty for a switch
  std::string_view help;
};

struct Command {
  std::string_view name;  // empty for serving
  std::string_view usage;
  std::string_view help;
  std::span<const Option> options;
  int (*run)(const Arguments&);
  bool takes_key = false;
};

constexpr Option kConfig{"config", "FILE", "The YAML configuration"};
constexpr Option kServeOptions[] = {kConfig, {"version", "", "Print the version"}};
constexpr Option kCheckOptions[] = {
    kConfig, {"connect", "", "Also try Redis and each source, and print any ACL rule that is missing"}};
constexpr Option kExplainOptions[] = {kConfig,
                                      {"db", "N", "Consider only the routes of this database"},
                                      {"connect", "", "Also compare Redis with the source; nothing is stored"}};
constexpr Option kWarmOptions[] = {kConfig, {"rate", "N", "Load at most N keys a second (default: no limit)"}};
constexpr Option kTopOptions[] = {{"config", "FILE", "Take the listener and the credentials from this configuration"},
                                  {"url", "URL", "The listener, as a redis:// or rediss:// URL"},
                                  {"once", "", "Print one frame as plain text"}};

int run_serve(const Arguments& arguments) {
  if (!arguments.has("version")) return serve(arguments.config());
  fmt::print("drover {}\n", DROVER_VERSION);
  return 0;
}

int run_check(const Arguments& arguments) { return check(arguments.config(), arguments.has("connect")); }

int run_explain(const Arguments& arguments) {
  if (!arguments.has("key")) throw po::error("a KEY is required");
  return explain(arguments.config(), *arguments.text("key"), arguments.number("db"), arguments.has("connect"));
}

int run_warm(const Arguments& arguments) {
  return warm(arguments.config(), static_cast<std::size_t>(arguments.number("rate").value_or(0)));
}

int run_top(const Arguments& arguments) {
  if (arguments.has("config") && arguments.has("url")) throw po::error("give --config or --url, not both");
  return top({arguments.text("config"), arguments.text("url"), arguments.has("once")});
}

constexpr Command kCommands[] = {
    {"", "drover --config FILE", "Serve Redis clients, and load routed keys that miss", kServeOptions, run_serve},
    {"check", "drover check --config FILE [--connect]", "List every problem of a configuration", kCheckOptions,
     run_check},
    {"explain", "drover explain --config FILE [--db N] [--connect] KEY", "Show a key's route, load and gate",
     kExplainOptions, run_explain, true},
    {"warm", "drover warm --config FILE [--rate N]", "Fill the routes' `warm` keys", kWarmOptions, run_warm},
    {"top", "drover top [--config FILE | --url URL] [--once]", "Watch a running Drover", kTopOptions, run_top},
};

void print_help(const Command& command) {
  fmt::print("Usage:\n");
  for (const Command& shown : command.name.empty() ? std::span<const Command>(kCommands) : std::span(&command, 1)) {
    fmt::print("  {}\n      {}\n", shown.usage, shown.help);
  }
  fmt::print("\nOptions:\n");
  for (const Option& option : command.options)
    fmt::print("  {:<16}{}\n", fmt::format("--{} {}", option.name, option.value), option.help);
  fmt::print("  {:<16}Print this help{}\n", "--help", command.name.empty() ? ", or a command's own" : "");
}

Arguments parse(const Command& command, const std::vector<std::string>& words) {
  po::options_description known;
  known.add_options()("help,h", "");
  for (const Option& option : command.options) {
    const std::string name = option.name == kConfig.name ? "config,c" : std::string(option.name);
    if (option.value.empty()) {
      known.add_options()(name.c_str(), "");
    } else {
      known.add_options()(name.c_str(), po::value<std::string>());
    }
  }
  po::positional_options_description positional;
  if (command.takes_key) {
    known.add_options()("key", po::value<std::string>());
    positional.add("key", 1);
  }
  const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  po::variables_map values;
  try {
    po::store(po::command_line_parser(words).options(known).positional(positional).style(style).run(), values);
  } catch (const po::too_many_positional_options_error&) {
    throw po::error("there is an argument too many; a command comes first, and a file follows --config");
  }
  return Arguments(std::move(values));
}

int run(std::vector<std::string> words) {
  const Command* command = kCommands;
  if (!words.empty() && !words.front().starts_with('-')) {
    command = std::ranges::find(kCommands, words.front(), &Command::name);
    if (command == std::end(kCommands)) {
      fmt::print(stderr, "drover: there is no command \"{}\"; see drover --help\n", printable(words.front()));
      return kUsageError;
    }
    words.erase(words.begin());
  }
  try {
    const auto arguments = parse(*command, words);
    if (!arguments.has("help")) return command->run(arguments);
    print_help(*command);
    return 0;
  } catch (const po::error& error) {
    fmt::print(stderr, "drover: {}\nUsage: {}\nSee drover --help.\n", printable(error.what()), command->usage);
    return kUsageError;
  }
}

}  // namespace
}  // namespace drover::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  int status = 1;
  try {
    status = drover::cli::run({argv + std::min(argc, 1), argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "drover: {}\n", error.what());
  }
  drover::log::flush();
  std::fflush(stdout);
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  // Other threads may still be running, so no static object is destroyed.
  std::quick_exit(status);
}
