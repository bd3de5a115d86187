#include "net/sockets.h"

#include <netinet/tcp.h>
#include <sys/stat.h>

#include <algorithm>
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include "telemetry/log.h"

namespace drover {

namespace asio = boost::asio;
using asio::ip::tcp;
using Protocol = asio::generic::stream_protocol;
using Endpoints = std::vector<Protocol::endpoint>;
using ErrorCode = boost::system::error_code;

namespace {

/// Accepted sockets inherit these from their listener. Keep-alive finds a peer that vanished from an idle connection.
void tune(int fd) {
  const auto set = [fd](int level, int option, int value) { ::setsockopt(fd, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

/// Empty if the address needs resolving.
Endpoints literal(const Address& address) {
  if (!address.path.empty()) return {asio::local::stream_protocol::endpoint(address.path)};
  ErrorCode error;
  const auto ip = asio::ip::make_address(address.host, error);
  return error ? Endpoints{} : Endpoints{tcp::endpoint(ip, address.port)};
}

Endpoints distinct(const tcp::resolver::results_type& results) {
  Endpoints endpoints;
  for (const auto& entry : results) {
    const Protocol::endpoint endpoint(entry.endpoint());
    if (std::ranges::find(endpoints, endpoint) == endpoints.end()) endpoints.push_back(endpoint);
  }
  return endpoints;
}

class Dial : public std::enable_shared_from_this<Dial> {
 public:
  Dial(Loop& loop, Millis timeout, std::function<void(Result<int>)> done)
      : resolver_(loop.io()), socket_(loop.io()), timer_(loop), timeout_(timeout), done_(std::move(done)) {}

  void start(const Address& address) {
    endpoints_ = literal(address);
    if (!endpoints_.empty()) return try_endpoint(0);
    timer_.start(Clock::now() + timeout_, [this] { finish(Failed{"resolving the name timed out"}); });
    resolver_.async_resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service,
                            [self = shared_from_this()](const ErrorCode& error, const auto& results) {
                              if (error) return self->finish(Failed{error.message()});
                              self->endpoints_ = distinct(results);
                              if (self->done_) self->try_endpoint(0);
                            });
  }

 private:
  void try_endpoint(std::size_t index) {
    ErrorCode ignored;
    (void)socket_.close(ignored);
    timer_.start(Clock::now() + timeout_ / endpoints_.size(), [this] {
      ErrorCode unopened;
      (void)socket_.cancel(unopened);
    });
    socket_.async_connect(endpoints_[index], [self = shared_from_this(), index](const ErrorCode& error) {
      if (error && index + 1 < self->endpoints_.size()) return self->try_endpoint(index + 1);
      if (error)
        return self->finish(Failed{error == asio::error::operation_aborted ? "connecting timed out" : error.message()});
      tune(self->socket_.native_handle());
      self->finish(self->socket_.release());
    });
  }

  void finish(Result<int> result) {
    timer_.cancel();
    resolver_.cancel();
    if (done_) std::exchange(done_, nullptr)(std::move(result));
  }

  tcp::resolver resolver_;
  Protocol::socket socket_;
  Timer timer_;
  Millis timeout_;
  Endpoints endpoints_;
  std::function<void(Result<int>)> done_;
};

Address address_of(int fd, int (*query)(int, sockaddr*, socklen_t*)) {
  tcp::endpoint endpoint;
  auto size = static_cast<socklen_t>(endpoint.capacity());
  if (query(fd, endpoint.data(), &size) != 0 || endpoint.data()->sa_family == AF_UNIX) return {};
  return {endpoint.address().to_string(), endpoint.port()};
}

/// A killed process leaves its socket file behind. One that still answers is not touched.
void remove_dead_socket(Loop& loop, const std::string& path, const Protocol::endpoint& endpoint) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return;
  Protocol::socket probe(loop.io());
  ErrorCode error;
  if (probe.connect(endpoint, error) == asio::error::connection_refused) ::unlink(path.c_str());
}

}  // namespace

void connect(Loop& loop, const Address& address, Millis timeout, std::function<void(Result<int>)> done) {
  std::make_shared<Dial>(loop, timeout, std::move(done))->start(address);
}

Address local_address(int fd) { return address_of(fd, ::getsockname); }
Address peer_address(int fd) { return address_of(fd, ::getpeername); }

class Listener::Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(Loop& loop, std::function<void(int)> accepted)
      : acceptor_(loop.io()), pause_(loop), accepted_(std::move(accepted)) {}

  ErrorCode listen(const Protocol::endpoint& endpoint) {
    ErrorCode error;
    if (acceptor_.open(endpoint.protocol(), error)) return error;
    tune(acceptor_.native_handle());
    acceptor_.set_option(asio::socket_base::reuse_address(true));
    acceptor_.non_blocking(true);
    if (acceptor_.bind(endpoint, error) || acceptor_.listen(asio::socket_base::max_listen_connections, error))
      return error;
    await();
    return error;
  }

  /// Returns false if descriptors or memory ran out.
  bool accept_waiting(int most) {
    for (int i = 0; i < most; ++i) {
      const int fd = ::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
      if (fd >= 0) {
        accepted_(fd);
      } else if (errno == EAGAIN) {
        break;
      } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        static log::Throttle throttle;
        throttle.warn("cannot accept clients: {}", std::generic_category().message(errno));
        return false;
      }
    }
    return true;
  }

 private:
  void await() {
    acceptor_.async_wait(asio::socket_base::wait_read, [weak = weak_from_this()](const ErrorCode&) {
      const auto self = weak.lock();
      if (!self) return;
      if (self->accept_waiting(256)) return self->await();
      self->pause_.start(Clock::now() + 50ms, [raw = self.get()] { raw->await(); });
    });
  }

  asio::basic_socket_acceptor<Protocol> acceptor_;
  Timer pause_;
  std::function<void(int)> accepted_;
};

Result<std::unique_ptr<Listener>> Listener::open(Loop& loop, const Address& address,
                                                 const std::function<void(int)>& accepted) {
  ErrorCode error;
  Endpoints endpoints = literal(address);
  if (endpoints.empty()) {
    endpoints = distinct(tcp::resolver(loop.io()).resolve(address.host, std::to_string(address.port),
                                                          tcp::resolver::numeric_service, error));
  }
  if (!address.path.empty()) remove_dead_socket(loop, address.path, endpoints.front());
  auto listener = std::make_unique<Listener>();
  for (const auto& endpoint : endpoints) {
    const auto acceptor = std::make_shared<Acceptor>(loop, accepted);
    error = acceptor->listen(endpoint);
    if (!error) listener->acceptors_.push_back(acceptor);
    // `localhost` names ::1 also where IPv6 is off.
    const bool unusable = error == asio::error::address_family_not_supported || error.value() == EADDRNOTAVAIL;
    if (error && !unusable) return Failed{fmt::format("cannot listen on {}: {}", address.text(), error.message())};
  }
  if (listener->acceptors_.empty())
    return Failed{fmt::format("cannot listen on {}: {}", address.text(), error.message())};
  listener->path_ = address.path;
  return listener;
}

Listener::~Listener() {
  if (!path_.empty()) ::unlink(path_.c_str());
  // Clients in the kernel's queue believe that they are connected.
  for (const auto& acceptor : acceptors_) acceptor->accept_waiting(SOMAXCONN);
}

}  // namespace drover
