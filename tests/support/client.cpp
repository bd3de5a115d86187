#include "support/client.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <ostream>

#include "base/text.h"

namespace drover::test {
namespace {

constexpr timeval kPatience{.tv_sec = 40};
constexpr std::string_view kAggregates = "*~>%|";

std::shared_ptr<SSL> shake_hands(int fd, const ClientTls& files) {
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_load_verify_file(context.get(), files.ca_file.c_str());
  if (!files.cert_file.empty()) {
    SSL_CTX_use_certificate_chain_file(context.get(), files.cert_file.c_str());
    SSL_CTX_use_PrivateKey_file(context.get(), files.key_file.c_str(), SSL_FILETYPE_PEM);
  }
  std::shared_ptr<SSL> tls(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls.get(), fd);
  SSL_set1_host(tls.get(), "localhost");
  if (SSL_connect(tls.get()) != 1) throw Closed("the TLS handshake failed");
  return tls;
}

std::string read_tls(SSL* tls) {
  std::array<char, 16384> bytes;
  std::size_t count = 0;
  ERR_clear_error();
  if (SSL_read_ex(tls, bytes.data(), bytes.size(), &count) != 1 && SSL_get_error(tls, 0) == SSL_ERROR_WANT_READ) {
    throw std::runtime_error("timed out reading");
  }
  return {bytes.data(), count};
}

}  // namespace

std::string encode(const Command& command) {
  auto bytes = "*" + std::to_string(command.size()) + "\r\n";
  for (const auto& word : command) {
    bytes.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
  }
  return bytes;
}

const Reply& Reply::field(std::string_view name) const {
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i] == name) return items[i + 1];
  }
  throw std::runtime_error("no field " + std::string(name) + " in " + show());
}

std::string Reply::show() const {
  if (nil()) return "nil";
  if (error()) return "-" + text;
  if (kAggregates.find(type) == std::string_view::npos) return text;
  std::string shown = "[";
  for (const auto& item : items) shown.append(&item == items.data() ? "" : ", ").append(item.show());
  return shown + "]";
}

std::ostream& operator<<(std::ostream& out, const Reply& reply) { return out << printable(reply.show(), 500); }

Client::Client(Socket socket, const std::optional<ClientTls>& tls) : socket_(std::move(socket)) {
  ::setsockopt(socket_.fd(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
  ::setsockopt(socket_.fd(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  if (tls) tls_ = shake_hands(socket_.fd(), *tls);
}

void Client::write(std::string_view bytes) {
  std::size_t written = 0;
  if (!tls_) {
    socket_.write(bytes);
  } else if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written) != 1) {
    throw Closed("closed while writing");
  }
}

Reply Client::read() {
  const auto start = parsed_;
  auto reply = parse();
  reply.raw = buffer_.substr(start, parsed_ - start);
  if (parsed_ > buffer_.size() / 2) buffer_.erase(0, std::exchange(parsed_, 0));
  return reply;
}

Reply Client::call(const Command& command) {
  send(command);
  return read();
}

Reply Client::pipeline(const std::vector<Command>& commands) {
  std::string bytes;
  for (const auto& command : commands) bytes += encode(command);
  write(bytes);
  Reply replies{.type = '*'};
  while (replies.items.size() < commands.size()) replies.raw += replies.items.emplace_back(read()).raw;
  return replies;
}

bool Client::readable(std::chrono::milliseconds patience) const {
  pollfd watched{.fd = socket_.fd(), .events = POLLIN};
  return parsed_ < buffer_.size() || ::poll(&watched, 1, static_cast<int>(patience.count())) == 1;
}

std::string Client::read_to_end() {
  while (receive()) {
  }
  return buffer_.substr(std::exchange(parsed_, buffer_.size()));
}

void Client::finish_writing() const { ::shutdown(socket_.fd(), SHUT_WR); }

bool Client::receive() {
  const auto bytes = tls_ ? read_tls(tls_.get()) : socket_.read();
  buffer_ += bytes;
  return !bytes.empty();
}

void Client::need(std::size_t size) {
  while (buffer_.size() < size) {
    if (!receive()) throw Closed("closed before a whole reply came");
  }
}

std::string Client::line() {
  std::size_t end = 0;
  while ((end = buffer_.find("\r\n", parsed_)) == std::string::npos) need(buffer_.size() + 1);
  const auto start = std::exchange(parsed_, end + 2);
  return buffer_.substr(start, end - start);
}

Reply Client::parse() {
  const auto header = line();
  if (header == "$-1" || header == "*-1") return {};
  Reply reply{.type = header[0]};
  if (kAggregates.find(reply.type) != std::string_view::npos) {
    const auto count = std::stoul(header.substr(1)) * (reply.type == '%' || reply.type == '|' ? 2 : 1);
    while (reply.items.size() < count) reply.items.push_back(parse());
    if (reply.type == '|') return parse();  // attributes, which only `raw` keeps
  } else if (reply.type == '$' || reply.type == '=' || reply.type == '!') {
    const auto size = std::stoul(header.substr(1));
    need(parsed_ + size + 2);
    reply.text = buffer_.substr(parsed_, size);
    parsed_ += size + 2;
  } else if (std::string_view("+-:_#,(").find(reply.type) != std::string_view::npos) {
    reply.text = header.substr(1);
  } else {
    throw std::runtime_error("not RESP: " + printable(header));
  }
  return reply;
}

}  // namespace drover::test
