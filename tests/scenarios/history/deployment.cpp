#include "scenarios/history/deployment.h"

#include <csignal>
#include <thread>

namespace drover::test {
namespace {

using std::this_thread::sleep_for;

constexpr auto kSourceTimeout = 2s;
constexpr auto kUsualLoad = 3ms;
constexpr Excuses kNone{};
constexpr Excuses kLoads{.extra_loads = true};
constexpr Excuses kErrors{.errors = true, .extra_loads = true};
constexpr Excuses kOutage = outage_until();

std::string yaml(Millis time) { return std::to_string(time.count()) + "ms"; }

}  // namespace

Deployment::Deployment(const std::string& topology, unsigned seed) : random_(seed) {
  std::string redis;
  if (topology == "standalone") {
    redis = redis_url(link_.emplace(standalone_.emplace().port()).port());
  } else if (topology == "sentinel") {
    redis = sentinel_.emplace("", 2s).yaml();
  } else if (topology == "cluster") {
    redis = cluster_.emplace(true).yaml();
  } else {
    throw std::runtime_error("no such topology: " + topology);
  }
  fleet_.emplace(3, Setup{.route = {{"settle", "50ms"}},
                          .source = {{"timeout", yaml(kSourceTimeout)}},
                          .top = {{"redis", redis}, {"threads", "2"}, {"lock", "{ttl: " + yaml(kLease) + "}"}}});
  fleet().origin.delay(kUsualLoad);
}

std::vector<const Redis*> Deployment::masters() {
  if (cluster_) return cluster_->masters();
  return {sentinel_ ? &sentinel_->master() : &*standalone_};
}

const Redis& Deployment::any_master() {
  const auto all = masters();
  return *all[random_() % all.size()];
}

void Deployment::reset() {
  for (const auto* master : masters()) {
    master->client().pipeline({{"FLUSHALL"}, {"ACL", "SETUSER", "guest", "on", ">guest", "~guest:*", "+@all"}});
  }
  for (auto& drover : fleet().drovers) {
    int streak = 0;
    until("Drover loads again", [&] {
      streak = drover.call("GET", "item:probe" + std::to_string(++probes_)).nil() ? streak + 1 : 0;
      return streak == 8;
    });
  }
}

void Deployment::repeatedly(const std::function<void()>& action) {
  for (int time = 0; time < 20; ++time) {
    action();
    sleep_for(Millis(random_() % 30));
  }
}

std::vector<Fault> Deployment::faults() {
  auto all = common_faults();
  const auto own = cluster_ ? cluster_faults() : sentinel_ ? sentinel_faults() : standalone_faults();
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

std::vector<Fault> Deployment::common_faults() {
  const auto kill = [this] {
    auto& drover = victim();
    drover.kill();
    drover.start();
  };
  const auto freeze = [this] {
    const auto& process = fleet()[random_() % 3].process();
    process.signal(SIGSTOP);
    sleep_for(kLease * 3 / 2);
    process.signal(SIGCONT);
  };
  const auto evict = [this] {
    auto client = any_master().client();
    client.call("CONFIG", "SET", "maxmemory-policy", "volatile-random", "maxmemory", 1);
    sleep_for(5ms);
    client.call("CONFIG", "SET", "maxmemory", 0);
  };
  const auto hang = [this] {
    const auto held = fleet().origin.hold_all();
    sleep_for(kSourceTimeout + 100ms);
  };
  const auto fail = [this] {
    fleet().origin.fail(503);
    sleep_for(5ms);
    fleet().origin.recover();
  };
  const auto on_a_master = [this](const Command& command) {
    return [this, command] { repeatedly([&] { any_master().client().call(command); }); };
  };
  return {
      {"the source is slow or quick", kNone,
       [this] {
         repeatedly([this] { fleet().origin.delay(Millis(random_() % 2 * 20)); });
         fleet().origin.delay(kUsualLoad);
       }},
      {"the source hangs", kErrors, hang},
      {"the source fails", kErrors, [this, fail] { repeatedly(fail); }},
      {"a Drover is killed", kOutage, kill},
      {"a Drover is frozen past its leases", kErrors, freeze},
      {"Redis flushes its scripts", kNone, on_a_master({"SCRIPT", "FLUSH"})},
      {"Redis stalls", kNone, on_a_master({"DEBUG", "SLEEP", "0.01"})},
      {"Redis closes connections", kOutage, on_a_master({"CLIENT", "KILL", "TYPE", "normal"})},
      {"Redis evicts", kErrors, [this, evict] { repeatedly(evict); }},
  };
}

std::vector<Fault> Deployment::standalone_faults() {
  const auto delay = [this] {
    link_->delay(10ms);
    sleep_for(1500ms);
    link_->delay(0ms);
  };
  const auto cut = [this] { repeatedly([this] { link_->cut_mid_reply(); }); };
  return {
      {"connections overtake each other", kNone, delay},
      {"replies are cut", kOutage, cut},
      {"Redis restarts empty", kOutage, [this] { standalone_->restart(); }},
  };
}

std::vector<Fault> Deployment::sentinel_faults() {
  const auto fail_over = [this] {
    sentinel_->fail_over();
    sentinel_->wait_until_healthy();
  };
  const auto kill = [this] {
    auto& master = sentinel_->master();
    master.kill();
    until("the replica is promoted", [&] { return &sentinel_->master() != &master; });
    master.restart();
    sentinel_->wait_until_healthy();
  };
  return {{"a manual failover", kOutage, fail_over, true}, {"the master is killed", kOutage, kill, true}};
}

std::vector<Fault> Deployment::cluster_faults() {
  const auto reshard = [this] {
    repeatedly([this] {
      const auto key = any_master().call("RANDOMKEY").text;
      const auto& target = any_master();
      if (&cluster_->owner(key) == &target) return;
      cluster_->begin_migration(key, target);
      cluster_->move_keys(key, target, 1);
      sleep_for(10ms);
      cluster_->finish_migration(key, target);
    });
  };
  const auto fail_over = [this] {
    cluster_->fail_over(any_master());
    cluster_->wait_until_healthy();
  };
  const auto kill = [this] {
    auto& master = cluster_->owner(std::to_string(random_()));
    const auto& replica = cluster_->replica_of(master);
    master.kill();
    until("the replica is promoted", [&] { return replica.info("role") == "master"; }, 60s);
    master.restart();
    cluster_->wait_until_healthy();
  };
  return {
      {"slots migrate", kLoads, reshard},
      {"a manual failover", kOutage, fail_over, true},
      {"a master is killed", kOutage, kill, true},
  };
}

}  // namespace drover::test
