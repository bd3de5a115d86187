#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/socket.h"

struct ssl_st;

namespace drover::test {

/// One argument of a command: text, or an integer in decimal.
struct Word : std::string {
  Word(const char* text) : std::string(text) {}
  Word(std::string text) : std::string(std::move(text)) {}
  Word(std::string_view text) : std::string(text) {}
  Word(std::integral auto number) : std::string(std::to_string(number)) {}
};

using Command = std::vector<Word>;

std::string encode(const Command& command);

/// A RESP2 or RESP3 value.
struct Reply {
  char type = '_';           // its first byte, but `_` for each form of nil
  std::string text;          // of a scalar
  std::vector<Reply> items;  // of an aggregate; a map's keys and values alternate
  std::string raw;           // the bytes as they came; only on a whole reply

  bool nil() const { return type == '_'; }
  bool push() const { return type == '>'; }
  /// Whether it is an error whose text starts with `prefix`.
  bool error(std::string_view prefix = "") const { return (type == '-' || type == '!') && text.starts_with(prefix); }
  std::int64_t integer() const { return std::stoll(text); }
  const Reply& operator[](std::size_t index) const { return items.at(index); }
  /// The value after `name` in a map, or in the flat array that RESP2 has for one.
  const Reply& field(std::string_view name) const;
  /// As in `[OK, 1, nil, [a, b], -ERR no]`.
  std::string show() const;

  /// Only a string reply equals text, and only an integer reply a number.
  bool operator==(std::string_view other) const { return (type == '$' || type == '+' || type == '=') && text == other; }
  bool operator==(std::int64_t other) const { return type == ':' && integer() == other; }
};

std::ostream& operator<<(std::ostream& out, const Reply& reply);

/// The server must prove to be `localhost` by `ca_file`. The client's own certificate is optional.
struct ClientTls {
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
};

/// A blocking Redis client. It throws `Closed` when the server hangs up, and another error after a long silence.
class Client {
 public:
  explicit Client(Socket socket, const std::optional<ClientTls>& tls = {});
  explicit Client(std::uint16_t port, const std::optional<ClientTls>& tls = {}) : Client(Socket::to_port(port), tls) {}

  void write(std::string_view bytes);
  void send(const Command& command) { write(encode(command)); }
  void send(const std::convertible_to<Word> auto&... words) { send(Command{Word(words)...}); }
  /// The next reply or push.
  Reply read();
  Reply call(const Command& command);
  Reply call(const std::convertible_to<Word> auto&... words) { return call(Command{Word(words)...}); }
  /// Sends the commands in one write, and gives their replies as one array.
  Reply pipeline(const std::vector<Command>& commands);

  /// Whether bytes, or the end of the stream, arrive within `patience`.
  bool readable(std::chrono::milliseconds patience = {}) const;
  /// Every byte up to the server's hanging up.
  std::string read_to_end();
  /// Tells the server that nothing more will be sent.
  void finish_writing() const;
  void close() { socket_ = Socket(-1); }

 private:
  bool receive();
  void need(std::size_t size);
  std::string line();
  Reply parse();

  Socket socket_;
  std::shared_ptr<ssl_st> tls_;
  std::string buffer_;
  std::size_t parsed_ = 0;
};

}  // namespace drover::test
