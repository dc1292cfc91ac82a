#include "live/incidents/assess.h"

#include <algorithm>

#include <fmt/format.h>
#include "diagnose/diagnose.h"
#include "diagnose/rule.h"
#include "diagnose/triggers.h"
#include "history/attempt_result.h"

/// @rules When an incident is over
/// - A lost GPU, a fault of its memory or driver, and a fatal NVLink or NVSwitch error are over when the GPU
///   works again, or reports after a reboot.
/// - A link or a switch that is down is over when it is up. A flapping link must not have dropped for 15
///   minutes.
/// - Any other fault that drains a host, such as a bad optic or a hot GPU, is over when its signs have
///   stopped while the part is under load. The end of its job does not resolve it.
/// - The remaining faults are over when their signs have stopped while the work goes on, or when their job
///   has ended.
/// - Any fault is over when its host has left the fleet.

namespace walkdown::inline live {
namespace {

constexpr double kBusyUtilisation = TriggerOf(Signal::kGpuUtilisation).floor;

bool Lasts(const CauseId& cause) { return CatalogueInUse()[cause].recovery.when == EndsWhen::kPartWorks; }

bool IsOfClass(const Finding& finding, CauseClass kind) { return CatalogueInUse()[finding.cause].Is(kind); }

// What is seen of a job that loses a host or is killed.
bool IsOfRanks(const PartId& part) { return part.Is(PartKind::kRank) || part.Is(PartKind::kJob); }
bool IsOfRanks(const Finding& finding) { return IsOfRanks(PartId(finding.part)); }

class Assessor {
 public:
  Assessor(const Evidence& evidence, const Scope& scope, const FleetIndex& fleet, bool steady, Time now)
      : evidence_(evidence),
        graph_(evidence.graph),
        scope_(scope),
        fleet_(fleet),
        steady_(steady),
        now_(now) {}

  Sighting Sight(const Finding& finding) const {
    Sighting sighting{.finding = finding};
    const std::optional<PartIndex> part = graph_.Find(finding.part);
    if (!part) return sighting;
    for (const std::string& alias : graph_[*part].aliases) sighting.aliases.emplace(alias);
    for (const PartIndex end : graph_.Ends(*part)) {
      sighting.aliases.emplace(graph_[end].Id());
      for (const std::string& alias : graph_[end].aliases) sighting.aliases.emplace(alias);
      if (const std::optional<PartIndex> device = graph_.DeviceOf(end))
        sighting.devices.insert(fleet_.devices.KeyOf(graph_[*device].name));
    }
    if (const std::optional<PartIndex> host = graph_.HostOf(*part)) sighting.host = graph_[*host].name;
    // It could be either of two hosts, so neither is named.
    if (sighting.host == DeviceKey(sighting.host) && !fleet_.devices.Namesakes(sighting.host).empty())
      sighting.host.clear();
    sighting.over =
        JobIsOver() || (Lasts(finding.cause) ? IsMended(*part, finding.onset) : finding.ended.has_value());
    const Device* const host = fleet_.devices.Find(sighting.host);
    // A neighbour table names hosts whose own data was not read.
    const bool read =
        host == nullptr || scope_.devices.contains(host->key) || scope_.glanced.contains(host->key);
    sighting.may_open = read && !IsOfClass(finding, CauseClass::kOutsideEnding) &&
                        !IsPlanned(finding, host) && !WentSilent(finding, host);
    // What befell an earlier or a later job on the same hosts is for that job's diagnosis. An error in a
    // job's own log is its own, even where a wrong clock dates it after the end.
    const bool own_error = finding.jobs_word && IsOfRanks(finding) && scope_.job && !scope_.job->IsUnnamed();
    if (scope_.job && finding.onset &&
        (*finding.onset < scope_.window.from - scope_.interval ||
         (!own_error && *finding.onset > scope_.ended.value_or(scope_.window.to) + 2 * scope_.interval + 1s)))
      sighting.may_open = false;
    if (!scope_.job) {
      if (finding.onset && *finding.onset < scope_.window.from && !Lasts(finding.cause))
        sighting.may_open = false;
      if (host != nullptr && fleet_.RunsJob(*host, finding.onset)) sighting.may_open = false;
      if (!HurtsWork(finding, host)) sighting.finding.role = Role::kWarning;
    } else {
      HoldToOwnEvidence(*scope_.job, sighting);
    }
    return sighting;
  }

