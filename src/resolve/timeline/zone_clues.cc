#include "resolve/timeline/zone_clues.h"

#include <algorithm>
#include <array>

namespace walkdown::inline resolve {
namespace {

// Those of the tz database since 2020, in summer and in winter.
const std::set<Duration>& RealOffsets() {
  static const std::set<Duration> kOffsets = [] {
    std::set<Duration> offsets{5h + 45min, 8h + 45min, 12h + 45min, 13h + 45min};
    for (int hours = -12; hours <= 14; ++hours) offsets.insert(hours * 1h);
    for (const int hours : {-10, -4, -3, 3, 4, 5, 6, 9, 10}) offsets.insert(hours * 1h + 30min);
    return offsets;
  }();
  return kOffsets;
}

Time ToTheMinute(Time time) { return std::chrono::round<std::chrono::minutes>(time); }

}  // namespace

ZoneClues::ZoneClues(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks)
    : parts_(parts), clocks_(clocks) {
  for (const Source& source : sources) {
    for (const RawSeries& series : source.said.series) {
      if (series.signal == Signal::kGpuUtilisation && series.base == ClockBase::kCollector) AddStints(series);
      const std::optional<PartIndex> host =
          series.signal == Signal::kBootTime ? parts.Get(source, series.subject) : std::nullopt;
      for (const double boot : host ? series.values : std::vector<double>())
        boots_[*host].insert(ToTheMinute(FromUnixSeconds(boot)));
    }
    std::optional<Interval> timed;
    for (const auto& collective : source.said.collectives) {
      if (collective.stamp.base == ClockBase::kHostUtc) timed = Including(timed, collective.stamp.reading);
    }
    if (timed) AddStint(timed->from, timed->to, true);
  }
}

void ZoneClues::AddStint(Time from, Time to, bool seen_to_begin) {
  // Among more, some stint would fit under any offset.
  constexpr std::size_t kMostStints = 10'000;
  if (to > from && stints_.size() < kMostStints)
    stints_.insert({ToTheMinute(from), ToTheMinute(to), seen_to_begin});
}

void ZoneClues::AddStints(const RawSeries& utilisation) {
  // A checkpoint is no end.
  constexpr Duration kLongestRest = 3min;
  std::optional<Interval> stint;
  const auto close = [&] {
    if (stint) AddStint(stint->from, stint->to, stint->from > utilisation.times.front());
    stint.reset();
  };
  for (std::size_t i = 0; i < utilisation.times.size(); ++i) {
    if (utilisation.values[i] >= kIdleUtilisation) {
      stint = Including(stint, utilisation.times[i]);
    } else if (stint && utilisation.times[i] - stint->to > kLongestRest) {
      close();
    }
  }
  close();
}

std::optional<Duration> ZoneClues::OffsetByBoot(const Source& source) const {
  constexpr Duration kBootError = 2min;
  std::map<Duration, std::size_t> votes;
  std::size_t lines = 0;
  for (const auto& [event, subject, stamp, line] : source.said.events) {
    // The end of a log under a `date` has that time, and the uptime of its last line.
    const bool dated_by_prompt =
        event.kind == EventKind::kLogEnd && source.said.kernel_log_taken.base != ClockBase::kNone;
    if (!IsLocal(stamp.base) || event.before_reboot || dated_by_prompt ||
        (!event.uptime && event.kind != EventKind::kBoot))
      continue;
    const std::optional<PartIndex> host = parts_.Reporter(source, subject);
    const auto boots = host ? boots_.find(*host) : boots_.end();
    if (boots == boots_.end()) continue;
    ++lines;
    const Time booted = clocks_.WithYear(stamp) - event.uptime.value_or(0s);
    for (const Duration offset : RealOffsets()) {
      const auto boot = boots->second.lower_bound(booted - offset - kBootError);
      if (boot != boots->second.end() && *boot <= booted - offset + kBootError) ++votes[offset];
    }
  }
  // A host that rebooted an hour after its last boot fits two.
  if (votes.contains(0s)) return 0s;
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return most != votes.end() && 2 * most->second > lines ? std::optional(most->first) : std::nullopt;
}

WorkFit ZoneClues::Fit(std::optional<Time> start, std::optional<Time> end) const {
  // A job loads for a few minutes before its GPUs work, and is cleaned up after. Zones lie 15 minutes apart
  // or more.
  constexpr Duration kSameEdge = 4min;
  const Interval span{start.value_or(end.value_or(Time())), end.value_or(start.value_or(Time()))};
  WorkFit best = WorkFit::kApart;
  for (const Stint& stint : stints_) {
    const bool begins = start && stint.seen_to_begin && std::chrono::abs(stint.from - *start) <= kSameEdge;
    const bool ends = end && std::chrono::abs(stint.to - *end) <= kSameEdge;
    // The two ends of a short job are one clue.
    if (begins && ends && span.Length() > kSameEdge) return WorkFit::kBothEnds;
    if (begins || ends) best = WorkFit::kOneEnd;
    if (span.Overlaps({stint.from, stint.to})) best = std::max(best, WorkFit::kOverlaps);
  }
  return best;
}

WorkFits ZoneClues::FitsOfJob(const Observations& said) {
  std::optional<Time> start;
  std::optional<Time> end;
  const auto local = [&](const Stamp& stamp) {
    return IsLocal(stamp.base) ? std::optional(ToTheMinute(clocks_.WithYear(stamp))) : std::nullopt;
  };
  for (const auto& step : said.steps) {
    if (!start) start = local(step.stamp);
    end = std::max(end, local(step.stamp));
  }
  for (const auto& failure : said.failures) end = std::max(end, local(failure.stamp));
  // A running job's end is only its time limit.
  for (const auto& job : said.steps.empty() ? std::span(said.jobs) : std::span<const Reported<JobDetail>>()) {
    if (local(job.stamp) <= start) continue;
    start = local(job.stamp);
    end = EndingNamed(job.detail.state) == Ending::kNone ? std::nullopt : local(job.detail.end);
  }
  if (!start && !end) return {};
  const auto [fits, added] = fits_.try_emplace({start, end});
  for (const Duration offset : added ? RealOffsets() : std::set<Duration>()) {
    const auto moved = [&](std::optional<Time> time) { return time ? std::optional(*time - offset) : time; };
    fits->second.emplace(offset, Fit(moved(start), moved(end)));
  }
  return fits->second;
}

}  // namespace walkdown::inline resolve
