#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/blocks.h"
#include "store/byte_chains.h"
#include "store/chunk.h"
#include "store/periods.h"
#include "store/sample_frame.h"
#include "store/write_log.h"

namespace walkdown::inline store {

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
  struct Hot {
    std::string Key() const;
    void CopyKey(std::string& key) const;
    bool Has(std::string_view key) const;

    // The series of one part differ only in their name, so the two are held apart.
    Pieces::value_type* name = nullptr;
    Pieces::value_type* others = nullptr;
    const std::string* device = nullptr;
    ChunkEncoder chunk;
    ByteChains::Chain bytes;
    std::uint32_t hash = 0;  // Of its key.
    std::uint16_t name_at = 0;
    bool logged = false;  // The current file of the log has its key.
  };

  // The index holds only the series' numbers, and is searched by key.
  struct Sought {
    std::string_view key;
    std::uint32_t hash = 0;
  };
  struct ByKey {
    using is_transparent = void;

    std::size_t operator()(SeriesId id) const { return Spread(At(id).hash); }
    std::size_t operator()(const Sought& sought) const { return Spread(sought.hash); }
    bool operator()(SeriesId one, SeriesId other) const { return one == other; }
    bool operator()(SeriesId id, const Sought& sought) const {
      return At(id).hash == sought.hash && At(id).Has(sought.key);
    }
    const Hot& At(SeriesId id) const { return (*hot)[static_cast<std::size_t>(id)]; }
    static std::size_t Spread(std::size_t hash) { return hash << 32U | hash; }

    const Blocks<Hot>* hot;
  };

  Hot& At(SeriesId id) { return hot_[static_cast<std::size_t>(id)]; }
  static std::uint32_t HashOf(std::string_view key);
  void AppendHot(Hot& hot, Sample sample);
  void CopyChunk(const Hot& hot, std::string& chunk) const;
  void Forget(SeriesId id);
  std::vector<SeriesId> ForgetEmpty();
  Result<void> Replay(std::uint64_t file);
  Result<void> SealDevice(const std::string& device, std::span<const SeriesId> members);
  DeviceSeries ReadHot(const std::string& device, const Interval& window);

  WriteLog log_;
  Periods periods_;
  std::mutex mutex_;  // Held to change the hot window, and by Read.
  Blocks<Hot> hot_;
  ByteChains chains_;
  std::string encoded_;  // Only keeps its memory between samples.
  std::vector<SeriesId> unused_;
  Pieces pieces_;
  absl::flat_hash_set<SeriesId, ByKey, ByKey> by_key_{0, ByKey{&hot_}, ByKey{&hot_}};
  std::size_t found_last_ = 0;
  std::map<std::string, std::vector<SeriesId>> by_device_;
  SampleFrameWriter frame_;
};

}  // namespace walkdown::inline store
