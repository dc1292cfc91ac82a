#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/log.h"
#include "config/server_config.h"
#include "live/fleet/fleet.h"
#include "live/sample_source.h"
#include "live/server_clock.h"
#include "store/cold_store.h"
#include "store/leases.h"
#include "store/record_store.h"
#include "store/remote_samples.h"
#include "store/sample_store.h"
#include "store/state_store.h"
#include "store/unconfirmed_samples.h"

namespace walkdown::inline live {

// The embedded stores, or those that several servers share. Any thread may call, once they are open.
class Stores {
 public:
  explicit Stores(const ServerConfig& config);

  // Returns what was found damaged, in words.
  Result<std::vector<std::string>> Open(const ServerConfig& config, const Clock& now);
  // Whether a write may be taken.
  Result<void> Room() const;
  // Fails while writes are refused, and from one that failed until another succeeds or Tend finds that one
  // would. It never waits for a store.
  Result<void> Health();
  // Every few seconds: mends databases in which damage was met, and tries what has failed to write.
  Result<void> Tend();
  // What was found damaged since the last call, in words.
  std::vector<std::string> TakeDamage();
  // Time() when the disk cap has never made the stores drop anything.
  Result<Time> DroppedUntil();
  Result<void> NoteDropped(Time until);

  bool shared() const { return leases.has_value(); }
  // A server on its own owns everything, and leads for good.
  bool Owns(std::string_view key) const { return !leases || leases->OwnerOf(key).empty(); }
  std::optional<std::int64_t> Term() const { return leases ? leases->Term() : 0; }

  // Sends samples to the remote store. `batch` has the same ones, and is kept until they are safe there.
  Result<void> WriteRemote(std::string_view request, const UnconfirmedSamples::Batch& batch);

  // These read the cold store too.
  Result<DeviceSeries> ReadSamples(const std::string& device, const Interval& window);
  Result<std::vector<Span>> ReadSpans(const Search& search);
  Result<std::string> ReadFile(const std::string& path);

  // A file is in the data folder until it is retired. Servers that share their stores put it in the cold one
  // at once. `time` is what it ages by there.
  Result<void> PutFile(const std::string& path, std::string_view bytes, Time time);
  // Without a cold store, it is deleted.
  Result<void> RetireFile(const std::string& path, Time time);
  Result<void> DeleteFile(const std::string& path);

  SampleStore samples;  // Beside a remote one, it holds only the hot window, for the detectors.
  std::optional<RemoteSamples> remote;
  std::optional<UnconfirmedSamples> unconfirmed;  // Beside a remote one.
  SampleSource* watched = nullptr;                // It is set before the first diagnosis, if at all.
  ServerClock clock;
  RecordStore records;
  StateStore state;
  std::optional<ColdStore> cold;
  std::optional<Leases> leases;
  std::atomic<bool> over_cap = false;  // Nothing is left to drop, so writes are refused.

 private:
  Result<void> Connect(const ClusterConfig& cluster, const Clock& now);
  Result<void> OpenEmbedded(bool fsync);
  std::vector<StoreCondition*> Conditions();

  std::string data_;
  StoreCondition files_condition_;
  StoreCondition remote_condition_;
  std::unique_ptr<Objects> files_;
  StateStore lease_state_;  // A connection of its own, so that no long statement costs the lease.
};

// The configuration, which a reload replaces while other threads read it.
class Settings {
 public:
  explicit Settings(ServerConfig config) { Set(std::move(config)); }

  std::shared_ptr<const ServerConfig> Get() const {
    const std::scoped_lock lock(mutex_);
    return config_;
  }
  void Set(ServerConfig config) {
    const std::scoped_lock lock(mutex_);
    config_ = std::make_shared<const ServerConfig>(std::move(config));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const ServerConfig> config_;
};

using Counter = std::atomic<std::uint64_t>;

// So many random bytes, in hexadecimal.
std::string RandomName(std::size_t bytes);

}  // namespace walkdown::inline live
