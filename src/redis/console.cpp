#include "redis/console.h"

#include "redis/connection.h"

namespace drover {

Console::Console() : loop_(std::make_unique<Loop>()) {}

Console::~Console() = default;

Result<std::unique_ptr<Console>> Console::open(const RedisServer& server) {
  auto console = std::make_unique<Console>();
  auto connection = Connection::create(*console->loop_, server, 5s);
  if (!connection) return connection.failure();
  console->connection_ = std::move(*connection);
  if (const Reply hello = console->call({"HELLO"}); hello.failed()) return Failed{hello.text};
  return console;
}

Reply Console::call(const std::vector<std::string>& args) {
  return run_until_done(*loop_, connection_->ask(std::vector<std::string_view>(args.begin(), args.end())).get());
}

}  // namespace drover
