#pragma once

#include <mutex>
#include <unordered_set>

#include "detect/outliers.h"
#include "live/intake/misdated_samples.h"
#include "live/intake/series_meaning.h"
#include "live/stores.h"

namespace walkdown::inline live {

// Of a write that was stored, the part that no second try would store either.
struct Receipt {
  std::uint64_t refused = 0;
  std::string why;  // Of the first.
};

// Stores samples, and runs the detectors over them. Any thread may call.
class SampleIntake {
 public:
  struct Counters {
    Counter ingested;  // All that were read, whatever became of them.
    Counter stored;
    Counter late;  // Stored, and older than their series' newest.
    Counter duplicate;
    Counter not_in_catalogue;
    Counter not_a_number;
    Counter unsupported;
    Counter refused;
    Counter series;
  };

  SampleIntake(Stores& stores, Fleet& fleet, const Settings& settings)
      : stores_(stores), fleet_(fleet), settings_(settings) {}

  // Learns again what the samples in the log had taught before a restart.
  Result<void> Recover(Time now);
  // After a failure, the sender should try the whole batch again.
  Result<Receipt> Write(const SampleBatch& batch, Time now);
  Result<void> Seal();
  // After a write that failed, sees whether the next would.
  Result<void> Tend();
  bool LogIsLong();
  // After the aliases of metrics have changed.
  void ForgetIgnored();

  // host_comparison.cc. Notes how far each host of a large job, and each of many switches, is from the
  // others.
  void CompareHosts(Time now);

  const Counters& counters() const { return counters_; }

 private:
  struct Watch {
    Device* device = nullptr;
    std::shared_ptr<JobRun> job;
    GpuReading* reading = nullptr;
    const ExportedMetric* metric = nullptr;
    std::int64_t newest = 0;  // In milliseconds.
    SeriesDetector detector;
    std::optional<Signal> signal;
    bool of_gpu = false;
  };

  // Empty for a series that is not kept.
  Result<std::optional<SeriesId>> Admit(FleetIndex& fleet, std::string_view key,
                                        std::span<const Sample> samples, const ServerConfig& config);
  // shared_samples.cc. Writes to the remote store what Write is about to keep.
  Result<void> WriteRemote(const SampleBatch& batch, const std::function<bool(const Sample&)>& in_range,
                           const ServerConfig& config, Time now, Receipt& receipt);
  Result<void> WarmUp(const std::string& device, const Interval& window, const ServerConfig& config);
  Watch Learn(FleetIndex& fleet, const SeriesMeaning& meaning, Time first);
  Watch& WatchOf(SeriesId id);
  static void NoteDeparture(FleetIndex& fleet, std::string_view key, Time time);
  void Observe(FleetIndex& fleet, Watch& watch, Sample sample);
  std::vector<DeviceSummary> Summarise(const std::vector<Device*>& devices);
  // untimely_samples.cc
  bool IsAhead(Time time) const;
  // The time that a series' next sample counts for in the fleet.
  Time HeardAt(const Watch& watch, Time time) const;
  // For a sample that is not after its series' newest. Returns whether that one was misdated, and this one is
  // the next.
  bool ObserveEarlier(FleetIndex& fleet, Watch& watch, Sample sample);
  Result<void> NoteSetBack();
  // A right sample at the very time of a misdated one is kept a millisecond later.
  Sample BesideMisdated(const Watch& watch, Sample sample) const;
  static Alarm ObserveHost(Device& host, Signal signal, double value, Time time);

  Stores& stores_;
  Fleet& fleet_;
  const Settings& settings_;
  Counters counters_;
  std::mutex mutex_;                // Taken before the fleet's.
  Time now_;                        // Of the write under way.
  std::set<std::string> set_back_;  // Devices whose samples were dated ahead, and have just ceased to be.
  std::map<std::string, MisdatedTimes> misdated_;  // Of devices, until those times have passed.
  Blocks<Watch> watches_;
  std::unordered_set<std::size_t> ignored_;  // Hashes of keys.
  // These two only keep their memory between calls.
  std::vector<SampleRow> rows_;
  Labels labels_;
  std::unordered_map<const Device*, Time> followed_;  // Each one's newest sample that came here.
};

}  // namespace walkdown::inline live
