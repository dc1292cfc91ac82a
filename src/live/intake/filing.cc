#include "live/intake/filing.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "diagnose/catalogue.h"
#include "formats/stream/splice.h"
#include "live/intake/job_placement.h"
#include "live/intake/series_meaning.h"
#include "model/observations/jobs_output.h"
#include "model/observations/settle_events.h"

namespace walkdown::inline live {
namespace {

// As long as a GPU server takes to come back.
constexpr Duration kReboot = 30min;
constexpr Duration kPowerOff = 5min;
constexpr std::size_t kMostOfADevice = 4096;

bool IsOfJob(const Observations& source) {
  const auto of_job = [](const PartRef& ref) { return ref.kind >= RefKind::kProcess && ref.name.empty(); };
  return IsJobsOutput(source.report) || std::ranges::any_of(source.refs, of_job) || !source.failures.empty();
}

// Some tools' output only joins the names of parts, and leaves no record.
bool IsInventory(const Observations& source) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"kernel-log", "sflow", "ipfix", "scontrol-job", "walkdown-observations"});
  return std::ranges::any_of(source.report.formats, [&](const std::string& format) {
    return std::ranges::count(kOthers, format) == 0;
  });
}

class Filing {
 public:
  Filing(Observations source, const Arrival& arrival, FleetIndex& fleet, Filed& out)
      : source_(std::move(source)),
        arrival_(arrival),
        fleet_(fleet),
        out_(out),
        printed_(IsJobsOutput(source_.report)) {}

  void Run() {
    SettleEvents(source_);
    for (const DeviceAlias& alias : source_.aliases) {
      fleet_.devices.AddAlias(alias);
      devices_.insert(
          {DeviceTag(fleet_.devices.KeyOf(alias.address)), DeviceTag(fleet_.devices.KeyOf(alias.name))});
    }
    for (const PartRef& ref : source_.refs) {
      if (!printed_ && IsOnDevice(ref) && fleet_.devices.Add(ref.device) != nullptr)
        devices_.insert(DeviceTag(fleet_.devices.KeyOf(ref.device)));
    }
    LearnWiring();
    LearnNodes();
    LearnTraffic();
    std::set<std::string> setup_tags = LearnSchedule();
    const bool of_job = IsOfJob(source_);
    // A kernel log that a pod ships is still the host's.
    if (!of_job) source_.job_id.clear();
    const std::set<std::string> tags = of_job ? LearnWork() : devices_;
    if (of_job) setup_tags.insert(tags.begin(), tags.end());
    LearnEvents(of_job);
    LearnFailures();

    Observations timed = TakeTimed(source_);
    Observations setup = TakeJobSetup(source_);
    const bool kernel_log = std::ranges::count(timed.report.formats, "kernel-log") > 0;
    const bool inventory = !of_job && IsInventory(source_) && !HasRecords(setup) && timed.counts.samples == 0;
    // A piece of a job's log may only say what was not read.
    if (HasRecords(timed) || kernel_log || (of_job && timed.report.status == SourceStatus::kPartial)) {
      const bool bulk = timed.failures.empty() &&
                        (timed.events.empty() || timed.events.front().detail.kind == EventKind::kCheckpoint);
      Keep(bulk ? RecordKind::kBulk : RecordKind::kEvents, tags, std::move(timed));
    }
    if (of_job && source_.cables.empty() && source_.affinities.empty()) {
      Splice(std::move(source_), setup);
    } else if (HasRecords(source_) || inventory) {
      Keep(RecordKind::kStanding, devices_, std::move(source_));
    }
    if (HasRecords(setup)) Keep(RecordKind::kJobSetup, setup_tags, std::move(setup));
  }

 private:
  Device* DeviceOf(RefIndex ref) {
    return IsOnDevice(source_.ref(ref)) ? fleet_.devices.Find(source_.ref(ref).device) : nullptr;
  }

  void Keep(RecordKind kind, const std::set<std::string>& tags, Observations said) {
    const std::string slot =
        kind == RecordKind::kStanding ? said.report.path + " " + Join(said.report.formats, ",") : "";
    out_.records.push_back({kind, arrival_.time, slot, tags, std::move(said)});
  }

  void Note(Device& device, std::set<std::string>& set, const std::string& member) {
    if (set.size() < kMostOfADevice && set.insert(member).second) fleet_.devices.Changed(device);
  }

