#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "history/attempt_rows.h"
#include "model/observations/observations.h"

namespace walkdown::inline history {

// A scheduler's record of one attempt. There may be millions, so most keep no more than their row.
struct ListedAttempt {
  AttemptRow row;
  std::string other_name;  // "4471_3" for an array's task.
  std::string_view space;
  std::string_view log;  // The name of its output file.
  std::string_view listed_in;
  std::uint32_t line = 0;
  Stamp start;
  Stamp end;
  std::unique_ptr<Observations> whole;  // Only for one that says more than the rest of this.

  // The record as a source of its own.
  Observations AsSource(const JobHistory& history) const;
};

// A file that has been read. Once many records are held, those of further files are packed.
class HeldSource {
 public:
  HeldSource(Observations source, bool pack);

  // All but its records, if it is packed.
  const Observations& outline() const { return source_; }
  Observations Copy() const;
  Observations Take() { return packed_.empty() ? std::move(source_) : Copy(); }

 private:
  Observations source_;
  std::string packed_;
};

struct IndexedJob {
  std::string id;
  std::span<ListedAttempt> attempts;  // The first first. Empty when only a log shows the job.
  std::vector<HeldSource*> logs;
};

// Takes sources in any order, and sorts them by job.
class JobIndex {
 public:
  // `zone` is that of times that name none.
  JobIndex(JobHistory& history, TimeZone zone) : history_(history), zone_(std::move(zone)) {}

  void Add(Observations source);
  const std::vector<ListedAttempt>& listed() const { return listed_; }

  // Visits each job once, in the order of their ids. `done` is the share of them that has been visited.
  void ForEachJob(const std::function<void(IndexedJob&, double done)>& visit);

  // The files of no job, such as kernel logs and metrics, that may bear on the attempts.
  std::vector<Observations> FilesAround(const IndexedJob& job) const;

 private:
  struct Log {
    HeldSource source;
    std::string job;
  };
  struct SharedFile {
    HeldSource source;
    std::set<std::string> names;  // Of the devices and the folders that it names.
    std::vector<Time> hours;      // In which it has a record. Empty when any has no date.
  };

  void AddRecords(Observations& source);
  HeldSource Hold(Observations source);
  void SettleRecords();
  std::map<std::string, std::vector<HeldSource*>> LogsByJob();
  void IndexSharedFiles();

  JobHistory& history_;
  TimeZone zone_;
  std::vector<ListedAttempt> listed_;
  std::deque<Log> logs_;
  std::deque<SharedFile> shared_;
  absl::flat_hash_map<HostNumber, std::vector<const SharedFile*>> of_host_;
  std::vector<const SharedFile*> of_any_host_;
  std::size_t records_held_ = 0;
};

}  // namespace walkdown::inline history
