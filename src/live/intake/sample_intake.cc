#include "live/intake/sample_intake.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "live/intake/job_placement.h"
#include "wire/otlp.h"

/// @limits What the server takes in
/// - A series with over {kMostLabels} labels or 16 KiB of them is refused. So is one whose host or job has a
///   name of over {kLongestName bytes}.
/// - A sample that is older than `store.retention`, or over {kFurthestAhead} ahead, is refused.
/// - A sample that is over 40 minutes late is stored, but lies before the window of the diagnosis that it
///   starts.

namespace walkdown::inline live {
namespace {

// Further ahead than any clock that is merely wrong.
constexpr Duration kFurthestAhead = 1h;
constexpr std::size_t kMostIgnored = 1'000'000;
constexpr std::size_t kMostGpusOnAHost = 256;
constexpr std::size_t kLongestName = 255;

std::string NameIn(std::string_view key) {
  return Excerpt(LabelsOf(key).value_or(Labels{}).Get({"__name__"}));
}

}  // namespace

SampleIntake::Watch& SampleIntake::WatchOf(SeriesId id) {
  const auto index = static_cast<std::size_t>(id);
  if (index >= watches_.size()) watches_.GrowTo(index + 1);
  return watches_[index];
}

SampleIntake::Watch SampleIntake::Learn(FleetIndex& fleet, const SeriesMeaning& meaning, Time first) {
  const PartRef& part = meaning.part;
  Watch watch{.device = part.kind == RefKind::kGpu ? fleet.devices.AddGpuHost(part.device, part.name)
                                                   : fleet.devices.Add(part.device),
              .metric = meaning.metric,
              .signal = meaning.signal,
              .of_gpu = part.kind == RefKind::kGpu};
  if (watch.device == nullptr) return watch;
  for (const DeviceAlias& alias : meaning.aliases) fleet.devices.AddAlias(alias);
  Device& host = DeviceIndex::Root(*watch.device);
  const bool of_port =
      part.kind == RefKind::kPort || (part.kind == RefKind::kInterface && meaning.metric == nullptr);
  if (of_port && !std::exchange(host.networked, true)) fleet.devices.Changed(host);
  const std::string name = part.name.empty() ? std::to_string(part.index.value_or(0)) : Lower(part.name);
  if (watch.of_gpu && host.gpus.size() < kMostGpusOnAHost && host.gpus.insert(name).second)
    fleet.devices.Changed(host);
  if (watch.of_gpu && host.gpus.contains(name)) {
    watch.reading = &fleet.board.Of(*watch.device, name, part);
    if (!meaning.pod.empty()) watch.reading->state.pod = meaning.pod;
  }
  const Time time = IsAhead(first) ? now_ : first;
  if (meaning.job.empty()) return watch;
  const std::string id = fleet.attempts.IdOf(meaning.job, meaning.space, time);
  if (RunsElsewhere(fleet, id, host.key, time)) return watch;
  watch.job = fleet.attempts.Run(id, time);
  fleet.attempts.NoteSpace(*watch.job, meaning.space);
  fleet.attempts.AddHost(*watch.job, host.key);
  if (!std::exchange(watch.job->labelled, true)) fleet.attempts.Changed(*watch.job);
  if (watch.job->ci_run.empty() && !meaning.ci_run.empty()) {
    watch.job->ci_run = meaning.ci_run;
    fleet.attempts.Changed(*watch.job);
  }
  return watch;
}

// Prometheus ends `up` only when a target has gone from its discovery. One that fails reads zero.
void SampleIntake::NoteDeparture(FleetIndex& fleet, std::string_view key, Time time) {
  const Labels labels = LabelsOf(key).value_or(Labels{});
  if (labels.Get({"__name__"}) != "up" || !labels.Get({kOfUserLabel}).empty()) return;
  if (Device* const host = fleet.devices.Find(Address(labels))) {
    host->left = time;
    fleet.devices.Changed(*host);
  }
}

Result<std::optional<SeriesId>> SampleIntake::Admit(FleetIndex& fleet, std::string_view key,
                                                    std::span<const Sample> samples,
                                                    const ServerConfig& config) {
  if (const std::optional<SeriesId> known = stores_.samples.Find(key)) return known;
  const std::size_t hash = std::hash<std::string_view>()(key);
  if (ignored_.contains(hash)) return std::nullopt;
  TRY(ReadLabels(key, labels_));
  if (labels_.Get({"__name__"}).empty()) return Failure(ErrorKind::kMalformed, "a series has no __name__");
  const std::optional<SeriesMeaning> meaning = MeaningOf(labels_, config.aliases);
  if (!meaning) {
    if (ignored_.size() >= kMostIgnored) ignored_.clear();
    ignored_.insert(hash);
    return std::nullopt;
  }
  const auto refuse = [&](std::string_view why) {
    return Failure(ErrorKind::kMalformed, fmt::format("{} {}", NameIn(key), why));
  };
  if (meaning->part.device.empty()) return refuse("names no host or switch: give it an instance label");
  if (meaning->part.device.size() > kLongestName || meaning->job.size() > kLongestName)
    return refuse("names a host or a job in more than 255 bytes");
  if (stores_.samples.series() >= config.limits.series)
    return refuse(fmt::format("would be one more than limits.series, {}", config.limits.series));
  Watch watch = Learn(fleet, *meaning, samples.front().time());
  if (watch.device == nullptr)
    return refuse(fmt::format("is of one more device than limits.devices, {}", config.limits.devices));
  const SeriesId id = stores_.samples.Add(key, watch.device->key);
  WatchOf(id) = std::move(watch);
  return id;
}

Result<Receipt> SampleIntake::Write(const SampleBatch& batch, Time now) {
  TRY(stores_.Room());
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  // A sample is refused for good, so not on the word of a clock that has just jumped.
  const Interval present = Including(stores_.clock.Possible(), now);
  const std::int64_t oldest = std::max<std::int64_t>(
      Milliseconds(present.from - std::max(config->store.retention, config->store.full_resolution)), 1);
  const std::int64_t latest = Milliseconds(present.to + kFurthestAhead);
  const auto in_range = [&](const Sample& sample) {
    return sample.milliseconds >= oldest && sample.milliseconds <= latest;
  };
  Receipt receipt;
  if (stores_.remote) {
    TRY(WriteRemote(batch, in_range, *config, now, receipt));
  }
  std::uint64_t unknown = 0;
  std::uint64_t duplicate = 0;
  std::uint64_t not_a_number = 0;
  {
    const std::scoped_lock lock(mutex_);
    const auto fleet = fleet_.Edit();
    now_ = now;
    rows_.clear();
    for (const SampleBatch::Series& series : batch.series) {
      for (const Sample& sample : batch.Of(series)) {
        const Result<std::optional<SeriesId>> id =
            in_range(sample) ? Admit(*fleet, series.key, {&sample, 1}, *config) : std::nullopt;
        if (!id || !in_range(sample)) {
          if (receipt.refused++ > 0) continue;
          receipt.why =
              !id ? id.error().message
                  : fmt::format(
                        "a sample of {} is dated {}: older than store.retention, or over an hour ahead",
                        NameIn(series.key),
                        Rfc3339(FromUnixSeconds(static_cast<double>(sample.milliseconds) / 1e3)));
        } else if (!*id) {
          ++unknown;
          if (IsStaleMarker(sample.value)) NoteDeparture(*fleet, series.key, sample.time());
        } else if (!std::isfinite(sample.value)) {
          ++not_a_number;
        } else if (const Sample kept = misdated_.empty() ? sample : BesideMisdated(WatchOf(**id), sample);
                   WatchOf(**id).newest == kept.milliseconds) {
          ++duplicate;
        } else {
          rows_.push_back({**id, kept});
        }
      }
    }
    TRY(stores_.samples.Append(rows_));
    for (const auto& [id, sample] : rows_) Observe(*fleet, WatchOf(id), sample);
    counters_.stored += rows_.size();
    counters_.series = stores_.samples.series();
    TRY(NoteSetBack());
  }
  TRY(stores_.samples.Sync());
  counters_.ingested += batch.samples.size();
  counters_.not_in_catalogue += unknown;
  counters_.duplicate += duplicate;
  counters_.not_a_number += not_a_number;
  counters_.unsupported += batch.unsupported;
  counters_.refused += receipt.refused;
  return receipt;
}

Alarm SampleIntake::ObserveHost(Device& host, Signal signal, double value, Time time) {
  // Below these, the scrape's own delay and the kernel's rounding.
  constexpr Duration kWrongClock = 2s;
  constexpr double kNewBootSeconds = 60;
  const auto wrong = [&](std::optional<Duration> ahead) {
    return std::chrono::abs(ahead.value_or(0s)) > kWrongClock;
  };
  if ((signal == Signal::kGpuUtilisation && value >= 0.5) ||
      (signal == Signal::kTensorActivity && value >= 0.05))
    host.last_busy = std::max(host.last_busy, time);
  if (signal == Signal::kSampleInterval) host.promised = std::clamp<Duration>(FromSeconds(value), 0s, 5min);
  if (signal == Signal::kWallClock) {
    const Duration ahead = FromUnixSeconds(value) - time;
    return wrong(std::exchange(host.clock_ahead, ahead)) != wrong(ahead) ? Alarm::kTrend : Alarm::kNone;
  }
  if (signal != Signal::kBootTime) return Alarm::kNone;
  const double before = std::exchange(host.boot_time, value);
  return before > 0 && value - before > kNewBootSeconds ? Alarm::kTrend : Alarm::kNone;
}

void SampleIntake::Observe(FleetIndex& fleet, Watch& watch, Sample sample) {
  if (watch.device == nullptr ||
      (sample.milliseconds <= watch.newest && !ObserveEarlier(fleet, watch, sample)))
    return;
  const Time time = HeardAt(watch, sample.time());
  // A host is covered by what has arrived, and not by its date.
  const Time arrived = IsAhead(time) ? now_ : time;
  const bool first = watch.newest == 0;
  const Duration elapsed =
      std::chrono::milliseconds(sample.milliseconds - std::exchange(watch.newest, sample.milliseconds));
  Device& host = DeviceIndex::Root(*watch.device);
  host.newest = std::max(host.newest, time);
  // It follows a longer interval slowly, so that a gap is not taken for one.
  if (!first)
    host.interval = host.interval == 0s || elapsed < host.interval
                        ? std::min<Duration>(elapsed, 5min)
                        : host.interval + (std::min(elapsed, 2 * host.interval) - host.interval) / 1024;
  if (watch.of_gpu || watch.signal == Signal::kHostGpuBusy) {
    host.newest_gpu = std::max(host.newest_gpu, arrived);
    if (host.left && time > *host.left + 1min) {
      host.left.reset();
      fleet.devices.Changed(host);
    }
  }
  if (watch.job) watch.job->last_seen = std::max(watch.job->last_seen, time);
  const std::optional<double> value =
      watch.metric == nullptr ? sample.value : Canonical(*watch.metric, sample.value);
  if (!watch.signal || !value) return;
  if (watch.reading != nullptr) watch.reading->state.Note(*watch.signal, *value, arrived);
  const Alarm alarm = std::max(watch.detector.Observe(*watch.signal, *value, elapsed),
                               ObserveHost(host, *watch.signal, *value, time));
  if (alarm == Alarm::kFaint) {
    if (time - host.pace_since > 3 * host.interval) host.pace_votes = 0;
    if (host.pace_votes++ == 0) host.pace_since = time;
    if (2 * host.pace_votes <= host.gpus.size()) return;
  }
  if (alarm != Alarm::kNone) fleet.Raise({.device = host.key, .alarm = alarm});
}

Result<void> SampleIntake::Recover(Time now) {
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  const std::scoped_lock lock(mutex_);
  const auto fleet = fleet_.Edit();
  now_ = now;
  TRY_ASSIGN(misdated_, MisdatedAfter(stores_.state, now));
  stores_.samples.ForEachHot([&](SeriesId id, std::string_view key, std::span<const Sample> samples) {
    const std::optional<SeriesMeaning> meaning = MeaningOf(LabelsOf(key).value_or(Labels{}), config->aliases);
    if (!meaning) return;
    WatchOf(id) = Learn(*fleet, *meaning, samples.front().time());
    for (const Sample& sample : samples) Observe(*fleet, WatchOf(id), sample);
  });
  counters_.late = 0;
  counters_.series = stores_.samples.series();
  return {};
}

Result<void> SampleIntake::Seal() {
  const std::scoped_lock lock(mutex_);
  // Of several servers, the leader saves what all have heard.
  if (stores_.Term()) {
    const auto fleet = fleet_.Edit();
    TRY(fleet->Save(stores_.state, true));
  }
  TRY_ASSIGN(const std::vector<SeriesId> forgotten, stores_.samples.Seal(!stores_.remote));
  for (const SeriesId id : forgotten) WatchOf(id) = {};
  counters_.series = stores_.samples.series();
  return {};
}

Result<void> SampleIntake::Tend() {
  const std::scoped_lock lock(mutex_);
  return stores_.samples.Tend();
}

bool SampleIntake::LogIsLong() {
  // A restart reads this much in a few seconds. A large fleet's log holds each series' key and some dozens of
  // its samples.
  constexpr std::uint64_t kLongLog = std::uint64_t{16} << 20U;
  constexpr std::uint64_t kBytesOfASeries = 150;
  const std::scoped_lock lock(mutex_);
  return stores_.samples.log_bytes() >
         std::min(kLongLog, settings_.Get()->store.disk_cap / 4) + kBytesOfASeries * stores_.samples.series();
}

void SampleIntake::ForgetIgnored() {
  const std::scoped_lock lock(mutex_);
  ignored_.clear();
}

}  // namespace walkdown::inline live
