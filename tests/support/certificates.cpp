#include "support/certificates.h"

#include <stdexcept>
#include <vector>

namespace drover::test {
namespace {

void issue(std::vector<std::string> options) {
  options.insert(options.begin(), {"openssl", "req", "-x509", "-config", "/dev/null", "-newkey", "ec", "-pkeyopt",
                                   "ec_paramgen_curve:P-256", "-noenc", "-days", "2"});
  if (const auto [status, output] = run(options); status != 0) throw std::runtime_error("openssl: " + output);
}

}  // namespace

Certificates::Certificates(const std::string& names) {
  const std::string ca_key = folder_.path() / "ca.key";
  issue({"-subj", "/CN=" + folder_.path().filename().string(), "-addext", "basicConstraints=critical,CA:TRUE",
         "-keyout", ca_key, "-out", ca_file()});
  issue({"-subj", "/CN=leaf", "-addext", "subjectAltName=" + names, "-CA", ca_file(), "-CAkey", ca_key, "-keyout",
         key_file(), "-out", cert_file()});
}

}  // namespace drover::test
