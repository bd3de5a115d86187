#include "config/load.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "config/readers.h"

namespace drover {
namespace config {
namespace {

Result<std::string> key_prefix(const std::string& text) {
  if (!text.empty() && text.find_first_of("{}") == std::string::npos) return text;
  return Failed{"must be text without braces, such as \"drover:\""};
}

void read_lock(const Section& section, LockConfig& lock) {
  section.duration("ttl", lock.ttl);
  lock.redlock = read_redlock(section["redlock"]);
}

void read_near_cache(const Section& section, NearCacheConfig& near_cache) {
  section.size("max_memory", near_cache.max_memory);
  section.duration("max_age", near_cache.max_age);
}

void read_limits(const Section& section, Limits& limits) {
  section.count("clients", limits.clients);
  section.size("request_size", limits.request_size);
  section.count("arguments", limits.arguments);
  section.size("reply_size", limits.reply_size);
  section.count("reply_depth", limits.reply_depth);
  section.count("in_flight", limits.in_flight);
  section.size("client_buffer", limits.client_buffer);
  section.size("total_buffer", limits.total_buffer);
  section.count("waiting", limits.waiting);
}

void read_log(const Section& section, LogConfig& log) {
  using Level = LogConfig::Level;
  using Format = LogConfig::Format;
  section["level"].choose(
      log.level, {{"debug", Level::debug}, {"info", Level::info}, {"warn", Level::warn}, {"error", Level::error}});
  section["format"].choose(log.format, {{"text", Format::text}, {"json", Format::json}});
}

void read_shutdown(const Section& section, ShutdownConfig& shutdown) {
  section.duration("delay", shutdown.delay);
  section.duration("timeout", shutdown.timeout);
}

Config read_top(const Section& top) {
  Config config;
  config.redis = read_redis(top.required("redis", "redis://cache:6379"));
  config.listen = read_listeners(top["listen"], config.redis);
  config.admin = read_admin(top["admin"], config.listen);
  top.count("threads", config.threads);
  config.key_prefix = top["key_prefix"].parsed(key_prefix).value_or(config.key_prefix);
  read_lock({top["lock"], "lock"}, config.lock);
  read_near_cache({top["near_cache"], "near_cache"}, config.near_cache);
  read_limits({top["limits"], "limits"}, config.limits);
  read_log({top["log"], "log"}, config.log);
  read_shutdown({top["shutdown"], "shutdown"}, config.shutdown);
  config.sources = read_sources(top["sources"]);
  config.routes = read_routes(top["routes"], config);
  return config;
}

std::vector<std::string> listed(const std::vector<Problem>& problems, const std::filesystem::path& file) {
  std::multimap<int, std::string_view> by_line;
  for (const auto& [line, text] : problems) by_line.emplace(line, text);
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const auto& [line, text] : by_line) {
    if (lines.size() == Reading::kMaxProblems) break;
    if (auto entry = fmt::format("{}:{}: {}", file.string(), line, text); seen.insert(entry).second)
      lines.push_back(std::move(entry));
  }
  if (problems.size() >= Reading::kMaxProblems)
    lines.push_back(fmt::format("{}: stopped after {} problems", file.string(), Reading::kMaxProblems));
  return lines;
}

std::shared_ptr<const Config> read_document(const std::string& text, Reading& reading) {
  const auto root = parse_document(text, reading.problems);
  if (root == nullptr) return nullptr;
  try {
    auto config = read_top({Field(reading, root.get(), "", 1), ""});
    return reading.problems.empty() ? std::make_shared<const Config>(std::move(config)) : nullptr;
  } catch (const Reading::GivenUp&) {
    return nullptr;
  }
}

}  // namespace
}  // namespace config

LoadedConfig load_config(const std::filesystem::path& file, const Environment& environment) {
  const auto text = environment.read(file);
  if (!text)
    return {nullptr, {fmt::format("{}: cannot read the file: {}", file.string(), text.failure().reason)}, {file}};

  // Links stay unresolved: Kubernetes swaps the folder that they point into.
  config::Reading reading{environment, std::filesystem::absolute(file).parent_path(), {file}};
  auto loaded = config::read_document(*text, reading);
  return {std::move(loaded), config::listed(reading.problems, file), std::move(reading.files)};
}

}  // namespace drover
