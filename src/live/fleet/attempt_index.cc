#include "live/fleet/attempt_index.h"

#include <algorithm>

/// @limits What the server takes in
/// - Of the hosts that only a job's output names, {kMostClaims} are read.

namespace walkdown::inline live {
namespace {

// The last words of a job, and the faults that ended it, may arrive this long after its end.
constexpr Duration kAftermath = 12min;

}  // namespace

bool JobRun::RunsAt(Time time) const {
  if (end) return time <= *end;
  if (labelled) return time <= last_seen + 3min;
  // A hung job logs nothing. One that only a scheduler names says nothing at all.
  return time <= last_seen + (scheduled_start ? 24h : 1h);
}

bool JobRun::GoesOnAt(Time time) const { return RunsAt(time - kAftermath) || time <= last_seen + kAftermath; }

std::set<std::string> JobRun::HostsToRead() const {
  std::set<std::string> all = hosts;
  std::ranges::copy_if(claimed, std::inserter(all, all.end()),
                       [&](const std::string& key) { return Claims(key); });
  return all;
}

std::string_view JobRun::Name() const {
  return std::string_view(id).substr(!space.empty() && id.starts_with(space + "/") ? space.size() + 1 : 0);
}

std::shared_ptr<JobRun> AttemptIndex::Find(const std::string& id) const {
  const auto found = runs_.find(id);
  return found == runs_.end() ? nullptr : found->second;
}

std::string AttemptIndex::IdOf(const std::string& name, const std::string& space, Time time) const {
  if (space.empty()) return name;
  std::string qualified = space + "/" + name;
  const std::shared_ptr<JobRun> own = Find(qualified);
  const std::shared_ptr<JobRun> plain = Find(name);
  if (own && own->GoesOnAt(time)) return qualified;
  // The series of a job that has ended hold on to its run, so its id stays taken until it is forgotten.
  return plain && !plain->space.empty() && plain->space != space ? qualified : name;
}

std::string AttemptIndex::IdOn(const std::string& name, const std::string& host, Time time) const {
  if (const Device* const device = devices_.Find(host)) {
    for (const std::shared_ptr<JobRun>& run : JobsOn(*device, time)) {
      if (run->Name() == name) return run->id;
    }
  }
  return name;
}

void AttemptIndex::NoteSpace(JobRun& run, const std::string& space) {
  if (!space.empty() && std::exchange(run.space, space) != space) Changed(run);
}

std::shared_ptr<JobRun> AttemptIndex::Run(const std::string& id, Time time) {
  const std::shared_ptr<JobRun> run = Find(id);
  return run && run->GoesOnAt(time) ? run : Restart(id, time);
}

std::shared_ptr<JobRun> AttemptIndex::Restart(const std::string& id, Time time) {
  std::shared_ptr<JobRun>& run = runs_[id];
  if (run) {
    run->end = run->end.value_or(run->last_seen);
    time = std::max(time, run->first_seen + 1us);
    replaced_.push_back(*run);
  } else {
    run = std::make_shared<JobRun>();
  }
  // In place, since the series that carry its label hold on to it.
  *run = {.id = id,
          .first_seen = time,
          .replaced = run->first_seen,
          .start = time,
          .last_seen = time,
          .space = run->space};
  Changed(*run);
  flags_.Raise({.job = id, .alarm = Alarm::kFaint});
  return run;
}

std::vector<std::shared_ptr<JobRun>> AttemptIndex::Holding(const std::string& key) const {
  std::vector<std::shared_ptr<JobRun>> runs;
  const auto ids = by_host_.find(key);
  if (ids == by_host_.end()) return runs;
  for (const std::string& id : ids->second) {
    if (std::shared_ptr<JobRun> run = Find(id); run && run->hosts.contains(key))
      runs.push_back(std::move(run));
  }
  return runs;
}

void AttemptIndex::AddHost(JobRun& run, const std::string& key) {
  if (key.empty() || devices_.Add(key) == nullptr || !run.hosts.insert(key).second) return;
  by_host_[key].insert(run.id);
  Changed(run);
  // What had no name so far was this job.
  for (const std::shared_ptr<JobRun>& other : Holding(key)) {
    if (other.get() == &run || !other->IsUnnamed()) continue;
    other->hosts.erase(key);
    other->lowest_ranks.erase(key);
    if (other->hosts.empty()) other->end = other->start - kAftermath;
    Changed(*other);
  }
}

void AttemptIndex::AddClaim(JobRun& run, const std::string& key) {
  // More than the largest jobs have, and their names are hosts' names.
  constexpr std::size_t kMostClaims = 16384;
  constexpr std::size_t kLongestHostName = 63;
  if (run.claimed.size() < kMostClaims && key.size() <= kLongestHostName && !run.hosts.contains(key) &&
      run.claimed.insert(key).second)
    Changed(run);
}

std::vector<std::shared_ptr<JobRun>> AttemptIndex::JobsOn(const Device& host, Time time) const {
  std::vector<std::shared_ptr<JobRun>> found = Holding(host.key);
  for (const std::string& key : host.spellings) std::ranges::move(Holding(key), std::back_inserter(found));
  std::erase_if(found, [&](const auto& run) { return !run->RunsAt(time - kAftermath); });
  std::ranges::sort(found, [](const auto& one, const auto& other) {
    return std::tie(other->start, one->id) < std::tie(one->start, other->id);
  });
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

void AttemptIndex::IndexHosts() {
  by_host_.clear();
  for (const auto& [id, run] : runs_) {
    for (const std::string& key : run->hosts) by_host_[key].insert(id);
  }
}

void AttemptIndex::ForgetOld(Time now) {
  std::erase_if(runs_, [&](const auto& job) {
    return job.second.use_count() == 1 && !job.second->RunsAt(now - 1h) &&
           !changed_.unsaved.contains(job.first);
  });
  IndexHosts();
}

void AttemptIndex::FlagAll() {
  for (const auto& [id, run] : runs_) {
    if (!run->end) flags_.Raise({.job = id, .alarm = Alarm::kTrend});
  }
}

}  // namespace walkdown::inline live
