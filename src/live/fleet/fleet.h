#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>

#include "live/fleet/attempt_index.h"
#include "live/fleet/device_index.h"
#include "live/fleet/flag_queue.h"
#include "live/fleet/gpu_board.h"

// What the server knows without reading its stores: which hosts, switches and jobs there are, how they touch,
// and which are flagged. It chooses what a diagnosis reads. The identity graph is derived from what was read.
namespace walkdown::inline live {

// Devices and jobs change together: a name that turns out to be another's moves its jobs too.
class FleetIndex {
 public:
  FleetIndex(std::size_t most_devices, FlagQueue& flags, bool shared)
      : devices(most_devices, shared), attempts(devices, flags, shared), flags_(flags) {}

  // It also asks the device's agent for all of its samples.
  void Raise(const Flag& flag);
  // Whether it is no host, as far as can be told.
  bool IsSwitch(const Device& device) const;
  // By default, at its newest sample.
  bool RunsJob(const Device& host, std::optional<Time> at = {}) const;

  // fleet_documents.cc
  Result<void> Load(StateStore& state);
  // What changed since the last call that succeeded; with `all`, also what only has newer times.
  Result<void> Save(StateStore& state, bool all);

  // fleet_news.cc. What has been learned since the last call, and the same from another server.
  nlohmann::json TakeNews();
  Result<void> Hear(const nlohmann::json& news, bool save);

  DeviceIndex devices;
  AttemptIndex attempts;
  GpuBoard board;
  std::set<std::string> cordoned;  // By remediation, which Slurm lists as maintenance.

 private:
  FlagQueue& flags_;
};

// Any thread may call. Outside `live/`, fleet_views.h and scope.h answer with values.
class Fleet {
 public:
  // The only way to the index. What is found through it may be used for as long as this lives.
  template <typename Index>
  class Held {
   public:
    Held(std::mutex& mutex, Index& index) : lock_(mutex), index_(index) {}

    Index* operator->() const { return &index_; }
    Index& operator*() const { return index_; }

   private:
    std::scoped_lock<std::mutex> lock_;
    Index& index_;
  };

  explicit Fleet(std::size_t most_devices, bool shared = false)
      : flags_(shared), index_(most_devices, flags_, shared) {}

  Held<const FleetIndex> Read() const { return {mutex_, index_}; }
  Held<FleetIndex> Edit() { return {mutex_, index_}; }
  FlagQueue& flags() { return flags_; }
  const FlagQueue& flags() const { return flags_; }

 private:
  FlagQueue flags_;
  mutable std::mutex mutex_;
  FleetIndex index_;
};

}  // namespace walkdown::inline live
