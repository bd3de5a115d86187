#include "sources/sql/connection.h"

#include <openssl/x509.h>

#include <cstdlib>

namespace drover::sources {

std::string system_roots() {
  const char* chosen = std::getenv(X509_get_default_cert_file_env());
  return chosen != nullptr ? chosen : X509_get_default_cert_file();
}

}  // namespace drover::sources
