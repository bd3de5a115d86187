#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>

#include "cache/routes.h"

/// A route's Bloom filter as it is kept in Redis; all of this is stored format 1.
///
/// There are always 256 blocks, and each says how large it is. So a writer finds an id's block without knowing
/// anything of the last build, and cannot race with the next.
namespace drover::bloom {

constexpr std::size_t kBlocks = 256;

/// Where a key's bits are.
struct Spot {
  std::size_t block;
  std::uint32_t print;

  static Spot of(std::string_view key);
  /// The two numbers that the scripts take.
  std::array<std::uint32_t, 2> numbers() const;
};

std::string state_name(const Route& route);
/// Holds `recipe` while some Drover uses the filter. Without it, writes may have gone untaught.
std::string upkeep_name(const Route& route);
/// What the filter is built from.
std::string recipe(const Route& route);
std::string block_name(const Route& route, std::size_t block);
/// The ids that were written while a build ran, in the block's slot.
std::string journal_name(const Route& route, std::size_t block);

/// Gathers a listing, at four bytes an id, since a block's size depends on the count.
class Builder {
 public:
  void add(std::string_view key);
  std::size_t size() const { return size_; }
  /// Frees that block's ids.
  std::string take_block(std::size_t block, double error_rate);

 private:
  std::array<std::deque<std::uint32_t>, kBlocks> prints_;
  std::size_t size_ = 0;
};

}  // namespace drover::bloom
