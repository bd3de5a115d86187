#include "admin/admin_server.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>

#include "net/loop.h"
#include "support/catch.h"
#include "support/client.h"
#include "support/process.h"

namespace drover {
namespace {

using test::Client;

/// The server runs on the test's own thread, only while the test waits for it.
struct Admin {
  explicit Admin(const std::string& host = "127.0.0.1") : server(open(host)) {}

  Result<std::unique_ptr<AdminServer>> open(const std::string& host) {
    return AdminServer::open(loop, {host, port}, [this] { return live; }, [this] { return ready; });
  }

  std::string response_to(Client& client) {
    test::until("the server answers or hangs up", [&] {
      context.poll();
      return client.readable();
    });
    context.poll();
    return client.read_to_end();
  }

  std::string send(std::string_view request) {
    Client client{port};
    client.write(request);
    return response_to(client);
  }

  std::string get(const std::string& target) { return send("GET " + target + " HTTP/1.1\r\nHost: x\r\n\r\n"); }

  Loop loop;
  boost::asio::io_context& context = loop.io();
  std::uint16_t port = test::free_port();
  bool live = true;
  bool ready = false;
  Result<std::unique_ptr<AdminServer>> server;
};

std::string status(const std::string& response) { return response.substr(response.find(' ') + 1, 3); }

/// Lets the process open no further descriptor.
class NoDescriptors {
 public:
  NoDescriptors() {
    getrlimit(RLIMIT_NOFILE, &earlier_);
    const int lowest_free = ::open("/dev/null", O_RDONLY);
    close(lowest_free);
    const rlimit none{static_cast<rlim_t>(lowest_free), earlier_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
  }
  ~NoDescriptors() { setrlimit(RLIMIT_NOFILE, &earlier_); }

 private:
  rlimit earlier_{};
};

}  // namespace

TEST_CASE("each probe follows its own function") {
  Admin admin{"localhost"};
  CHECK(status(admin.get("/live")) == "200");
  CHECK(status(admin.get("/ready")) == "503");
  admin.live = false;
  admin.ready = true;
  CHECK(status(admin.get("/live")) == "503");
  CHECK(status(admin.get("/ready?verbose=1")) == "200");
}

TEST_CASE("metrics come in Prometheus's text format, and HEAD has no body") {
  Admin admin;
  const auto response = admin.get("/metrics");
  CHECK(response.find("Content-Type: text/plain; version=0.0.4") != std::string::npos);
  CHECK(response.find("\r\n\r\n# HELP drover_") != std::string::npos);
  const auto head = admin.send("HEAD /live HTTP/1.0\r\n\r\n");
  CHECK(head.ends_with("Content-Length: 5\r\n\r\n"));
}

TEST_CASE("other requests are refused") {
  Admin admin;
  CHECK(status(admin.get("/")) == "404");
  CHECK(status(admin.send("POST /live HTTP/1.1\r\n\r\n")) == "405");
  CHECK(status(admin.send("*1\r\n$4\r\nPING\r\n")) == "400");
  CHECK(status(admin.send("GET /live HTTP/1.1\r\nContent-Length: 1\r\n\r\nx")) == "400");
  CHECK(status(admin.send("GET /" + std::string(8 * kKiB - 5, 'x'))) == "400");
}

TEST_CASE("idle connections make way for a probe") {
  Admin admin;
  std::vector<Client> idle;
  idle.reserve(AdminServer::kMaxConnections);
  for (std::size_t i = 0; i < AdminServer::kMaxConnections; ++i) idle.emplace_back(admin.port);
  CHECK(status(admin.get("/live")) == "200");
  CHECK(idle.front().readable(1s));
  idle.back().write("GET /live HTTP/1.1\r\n\r\n");
  CHECK(status(admin.response_to(idle.back())) == "200");
}

TEST_CASE("a request that never ends is dropped") {
  Admin admin;
  CHECK(admin.send("GET /live HTTP/1.1\r\n").empty());
}

TEST_CASE("with no descriptor to spare the server rests, and then recovers") {
  Admin admin;
  Client client{admin.port};
  client.write("GET /live HTTP/1.1\r\n\r\n");
  {
    const NoDescriptors none;
    CHECK(admin.context.run_for(300ms) < 50);
    CHECK_FALSE(client.readable());
  }
  CHECK(status(admin.response_to(client)) == "200");
}

TEST_CASE("a port in use is an error that names it") {
  Admin admin;
  const auto second = admin.open("127.0.0.1");
  REQUIRE_FALSE(second);
  CHECK(second.failure().reason ==
        "admin: cannot listen on 127.0.0.1:" + std::to_string(admin.port) + ": Address already in use");
}

TEST_CASE("a destroyed server leaves no connection behind") {
  Admin admin;
  Client idle{admin.port};
  CHECK(status(admin.get("/live")) == "200");
  admin.server->reset();
  admin.context.poll();
  CHECK(idle.read_to_end().empty());
  CHECK_FALSE(test::listens(admin.port));
}

}  // namespace drover
