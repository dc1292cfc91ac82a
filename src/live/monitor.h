#pragma once

#include <memory>

#include "base/disk.h"
#include "live/fleet/fleet_replicator.h"
#include "live/incidents/incidents.h"
#include "live/intake/record_intake.h"
#include "live/schedule/diagnosis_scheduler.h"
#include "live/traffic/traffic.h"

namespace walkdown::inline live {

// The server without its sockets and threads: everything here runs when it is called, at the time it is
// given.
class Monitor {
 public:
  // Locks the data folder, and recovers what is in it. Without `steady`, `now` is a simulated clock, whose
  // jumps are time that has passed.
  static Result<std::unique_ptr<Monitor>> Open(const ServerConfig& config, const Log& log, const Clock& now,
                                               const Clock& steady = {});
  Monitor(const ServerConfig& config, const Log& log, File lock);

  Result<Receipt> WriteLabelled(const SampleBatch& batch, Time now);

  // One thread at a time calls each of these, about once a second.
  void StoreTraffic(Time now, bool all = false);
  // Among several servers: renews the lease, as the one that the others reach at `url`; and swaps news.
  void Beat(const std::string& url, Time now);
  void Confer(Time now);
  // With a remote store, every kRemoteStoreFlushes: sends it again what it has acknowledged and lost.
  void ConfirmSamples(Time now, const std::function<bool()>& go_on);
  // Seals the hot window, mends and ages the stores and holds them under their cap, when each is due.
  void Maintain(Time now, const std::function<bool()>& go_on);

  // Logs a failure, at most once a minute for each literal.
  void Complain(std::string_view doing, const Result<void>& result, Time now);

  Settings settings;
  Stores stores;
  Fleet fleet;
  SampleIntake samples;
  RecordIntake records;
  Traffic traffic;
  FleetReplicator replicator;
  Incidents incidents;
  DiagnosisScheduler diagnosis_scheduler;
  Counter disk_bytes;
  Counter damage_found;
  Counter samples_resent;
  Counter samples_abandoned;
  // Gets what was written with the labels of its exporter. It is set before the first write, if at all.
  std::function<void(const SampleBatch&)> exported;
  // Is told that all before a time is about to be dropped, and returns how far that may go. It is set before
  // the first call of Maintain, if at all.
  std::function<Result<Time>(Time)> before_dropping;

 private:
  Result<void> Age(Time now, const std::function<bool()>& go_on);
  Result<std::optional<Time>> NewestStored();
  void ReportDamage(const std::vector<std::string>& damage);
  Result<Time> MayDropBefore(Time before) const;
  // Returns what it dropped, in words. Empty when nothing is left before that day.
  Result<std::string> DropOldestDay(Time today);
  void HoldUnderCap(Time ageing, Time now);

  Log log_;
  File lock_;
  std::optional<Time> sealed_;
  std::optional<Time> aged_;
  Time measured_;
  Time compared_;
  Time clock_saved_;
  std::atomic<bool> regrouped_ = false;
  std::atomic<bool> lost_one_ = false;
  std::mutex complaints_mutex_;
  std::map<std::string_view, Time> complaints_;
};

}  // namespace walkdown::inline live
