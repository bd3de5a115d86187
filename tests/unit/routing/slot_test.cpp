#include "routing/slot.h"

#include <random>
#include <set>

#include "routing/gate_name.h"
#include "support/catch.h"
#include "support/redis.h"

using namespace drover;

namespace {

std::set<std::string> keys_with_braces() {
  constexpr std::string_view kAlphabet("{{}}ab:\0\xff", 9);
  std::mt19937 random(1);
  std::set<std::string> keys{"", "{}", "{}{a}", "{{a}}", "}{a}", "a{b}{c}"};
  while (keys.size() < 1000) {
    std::string key(random() % 9, ' ');
    for (char& c : key) c = kAlphabet[random() % kAlphabet.size()];
    keys.insert(key);
  }
  return keys;
}

}  // namespace

TEST_CASE("Redis puts a key, and its gate, in the slot that Drover computes") {
  const test::Redis redis({"--cluster-enabled", "yes", "--cluster-port", std::to_string(test::free_port())});
  auto client = redis.client();
  for (const auto& key : keys_with_braces()) {
    CAPTURE(key);
    const auto slots =
        client.pipeline({{"CLUSTER", "KEYSLOT", key}, {"CLUSTER", "KEYSLOT", gate_name("drover:", key)}});
    REQUIRE(slots[0].integer() == slot_of(key));
    // No pattern matches the empty key, so it has no gate.
    if (!key.empty()) REQUIRE(slots[1].integer() == slot_of(key));
  }
}

TEST_CASE("every slot has a tag") {
  for (Slot slot = 0; slot < kSlotCount; ++slot) REQUIRE(slot_of(tag_for(slot)) == slot);
  CHECK(tag_for(slot_of("0")) == "0");
}

TEST_CASE("a gate's name follows the stored format") {
  CHECK(gate_name("drover:", "item:1") == "drover:gate:{item:1}");
  CHECK(gate_name("drover:", "{user:7}:cart") == "drover:gate:{user:7}{user:7}:cart");
  CHECK(gate_name("d/", "a}b") == "d/gate:{" + tag_for(slot_of("a}b")) + "}a}b");
}

TEST_CASE("a gate's name gives its key back, and no other name does") {
  for (const auto& key : keys_with_braces())
    REQUIRE(std::string(key_of_gate("drover:", gate_name("drover:", key)).value()) == key);
  for (const auto* name : {"", "item:1", "drover:", "drover:gate:{a", "other:gate:{a}"})
    CHECK_FALSE(key_of_gate("drover:", name));
}
