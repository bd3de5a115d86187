#pragma once

#include <functional>
#include <memory>

#include "redis/connection.h"
#include "redis/layout.h"
#include "redis/sentinels.h"
#include "redis/settings.h"

namespace drover {

/// Finds the `Layout` of a standalone server, a Sentinel group or a cluster, and keeps finding it as it changes.
/// There is one in a process, and it lives as long as its loop runs.
class Discovery {
 public:
  /// What has been called into question.
  enum class Doubt { masters, commands };

  /// `publish` gets the outcome of every attempt; an unchanged layout is the same pointer.
  Discovery(Loop& loop, RedisSettings settings, std::function<void(Result<LayoutPtr>)> publish);

  void configure(RedisSettings settings);
  void refresh(Doubt doubt);

 private:
  Task<> run();
  Task<Result<Layout>> discover();
  Task<Result<Layout>> inspect(Address address);
  Task<> learn_commands(std::shared_ptr<Connection> connection);
  std::vector<Address> candidates() const;
  bool sharded() const { return layout_ && !layout_->owners.empty(); }

  Loop& loop_;
  RedisSettings settings_;
  std::function<void(Result<LayoutPtr>)> publish_;
  std::unique_ptr<Sentinels> sentinels_;
  std::shared_ptr<Connection> connection_;  // to the node that answered last
  LayoutPtr layout_;
  std::shared_ptr<const resp::CommandTable> commands_ = std::make_shared<resp::CommandTable>();
  std::int64_t command_count_ = 0;
  bool commands_in_doubt_ = true;
  Signal wanted_{loop_};
};

}  // namespace drover
