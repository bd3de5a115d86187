#include "telemetry/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/sink.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "telemetry/log_line.h"

namespace drover::log {
namespace {

constexpr std::size_t kQueuedLines = 512;
constexpr auto kFlushPatience = 1s;
constexpr auto kThrottlePeriod = 5s;

std::atomic<Level> threshold{LogConfig{}.level};
std::atomic<LogConfig::Format> line_format{LogConfig{}.format};

/// Avoids stdio: `exit` would wait for the lock that a blocked `fwrite` holds.
void write_to_stderr(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(STDERR_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return;
    if (count > 0) bytes.remove_prefix(count);
  }
}

/// Writes finished lines, and counts them so that `flush` can wait with a deadline.
class StderrSink final : public spdlog::sinks::sink {
 public:
  void log(const spdlog::details::log_msg& line) override {
    write_to_stderr({line.payload.data(), line.payload.size()});
    const std::lock_guard lock{mutex_};
    ++written_;
    progress_.notify_all();
  }
  void flush() override {}
  void set_pattern(const std::string& /*pattern*/) override {}
  void set_formatter(std::unique_ptr<spdlog::formatter> /*formatter*/) override {}

  void await(std::uint64_t queued, spdlog::details::thread_pool& queue) {
    std::unique_lock lock{mutex_};
    progress_.wait_for(lock, kFlushPatience, [&] { return written_ + queue.overrun_counter() >= queued; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable progress_;
  std::uint64_t written_ = 0;
};

struct Pipeline {
  std::shared_ptr<StderrSink> sink = std::make_shared<StderrSink>();
  std::shared_ptr<spdlog::details::thread_pool> queue = std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
  std::shared_ptr<spdlog::async_logger> logger =
      std::make_shared<spdlog::async_logger>("drover", sink, queue, spdlog::async_overflow_policy::overrun_oldest);
  std::atomic<std::uint64_t> queued{0};
};

Pipeline& pipeline() {
  // Never destroyed: joining a thread that is stuck on standard error would keep the process from exiting.
  static auto* const instance = new Pipeline;
  return *instance;
}

}  // namespace

void configure(const LogConfig& config) {
  threshold = config.level;
  line_format = config.format;
}

void flush() { pipeline().sink->await(pipeline().queued, *pipeline().queue); }

std::uint64_t dropped() { return pipeline().queue->overrun_counter(); }

bool enabled(Level level) { return level >= threshold.load(std::memory_order_relaxed); }

void write(Level level, std::string_view message) {
  const auto line = format_line(line_format, std::chrono::system_clock::now(), level, message);
  ++pipeline().queued;
  pipeline().logger->log(spdlog::level::info, spdlog::string_view_t{line.data(), line.size()});
}

bool Throttle::admit(Time now) {
  auto next = next_.load();
  if (now >= next && next_.compare_exchange_strong(next, now + kThrottlePeriod)) return true;
  ++held_back_;
  return false;
}

void Throttle::emit(std::string_view message) {
  if (const auto others = held_back_.exchange(0); others > 0) {
    log::warn("{} (and {} more like it)", message, others);
  } else {
    log::warn("{}", message);
  }
}

}  // namespace drover::log
