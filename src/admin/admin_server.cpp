#include "admin/admin_server.h"

#include <fmt/format.h>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "net/sockets.h"
#include "telemetry/metrics.h"

namespace drover {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;

constexpr std::size_t kLargestRequest = 8 * kKiB;
constexpr auto kLongestExchange = 5s;

Response text(http::status status, std::string body) {
  Response response{status, 11, std::move(body)};
  response.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
  response.keep_alive(false);
  response.prepare_payload();
  return response;
}

Response probe(bool holds, std::string_view state) {
  return holds ? text(http::status::ok, fmt::format("{}\n", state))
               : text(http::status::service_unavailable, fmt::format("not {}\n", state));
}

/// One request and its response. Its pending operations own it.
struct Exchange {
  explicit Exchange(Socket accepted) : socket(std::move(accepted)), deadline(socket.get_executor()) {
    parser.header_limit(kLargestRequest);
  }
  void close() {
    error_code ignored;
    std::ignore = socket.close(ignored);
  }

  Socket socket;
  asio::steady_timer deadline;
  boost::beast::flat_buffer buffer{kLargestRequest};
  http::request_parser<http::empty_body> parser;
  Response response;
};

}  // namespace

class AdminServer::Service : public std::enable_shared_from_this<Service> {
 public:
  Service(std::function<bool()> live, std::function<bool()> ready) : live_(std::move(live)), ready_(std::move(ready)) {}

  Status listen(Loop& loop, const Address& address) {
    auto listener = Listener::open(loop, address, [this, &loop](int fd) {
      Socket socket{loop.io(), Socket::protocol_type{AF_UNSPEC, 0}, fd};
      if (!stopped_) read(admit(std::move(socket)));
    });
    if (!listener) return Failed{"admin: " + listener.failure().reason};
    listener_ = std::move(*listener);
    return Done{};
  }

  void stop() {
    stopped_ = true;
    listener_.reset();
    for (const auto& entry : exchanges_) {
      if (const auto exchange = entry.lock()) exchange->close();
    }
  }

 private:
  std::shared_ptr<Exchange> admit(Socket socket) {
    std::erase_if(exchanges_, [](const auto& entry) { return entry.expired(); });
    if (exchanges_.size() == kMaxConnections) {
      exchanges_.front().lock()->close();
      exchanges_.erase(exchanges_.begin());
    }
    auto exchange = std::make_shared<Exchange>(std::move(socket));
    exchange->deadline.expires_after(kLongestExchange);
    exchange->deadline.async_wait([entry = exchanges_.emplace_back(exchange)](error_code) {
      if (const auto late = entry.lock()) late->close();
    });
    return exchange;
  }

  void read(const std::shared_ptr<Exchange>& exchange) {
    http::async_read(exchange->socket, exchange->buffer, exchange->parser,
                     [self = shared_from_this(), exchange](error_code error, std::size_t) {
                       if (self->stopped_ || !exchange->socket.is_open() || !exchange->parser.got_some()) return;
                       exchange->response = error ? text(http::status::bad_request, error.message() + "\n")
                                                  : self->answer(exchange->parser.get());
                       http::async_write(exchange->socket, exchange->response, [exchange](error_code, std::size_t) {});
                     });
  }

  Response answer(const Request& request) const {
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      auto refusal = text(http::status::method_not_allowed, "use GET\n");
      refusal.set(http::field::allow, "GET, HEAD");
      return refusal;
    }
    const std::string_view target = request.target();
    auto response = page(target.substr(0, target.find('?')));
    if (request.method() == http::verb::head) response.body().clear();
    return response;
  }

  Response page(std::string_view path) const {
    if (path == "/live") return probe(live_(), "live");
    if (path == "/ready") return probe(ready_(), "ready");
    if (path == "/metrics") return text(http::status::ok, render_metrics());
    return text(http::status::not_found, "try /live, /ready or /metrics\n");
  }

  std::function<bool()> live_;
  std::function<bool()> ready_;
  std::unique_ptr<Listener> listener_;
  std::vector<std::weak_ptr<Exchange>> exchanges_;  // oldest first
  bool stopped_ = false;
};

Result<std::unique_ptr<AdminServer>> AdminServer::open(Loop& loop, const Address& address, std::function<bool()> live,
                                                       std::function<bool()> ready) {
  auto service = std::make_shared<Service>(std::move(live), std::move(ready));
  if (const auto status = service->listen(loop, address); !status) return status.failure();
  return std::make_unique<AdminServer>(std::move(service));
}

AdminServer::~AdminServer() { service_->stop(); }

}  // namespace drover
