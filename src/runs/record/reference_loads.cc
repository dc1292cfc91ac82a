#include "runs/record/reference_loads.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

#include "base/statistics.h"

namespace walkdown::inline runs {
namespace {

struct alignas(64) CacheLine {
  const CacheLine* next = nullptr;
};

double SecondsOf(const auto& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

// An interrupt spoils one try.
double BestOfThree(const auto& time) { return std::ranges::min(std::array{time(), time(), time()}); }

// One cycle through all of them, in an order that no prefetcher follows. `count` is a power of two, for which
// these constants give a generator of full period.
std::vector<CacheLine> ChainOf(std::size_t count) {
  std::vector<CacheLine> lines(count);
  for (std::size_t i = 0; i < count; ++i) lines[i].next = &lines[(1'664'525 * i + 1'013'904'223) % count];
  return lines;
}

double TimeChain(const CacheLine*& at, std::size_t reads) {
  return SecondsOf([&] {
    const CacheLine* line = at;
    for (std::size_t i = 0; i < reads; ++i) line = line->next;
    asm volatile("" : "+r"(line));
    at = line;
  });
}

bool FlushLines([[maybe_unused]] const std::vector<CacheLine>& lines) {
#ifdef __x86_64__
  for (const CacheLine& line : lines) asm volatile("clflush (%0)" : : "r"(&line) : "memory");
  asm volatile("mfence" : : : "memory");
  return true;
#elifdef __aarch64__
  for (const CacheLine& line : lines) asm volatile("dc civac, %0" : : "r"(&line) : "memory");
  asm volatile("dsb ish" : : : "memory");
  return true;
#else
  return false;
#endif
}

}  // namespace

double TimeCoreLoop() {
  constexpr int kRounds = 20'000;
  return BestOfThree([] {
    return SecondsOf([] {
      std::uint64_t value = 3;
      for (int i = 0; i < kRounds; ++i) {
        value = value * value + 1;
        asm volatile("" : "+r"(value));
      }
    });
  });
}

double TimeSharedCoreLoad() {
  constexpr std::uint64_t kRounds = 20'000;
  return BestOfThree([] {
    return SecondsOf([] {
      std::array<std::uint64_t, 6> sums{};
      auto [a, b, c, d, e, f] = sums;
      for (std::uint64_t i = 0; i < kRounds; ++i) {
        a += i;
        b ^= i;
        c -= i;
        d += i;
        e ^= i;
        f -= i;
        asm volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
      }
    });
  });
}

std::optional<double> TimeMemoryLoad() {
  constexpr std::size_t kLines = 256;
  static const std::vector<CacheLine> kChain = ChainOf(kLines);
  if (!FlushLines(kChain)) return std::nullopt;
  const CacheLine* at = kChain.data();
  return BestOfThree([&] {
    FlushLines(kChain);
    return TimeChain(at, kLines);
  });
}

double TimeCacheLoad() {
  // 4 MiB, which is more than a server's core has to itself and less than its cores share.
  constexpr std::size_t kLines = std::size_t{1} << 16U;
  constexpr std::size_t kTries = 64;
  const std::vector<CacheLine> chain = ChainOf(kLines);
  const CacheLine* at = chain.data();
  TimeChain(at, kLines);
  // Each is so short that few meet an interrupt or another process.
  std::vector<double> tries(kTries);
  std::ranges::generate(tries, [&] { return TimeChain(at, kLines / 8); });
  return Median(tries).value_or(0);
}

}  // namespace walkdown::inline runs
