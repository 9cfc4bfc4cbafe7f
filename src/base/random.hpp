// Counter-based randomness: every value is a hash of where it is used, so no generator state is stored.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <utility>

namespace tamis {

// A point in a tree of random streams: RandomKey(seed).fork("dropout").fork(step).fork(row).
class RandomKey {
 public:
  constexpr RandomKey() : RandomKey(0) {}
  constexpr explicit RandomKey(std::uint64_t seed) : bits_(mix(seed)) {}

  constexpr RandomKey fork(std::uint64_t counter) const { return RandomKey(bits_ ^ mix(~counter)); }

  constexpr RandomKey fork(std::string_view name) const {
    RandomKey key = fork(name.size());
    for (const char c : name) key = key.fork(static_cast<unsigned char>(c));
    return key;
  }

  constexpr std::uint64_t bits() const { return bits_; }

  // In [0, 1).
  constexpr double uniform() const { return static_cast<double>(bits_ >> 11U) * 0x1p-53; }

  // In [0, bound).
  constexpr std::uint64_t below(std::uint64_t bound) const { return bits_ % bound; }

  // Mean 0 and variance 1, by the Box-Muller transform.
  double normal() const {
    return std::sqrt(-2 * std::log(1 - fork(0).uniform())) *
           std::cos(2 * std::numbers::pi * fork(1).uniform());
  }

 private:
  // SplitMix64's step.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x += 0x9E3779B97F4A7C15ULL;
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31U);
  }

  std::uint64_t bits_;
};

// Unlike std::shuffle, gives the same order with every standard library.
template <class T>
void shuffle(std::span<T> items, RandomKey key) {
  for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[key.fork(i).below(i)]);
}

}  // namespace tamis
