#include "live/fleet/flag_queue.h"

#include <algorithm>
#include <utility>

namespace walkdown::inline live {

void FlagQueue::Raise(const Flag& flag) {
  if (flag.alarm == Alarm::kNone) return;
  const std::scoped_lock lock(mutex_);
  Alarm& strongest = waiting_[{flag.device, flag.job}];
  strongest = std::max(strongest, flag.alarm);
  if (shared_) untold_[{flag.device, flag.job}] = strongest;
}

void FlagQueue::Hear(const Flag& flag) {
  const std::scoped_lock lock(mutex_);
  Alarm& strongest = waiting_[{flag.device, flag.job}];
  strongest = std::max(strongest, flag.alarm);
}

std::vector<Flag> FlagQueue::Drain(Flags& flags) {
  std::vector<Flag> drained;
  for (const auto& [about, alarm] : std::exchange(flags, {}))
    drained.push_back({about.first, about.second, alarm});
  return drained;
}

std::vector<Flag> FlagQueue::Take(Time now) {
  const std::scoped_lock lock(mutex_);
  std::vector<Flag> flags = Drain(waiting_);
  for (const Flag& flag : flags) {
    if (flag.device.empty()) continue;
    auto& [strongest, when] = taken_[flag.device];
    // In a slow job every host's pace is flagged, and the culprit's counters too.
    if (flag.alarm >= strongest || now - when > (flag.alarm > Alarm::kFaint ? kLookBack / 4 : kLookBack))
      std::tie(strongest, when) = std::pair(flag.alarm, now);
  }
  return flags;
}

std::vector<Flag> FlagQueue::TakeUntold() {
  const std::scoped_lock lock(mutex_);
  return Drain(untold_);
}

bool FlagQueue::HasUntold() const {
  const std::scoped_lock lock(mutex_);
  return !untold_.empty();
}

std::vector<std::string> FlagQueue::Flagged(Time now, Alarm least) const {
  const std::scoped_lock lock(mutex_);
  std::vector<const decltype(taken_)::value_type*> recent;
  for (const auto& entry : taken_) {
    if (entry.second.first >= least && now - entry.second.second < kLookBack) recent.push_back(&entry);
  }
  std::ranges::stable_sort(recent, std::greater(), [](const auto* entry) { return entry->second; });
  std::vector<std::string> keys;
  keys.reserve(recent.size());
  for (const auto* const entry : recent) keys.push_back(entry->first);
  return keys;
}

}  // namespace walkdown::inline live
