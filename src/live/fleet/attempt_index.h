#pragma once

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "detect/detectors.h"
#include "live/fleet/device_index.h"
#include "live/fleet/flag_queue.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline live {

// Beside it, another job that nothing names is "unknown@" and its first host.
inline constexpr std::string_view kUnnamedJob = "unknown";

// One run of a job. Ids get reused, and a job that is restarted keeps its own.
struct JobRun {
  std::string id;
  Time first_seen;  // With the id, its key.
  Time replaced;    // When the run before it was first seen.
  Time start;
  Time last_seen;
  std::optional<Time> end;
  std::optional<Time> scheduled_start;  // As the scheduler wrote it.
  std::optional<Time> preempted;
  bool labelled = false;         // Its GPUs' metrics name it.
  std::optional<int> first_pid;  // Of rank 0.
  std::string state;             // The scheduler's last word.
  Accounting accounting;
  std::string ci_run;
  std::string space;  // Its Kubernetes namespace.
  // What tells jobs with no name apart: the size of its largest communicator, and a rank of that on each
  // host.
  int world = 0;
  std::map<std::string, int> lowest_ranks;
  std::set<std::string> hosts;    // By the scheduler's word, or their own.
  std::set<std::string> claimed;  // Those that only its output names.

  StepDetector steps;
  Time saved;
  Time told;
  Time told_due;

  bool IsUnnamed() const { return id == kUnnamedJob || id.starts_with(std::string(kUnnamedJob) + "@"); }
  // The id without the namespace that tells it from another job's.
  std::string_view Name() const;
  // What it claims is read too, unless the scheduler or labels say where it runs.
  std::set<std::string> HostsToRead() const;
  bool Claims(const std::string& key) const { return !scheduled_start && !labelled && claimed.contains(key); }
  // It has not ended, as far as can be told.
  bool RunsAt(Time time) const;
  // What is heard of its id at that time is of this run, and not of the next.
  bool GoesOnAt(Time time) const;
};

// The newest run of each job, and where it runs.
class AttemptIndex {
 public:
  using Runs = std::map<std::string, std::shared_ptr<JobRun>>;

  AttemptIndex(DeviceIndex& devices, FlagQueue& flags, bool shared)
      : devices_(devices), flags_(flags), changed_{.shared = shared} {}

  // The name, unless a job of another namespace runs under it. Then it is NAMESPACE/NAME.
  std::string IdOf(const std::string& name, const std::string& space, Time time) const;
  // The same for a log, which gives no namespace.
  std::string IdOn(const std::string& name, const std::string& host, Time time) const;
  // The run that is under way, or else a new one.
  std::shared_ptr<JobRun> Run(const std::string& id, Time time);
  std::shared_ptr<JobRun> Restart(const std::string& id, Time time);
  std::shared_ptr<JobRun> Find(const std::string& id) const;
  // Those that ran there at the time or a little before, the newest first.
  std::vector<std::shared_ptr<JobRun>> JobsOn(const Device& host, Time time) const;
  const Runs& all() const { return runs_; }

  // A job with no name loses the host.
  void AddHost(JobRun& run, const std::string& key);
  // It changes nothing of the host.
  void AddClaim(JobRun& run, const std::string& key);
  void NoteSpace(JobRun& run, const std::string& space);
  void Changed(const JobRun& run) { changed_.Note(run.id); }
  // Only from memory: they stay in the store.
  void ForgetOld(Time now);
  // After flags may have been lost.
  void FlagAll();

  // fleet_documents.cc
  Result<void> Load(StateStore& state, Time since);
  void AddUnsaved(bool all, std::vector<Document>& documents);
  void MarkSaved();

  // fleet_news.cc
  void Tell(nlohmann::json& news);
  void Hear(const nlohmann::json& news);
  void Learn(Learned from) { changed_.learned = from; }

 private:
  void IndexHosts();
  // Those that hold the key itself.
  std::vector<std::shared_ptr<JobRun>> Holding(const std::string& key) const;

  DeviceIndex& devices_;
  FlagQueue& flags_;
  Runs runs_;
  std::map<std::string, std::set<std::string>> by_host_;  // It may list a job that has left the host.
  std::vector<JobRun> replaced_;                          // Earlier runs that are not saved yet.
  std::set<std::string> merged_keys_;                     // Of stored runs that turned out to be another.
  ChangedKeys changed_;
};

// From the store, the newest first. With an empty id, those of every job that was seen since the time.
Result<std::vector<JobRun>> StoredRuns(StateStore& state, const std::string& id, Time since = {});

}  // namespace walkdown::inline live
