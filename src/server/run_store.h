#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "live/monitor.h"
#include "runs/run_folder.h"

namespace walkdown::inline server {

// The runs that were posted, in the folder format that `walkdown run` writes. Any thread may call.
class RunStore {
 public:
  using Snapshot = std::shared_ptr<const std::vector<TestRun>>;

  RunStore(Monitor& monitor, const Log& log);

  // Judges it against the runs before it, and files its log and spans with the fleet's. A second try changes
  // nothing.
  Result<TestRun> Add(std::string_view body, Time now);
  // Makes that run's figures the baseline of the runs after it.
  Result<void> Accept(std::string_view id);
  // The oldest first.
  Snapshot runs();
  const RunFiles& files() const { return files_; }

  // Retires a run's files when its logs would go, and removes the rest after the retention. The oldest go
  // early when runs take more than an eighth of the disk cap. The baseline of a regression stays.
  Result<void> Age(Time now);

 private:
  Result<void> FileRecords(const TestRun& run, const PackedFiles& files, Time now);
  Snapshot Published() const;
  // Reads the runs that any server has added to a shared store.
  Result<void> CatchUp();
  Result<void> Keep(TestRun& run, const PackedFiles& files);
  Result<void> PutManifest(const TestRun& run);
  void Publish(std::vector<TestRun> runs);

  Monitor& monitor_;
  std::string folder_;
  RunFiles files_;
  std::mutex change_mutex_;
  std::int64_t added_ = 0;  // How many of those have been read.
  mutable std::mutex mutex_;
  Snapshot runs_;
};

}  // namespace walkdown::inline server