  bool HasNewlySilentHost() const {
    return scope_.job && std::ranges::any_of(scope_.job->hosts, [&](const std::string& key) {
             const Device* const host = fleet_.devices.Find(key);
             const Duration silence = host == nullptr ? 0s : scope_.newest - host->newest;
             return host != nullptr && silence > std::max(host->interval, host->promised) + 5s &&
                    silence < 2 * kSilenceShows;
           });
  }

  // GPUs that fall idle as their job ends are no symptom.
  std::optional<Sighting> SightUnexplained(const Verdict& verdict) const {
    if (!scope_.job || !evidence_.job || verdict.outcome != Outcome::kInconclusive ||
        verdict.symptoms.empty())
      return std::nullopt;
    const Ending ending = evidence_.job->ending;
    const bool slowed = verdict.pace && verdict.pace->slowdown > 0;
    if (JobIsOver() && !slowed && (ending == Ending::kNone || ending == Ending::kCompleted))
      return std::nullopt;
    const Finding finding{.role = Role::kWarning,
                          .cause = kUnexplained,
                          .part = "job/" + scope_.job->id,
                          .confidence = Confidence::kPossible};
    return Sighting{.finding = finding, .over = JobIsOver(), .may_open = !IsPlanned(finding, nullptr)};
  }

  std::string WhyOver(const Incident& incident, const Sighting* sighting) const {
    const Device* const host = fleet_.devices.Find(incident.host);
    if (host != nullptr && host->left) return "its host has left the fleet";
    if (Lasts(incident.cause) && !IsOfRanks(incident.part)) {
      if (JobIsOver()) return {};  // Its window has ended too.
      // A replaced GPU has its predecessor's slot.
      std::optional<PartIndex> part;
      for (const PartId& id : incident.aliases) part = part ? part : graph_.Find(id.text());
      if (const std::optional<PartIndex> own = graph_.Find(incident.part.text());
          own && IsMended(*own, incident.onset))
        part = own;
      return part && IsMended(*part, incident.onset.value_or(incident.opened)) ? "the part works again" : "";
    }
    if (incident.IsUnexplained() && (JobIsOver() || sighting == nullptr))
      return JobIsOver() ? "its job has ended" : "its symptom has stopped, or has a cause";
    if (sighting != nullptr && !sighting->over) return {};
    // Ending a job mends no optic, and an idle part shows no signs.
    const bool needs_load = incident.root_cause && !IsOfRanks(incident.part) &&
                            (!scope_.job || JobIsOver()) &&
                            CatalogueInUse()[incident.cause].drain == Drain::kAlways;
    if (needs_load && (JobIsOver() || !(incident.clear_since || IsUnderLoad(incident, host)))) return {};
    const auto silent = [&](const std::string& key) {
      const Device* const device = fleet_.devices.Find(key);
      return device != nullptr && device->newest != Time() && !device->HeardAt(device->newest, scope_.newest);
    };
    if (JobIsOver()) return incident.root_cause ? "its job has ended" : "";
    return std::ranges::any_of(incident.devices, silent) ? "" : "its signs have stopped";
  }

 private:
  // A job can print anything, so its word accuses no host's hardware, and says nothing of others' hosts.
  void HoldToOwnEvidence(const JobRun& job, Sighting& sighting) const {
    Finding& finding = sighting.finding;
    const auto is_foreign = [&](const std::string& name) {
      const Device* const host = fleet_.devices.Find(name);
      const auto holds = [&](const std::string& key) { return job.hosts.contains(key); };
      return host == nullptr || !(holds(host->key) || std::ranges::any_of(host->spellings, holds));
    };
    std::erase_if(finding.victims, is_foreign);
    const bool foreign = !sighting.host.empty() && is_foreign(sighting.host);
    if (!foreign && IsShownDown(sighting)) finding.jobs_word = false;
    if (!finding.jobs_word) {
      // The host's own diagnosis opens it.
      if (foreign && finding.role == Role::kRootCause) sighting.may_open = false;
      return;
    }
    const bool of_hardware = CatalogueInUse()[finding.cause].drain == Drain::kAlways;
    if (!of_hardware && !foreign) return;
    sighting.host.clear();
    sighting.devices.clear();
    if (!IsOfRanks(finding) || of_hardware) {
      finding.part = "job/" + job.id;
      sighting.aliases.clear();
    }
    if (!of_hardware) return;
    finding.role = Role::kWarning;
    finding.headline = fmt::format("Only the output of job {} says that {}", job.id, finding.headline);
    sighting.over = false;
  }

