#include "scenarios/scenario.h"

namespace drover::test {

TEST_CASE("clients are served on TCP and on a Unix socket, by several threads") {
  const TempDir folder;
  const std::string socket = folder.path() / "drover.sock";
  const auto port = free_port();
  Fleet fleet{1, {.top = {{"listen", "['" + loopback(port) + "', 'unix:" + socket + "']"}, {"threads", "3"}}}};
  for (int n = 1; n < 12; n += 2) {
    CHECK(Client(port).call("INCR", "n") == n);
    CHECK(Client(Socket::to_path(socket)).call("INCR", "n") == n + 1);
  }
}

TEST_CASE("one client's state never touches another") {
  Fleet fleet;
  auto bystander = fleet[0].client();
  std::vector<Client> others;
  const auto check_after = [&](const std::string& request) {
    CAPTURE(request);
    auto& other = others.emplace_back(fleet[0].client());
    other.call("PING");
    other.write(request + "\r\n");
    other.readable(20ms);
    // Once on a shared connection, and once on a borrowed one.
    const auto replies = bystander.pipeline(
        {{"GET", "none"}, {"WATCH", "k"}, {"MULTI"}, {"INCR", "n"}, {"CLIENT", "GETNAME"}, {"EXEC"}});
    CHECK(replies[0].raw + replies[5].raw == "$-1\r\n*2\r\n:" + std::to_string(others.size()) + "\r\n$-1\r\n");
    CHECK(bystander.call("GET", "n") == std::to_string(others.size()));
  };
  // clang-format off
  for (const std::string command : {
      "BLPOP queue 0", "XREAD BLOCK 0 STREAMS log $", "WAIT 1 0", "SUBSCRIBE news", "UNSUBSCRIBE a b", "MONITOR",
      "MULTI", "WATCH n", "SELECT 3", "HELLO 3", "RESET", "QUIT", "REPLCONF ACK 0", "CLIENT REPLY SKIP",
      "CLIENT REPLY OFF", "CLIENT TRACKING ON", "CLIENT SETNAME other", "", "*0", "*-1", "*1\r\n$999999999999"}) {
    // clang-format on
    check_after(command);
    check_after("MULTI\r\n" + command + "\r\nEXEC");
  }
}

TEST_CASE("a thousand pooled clients share a few connections to Redis") {
  Fleet fleet;
  std::vector<Client> pool;
  for (int n = 1; n <= 1000; ++n) {
    auto& client = pool.emplace_back(fleet[0].client());
    client.call("HELLO", 2 + n % 2, "SETNAME", "app");
    client.pipeline({{"CLIENT", "SETINFO", "LIB-NAME", "test"}, {"CLIENT", "ID"}, {"SELECT", 1}, {"PING"}});
    REQUIRE(client.pipeline({{"MULTI"}, {"INCR", "n"}, {"EXEC"}})[2][0] == n);
  }
  CHECK(fleet.metric("private_clients") == 0);
  CHECK(fleet.redis().count("total_connections_received") < 20);
}

TEST_CASE("a connection that was borrowed is given back clean") {
  Fleet fleet;
  auto borrower = fleet[0].client();
  CHECK(borrower.pipeline({{"WATCH", "n"}, {"UNWATCH"}, {"BLPOP", "none", "0.01"}}).show() == "[OK, OK, nil]");
  fleet[0].wait_for_metric("private_clients", 0);
  fleet[0].client().pipeline({{"WATCH", "n"}, {"MULTI"}, {"SET", "n", "abandoned"}});
  fleet[0].wait_for_metric("private_clients", 0);
  fleet.redis().call("SET", "n", 1);
  CHECK(borrower.pipeline({{"WATCH", "other"}, {"MULTI"}, {"INCR", "n"}, {"EXEC"}}).show() == "[OK, OK, QUEUED, [2]]");
}

TEST_CASE("a blocking command outlasts the Redis timeout, and ends when its client leaves") {
  Fleet fleet{0};
  auto& drover = fleet.add({.top = {{"redis", "{url: '" + fleet.redis().url() + "', timeout: 1s}"}}});
  auto worker = drover.async("BLPOP", "jobs", 0);
  auto reader = drover.async("XREAD", "BLOCK", 0, "STREAMS", "log", "$");
  auto quitter = drover.async("BRPOP", "spare", 0);
  auto subscriber = drover.async("SUBSCRIBE", "news");
  CHECK(drover.call("BLPOP", "none", "1.5") == kNil);
  quitter.close();
  wait_for_info(fleet.redis(), "blocked_clients", 2);
  CHECK(drover.client()
            .pipeline({{"RPUSH", "jobs", "a"},
                       {"XADD", "log", "1-1", "k", "v"},
                       {"RPUSH", "spare", "b"},
                       {"LLEN", "spare"},
                       {"PUBLISH", "news", "c"}})
            .show() == "[1, 1-1, 1, 1, 1]");
  CHECK(worker.read().show() == "[jobs, a]");
  CHECK(reader.read().show() == "[[log, [[1-1, [k, v]]]]]");
}

TEST_CASE("channels, patterns and shards deliver their messages") {
  const int protocol = GENERATE(2, 3);
  Fleet fleet;
  auto subscriber = fleet[0].client();
  subscriber.pipeline({{"HELLO", protocol}, {"SUBSCRIBE", "news"}, {"PSUBSCRIBE", "log.*"}, {"SSUBSCRIBE", "shard"}});
  CHECK(fleet[0]
            .client()
            .pipeline({{"PUBLISH", "news", "a"}, {"PUBLISH", "log.x", "b"}, {"SPUBLISH", "shard", "c"}})
            .show() == "[1, 1, 1]");
  for (const auto* expected : {"[message, news, a]", "[pmessage, log.*, log.x, b]", "[smessage, shard, c]"}) {
    const auto message = subscriber.read();
    CHECK(message.show() == expected);
    CHECK(message.push() == (protocol == 3));
  }
  subscriber.close();
  wait_for_info(fleet.redis(), "pubsub_channels", 0);
}

TEST_CASE("a client reads through again once it has unsubscribed") {
  Fleet fleet;
  fleet.origin.set("/items/1", "row");
  const auto replies =
      fleet[0].client().pipeline({{"SUBSCRIBE", "news"}, {"GET", "item:1"}, {"UNSUBSCRIBE"}, {"GET", "item:1"}});
  CHECK(replies[1] == Error{"ERR Can't execute 'get'"});
  CHECK(replies[3] == "row");
}

TEST_CASE("MONITOR shows other clients' commands") {
  Fleet fleet;
  auto monitor = fleet[0].client();
  CHECK(monitor.call("MONITOR") == "OK");
  fleet[0].call("SET", "watched", "v");
  until("the command is shown", [&] { return monitor.read().text == Containing{R"("SET" "watched" "v")"}; });
}

TEST_CASE("client ids name clients of Drover") {
  Fleet fleet;
  auto other = fleet[0].client();
  auto admin = fleet[0].client();
  const auto id = other.call("HELLO", 2, "SETNAME", "worker").field("id").integer();
  CHECK(other.call("CLIENT", "ID") == id);
  CHECK(admin.call("CLIENT", "ID") != id);
  SECTION("LIST and INFO") {
    for (const auto& listing :
         {admin.call("CLIENT", "LIST"), admin.call("CLIENT", "LIST", "ID", id), other.call("CLIENT", "INFO")}) {
      CHECK(listing.text == Containing{"id=" + std::to_string(id) + " "});
      CHECK(listing.text == Containing{" name=worker "});
    }
  }
  SECTION("UNBLOCK") {
    CHECK(admin.call("CLIENT", "UNBLOCK", id) == 0);
    other.send("BLPOP", "jobs", 0);
    wait_for_info(fleet.redis(), "blocked_clients", 1);
    CHECK(admin.call("CLIENT", "UNBLOCK", id, "ERROR") == 1);
    CHECK(other.read() == Error{"UNBLOCKED"});
  }
  SECTION("KILL") {
    CHECK(admin.call("CLIENT", "KILL", "ID", id) == 1);
    CHECK(other.read_to_end().empty());
    CHECK(admin.call("CLIENT", "KILL", "ID", id) == 0);
  }
  SECTION("TRACKING REDIRECT") {
    other.call("SUBSCRIBE", "__redis__:invalidate");
    CHECK(admin.pipeline({{"CLIENT", "TRACKING", "ON", "REDIRECT", id}, {"GET", "k"}}).show() == "[OK, nil]");
    fleet.redis().call("SET", "k", "v");
    CHECK(other.read().show() == "[message, __redis__:invalidate, [k]]");
  }
}

TEST_CASE("a client with its own tracking hears of a key that was loaded or hot") {
  Fleet fleet;
  fleet.origin.set("/items/1", "row");
  auto other = fleet[0].client();
  if (GENERATE(false, true)) heat(fleet[0], other, "item:1");
  auto client = fleet[0].client();
  client.pipeline({{"HELLO", 3}, {"CLIENT", "TRACKING", "ON"}});
  auto reply = client.call("GET", "item:1");
  while (reply.push()) reply = client.read();
  CHECK(reply == "row");
  fleet.redis().call("SET", "item:1", "changed");
  CHECK(client.read().show() == "[invalidate, [item:1]]");
}

TEST_CASE("SCRIPT KILL and FUNCTION KILL reach a Redis that is busy") {
  Fleet fleet{1, {}, {"--busy-reply-threshold", "20"}};
  auto killer = fleet[0].client();
  killer.call("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('spin', function() while true do end end)");
  const std::string kind = GENERATE("SCRIPT", "FUNCTION");
  auto runner = kind == "SCRIPT" ? fleet[0].async("EVAL", "while true do end", 0) : fleet[0].async("FCALL", "spin", 0);
  until("Redis is busy", [&] { return fleet.redis().call("PING") == Error{"BUSY"}; });
  CHECK(killer.call(kind, "KILL") == "OK");
  CHECK(runner.read().text == Containing{"killed"});
  CHECK(killer.call("PING") == "PONG");
}

TEST_CASE("WAIT speaks of the client's own writes") {
  Fleet fleet;
  const Redis replica;
  replica.follow(fleet.redis());
  auto client = fleet[0].client();
  CHECK(client.pipeline({{"SET", "k", 1}, {"WAIT", 1, 0}}).show() == "[OK, 1]");
  replica.freeze();
  CHECK(client.call("SET", "k", 2) == "OK");
  CHECK(client.call("WAIT", 1, 50) == 0);
  replica.thaw();
  CHECK(client.call("WAIT", 1, 0) == 1);
  CHECK(replica.call("GET", "k") == "2");
}

TEST_CASE("commands take effect though their client does not stay for the replies") {
  Fleet fleet;
  fleet[0].client().write(encode({"SET", "item:1", "left"}) + encode({"SET", "plain", "left"}));
  wait_for_value(fleet.redis(), "item:1", "left");
  wait_for_value(fleet.redis(), "plain", "left");

  auto piped = fleet[0].async("GET", "plain");
  piped.finish_writing();
  CHECK(piped.read_to_end() == "$4\r\nleft\r\n");
}

TEST_CASE("Drover starts without Redis, and outlives its restart") {
  Fleet fleet{0};
  fleet.origin.set("/items/1", "row");
  fleet.redis().kill();
  auto client = fleet.add().client();
  for (int round = 0; round < 2; ++round) {
    CHECK(client.call("GET", "item:1") == kDroverError);
    CHECK(client.call("SET", "k", "v") == kDroverError);
    fleet.redis().restart();
    until("loads work", [&] { return client.call("GET", "item:1") == "row"; });
    fleet.redis().kill();
  }
}

TEST_CASE("a client whose state was lost with its connection is closed, and no other") {
  Fleet fleet;
  auto plain = fleet[0].client();
  plain.pipeline({{"HELLO", 3}, {"SELECT", 2}, {"SET", "k", "v"}});
  std::vector<Client> stateful;
  for (const auto& command :
       std::vector<Command>{{"WATCH", "k"}, {"SUBSCRIBE", "news"}, {"CLIENT", "TRACKING", "ON"}}) {
    stateful.emplace_back(fleet[0].client()).call(command);
  }
  fleet.redis().client().pipeline({{"CLIENT", "KILL", "TYPE", "normal"}, {"CLIENT", "KILL", "TYPE", "pubsub"}});
  for (auto& client : stateful) CHECK_NOTHROW(client.read_to_end());
  until("the plain client is served", [&] { return !plain.call("GET", "k").error(); });
  CHECK(plain.pipeline({{"GET", "k"}, {"GET", "none"}}).raw == "$1\r\nv\r\n_\r\n");
}

TEST_CASE("a command whose reply is cut gets an error, and is not sent again") {
  Fleet fleet{0};
  Link link(fleet.redis().port());
  auto client = add_behind(fleet, link).client();
  link.cut_mid_reply("1000000");
  CHECK(client.call("INCRBY", "n", 1'000'000) == kDroverError);
  until("the client is served", [&] { return client.call("PING") == "PONG"; });
  CHECK(client.call("GET", "n") == "1000000");
}

TEST_CASE("a reply that comes after the timeout reaches nobody") {
  Fleet fleet{0};
  Link link(fleet.redis().port());
  auto& drover =
      add_behind(fleet, link, {.top = {{"redis", "{url: '" + redis_url(link.port()) + "', timeout: 500ms}"}}});
  fleet.redis().call("MSET", "mine", "private", "yours", "public");
  link.hold_from("private");
  CHECK(drover.call("GET", "mine") == kDroverError);
  auto next = drover.async("GET", "yours");
  link.release();
  CHECK(next.read() != "private");
  wait_for_value(drover, "yours", "public");
}

}  // namespace drover::test
