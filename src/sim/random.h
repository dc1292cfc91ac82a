#pragma once

#include <cstdint>
#include <random>

namespace walkdown::inline sim {

// The standard fixes the engine's output and not its distributions', so these are written out: a seed must
// give the same files everywhere.
class Random {
 public:
  // Each `stream` of one seed is independent, so that one file's draws do not shift another's.
  Random(std::uint64_t seed, std::uint64_t stream) : engine_(seed * 0x9e3779b97f4a7c15U + stream) {}

  std::uint64_t Bits() { return engine_(); }
  int Below(int bound) { return static_cast<int>(Bits() % static_cast<std::uint64_t>(bound)); }
  double Between(double low, double high) {
    return low + (high - low) * static_cast<double>(Bits() >> 11U) / 0x1p53;
  }
  // About 1, off by up to `spread` and mostly by less.
  double Noise(double spread) {
    const double first = Between(0, spread);
    return 1 + first - Between(0, spread);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace walkdown::inline sim
