#include "support/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "support/process.h"

namespace drover::test {
namespace {

bool prepare_process() {
  // A handler, because SIG_IGN would pass to the programs under test and hide their own mistakes.
  std::signal(SIGPIPE, [](int) {});
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  return ::setrlimit(RLIMIT_NOFILE, &files) == 0;
}

Socket open_socket(int family) {
  [[maybe_unused]] static const bool prepared = prepare_process();
  const int fd = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0) throw std::runtime_error("cannot open a socket");
  return Socket(fd);
}

template <class Address>
Socket connect_to(int family, const Address& address, const std::string& name) {
  auto socket = open_socket(family);
  if (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw Closed("cannot connect to " + name);
  }
  return socket;
}

sockaddr_in on_loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Socket::Socket(int fd) : fd_(fd) {
  const int on = 1;
  ::setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Socket::~Socket() {
  if (fd_ >= 0) ::close(fd_);
}

Socket Socket::to_port(std::uint16_t port) {
  return connect_to(AF_INET, on_loopback(port), "port " + std::to_string(port));
}

Socket Socket::to_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return connect_to(AF_UNIX, address, path);
}

void Socket::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto sent = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) throw std::runtime_error("timed out writing");
    if (sent < 0) throw Closed("closed while writing");
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
}

std::string Socket::read() const {
  std::array<char, 65536> bytes;
  const auto count = TEMP_FAILURE_RETRY(::recv(fd_, bytes.data(), bytes.size(), 0));
  if (count < 0 && errno == EAGAIN) throw std::runtime_error("timed out reading");
  return {bytes.data(), count < 0 ? 0 : static_cast<std::size_t>(count)};
}

void Socket::shut_down() const { ::shutdown(fd_, SHUT_RDWR); }

TcpServer::TcpServer(std::function<void(const Socket&)> serve)
    : serve_(std::move(serve)), port_(free_port()), listener_(open_socket(AF_INET)) {
  const auto address = on_loopback(port_);
  if (::bind(listener_.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener_.fd(), SOMAXCONN) != 0) {
    throw std::runtime_error("cannot listen on port " + std::to_string(port_));
  }
  acceptor_ = std::thread([this] { accept_all(); });
}

TcpServer::~TcpServer() {
  listener_.shut_down();
  acceptor_.join();
  close_connections();
  for (auto& connection : connections_) connection.thread.join();
}

void TcpServer::close_connections() {
  const std::scoped_lock lock(mutex_);
  for (const auto& connection : connections_) connection.socket.shut_down();
}

void TcpServer::accept_all() {
  for (int fd = 0; (fd = ::accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const std::scoped_lock lock(mutex_);
    connections_.remove_if([](Connection& connection) {
      if (connection.finished) connection.thread.join();
      return connection.finished;
    });
    auto& connection = connections_.emplace_back(Connection{Socket(fd)});
    connection.thread = std::thread([this, &connection] { run(connection); });
  }
}

void TcpServer::run(Connection& connection) {
  try {
    serve_(connection.socket);
  } catch (const Closed&) {  // NOLINT(bugprone-empty-catch): a peer may leave at any time
  }
  const std::scoped_lock lock(mutex_);
  connection.socket = Socket(-1);
  connection.finished = true;
}

}  // namespace drover::test
