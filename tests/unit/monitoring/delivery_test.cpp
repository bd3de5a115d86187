#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>

#include "config/load.h"
#include "support/catch.h"
#include "support/process.h"

namespace drover {

TEST_CASE("the Compose demo's config is valid") {
  setenv("SHOP_PASSWORD", "demo", 1);
  const auto loaded = load_config(DROVER_SOURCE_DIR "/docker/demo/drover.yaml");
  CAPTURE(loaded.problems);
  CHECK(loaded.config);
}

TEST_CASE("the Kubernetes example's config is valid, and its port is the one that the sidecar probes") {
  const test::TempDir secrets;
  secrets.write("redis-password", "one");
  secrets.write("shop-password", "two");
  auto yaml = test::read_file(DROVER_SOURCE_DIR "/docker/kubernetes/example/drover.yaml");
  boost::replace_all(yaml, "/run/secrets/drover", secrets.path().string());
  const auto loaded = load_config(secrets.write("drover.yaml", yaml));
  CAPTURE(loaded.problems);
  REQUIRE(loaded.config);

  const auto patch = test::read_file(DROVER_SOURCE_DIR "/docker/kubernetes/sidecar/patch.yaml");
  CHECK(patch.find("containerPort: " + std::to_string(loaded.config->admin.value().port) + "\n") != std::string::npos);
}

}  // namespace drover
