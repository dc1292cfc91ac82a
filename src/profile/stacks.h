#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace walkdown::inline profile {

// Samples by stack. A stack is its frames from the outermost, with semicolons between them.
using Stacks = std::map<std::string, std::uint64_t>;

// Off the beat of any timer.
inline constexpr int kSamplesASecond = 99;

// "python;main;step 41", as flamegraph.pl and py-spy have it.
std::string Folded(const Stacks& stacks);
Result<Stacks> ParseFolded(std::string_view text);

// Gzipped protobuf, for `go tool pprof`.
std::string Pprof(const Stacks& stacks, Time start);

struct GrownFunction {
  std::string name;
  std::uint64_t samples = 0;  // In itself, without what it calls.
  std::uint64_t usual_samples = 0;
};

// The few that gained more than chance would give, the largest gain first.
std::vector<GrownFunction> FunctionsThatGrew(const Stacks& good, const Stacks& bad);

}  // namespace walkdown::inline profile