  void LearnWiring() {
    const auto connect = [&](RefIndex one, RefIndex other) {
      Device* const near = DeviceOf(one);
      Device* const far = DeviceOf(other);
      if (near == nullptr || far == nullptr) return;
      near->networked = far->networked = true;
      Note(*near, near->neighbours, far->key);
      Note(*far, far->neighbours, near->key);
    };
    for (const auto& cable : source_.cables) connect(cable.subject, cable.detail.far_end);
    for (const auto& uplink : source_.uplinks) connect(uplink.subject, uplink.detail.device);
    for (const auto& attribute : source_.attributes) {
      Device* const host =
          attribute.detail.trait == Trait::kIpAddress ? DeviceOf(attribute.subject) : nullptr;
      if (host == nullptr) continue;
      Note(*host, host->addresses, attribute.detail.value);
      if (host->addresses.contains(attribute.detail.value))
        fleet_.devices.NoteHolder(attribute.detail.value, *host);
    }
  }

  void Plan(Device& host, bool for_good, std::string by) {
    host.planned = Interval{arrival_.time - 1min, std::max(arrival_.time + (for_good ? kPowerOff : kReboot),
                                                           host.planned ? host.planned->to : Time())};
    host.planned_by = std::move(by);
    if (for_good) host.left = arrival_.time;
    fleet_.devices.Changed(host);
  }

  void LearnNodes() {
    for (const auto& node : source_.nodes) {
      Device* const host = DeviceOf(node.subject);
      if (host == nullptr) continue;
      if (node.detail.has_gpus == true && !std::exchange(host->expected, true)) fleet_.devices.Changed(*host);
      // Slurm's words, without the reason that an operator typed after them.
      const std::string state = Lower(Before(node.detail.state, "("));
      const bool off = ContainsAny(state, {"~", "powered_down", "powering_down"});
      const bool maintained = state.contains("maint") && !fleet_.cordoned.contains(host->key);
      if (off || maintained || state.contains("reboot")) Plan(*host, off, "the scheduler");
    }
  }

  void LearnTraffic() {
    if (Device* const device = source_.flows.empty() ? nullptr : DeviceOf(source_.flows.front().subject);
        device != nullptr && !std::exchange(device->networked, true))
      fleet_.devices.Changed(*device);
    // A healthy host resends a handful of segments in a day.
    constexpr std::uint64_t kManyRetransmits = 10;
    std::uint64_t retransmits = 0;
    for (const auto& record : source_.retransmissions) retransmits += record.detail.retransmits;
    if (retransmits >= kManyRetransmits) {
      if (const Device* const host = DeviceOf(source_.retransmissions.front().subject))
        out_.flags.push_back({.device = host->key, .alarm = Alarm::kTrend});
    }
    for (const auto& drop : source_.drops) {
      // Filters drop stray broadcasts all day.
      const PacketKey& packet = drop.detail.packet;
      const bool ours =
          packet.destination_port == kRocePort || (fleet_.devices.HolderOf(packet.source_ip) != nullptr &&
                                                   fleet_.devices.HolderOf(packet.destination_ip) != nullptr);
      Device* const device = DeviceOf(drop.subject);
      if (device == nullptr || !ours || arrival_.now - device->drops_flagged < 1min) continue;
      device->networked = true;
      device->drops_flagged = arrival_.now;
      out_.flags.push_back({.device = device->key, .alarm = Alarm::kUrgent});
    }
  }

  std::optional<Time> Moment(const Stamp& stamp) const {
    if (stamp.base == ClockBase::kHostLocal) return arrival_.zone.ToUtc(stamp.reading);
    return stamp.base == ClockBase::kCollector || stamp.base == ClockBase::kHostUtc
               ? std::optional(stamp.reading)
               : std::nullopt;
  }

  // Slurm writes local time. East of Greenwich an end then seems to lie ahead, and west of it hours back.
  Time EndOf(const JobDetail& job, const JobRun& run) const {
    constexpr Duration kZonesApart = 30min;
    constexpr Duration kNearestZone = 1h;
    const Time written = std::min(Moment(job.end).value_or(arrival_.time), arrival_.time);
    const Duration ago = arrival_.time - written + 1min;
    const bool was_running = run.first_seen < arrival_.time;
    if (job.end.base != ClockBase::kHostLocal || arrival_.zone_is_known || !was_running || ago < kNearestZone)
      return written;
    return std::min(written + ago / kZonesApart * kZonesApart, arrival_.time);
  }

