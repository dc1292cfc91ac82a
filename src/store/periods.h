#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "store/chunk.h"
#include "store/database.h"
#include "wire/sample_batch.h"

namespace walkdown::inline store {

// What is left of a series in a period that was rolled up. Each is timed at the last sample of its bucket.
struct Rollups {
  std::vector<Sample> minimum;
  std::vector<Sample> maximum;
  std::vector<Sample> mean;

  void Append(const Rollups& more);
};

// The samples are in order.
Rollups RolledUp(const std::vector<Sample>& samples, Duration interval);

struct StoredSeries {
  std::vector<Sample> samples;
  Rollups rollups;
};

// By key.
using DeviceSeries = std::map<std::string, StoredSeries, std::less<>>;

// Puts each series in order, and leaves only what lies in the window.
void ClipTo(const Interval& window, DeviceSeries& series);

class ColdStore;

struct Retention {
  Duration full_resolution = std::chrono::days(7);
  Duration rollups = std::chrono::days(400);
  Duration rollup_interval = 5min;
};

// One device's series of one day, as they are stored.
struct PackedSeries {
  void Add(std::string_view key, const Interval& times);  // Its chunks follow.
  void AddChunk(std::string_view chunk) { PutBytes(chunk, chunks); }
  bool IsOfOneDay() const;

  std::string keys;
  std::string chunks;
  Interval span{Interval{}.to, Interval{}.from};
};

// Compressed samples, in one SQLite file for each day of UTC. A row holds all the series of one device, which
// share their times and so compress well together. Read may run beside the others, which take turns.
class Periods {
 public:
  // `condition` is told of damage.
  Periods(std::string folder, bool fsync, StoreCondition& condition)
      : folder_(std::move(folder)), fsync_(fsync), condition_(condition) {}

  // Fails if any file is of a later version.
  Result<void> Open();
  // Nothing that was added is kept until Commit.
  Result<void> Add(const std::string& device, const DeviceSeries& series);
  // Their samples are in order, and of one day.
  Result<void> Add(const std::string& device, const PackedSeries& packed);
  Result<void> Commit();
  void Abandon();

  // Adds whole rows, so some samples may lie outside the window. A damaged row is reported and skipped.
  Result<void> Read(const std::string& device, const Interval& window, DeviceSeries& into);

  // Rolls up and drops what is due. It stops early once `go_on` says no.
  Result<void> Age(Time now, const Retention& retention, const std::function<bool()>& go_on);
  // Moves the days that are rolled up.
  Result<void> Retire(ColdStore& cold, const std::function<bool()>& go_on);
  struct Dropped {
    std::string path;
    Time until;
  };
  // Drops the oldest file before today's, if there is one.
  std::optional<Dropped> DropOldest(Time now);
  // From the start of the first day that is not rolled up to the start of the last.
  std::optional<Interval> WholeDays();

 private:
  struct Name {
    std::int64_t day = 0;  // Since 1970.
    bool rolled_up = false;

    auto operator<=>(const Name&) const = default;
  };
  struct Period {
    std::optional<Database> database;  // Opened when needed.
    bool writing = false;
  };

  std::string PathOf(Name name) const;
  Result<Database*> Use(Name name, bool scan = false);
  Result<void> Write(Name name, const std::string& device, const DeviceSeries& series);
  Result<void> Insert(Name name, const std::string& device, const PackedSeries& packed);
  Result<void> ReadOne(Name name, const std::string& device, const Interval& window, DeviceSeries& into);
  std::vector<Name> Names();
  // Returns the devices that it visited, or none when `go_on` stopped it.
  Result<std::optional<std::vector<std::string>>> ForEachDevice(
      Name name, const std::function<bool()>& go_on,
      const std::function<Result<void>(const std::string&, DeviceSeries&)>& visit);
  Result<void> RollUp(Name name, Duration interval, const std::function<bool()>& go_on);
  void Drop(Name name);

  std::string folder_;
  bool fsync_;
  StoreCondition& condition_;
  std::mutex mutex_;
  std::map<Name, Period> periods_;
};

}  // namespace walkdown::inline store