  // The job says that a host went down, and the host's own readings ended then.
  bool IsShownDown(const Sighting& sighting) const {
    const Device* const host = fleet_.devices.Find(sighting.host);
    return sighting.finding.cause == "host.down"_cause && host != nullptr && host->newest != Time() &&
           !host->HeardAt(host->newest, scope_.newest) && sighting.finding.onset &&
           Coincide(sighting.finding.onset, host->newest);
  }

  bool JobIsOver() const { return scope_.job && (scope_.ended || !scope_.job->RunsAt(scope_.newest)); }

  bool IsPlanned(const Finding& finding, const Device* host) const {
    const Time onset = finding.onset.value_or(now_);
    const auto planned = [&](const Device* device) {
      return device != nullptr && device->IsPlannedAt(onset);
    };
    if (planned(host)) return true;
    if (!scope_.job || !IsOfRanks(finding)) return false;
    // A pre-empted job is warned, and then has some minutes to save its state.
    return (scope_.job->preempted && onset > *scope_.job->preempted - 5min) ||
           std::ranges::any_of(scope_.job->hosts,
                               [&](const std::string& key) { return planned(fleet_.devices.Find(key)); });
  }

  // A host that is switched off takes its links with it, and only their far ends are left to say so.
  static bool WentSilent(const Finding& finding, const Device* host) {
    return IsOfClass(finding, CauseClass::kFollowsPowerOff) && host != nullptr && host->newest != Time() &&
           finding.onset && host->newest < *finding.onset + host->interval;
  }

  // With no job in sight, the engine calls every active fault a root cause. Nobody is woken for one unless it
  // is fatal or came with a symptom, on a host that was at work.
  bool HurtsWork(const Finding& finding, const Device* host) const {
    const Time onset = finding.onset.value_or(scope_.newest);
    const auto was_busy = [&](const Device* device) {
      return device != nullptr && device->last_busy != Time() &&
             device->last_busy > onset - 2min - device->interval;
    };
    if (onset < scope_.window.from || (!finding.timed && (!Lasts(finding.cause) || !finding.onset)))
      return false;
    // Where there are only logs, nothing says that a GPU was idle.
    if (host != nullptr && host->newest == Time()) return PartId(finding.part).Gpu().has_value();
    if (host != nullptr) return was_busy(host);
    return finding.timed && std::ranges::any_of(scope_.hosts, [&](const std::string& key) {
             const Device* const peer = fleet_.devices.Find(key);
             return was_busy(peer) && !fleet_.RunsJob(*peer, onset);
           });
  }

  std::optional<double> Fresh(PartIndex part, Signal signal) const {
    const std::optional<Reading> reading = evidence_.series.Latest(part, signal);
    return reading && reading->time > scope_.newest - 3 * scope_.interval - 1min
               ? std::optional(reading->value)
               : std::nullopt;
  }

  bool IsUnderLoad(const Incident& incident, const Device* host) const {
    constexpr double kLeastBytesPerSecond = 1e6;
    const Time lately = scope_.newest - 3 * scope_.interval;
    std::optional<double> sent;
    if (const std::optional<PartIndex> part = graph_.Find(incident.part.text())) {
      if (const std::optional<double> busy = Fresh(*part, Signal::kGpuUtilisation))
        return *busy >= kBusyUtilisation;
      for (const PartIndex end : graph_.Ends(*part))
        sent = std::max(sent, MeanWithin(evidence_.series.CurveOf(end, Signal::kTxBytes), {.from = lately}));
    }
    if (sent) return *sent > kLeastBytesPerSecond;
    const auto is_busy = [&](const Device* device) {
      return device != nullptr && device->last_busy >= lately;
    };
    return host != nullptr ? is_busy(host) : std::ranges::any_of(fleet_.devices.Roots(), is_busy);
  }

  bool IsUp(PartIndex end, Time since) const {
    if (const std::optional<double> state = Fresh(end, Signal::kLinkUp)) return *state > 0;
    const auto last =
        std::find_if(evidence_.events.rbegin(), evidence_.events.rend(), [&](const Event& event) {
          return event.part == end &&
                 (event.kind == EventKind::kLinkUp || event.kind == EventKind::kLinkDown);
        });
    return last != evidence_.events.rend() && last->kind == EventKind::kLinkUp && last->time > since;
  }

