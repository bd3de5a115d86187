#include <boost/container_hash/hash.hpp>

#include "config/readers.h"

namespace drover::config {
namespace {

void read_pem(const Field& field, std::string& path, std::size_t& fingerprint) {
  if (const auto file = field.file()) {
    path = file->path;
    boost::hash_combine(fingerprint, file->content);
  }
}

}  // namespace

std::optional<TlsConfig> read_tls(const Field& field, TlsPeer peer, bool implied) {
  if (!field.is_map()) {
    const bool is_on = field.boolean().value_or(implied);
    if (implied && !is_on) field.complain("is off, but the URL asks for TLS; change one of them");
    if (is_on && peer == TlsPeer::clients) field.complain("needs cert_file and key_file");
    return is_on ? std::optional(TlsConfig{}) : std::nullopt;
  }

  Section section(field, "tls");
  if (peer != TlsPeer::redis) section.refuse({"server_name"}, "applies only towards Redis; remove it");
  if (peer == TlsPeer::clients)
    section.refuse({"verify"}, "does not apply to a listener; ca_file makes client certificates required");
  const bool has_identity = peer == TlsPeer::clients || section["cert_file"] || section["key_file"];

  TlsConfig tls;
  read_pem(section["ca_file"], tls.ca_file, tls.fingerprint);
  if (has_identity) {
    read_pem(section.required("cert_file", "tls.crt"), tls.cert_file, tls.fingerprint);
    read_pem(section.required("key_file", "tls.key"), tls.key_file, tls.fingerprint);
  }
  tls.server_name = section["server_name"].word().value_or("");
  section.flag("verify", tls.verify);
  return tls;
}

}  // namespace drover::config