  std::set<std::string> LearnSchedule() {
    std::set<std::string> tags;
    for (const auto& [job, subject, stamp, line] : source_.jobs) {
      const std::optional<Time> start = Moment(stamp);
      if (job.state == "PENDING" || job.allocations.empty()) continue;
      const std::string id = fleet_.attempts.IdOf(job.id, job.space, arrival_.time);
      std::shared_ptr<JobRun> run = fleet_.attempts.Find(id);
      if (run && start && run->scheduled_start > start) continue;
      if (!run || !start || run->scheduled_start != start)
        run = run && run->scheduled_start && start
                  ? fleet_.attempts.Restart(id, std::min(*start, arrival_.time))
                  : fleet_.attempts.Run(id, arrival_.time);
      run->scheduled_start = start;
      if (!run->end || EndingNamed(job.state) != Ending::kNone) run->state = job.state;
      if (job.accounting.gpus || !job.accounting.user.empty()) run->accounting = job.accounting;
      fleet_.attempts.NoteSpace(*run, job.space);
      run->start = std::min({run->start, start.value_or(arrival_.time), arrival_.time});
      if (job.state == "RUNNING" || job.state == "SUSPENDED") {
        run->last_seen = std::max(run->last_seen, arrival_.time);
      } else if (!run->end) {
        run->end = EndOf(job, *run);
        if (EndingNamed(job.state) == Ending::kPreempted) run->preempted = run->end;
        out_.flags.push_back({.job = id, .alarm = Alarm::kUrgent});
      }
      if (!source_.ci_run.empty()) run->ci_run = source_.ci_run;
      for (const Allocation& allocation : job.allocations)
        fleet_.attempts.AddHost(*run, fleet_.devices.KeyOf(source_.ref(allocation.host).device));
      fleet_.attempts.Changed(*run);
      tags.insert(JobTag(id));
    }
    for (const auto& [workload, subject, stamp, line] : source_.workloads) {
      const std::string host = fleet_.devices.KeyOf(source_.ref(subject).device);
      const std::string id = fleet_.attempts.IdOf(workload.JobName(), workload.space, arrival_.time);
      if (RunsElsewhere(fleet_, id, host, arrival_.time)) continue;
      const std::shared_ptr<JobRun> run = fleet_.attempts.Run(id, arrival_.time);
      fleet_.attempts.NoteSpace(*run, workload.space);
      run->last_seen = std::max(run->last_seen, arrival_.time);
      fleet_.attempts.AddHost(*run, host);
      tags.insert(JobTag(run->id));
    }
    return tags;
  }

  // A new process for rank 0 is a new attempt, which the errors of the last one do not concern.
  void NoteRestart() {
    // The ranks of one attempt start within this time of each other.
    constexpr Duration kStartUp = 1min;
    const auto largest = std::ranges::max_element(source_.memberships, {}, [](const auto& one) {
      return std::pair(one.detail.rank == 0, one.detail.size);
    });
    if (largest == source_.memberships.end() || largest->detail.rank != 0 || source_.bystander) return;
    const Device* const host = DeviceOf(largest->subject);
    // Each host has a communicator of its own too.
    const std::size_t hosts = run_->HostsToRead().size();
    if (hosts > 1 && host != nullptr &&
        std::cmp_less_equal(largest->detail.size, std::max(host->gpus.size(), hosts)))
      return;
    const std::optional<int> pid = source_.ref(largest->subject).pid;
    if (run_->first_pid && run_->first_pid != pid && arrival_.time - run_->first_seen > 2 * kStartUp &&
        !run_->steps.OnTime(arrival_.now)) {
      const JobRun before = *run_;
      fleet_.attempts.Restart(run_->id, arrival_.time);
      run_->hosts = before.hosts;
      run_->claimed = before.claimed;
      run_->labelled = before.labelled;
      run_->scheduled_start = before.scheduled_start;
      run_->ci_run = before.ci_run;
      run_->world = before.world;
      run_->lowest_ranks = before.lowest_ranks;
      run_->first_pid = pid;
    }
    if (!run_->first_pid) run_->first_pid = pid;
  }

