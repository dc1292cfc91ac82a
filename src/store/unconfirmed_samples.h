#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "store/remote_samples.h"
#include "store/write_log.h"

namespace walkdown::inline store {

// VictoriaMetrics acknowledges samples that it holds only in memory, and writes them to its disk within
// about ten seconds. What it shows after this long, it will still have after a crash.
inline constexpr Duration kRemoteStoreFlushes = 30s;

// The samples that a remote store has acknowledged, on the local disk until they have been read back from
// there. Any thread may call, and one at a time calls Confirm.
class UnconfirmedSamples {
 public:
  class Batch {
   public:
    void Add(const std::string& device, std::string_view key, std::span<const Sample> samples,
             std::uint64_t resends = 0);

   private:
    friend UnconfirmedSamples;
    std::string entries_;
  };

  struct Confirmation {
    std::uint64_t resent = 0;
    std::uint64_t abandoned = 0;  // The store has taken these several times, and does not show them.
  };

  UnconfirmedSamples(const std::string& folder, bool fsync) : log_(folder, fsync) {}

  Result<void> Open() { return log_.Open(); }
  // They are durable on return.
  Result<void> Keep(const Batch& batch);
  // Reads back what was kept before the last call, which is at least kRemoteStoreFlushes ago, and sends again
  // what is missing. After a failure, or once `go_on` says no, the rest waits for the next call.
  Result<Confirmation> Confirm(const RemoteSamples& remote, const std::function<bool()>& go_on);

  StoreCondition& condition() { return log_.condition(); }

 private:
  // One query reads it back.
  struct DeviceHour {
    std::string device;
    Time hour;
    std::uint64_t resends = 0;

    auto operator<=>(const DeviceHour&) const = default;
  };

  Result<std::map<DeviceHour, DeviceSeries>> ReadFile(std::uint64_t file);
  Result<void> ResendMissing(const RemoteSamples& remote, const DeviceHour& of, DeviceSeries& sent,
                             Confirmation& confirmation);

  std::mutex mutex_;
  WriteLog log_;
  std::vector<std::uint64_t> due_;
};

}  // namespace walkdown::inline store
