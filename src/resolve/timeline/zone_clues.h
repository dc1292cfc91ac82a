// What a source with no zone shares with those that have one.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "resolve/timeline/clocks.h"

namespace walkdown::inline resolve {

inline bool IsLocal(ClockBase base) {
  return base == ClockBase::kHostLocal || base == ClockBase::kHostNoYear;
}

// How well a job's own start and end, under one offset, fit a time in which a GPU worked.
enum class WorkFit : std::uint8_t { kApart, kOverlaps, kOneEnd, kBothEnds };
using WorkFits = std::map<Duration, WorkFit>;

class ZoneClues {
 public:
  ZoneClues(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks);

  // A kernel line with both a local time and an uptime shows the offset, once the boot time is known in UTC.
  std::optional<Duration> OffsetByBoot(const Source& source) const;
  // For each offset that a real zone has. Empty for a source that says nothing of when a job ran.
  WorkFits FitsOfJob(const Observations& said);

 private:
  struct Stint {
    Time from;
    Time to;
    bool seen_to_begin = false;

    auto operator<=>(const Stint&) const = default;
  };

  void AddStints(const RawSeries& utilisation);
  void AddStint(Time from, Time to, bool seen_to_begin);
  WorkFit Fit(std::optional<Time> start, std::optional<Time> end) const;

  const PartTable& parts_;
  const Clocks& clocks_;
  std::map<PartIndex, std::set<Time>> boots_;
  std::set<Stint> stints_;
  // Thousands of ranks' logs span the same minutes.
  std::map<std::pair<std::optional<Time>, std::optional<Time>>, WorkFits> fits_;
};

}  // namespace walkdown::inline resolve
