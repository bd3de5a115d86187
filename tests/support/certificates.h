#pragma once

#include <string>

#include "support/process.h"

namespace drover::test {

/// A fresh authority, and a certificate from it for `names` that serves both servers and clients. Files are PEM.
class Certificates {
 public:
  explicit Certificates(const std::string& names = "DNS:localhost,IP:127.0.0.1");

  std::string ca_file() const { return folder_.path() / "ca.crt"; }
  std::string cert_file() const { return folder_.path() / "leaf.crt"; }
  std::string key_file() const { return folder_.path() / "leaf.key"; }

 private:
  TempDir folder_;
};

}  // namespace drover::test
