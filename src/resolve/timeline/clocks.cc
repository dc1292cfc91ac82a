#include "resolve/timeline/clocks.h"

#include <algorithm>

#include "base/statistics.h"

/// @formats Times
/// The times of samples and captures are taken as right. A host's logs are corrected by the difference
/// between its `node_time_seconds` and the scrape time.
///
/// A time with no year is in the year of the newest dated record, or with none within the last twelve months.
/// Seconds since boot need `node_boot_time_seconds`, or the event is undated.
///
/// A time with no zone is in `--timezone`, or else in the zone that is inferred for its file, or else in UTC.
/// Only offsets that a real zone has are tried. The zone is inferred from the first of these:
///
/// 1. The file's kernel lines, with `node_boot_time_seconds`.
/// 2. The job's start and end, with the time in which the GPUs worked or the collectives ran.
/// 3. The zone of the other files.
/// 4. One end of the job, where only one offset fits it. This counts as an unknown zone.

namespace walkdown::inline resolve {
namespace {

struct DatesSeen {
  std::optional<Time> newest;
  bool any_without_year = false;

  void Add(const Stamp& stamp) {
    any_without_year = any_without_year || stamp.base == ClockBase::kHostNoYear;

    if (stamp.base == ClockBase::kCollector || stamp.base == ClockBase::kHostUtc ||
        stamp.base == ClockBase::kHostLocal) {
      newest = std::max(newest, std::optional(stamp.reading));
    }
  }
};

DatesSeen ScanDates(std::span<const Source> sources) {
  DatesSeen seen;
  const auto scan = [&](const auto& records) {
    for (const auto& record : records) seen.Add(record.stamp);
  };
  for (const Source& source : sources) {
    for (const RawSeries& series : source.said.series)
      seen.Add({.base = series.base, .reading = series.times.back()});
    scan(source.said.events);
    scan(source.said.steps);
    scan(source.said.failures);
    scan(source.said.collectives);
    scan(source.said.recorders);
    scan(source.said.jobs);
  }
  return seen;
}

}  // namespace

Clocks::Clocks(std::span<const Source> sources, const PartTable& parts, const ResolveOptions& options,
               std::vector<std::string>& notes) {
  const DatesSeen dates = ScanDates(sources);
  newest_ = dates.newest.value_or(options.today);
  if (!dates.newest && dates.any_without_year)
    notes.emplace_back("No source gives a year, so dates are taken to be in the last twelve months.");
  for (const Source& source : sources) MeasureHosts(source, parts);
  zone_ = options.zone.value_or(TimeZone());
}

void Clocks::MeasureHosts(const Source& source, const PartTable& parts) {
  for (const RawSeries& series : source.said.series) {
    const std::optional<PartIndex> host = parts.Get(source, series.subject);
    if (!host) continue;
    if (series.signal == Signal::kBootTime)
      boots_[*host] = std::max(boots_[*host], FromUnixSeconds(series.values.back()));
    if (series.signal != Signal::kWallClock || series.base != ClockBase::kCollector) continue;
    std::vector<double> ahead(series.values.size());
    std::ranges::transform(series.values, series.times, ahead.begin(), [](double wall, Time scraped) {
      return wall - Seconds(scraped.time_since_epoch());
    });
    offsets_.try_emplace(*host, ClockOffset{.ahead = FromSeconds(Median(ahead).value_or(0)),
                                            .origin = source.At(LineOf(series.lines, 0))});
  }
}

Time Clocks::WithYear(const Stamp& stamp) const {
  // A log may have been saved a while after the newest dated record, and is otherwise older than it.
  constexpr Duration kLeeway = std::chrono::days(30);
  if (stamp.base != ClockBase::kHostNoYear) return stamp.reading;
  CivilTime civil = ToCivil(stamp.reading);
  const int last_year = ToCivil(newest_ + kLeeway).year;
  for (civil.year = last_year; civil.year > last_year - 8; --civil.year) {
    if (const std::optional<Time> time = ToTime(civil); time && *time <= newest_ + kLeeway) return *time;
  }
  return stamp.reading;
}

std::optional<Time> Clocks::Correct(const Stamp& stamp, std::optional<PartIndex> host) const {
  // Nearly all stamps are a scraper's, and need no look-up.
  const bool on_host = host && stamp.base != ClockBase::kCollector && stamp.base != ClockBase::kNone;
  const auto offset = on_host ? offsets_.find(*host) : offsets_.end();
  const Duration ahead = offset == offsets_.end() ? 0s : offset->second.ahead;
  switch (stamp.base) {
    case ClockBase::kNone: break;
    case ClockBase::kCollector: return stamp.reading;
    case ClockBase::kHostUtc: return stamp.reading - ahead;
    case ClockBase::kHostLocal:
    case ClockBase::kHostNoYear: return zone_.ToUtc(WithYear(stamp)) - ahead;
    case ClockBase::kSinceBoot:
      if (const auto boot = host ? boots_.find(*host) : boots_.end(); boot != boots_.end()) {
        return boot->second + stamp.reading.time_since_epoch() - ahead;
      }
  }
  return std::nullopt;
}

}  // namespace walkdown::inline resolve
