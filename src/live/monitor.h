#pragma once

#include <memory>

#include "base/disk.h"
#include "live/incidents.h"
#include "live/newsroom.h"
#include "live/record_intake.h"
#include "live/traffic.h"
#include "live/watcher.h"

namespace walkdown {

// The server without its sockets and threads: everything here runs when it is called, at the time it is
// given.
class Monitor {
 public:
  // Locks the data folder, and recovers what is in it.
  static Result<std::unique_ptr<Monitor>> Open(const ServerConfig& config, const Log& log, const Clock& now);
  Monitor(const ServerConfig& config, const Log& log, File lock);

  Result<Receipt> WriteLabelled(const SampleBatch& batch, Time now);

  // One thread at a time calls each of these, about once a second.
  void StoreTraffic(Time now, bool all = false);
  // Among several servers: renews the lease, as the one that the others reach at `url`; and swaps news.
  void Beat(const std::string& url, Time now);
  void Confer(Time now);
  // Seals the hot window, ages the stores and holds them under their cap, when each is due.
  void Maintain(Time now, const std::function<bool()>& go_on);

  // Logs a failure, at most once a minute for each literal.
  void Complain(std::string_view doing, const Result<void>& result, Time now);

  Settings settings;
  Stores stores;
  Fleet fleet;
  SampleIntake samples;
  RecordIntake records;
  Traffic traffic;
  Newsroom newsroom;
  Incidents incidents;
  Watcher watcher;
  Counter disk_bytes;
  // Gets what was written with the labels of its exporter. It is set before the first write, if at all.
  std::function<void(const SampleBatch&)> exported;

 private:
  Result<void> Age(Time now, const std::function<bool()>& go_on);
  void HoldUnderCap(Time now);

  Log log_;
  File lock_;
  std::optional<Time> sealed_;
  std::optional<Time> aged_;
  Time measured_;
  std::atomic<bool> regrouped_ = false;
  std::atomic<bool> lost_one_ = false;
  std::mutex complaints_mutex_;
  std::map<std::string_view, Time> complaints_;
};

}  // namespace walkdown
