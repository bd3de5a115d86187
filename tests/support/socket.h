#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace drover::test {

/// The peer refused, closed or reset the connection.
struct Closed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A blocking stream socket.
class Socket {
 public:
  explicit Socket(int fd);
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  static Socket to_port(std::uint16_t port);
  static Socket to_path(const std::string& path);

  int fd() const { return fd_; }
  void write(std::string_view bytes) const;
  /// Whatever has arrived; empty at the end of the stream.
  std::string read() const;
  /// Ends both directions, which wakes any thread that is blocked on the socket.
  void shut_down() const;

 private:
  int fd_;
};

/// Listens on loopback, and runs `serve` on a thread for each connection. `serve` may throw `Closed`.
class TcpServer {
 public:
  explicit TcpServer(std::function<void(const Socket&)> serve);
  ~TcpServer();

  std::uint16_t port() const { return port_; }
  void close_connections();

 private:
  struct Connection {
    Socket socket;
    std::thread thread;
    bool finished = false;
  };

  void accept_all();
  void run(Connection& connection);

  std::function<void(const Socket&)> serve_;
  std::uint16_t port_;
  Socket listener_;
  std::mutex mutex_;
  std::list<Connection> connections_;
  std::thread acceptor_;
};

}  // namespace drover::test
