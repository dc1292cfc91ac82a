#include "live/schedule/diagnosis_scheduler.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "live/fleet/stored_attempts.h"
#include "live/incidents/assess.h"
#include "live/incidents/diagnosis_bundles.h"

namespace walkdown::inline live {
namespace {

// A slowdown takes five steps or samples to measure, and a hang some minutes to tell from a checkpoint.
constexpr Duration kShortestWatch = 5min;
constexpr std::int64_t kSamplesWatched = 20;
constexpr Duration kRestOfAQuietLargeJob = 5min;
// Of a large job with no step log, and of a fleet in which many devices without a job are flagged.
constexpr Duration kRestOfACrowd = 1min;
// A new job is looked at after this long, and then whenever its age has doubled.
constexpr Duration kFirstLook = 15s;
constexpr Duration kLastLook = 8min;
constexpr std::size_t kMostJobsOfASwitch = 32;
// Trouble goes first, but for one diagnosis in so many, so that a storm does not hide the rest of the fleet.
constexpr std::uint64_t kTurnOfTheMostOverdue = 5;

// Between the looks at work whose only flags are of levels.
Duration RestAfterATrend(const JobRun* run, Time now) {
  return run != nullptr && run->steps.OnTime(now) ? kRestOfAQuietLargeJob : kRestOfACrowd;
}

void AskForDetail(Fleet& fleet, const Scope& scope, Time until) {
  const auto index = fleet.Edit();
  for (const std::string& key : scope.devices) {
    if (Device* const device = index->devices.Find(key))
      device->detail_until = std::max(device->detail_until, until);
  }
}

// Those on the hosts under a leaf, or under a spine's leaves. Without wiring, all. The largest come first.
std::vector<std::shared_ptr<JobRun>> JobsBehind(const FleetIndex& fleet, const Device& device, Time now) {
  std::set<std::string> hosts;
  std::set<std::string> tier = device.neighbours;
  for (int depth = 0; depth < 3 && hosts.empty(); ++depth) {
    for (const std::string& key : std::exchange(tier, {})) {
      const Device* const next = fleet.devices.Find(key);
      if (next == nullptr) continue;
      if (!fleet.IsSwitch(*next)) hosts.insert(next->key);
      tier.insert(next->neighbours.begin(), next->neighbours.end());
    }
  }
  std::vector<std::shared_ptr<JobRun>> runs;
  for (const auto& [id, run] : fleet.attempts.all()) {
    const bool behind = hosts.empty() || std::ranges::any_of(run->HostsToRead(), [&](const std::string& key) {
                          return hosts.contains(key);
                        });
    if (behind && run->RunsAt((device.newest == Time() ? now : device.newest) - kShortestWatch))
      runs.push_back(run);
  }
  std::ranges::stable_sort(runs, std::greater(), [](const auto& run) { return run->hosts.size(); });
  runs.resize(std::min(runs.size(), kMostJobsOfASwitch));
  return runs;
}

}  // namespace

Look DiagnosisScheduler::LookOf(const Watch& watch, Time now) {
  return now - watch.pressing < 2 * kShortestWatch ? Look::kThorough : Look::kRoutine;
}

void DiagnosisScheduler::Wake(const std::string& scope, const Device* device, Alarm alarm, Time now) {
  Watch& watch = watches_.try_emplace(scope, Watch{.next = now}).first->second;
  // A storm of flags must not make a storm of diagnoses.
  const Duration rest = alarm == Alarm::kUrgent ? 1s : 3s;
  watch.next = std::min(watch.next, std::max(now, watch.last.value_or(Time()) + rest));
  watch.flagged = now;
  if (alarm == Alarm::kUrgent) watch.urgent = now;
  if (device == nullptr || alarm != Alarm::kTrend) watch.pressing = now;
  watch.until = std::max(watch.until, now + kShortestWatch);
  if (device != nullptr) watch.devices[device->key].time = now;
}

void DiagnosisScheduler::Greet(const std::string& job, Time now) {
  Watch& watch = watches_.try_emplace(job, Watch{.next = now + kFirstLook}).first->second;
  watch.next = std::min(watch.next, now + kFirstLook);
  watch.until = std::max(watch.until, now + 2 * kLastLook);
  watch.begun = now;
}

// Among a thousand hosts, some level is always moving. While the work keeps its pace that can only be a
// warning, and its steps or its GPUs raise a flag of their own when it does not.
void DiagnosisScheduler::PutOff(const std::string& scope, const Device& device, Duration rest, Time now) {
  Watch& watch = watches_.try_emplace(scope, Watch{.next = now + rest}).first->second;
  watch.next = std::min(watch.next, std::max(now, watch.last.value_or(now) + rest));
  // Its signs may take some samples more to be plain.
  watch.until = std::max(watch.until, now + kShortestWatch + rest);
  watch.put_off = now;
  watch.devices[device.key].time = now;
}

void DiagnosisScheduler::Route(const FleetIndex& fleet, const Flag& flag, Time now) {
  ++counters_.flags;
  if (flag.device.empty()) {
    flag.alarm == Alarm::kFaint ? Greet(flag.job, now) : Wake(flag.job, nullptr, flag.alarm, now);
    return;
  }
  const Device* const device = fleet.devices.Find(flag.device);
  if (device == nullptr) return;
  const bool is_switch = fleet.IsSwitch(*device);
  for (const std::shared_ptr<JobRun>& run :
       is_switch ? JobsBehind(fleet, *device, now)
                 : fleet.attempts.JobsOn(*device, device->newest == Time() ? now : device->newest)) {
    if (flag.alarm == Alarm::kFaint && run->steps.OnTime(now)) continue;
    if (flag.alarm == Alarm::kTrend && IsLarge(*run)) {
      PutOff(run->id, *device, RestAfterATrend(run.get(), now), now);
    } else {
      Wake(run->id, device, flag.alarm, now);
    }
  }
  for (const auto& [id, run] : fleet.attempts.all()) {
    if (flag.alarm > Alarm::kFaint && run->Claims(device->key) && run->RunsAt(now))
      Wake(id, device, flag.alarm, now);
  }
  if (!is_switch && fleet.RunsJob(*device)) return;
  const auto jobless = watches_.find("");
  if (flag.alarm == Alarm::kTrend && jobless != watches_.end() &&
      jobless->second.devices.size() > kFewHostsRead) {
    PutOff({}, *device, RestAfterATrend(nullptr, now), now);
  } else {
    Wake({}, device, flag.alarm, now);
  }
}

void DiagnosisScheduler::TakeFlags(Time now) {
  const auto fleet = fleet_.Edit();
  for (const auto& [id, run] : fleet->attempts.all()) {
    if (!run->end) fleet->Raise({.job = id, .alarm = run->steps.Overdue(now)});
  }
  for (const Flag& flag : fleet_.flags().Take(now)) Route(*fleet, flag, now);
}

void DiagnosisScheduler::FollowIncidents(Time now) {
  const Duration grace = settings_.Get()->resolve_after + 2min;
  // A job's last diagnoses resolve what ended with it. What outlasts it is then followed on its devices.
  const auto outlasts_its_job = [&](const Incident& incident) {
    const auto fleet = fleet_.Read();
    const std::shared_ptr<JobRun> run = fleet->attempts.Find(incident.scope);
    return !incident.scope.empty() && (!run || (now - incident.opened > grace && !run->RunsAt(now - grace)));
  };
  for (const Incident& incident : incidents_.Recent()) {
    if (!incident.IsFollowedAt(now)) continue;
    const bool orphaned = outlasts_its_job(incident);
    if (orphaned) incidents_.Orphan(incident.id);
    Watch& watch = watches_.try_emplace(orphaned ? "" : incident.scope, Watch{.next = now}).first->second;
    const Duration every = incident.root_cause && now - incident.opened < kLookBack ? 30s : 5min;
    watch.next = std::min(watch.next, watch.last.value_or(Time()) + every);
    watch.until = std::max(watch.until, now + 10s);
    for (const std::string& key : incident.devices) watch.devices[key] = {now, true};
  }
}

std::optional<DiagnosisScheduler::Task> DiagnosisScheduler::Begin(const std::string& name, Watch& watch,
                                                                  Time now) {
  watch.last = now;
  watch.next = now + 30s;
  std::erase_if(watch.devices,
                [&](const auto& device) { return now - device.second.time > 3 * kShortestWatch; });
  std::vector<std::string> flagged =
      fleet_.flags().Flagged(now, name.empty() ? Alarm::kFaint : Alarm::kTrend);
  const auto others = std::ranges::stable_partition(
      flagged, [&](const std::string& key) { return watch.devices.contains(key); });
  // Of other jobs' devices, a job's scope takes only a few hosts and switches.
  constexpr std::ptrdiff_t kMostOthers = 256;
  flagged.erase(others.begin() + std::min(std::ssize(others), name.empty() ? 0 : kMostOthers), others.end());
  std::vector<std::string> suspects;
  for (const auto& [key, device] : watch.devices) {
    if (device.suspect) suspects.push_back(key);
  }
  suspects.insert(suspects.end(), flagged.begin(), flagged.end());
  if (name.empty()) {
    for (const auto& [key, device] : watch.devices) suspects.push_back(key);
  }
  const auto fleet = fleet_.Read();
  const std::shared_ptr<JobRun> run = fleet->attempts.Find(name);
  // A job that had no name, and has been given one, ended before it began.
  if (!name.empty() && (!run || (run->end && *run->end < run->start))) return std::nullopt;
  const Look look = LookOf(watch, now);
  Scope scope = run ? ScopeOfJob(*fleet, *run, suspects, {}, now, look)
                    : ScopeOfDevices(*fleet, suspects, {}, now, look);

  const Duration after_a_trend = now - watch.flagged < 3s ? 3s : 5s;
  const Duration soonest = std::max<Duration>(now - watch.urgent < 10s ? 1s : after_a_trend, scope.interval);
  watch.until = std::max(watch.until, watch.flagged + kSamplesWatched * scope.interval);
  watch.next = now + (now < watch.flagged + std::max(kShortestWatch, kSamplesWatched * scope.interval)
                          ? std::max(soonest, std::min<Duration>((now - watch.flagged) / 4, 1min))
                          : 1h);
  // A job that comes with a backlog is as old as its data.
  if (const Duration age = std::max(now - watch.begun, run ? scope.newest - run->start : 0s); age < kLastLook)
    watch.next = std::min(watch.next, now + std::max(age, kFirstLook));
  if (now - watch.put_off < kShortestWatch)
    watch.next = std::min(watch.next, now + RestAfterATrend(run.get(), now));
  watch.running = true;
  return Task{name, std::move(scope), watch.flagged};
}

Result<DiagnosisScheduler::Diagnosed> DiagnosisScheduler::Diagnose(const Task& task, Time now) {
  const std::shared_ptr<const ServerConfig> config = settings_.Get();
  const Question question{.job = task.name, .timezone = config->timezone, .today = now};
  Case read{.question = question};
  SourceCopies copies;
  const bool copied = incidents_.ExpectsVerdict(task.name, now);
  TRY(Gather(stores_, task.scope, config->aliases, [&](Observations source) {
    if (task.name.empty()) source.workloads.clear();
    if (copied) copies.Add(source);
    read.sources.push_back(std::move(source));
  }));
  TRY_ASSIGN(const Evidence evidence, ResolveCase(std::move(read)));
  ++counters_.diagnoses;
  Assessment assessment = Assess(evidence, task.scope, fleet_, now);
  if (copied) assessment.evidence = NewBundleName(now);
  assessment.evidence_held = copied;
  const Verdict& verdict = assessment.verdict;
  const bool symptom = verdict.outcome == Outcome::kFault || !verdict.symptoms.empty();
  // A suspect is held against its peers, at the same resolution. Every job is looked at when it starts.
  if (symptom) AskForDetail(fleet_, task.scope, task.flagged + kDetailWanted);
  TRY_ASSIGN(const Applied applied, incidents_.Apply(assessment, now));
  // Only now, so that no alert waits for it.
  if (applied.cites_evidence) {
    const Result<std::string> bundle = copies.Pack(question, now);
    if (const Result<void> kept =
            IfOk(bundle, [&] { return KeepDiagnosisBundle(stores_, assessment.evidence, *bundle, now); });
        !kept)
      log_("cannot keep the evidence of a verdict: " + ToString(kept.error()));
  }
  if (const std::optional<JobRun>& run = task.scope.job) {
    if (const Result<void> stored = StoreResult(stores_.state, *run, assessment.result, now); !stored)
      log_("cannot store what a diagnosis found: " + ToString(stored.error()));
  }
  Diagnosed done{.again = applied.again,
                 .unexplained = task.scope.job && verdict.outcome == Outcome::kInconclusive && symptom,
                 .symptom = symptom,
                 .quiet = !task.scope.glanced.empty() && task.scope.job &&
                          task.scope.job->steps.OnTime(now) && !symptom};
  for (const Sighting& sighting : assessment.sightings) {
    for (const std::string& key : sighting.devices) {
      if (sighting.finding.role == Role::kRootCause && task.scope.glanced.contains(key))
        done.unread_suspects.push_back(key);
    }
  }
  return done;
}

void DiagnosisScheduler::Finish(const Task& task, const Result<Diagnosed>& done, Time now) {
  Watch& watch = watches_.at(task.name);
  watch.running = false;
  if (done) {
    watch.unexplained = done->unexplained;
    // What a routine look has found is followed as a flag would be.
    if (done->symptom && LookOf(watch, now) == Look::kRoutine) Wake(task.name, nullptr, Alarm::kTrend, now);
    if (done->symptom) watch.pressing = now;
    if (done->quiet && watch.flagged == task.flagged)
      watch.next = std::max(watch.next, now + std::min(now - watch.flagged, kRestOfAQuietLargeJob));
    // A late rank's host may show why it is late.
    for (const std::string& key : done->unread_suspects) watch.devices[key] = {now, true};
    if (const std::optional<Time> again = done->again) {
      watch.next = std::min(watch.next, *again);
      watch.until = std::max(watch.until, *again + 1min);
    }
    return;
  }
  ++counters_.failures;
  log_("a diagnosis failed: " + ToString(done.error()));
  // A flag must outlast a store's outage.
  if (done.error().kind != ErrorKind::kUnavailable) return;
  watch.next = now + 5s;
  watch.flagged = now;
  watch.until = now + kShortestWatch;
  for (auto& [key, device] : watch.devices) device.time = now;
}

bool DiagnosisScheduler::RunOne(Time now) {
  std::unique_lock lock(mutex_);
  // The clock has gone back, and no watch may wait until it is there again.
  if (now < followed_ - 1min) {
    followed_ = Time();
    for (auto& [name, watch] : watches_)
      watch = {.flagged = now,
               .until = now + kShortestWatch,
               .next = now,
               .devices = watch.devices,
               .running = watch.running};
  }
  TakeFlags(now);
  if (now - followed_ >= 5s) {
    followed_ = now;
    FollowIncidents(now);
  }
  std::erase_if(watches_, [&](const auto& watch) {
    return !watch.second.running && watch.second.until < now && watch.second.next > now;
  });
  counters_.watched = watches_.size();
  counters_.unexplained = static_cast<std::uint64_t>(
      std::ranges::count_if(watches_, [](const auto& watch) { return watch.second.unexplained; }));
  const bool trouble_first = begun_ % kTurnOfTheMostOverdue != kTurnOfTheMostOverdue - 1;
  const auto due = std::ranges::min_element(watches_, {}, [&](const auto& entry) {
    const Watch& watch = entry.second;
    return std::tuple(watch.running, watch.next > now, trouble_first && LookOf(watch, now) == Look::kRoutine,
                      watch.next);
  });
  if (due == watches_.end() || due->second.running || due->second.next > now) return false;
  // Every server follows every flag, so that it can take a job over as it stands.
  if (!stores_.Owns("job " + due->first)) {
    due->second.next = now + 1s;
    return true;
  }
  const std::optional<Task> task = Begin(due->first, due->second, now);
  if (!task) return true;
  ++begun_;
  lock.unlock();
  // A failure that is thrown must not keep the scope from its next turn.
  Result<Diagnosed> done = Failure(ErrorKind::kUnreadable, "it was cut short");
  const absl::Cleanup finish = [&] {
    lock.lock();
    Finish(*task, done, now);
  };
  done = Diagnose(*task, now);
  return true;
}

}  // namespace walkdown::inline live
