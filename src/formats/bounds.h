// What a record may hold. A batch with one record beyond these is refused whole, so no parser may make one.
#pragma once

#include "base/time.h"

namespace walkdown::inline formats {

inline constexpr int kLargestCommunicator = 1 << 22;

inline bool IsRank(int rank, int size = kLargestCommunicator) {
  return rank >= 0 && rank < size && size <= kLargestCommunicator;
}

// Of a step or a collective.
inline bool IsPossibleLength(Duration length) { return length >= 0s && length <= std::chrono::years(1); }

}  // namespace walkdown::inline formats
