#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/blocks.h"
#include "store/chunk.h"
#include "store/periods.h"
#include "store/write_log.h"

namespace walkdown::inline store {

// Small, and given to another series once Seal has let go of its own.
enum class SeriesId : std::uint32_t {};

struct SampleRow {
  SeriesId series{};
  Sample sample;
};

// Samples by device and window. A write goes to the log and to the hot window in memory, and Seal moves the
// hot window into the files of its days. Samples may come in any order; of two at one time, the first stays.
//
// Read, Glance and Sync may be called from any thread. All other calls must take turns.
class SampleStore {
 public:
  SampleStore(const std::string& folder, bool fsync);

  // Returns what was found damaged, in words.
  Result<std::vector<std::string>> Open();

  std::optional<SeriesId> Find(std::string_view key);
  SeriesId Add(std::string_view key, const std::string& device);
  // Takes all or none. They survive the process at once, and the machine after Sync.
  Result<void> Append(std::span<const SampleRow> rows);
  Result<void> Sync() { return log_.Sync(); }

  Result<DeviceSeries> Read(const std::string& device, const Interval& window);
  // Of the first series in the hot window whose key is wanted, the sample that came last.
  DeviceSeries Glance(const std::string& device, const std::function<bool(std::string_view key)>& wanted);
  void ForEachHot(
      const std::function<void(SeriesId, std::string_view key, std::span<const Sample>)>& visit) const;

  // Returns the series that got no sample since the last time, and are forgotten.
  // Without `keep`, the hot window is dropped, since another store has it.
  Result<std::vector<SeriesId>> Seal(bool keep = true);

  // After a write that failed, sees whether the next would.
  Result<void> Tend();

  StoreCondition& condition() { return log_.condition(); }
  Periods& periods() { return periods_; }
  std::size_t series() const { return by_key_.size(); }
  std::uint64_t log_bytes() const { return log_.bytes(); }

 private:
  // Pieces of keys, each with the number of series that use it.
  using Pieces = std::unordered_map<std::string, std::uint32_t>;
  using KeyHash = std::pair<std::uint64_t, std::uint64_t>;
  struct LowBits {
    std::size_t operator()(const KeyHash& hash) const noexcept { return hash.first; }
  };
  struct Hot {
    std::string Key() const;
    bool Has(std::string_view key) const;

    // The series of one part differ only in their name, so the two are held apart.
    Pieces::value_type* name = nullptr;
    Pieces::value_type* others = nullptr;
    ChunkWriter chunk;
    const std::string* device = nullptr;
    std::uint32_t name_at = 0;
    bool logged = false;  // The current file of the log has its key.
  };

  // A series as one file of the log has it. It is added with its first sample.
  struct Logged {
    std::string device;
    std::string key;
    std::optional<SeriesId> id;
  };

  Hot& At(SeriesId id) { return hot_[static_cast<std::size_t>(id)]; }
  static KeyHash HashOf(std::string_view key);
  void Forget(Hot& hot);
  void ReplayFrame(std::string_view frame, std::unordered_map<std::uint64_t, Logged>& logged);
  // Returns how many bytes at its start are keys.
  std::size_t EncodeFrame(std::span<const SampleRow> rows, std::vector<Hot*>& introduced);
  Result<void> SealDevice(const std::string& device, std::span<const SeriesId> members);
  DeviceSeries ReadHot(const std::string& device, const Interval& window);

  WriteLog log_;
  Periods periods_;
  std::mutex mutex_;  // Held to change the hot window, and by Read.
  Blocks<Hot> hot_;
  std::vector<SeriesId> unused_;
  Pieces pieces_;
  absl::flat_hash_map<KeyHash, SeriesId, LowBits> by_key_;
  std::size_t found_last_ = 0;
  std::map<std::string, std::vector<SeriesId>> by_device_;
  std::string frame_;
};

}  // namespace walkdown::inline store
