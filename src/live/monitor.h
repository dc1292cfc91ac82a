#pragma once

#include <memory>

#include "base/disk.h"
#include "live/incidents.h"
#include "live/record_intake.h"
#include "live/traffic.h"
#include "live/watcher.h"

namespace walkdown {

// The server without its sockets and threads: everything here runs when it is called, at the time it is
// given.
class Monitor {
 public:
  // Locks the data folder, and recovers what is in it.
  static Result<std::unique_ptr<Monitor>> Open(const ServerConfig& config, const Log& log);
  Monitor(const ServerConfig& config, const Log& log, File lock);

  Result<Receipt> WriteLabelled(const SampleBatch& batch, Time now);

  // One thread at a time calls each of these, about once a second.
  void StoreTraffic(Time now, bool all = false);
  // Seals the hot window, ages the stores and holds them under their cap, when each is due.
  void Maintain(Time now, const std::function<bool()>& go_on);

  Settings settings;
  Stores stores;
  Fleet fleet;
  SampleIntake samples;
  RecordIntake records;
  Traffic traffic;
  Incidents incidents;
  Watcher watcher;
  Counter disk_bytes;
  // Gets what was written with the labels of its exporter. It is set before the first write, if at all.
  std::function<void(const SampleBatch&)> exported;

 private:
  Result<void> Age(Time now, const std::function<bool()>& go_on);
  void HoldUnderCap(Time now);
  void Complain(std::string_view doing, const Result<void>& result, Time now);

  Log log_;
  File lock_;
  std::optional<Time> sealed_;
  std::optional<Time> aged_;
  Time measured_;
  std::mutex complaints_mutex_;
  std::map<std::string_view, Time> complaints_;
};

}  // namespace walkdown
