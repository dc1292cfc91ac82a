#include "export/reduce/fold.h"

#include <algorithm>
#include <utility>

namespace walkdown::inline exporting {
namespace {

// A double holds no more bits than this exactly.
std::uint64_t BitsOf(double value) { return static_cast<std::uint64_t>(std::clamp(value, 0.0, 0x1p53)); }

double Folded(Summary summary, Sample held, Sample added) {
  switch (summary) {
    case Summary::kMean: return held.value + added.value;
    case Summary::kMax: return std::max(held.value, added.value);
    case Summary::kMin: return std::min(held.value, added.value);
    case Summary::kBits: return static_cast<double>(BitsOf(held.value) | BitsOf(added.value));
    case Summary::kLast:
    case Summary::kCounter: break;
  }
  // Parts that are merged give several at one moment, in any order.
  if (added.milliseconds == held.milliseconds) return std::max(held.value, added.value);
  return added.milliseconds > held.milliseconds ? added.value : held.value;
}

}  // namespace

void Fold::Add(Summary summary, Sample sample) {
  held_ = count_++ == 0
              ? sample
              : Sample{std::max(held_.milliseconds, sample.milliseconds), Folded(summary, held_, sample)};
}

Sample Fold::Take(Summary summary, std::size_t moments) {
  const std::uint32_t count = std::exchange(count_, 0);
  if (summary != Summary::kMean) return held_;
  return {held_.milliseconds, held_.value / static_cast<double>(moments == 0 ? count : moments)};
}

}  // namespace walkdown::inline exporting
