#include "routing/slot.h"

#include <boost/crc.hpp>
#include <vector>

namespace drover {

std::string_view hash_tag(std::string_view key) {
  const auto open = key.find('{');
  if (open == std::string_view::npos) return {};
  const auto close = key.find('}', open);
  return close == std::string_view::npos ? std::string_view{} : key.substr(open + 1, close - open - 1);
}

Slot slot_of(std::string_view key) {
  const auto tag = hash_tag(key);
  const auto hashed = tag.empty() ? key : tag;
  boost::crc_xmodem_t crc;
  crc.process_bytes(hashed.data(), hashed.size());
  return crc.checksum() % kSlotCount;
}

std::string tag_for(Slot slot) {
  static const auto numbers = [] {
    std::vector<int> found(kSlotCount, -1);
    for (int number = 0, left = kSlotCount; left > 0; ++number) {
      if (int& entry = found[slot_of(std::to_string(number))]; entry < 0) {
        entry = number;
        --left;
      }
    }
    return found;
  }();
  return std::to_string(numbers[slot]);
}

}  // namespace drover
