#include "support/catch.h"
#include "support/drover.h"
#include "support/process.h"

using namespace drover::test;

namespace {

constexpr std::string_view kConfig = R"(redis: redis://cache
sources: {web: {url: "http://user:hunter2@web"}}
routes:
  - {key: "item:{id:int}", source: web, path: "/items/{id}", ttl: 1m}
  - {key: "page:{path:any}", source: caller, db: 3}
)";

void check_run(std::vector<std::string> arguments, int status, const std::vector<std::string>& parts) {
  arguments.insert(arguments.begin(), drover_binary());
  const auto finished = run(arguments);
  CAPTURE(arguments, finished.output);
  CHECK(finished.status == status);
  CHECK(finished.output.find("hunter2") == std::string::npos);
  for (const auto& part : parts) {
    CAPTURE(part);
    CHECK(finished.output.find(part) != std::string::npos);
  }
}

}  // namespace

TEST_CASE("help and the version need no configuration") {
  check_run({"--help"}, 0, {"drover check", "drover explain", "drover warm", "drover top"});
  check_run({"warm", "--help"}, 0, {"--rate N"});
  check_run({"--version"}, 0, {"drover " DROVER_VERSION "\n"});
}

TEST_CASE("a usage error names its cause, and exits 2") {
  check_run({}, 2, {"--config FILE is required"});
  check_run({"chek"}, 2, {"no command \"chek\""});
  check_run({"check", "d.yaml"}, 2, {"a file follows --config"});
  check_run({"check", "--rate", "1"}, 2, {"--rate", "Usage: drover check"});
  check_run({"explain", "--config", "d.yaml"}, 2, {"a KEY is required"});
  check_run({"warm", "--config", "d.yaml", "--rate", "fast"}, 2, {"--rate takes a whole number"});
}

TEST_CASE("check exits 0 on a valid file, and 1 with the problems of another") {
  const TempDir folder;
  check_run({"check", "--config", folder.write("good.yaml", kConfig)}, 0, {"is valid: 1 source, 2 routes"});
  check_run({"check", "--config", folder.write("bad.yaml", "redis: cache\nthread: 2\n")}, 1,
            {"bad.yaml:1: redis:", "bad.yaml:2: thread:"});
}

TEST_CASE("explain shows a key's load and gate, or why it has no route") {
  const TempDir folder;
  const std::string file = folder.write("d.yaml", kConfig);
  check_run({"explain", "--config", file, "item:42"}, 0, {"id = 42", "http://web/items/42", "drover:gate:{item:42}"});
  check_run({"explain", "--config", file, "item:042"}, 1, {"item:{id:int}", "no leading zero"});
  check_run({"explain", "--config", file, "page:\x1b[2J"}, 0, {"in database 3", "path = \\x1b[2J"});
  check_run({"explain", "--config", file, "--db", "0", "page:a"}, 1, {"only in database 3"});
}
