#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "config/config.h"

struct ssl_ctx_st;
struct ssl_st;

namespace drover {

/// What one read or write on a non-blocking socket came to.
struct Transfer {
  enum class State { done, wants_read, wants_write, ended, failed };
  State state;
  std::size_t size = 0;
};

/// The TLS layer of one socket. The first read or write drives the handshake.
class TlsSession {
 public:
  explicit TlsSession(ssl_st* ssl) : ssl_(ssl) {}
  ~TlsSession();
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  Transfer read(std::span<char> room);
  Transfer write(std::string_view bytes);
  /// Whether bytes are held here that epoll will not announce.
  bool holds_input() const;
  const std::string& failure() const { return failure_; }

 private:
  Transfer::State state_after_error();

  ssl_st* ssl_;
  std::string failure_;
};

/// Certificates and rules for one side of TLS. Any thread may use it.
class TlsContext {
 public:
  enum class Side { server, client };
  using Ptr = std::shared_ptr<const TlsContext>;

  /// Null if there is no `config`.
  static Result<Ptr> create(const std::optional<TlsConfig>& config, Side side);

  std::unique_ptr<TlsSession> accept(int fd) const;
  std::unique_ptr<TlsSession> connect(int fd, const std::string& host) const;

 private:
  std::shared_ptr<ssl_ctx_st> context_;
  std::string server_name_;
};

}  // namespace drover