  std::set<std::string> LearnWork() {
    std::set<std::string> hosts;
    for (const PartRef& ref : source_.refs) {
      if (ref.kind == RefKind::kProcess && IsOnDevice(ref)) hosts.insert(fleet_.devices.KeyOf(ref.device));
    }
    hosts.erase("");
    const std::string home = hosts.empty() || printed_ ? fleet_.devices.KeyOf(arrival_.host) : *hosts.begin();
    const bool named = !source_.job_id.empty();
    run_ = named
               ? fleet_.attempts.Run(fleet_.attempts.IdOn(source_.job_id, home, arrival_.time), arrival_.time)
               : RunOfUnnamedOutput(fleet_, source_, home, arrival_.time);
    // A log may be shipped from a host on which none of its processes run.
    if (!named && (printed_ || hosts.empty()) && (run_->hosts.empty() || !hosts.empty())) hosts.insert(home);
    for (const std::string& host : hosts) {
      if (printed_ && (host != home || RunsElsewhere(fleet_, run_->id, host, arrival_.time))) {
        fleet_.attempts.AddClaim(*run_, host);
      } else {
        fleet_.attempts.AddHost(*run_, host);
      }
    }
    NoteRestart();
    if (named && arrival_.time < run_->start && !run_->first_pid) run_->start = arrival_.time;
    run_->last_seen = std::max(run_->last_seen, arrival_.time);
    if (!source_.ci_run.empty() && std::exchange(run_->ci_run, source_.ci_run) != source_.ci_run)
      fleet_.attempts.Changed(*run_);
    if (!source_.memberships.empty() || !source_.recorders.empty())
      out_.flags.push_back(
          {.job = run_->id, .alarm = source_.recorders.empty() ? Alarm::kFaint : Alarm::kTrend});
    return {named ? JobTag(run_->id) : WorkTag(home)};
  }

  void LearnEvents(bool of_job) {
    auto step = source_.steps.begin();
    const auto steps_before = [&](std::uint32_t line) {
      for (; run_ && step != source_.steps.end() && step->line <= line; ++step)
        out_.flags.push_back({.job = run_->id, .alarm = run_->steps.Observe(step->detail, arrival_.now)});
    };
    for (const auto& [event, subject, stamp, line] : source_.events) {
      steps_before(line);
      Device* const device = DeviceOf(subject);
      if (event.kind == EventKind::kShutdown && device != nullptr && !of_job && !event.before_reboot)
        Plan(*device, ContainsAny(event.text, {"Power down", "powering down"}), "a shutdown in its log");
      if (!of_job) {
        if (device != nullptr) out_.flags.push_back({.device = device->key, .alarm = AlarmOf(event)});
        continue;
      }
      if (event.kind == EventKind::kCheckpoint) run_->steps.Checkpoint();
      out_.flags.push_back({.job = run_->id, .alarm = AlarmOf(event)});
    }
    steps_before(std::numeric_limits<std::uint32_t>::max());
  }

  void LearnFailures() {
    Alarm alarm = Alarm::kNone;
    for (const auto& [failure, subject, stamp, line] : source_.failures) {
      alarm = std::max(alarm, AlarmOf(failure));
      if (failure.speaker != Speaker::kScheduler ||
          !CatalogueInUse()[failure.cause].Is(CauseClass::kOutsideEnding))
        continue;
      if (failure.cause == "job.preempted"_cause) run_->preempted = arrival_.time;
      if (!run_->scheduled_start && !run_->labelled) run_->end = arrival_.time;
      fleet_.attempts.Changed(*run_);
    }
    if (alarm != Alarm::kNone) out_.flags.push_back({.job = run_->id, .alarm = alarm});
  }

  Observations source_;
  const Arrival& arrival_;
  FleetIndex& fleet_;
  Filed& out_;
  bool printed_;  // By a job, so the hosts that it names are only its claim.
  std::set<std::string> devices_;
  std::shared_ptr<JobRun> run_;
};

}  // namespace

bool IsOnDevice(const PartRef& ref) {
  return ref.kind <= RefKind::kProcess && !ref.device.starts_with("unknown-task");
}

void FileSource(Observations source, const Arrival& arrival, FleetIndex& fleet, Filed& into) {
  Filing(std::move(source), arrival, fleet, into).Run();
}

}  // namespace walkdown::inline live
