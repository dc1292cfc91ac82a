#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/log.h"
#include "config/server_config.h"
#include "live/fleet.h"
#include "store/record_store.h"
#include "store/sample_store.h"
#include "store/state_store.h"

namespace walkdown {

struct Stores {
  SampleStore samples;
  RecordStore records;
  StateStore state;
  std::atomic<bool> over_cap = false;  // Nothing is left to drop, so writes are refused.

  Result<void> Room() const {
    if (!over_cap) return {};
    return Failure(ErrorKind::kUnavailable,
                   "the store has reached store.disk_cap, and holds nothing older than today to drop");
  }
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
// Tells the operator. Any thread may call.

}  // namespace walkdown
