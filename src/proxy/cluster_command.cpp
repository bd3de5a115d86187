#include "base/random.h"
#include "base/text.h"
#include "net/sockets.h"
#include "proxy/exclusive.h"
#include "proxy/session.h"
#include "resp/encode.h"

namespace drover {
namespace {

const std::string& node_id() {
  static const std::string id = (random_token() + random_token()).substr(0, 40);
  return id;
}

std::string list(std::initializer_list<std::string_view> frames) { return resp::array({frames.begin(), frames.end()}); }

std::string map(std::initializer_list<std::string_view> frames, int protocol) {
  return resp::array({frames.begin(), frames.end()}, protocol == 3 ? '%' : '*');
}

/// A cluster of one node, at the address that the client reached, which owns every slot.
std::string describe(std::string_view what, const Address& self, int protocol) {
  using resp::bulk;
  const std::string first = resp::integer(0);
  const std::string last = resp::integer(kSlotCount - 1);
  const std::string host = bulk(self.host);
  const std::string port = resp::integer(self.port);
  if (is_word(what, "slots"))
    return list({list({first, last, list({host, port, bulk(node_id()), map({}, protocol)})})});
  if (is_word(what, "myid")) return bulk(node_id());
  if (is_word(what, "nodes")) {
    return resp::verbatim(fmt::format("{} {}:{}@{} myself,master - 0 0 1 connected 0-{}\n", node_id(), self.host,
                                      self.port, self.port, kSlotCount - 1),
                          protocol);
  }
  if (!is_word(what, "shards")) return list({});
  const std::string node =
      map({bulk("id"), bulk(node_id()), bulk("port"), port, bulk("tls-port"), port, bulk("ip"), host, bulk("endpoint"),
           host, bulk("role"), bulk("master"), bulk("replication-offset"), first, bulk("health"), bulk("online")},
          protocol);
  return list({map({bulk("slots"), list({first, last}), bulk("nodes"), list({node})}, protocol)});
}

}  // namespace

/// A cluster-aware client that was shown the real nodes would go around Drover without a word.
Task<> run_cluster(ExclusiveCommand& command) {
  Session& session = command.session;
  const bool sharded = session.worker.topology.sharded();
  // READONLY, READWRITE and ASKING mean nothing with one node, and must not reach a shared connection to a real one.
  if (sharded && command.args.size() == 1) co_return command.reply(resp::kOk);
  const std::string verdict = co_await command.ask(session.uplink.usual());
  const bool names_node = command.args.size() == 3 && command.args[2] == node_id();
  if (!sharded || (resp::is_error(verdict) && !names_node)) co_return command.reply(verdict);
  command.reply(describe(command.args[1], local_address(session.fd()), session.uplink.login().protocol));
}

}  // namespace drover