  bool IsMended(PartIndex part, std::optional<Time> onset) const {
    if (!onset) return false;
    const PartKind kind = graph_[part].kind;
    const auto up = [&](PartIndex end) { return IsUp(end, *onset); };
    if (kind == PartKind::kSwitch) {
      const std::vector<PartIndex> ports = graph_.Children(part, PartKind::kPort);
      return std::ranges::any_of(ports,
                                 [&](PartIndex port) { return up(graph_.FarEnd(port).value_or(port)); });
    }
    if (kind == PartKind::kLink || kind == PartKind::kNic || kind == PartKind::kPort)
      return scope_.newest > *onset + 3 * scope_.interval && std::ranges::any_of(graph_.Ends(part), up);
    const std::optional<PartIndex> host = graph_.HostOf(part);
    if (!host) return false;
    std::vector<PartIndex> gpus = graph_.Children(*host, PartKind::kGpu);
    if (kind == PartKind::kGpu || kind == PartKind::kNvlink)
      gpus = {kind == PartKind::kGpu ? part : graph_[part].parent.value_or(part)};
    const auto clock = evidence_.clocks.find(*host);
    const Time boot = FromUnixSeconds(Fresh(*host, Signal::kBootTime).value_or(0)) -
                      (clock == evidence_.clocks.end() ? 0s : clock->second.ahead);
    // A GPU that waits in a hang reads fully busy too.
    return std::ranges::any_of(gpus, [&](PartIndex gpu) {
      const std::optional<double> busy = Fresh(gpu, Signal::kGpuUtilisation);
      const std::optional<double> tensor = Fresh(gpu, Signal::kTensorActivity);
      const bool works = scope_.newest > *onset + 2min + 3 * scope_.interval &&
                         (tensor ? *tensor > 0.05 : busy >= kBusyUtilisation && steady_);
      return works || (boot > *onset && Fresh(gpu, Signal::kGpuPower));
    });
  }

  const Evidence& evidence_;
  const Graph& graph_;
  const Scope& scope_;
  const FleetIndex& fleet_;
  bool steady_;  // The work shows no symptom.
  Time now_;
};

}  // namespace

Assessment Assess(const Evidence& evidence, const Scope& scope, const Fleet& fleet, Time now) {
  Diagnosis diagnosis = DiagnoseInFull(evidence);
  const bool from_its_start =
      scope.job && scope.job->scheduled_start && scope.window.from <= scope.job->start;
  const AttemptResult result =
      ResultOfDiagnosis(diagnosis, evidence, from_its_start ? Covers::kWholeAttempt : Covers::kItsEnd);
  Assessment assessment{.verdict = std::move(diagnosis.verdict),
                        .newest = scope.newest,
                        .interval = scope.interval,
                        .result = result};
  if (scope.job) {
    assessment.scope = assessment.job = scope.job->id;
    assessment.ci_run = scope.job->ci_run;
  }
  const bool steady = assessment.verdict.symptoms.empty();
  assessment.why_over = [&evidence, &scope, &fleet, steady, now](const Incident& incident,
                                                                 const Sighting* sighting) {
    return Assessor(evidence, scope, *fleet.Read(), steady, now).WhyOver(incident, sighting);
  };
  const auto index = fleet.Read();
  const Assessor assessor(evidence, scope, *index, steady, now);
  assessment.host_fell_silent = assessor.HasNewlySilentHost();
  const std::vector<Finding>& findings = assessment.verdict.findings;
  for (const Finding& finding : findings) {
    Sighting& sighting = assessment.sightings.emplace_back(assessor.Sight(finding));
    // One rank among many stands out now and then, and a part that failed at that moment is reason enough.
    const auto explains = [&](const Finding& other) {
      return other.timed && !IsOfRanks(other) && Coincide(other.onset, finding.onset);
    };
    if (IsOfClass(finding, CauseClass::kLateRank) && std::ranges::any_of(findings, explains))
      sighting.may_open = false;
  }
  if (!result.cause.empty()) {
    // As with an incident, a job's word accuses no host.
    const Sighting& first = assessment.sightings.front();
    assessment.result.part = first.finding.part;
    assessment.result.host = first.host.empty() ? "" : index->devices.KeyOf(first.host);
  }
  if (std::optional<Sighting> unexplained = assessor.SightUnexplained(assessment.verdict))
    assessment.sightings.push_back(std::move(*unexplained));
  // Only a host's own evidence takes it out of service.
  std::erase_if(assessment.verdict.drain, [&](const std::string& host) {
    return std::ranges::none_of(assessment.sightings, [&](const Sighting& one) {
      return one.host == host && !one.finding.jobs_word;
    });
  });
  return assessment;
}

}  // namespace walkdown::inline live
