#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "detect/detectors.h"
#include "live/fleet/gpu_board.h"
#include "model/observations/observations.h"
#include "store/state_store.h"

// What the server knows without reading its stores: which hosts, switches and jobs there are, how they touch,
// and which are flagged. It chooses what a diagnosis reads. The identity graph is derived from what was read.
namespace walkdown {

struct Device {
  std::string key;
  Device* same_as = nullptr;  // For an address or a container's name: the host that it stands for.
  std::string own_name;       // For an address: what the device there calls itself,
  std::string label_name;     // and what an exporter there calls it.
  bool named_itself = false;
  std::set<std::string> spellings;  // The keys that stand for this one.

  std::set<std::string> gpus;
  bool expected = false;   // A scheduler lists it as a GPU node.
  bool networked = false;  // It has ports, cables or sampled traffic.
  std::set<std::string> neighbours;
  std::set<std::string> addresses;  // Of its NICs.

  Time named;   // When a source last named it, to a day.
  Time newest;  // Of its samples. Time() is never, as in the next two.
  Time newest_gpu;
  Time last_busy;
  Duration interval{};  // Between its samples.
  Duration promised{};  // The same, as its agent announces it on going idle.
  std::optional<Duration> clock_ahead;
  double boot_time = 0;
  std::optional<Interval> planned;  // A reboot or maintenance.
  std::string planned_by;
  std::optional<Time> left;
  std::int64_t replans = 0;  // Changes to those three. Among several servers, the most wins.

  Time pace_since;
  std::size_t pace_votes = 0;
  Time drops_flagged;
  Time detail_until;  // An agent that thins its samples is asked for all of them.

  // What the other servers know.
  Time told_newest;
  Time told_detail;
  std::string told_plan = Plan();

  std::string Plan() const;
  // Whether it was heard at about that time or later.
  bool HeardAt(Time last, Time time) const { return last + 3 * std::max(interval, promised) + 30s >= time; }
};

inline constexpr std::string_view kUnnamedJob = "unknown";
// After a flag. An agent that sends the least often is heard once in that time.
inline constexpr Duration kDetailWanted = 5min;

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
  std::string ci_run;
  std::set<std::string> hosts;    // By the scheduler's word, or their own.
  std::set<std::string> claimed;  // Those that only its output names.

  StepDetector steps;
  Time saved;
  Time told;
  Time told_due;

  // What it claims is read too, unless the scheduler or labels say where it runs.
  std::set<std::string> HostsToRead() const;
  bool Claims(const std::string& key) const { return !scheduled_start && !labelled && claimed.contains(key); }
  // It has not ended, as far as can be told.
  bool RunsAt(Time time) const;
  // What is heard of its id at that time is of this run, and not of the next.
  bool GoesOnAt(Time time) const;
};

struct Flag {
  Device* device = nullptr;
  std::string job;  // When no device is.
  Alarm alarm{};
};

// Callers hold `mutex`.
class Fleet {
 public:
  explicit Fleet(std::size_t most_devices, bool shared = false)
      : most_devices_(most_devices), shared_(shared) {}

  Result<void> Load(StateStore& state);
  // What changed since the last call that succeeded; with `all`, also what only has newer times.
  Result<void> Save(StateStore& state, bool all);

  // Null when there are too many. A device stays at its address for good.
  Device* Add(const std::string& key);
  // Follows an address to its host. Null when unknown.
  Device* Find(const std::string& key);
  static Device& Root(Device& device);
  void AddAlias(const DeviceAlias& alias);
  // Parts it from the host that had it, which would else be taken for the next one.
  void FreeAddress(const std::string& key);
  void Changed(Device& device);
  std::vector<Device*> Roots();

  // The run that is under way, or else a new one.
  std::shared_ptr<JobRun> Run(const std::string& id, Time time);
  std::shared_ptr<JobRun> Restart(const std::string& id, Time time);
  std::shared_ptr<JobRun> FindRun(const std::string& id) const;
  void AddHost(JobRun& run, const std::string& key);
  // It changes nothing of the host.
  void AddClaim(JobRun& run, const std::string& key);
  void Changed(const JobRun& run);
  // Those that ran there at the time or a little before, the newest first.
  std::vector<std::shared_ptr<JobRun>> JobsOn(const Device& host, Time time) const;
  const std::map<std::string, std::shared_ptr<JobRun>>& jobs() const { return jobs_; }
  // Only from memory: they stay in the store.
  void ForgetOldJobs(Time now);
  // A device that nothing has named since `silent` no longer counts towards the limit. One that nothing has
  // named since `oldest` leaves the lists and the store.
  void ExpireDevices(Time now, Time silent, Time oldest);

  void Raise(Flag flag);
  std::vector<Flag> TakeFlags();
  // After flags may have been lost.
  void FlagEveryJob();

  // fleet_news.cc. What has been learned since the last call, and the same from another server.
  nlohmann::json TakeNews();
  bool HasUntoldFlags() const { return !untold_flags_.empty(); }
  Result<void> Hear(const nlohmann::json& news, bool save);

  std::mutex mutex;
  GpuBoard board;
  std::map<std::string, Device*> by_address;  // Of NICs.
  std::set<std::string> cordoned;             // By remediation, which Slurm lists as maintenance.

 private:
  bool IsExpired(const Device& device) const;
  void NoteNamed(Device& device);
  void Join(Device& spelling, Device& host);
  void HearOfDevice(const nlohmann::json& news);
  void HearOfJob(const nlohmann::json& news);

  std::size_t most_devices_;
  std::size_t silent_devices_ = 0;
  Time today_;  // These two are as of the last ExpireDevices.
  Time oldest_;
  std::map<std::string, Device> devices_;
  std::map<std::string, std::shared_ptr<JobRun>> jobs_;
  std::vector<JobRun> replaced_;  // Earlier runs that are not saved yet.
  std::set<Device*> changed_devices_;
  std::set<std::string> changed_jobs_;
  std::map<std::pair<std::string, std::string>, Flag> flags_;

  bool shared_;
  bool hearing_ = false;  // What changes now is another server's news, and is not told again.
  bool saves_news_ = false;
  std::set<const Device*> untold_devices_;
  std::set<std::string> untold_jobs_;
  std::map<std::pair<std::string, std::string>, Alarm> untold_flags_;
  std::set<std::string> merged_keys_;  // Of stored runs that turned out to be another.
};

// From the store, the newest first. With an empty id, those of every job that was seen since the time.
Result<std::vector<JobRun>> StoredRuns(StateStore& state, const std::string& id, Time since = {});

}  // namespace walkdown
