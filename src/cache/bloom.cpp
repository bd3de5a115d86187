#include "cache/bloom.h"

#include <algorithm>
#include <boost/crc.hpp>
#include <cmath>
#include <numbers>

namespace drover::bloom {
namespace {

/// SplitMix64's finaliser.
std::uint64_t mixed(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31);
}

/// CRC-64/XZ, mixed. Unlike `std::hash`, it is the same in every build.
std::uint64_t stable_hash(std::string_view text) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693U, ~std::uint64_t{0}, ~std::uint64_t{0}, true, true> crc;
  crc.process_bytes(text.data(), text.size());
  return mixed(crc.checksum());
}

}  // namespace

Spot Spot::of(std::string_view key) {
  const std::uint64_t hash = stable_hash(key);
  return {(hash >> 32) % kBlocks, static_cast<std::uint32_t>(hash)};
}

std::array<std::uint32_t, 2> Spot::numbers() const { return {print, static_cast<std::uint32_t>(mixed(print))}; }

std::string state_name(const Route& route) {
  return fmt::format("{}bloom:{:016x}", route.key_prefix, stable_hash(route.name()));
}

std::string upkeep_name(const Route& route) { return state_name(route) + ":upkeep"; }

std::string recipe(const Route& route) {
  return fmt::format("{:016x}",
                     stable_hash(fmt::format("{}\n{}", route.config->source, route.config->bloom->listing.text())));
}

std::string block_name(const Route& route, std::size_t block) {
  return fmt::format("{}:{{{}}}", state_name(route), block);
}

std::string journal_name(const Route& route, std::size_t block) { return block_name(route, block) + ":journal"; }

void Builder::add(std::string_view key) {
  const Spot spot = Spot::of(key);
  prints_[spot.block].push_back(spot.print);
  ++size_;
}

std::string Builder::take_block(std::size_t block, double error_rate) {
  constexpr double kRoomToGrow = 1.1;
  constexpr double kSpareIds = 32;
  const auto prints = std::exchange(prints_[block], {});
  const double probes = std::clamp(std::round(-std::log2(error_rate)), 1.0, 24.0);
  const double bits_per_id = -std::log2(error_rate) / std::numbers::ln2;
  const auto size =
      static_cast<std::size_t>((static_cast<double>(prints.size()) * kRoomToGrow + kSpareIds) * bits_per_id / 8) + 1;

  std::string bytes(1 + size, '\0');
  bytes[0] = static_cast<char>(probes);
  for (const auto print : prints) {
    const auto [a, b] = Spot{block, print}.numbers();
    for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(probes); ++i) {
      const std::uint64_t bit = (a + i * b + i * i * i) % (size * 8);
      bytes[1 + bit / 8] = static_cast<char>(bytes[1 + bit / 8] | (0x80 >> (bit % 8)));
    }
  }
  return bytes;
}

}  // namespace drover::bloom
