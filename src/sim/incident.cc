#include "sim/incident.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "sim/fault_registry.h"
#include "sim/random.h"

namespace walkdown::inline sim {
namespace {

constexpr int kStepsBetweenCheckpoints = 50;
constexpr SimSeconds kCheckpointSeconds = 20;

Slot AnySlot(const SimFleet& fleet, Random& random) {
  const int host = random.Below(fleet.job_hosts());
  return {host, random.Below(fleet.gpus())};
}

LookAlikes DrawLookAlikes(const SimFleet& fleet, Random& random) {
  LookAlikes drawn;
  for (Slot* const slot : {&drawn.warm_gpu, &drawn.noisy_link, &drawn.old_counts, &drawn.old_xid,
                           &drawn.routine_remap, &drawn.blank_readings, &drawn.profiling_dropout}) {
    *slot = AnySlot(fleet, random);
  }
  drawn.missed_scrapes_host = random.Below(fleet.job_hosts());
  drawn.cleared_counters_host = random.Below(fleet.job_hosts());
  return drawn;
}

void AddOutages(const SimIncident& incident, const Fault& fault, std::vector<SimOutage>& outages) {
  if (fault.spec->outages != nullptr)
    std::ranges::copy(fault.spec->outages(incident, fault), std::back_inserter(outages));
}

}  // namespace

JobFate EndingOf(const CauseId& cause) {
  const FaultSpec* const spec = FindFaultSpec(cause);
  return spec == nullptr ? JobFate::kRunsOn : spec->fate;
}

SimIncident::SimIncident(const Scenario& scenario)
    : scenario_(scenario),
      fleet_(scenario.fleet_seed.value_or(scenario.seed), scenario.hosts, scenario.gpus_per_host,
             scenario.idle_hosts) {
  Random random(scenario.seed, 0);
  healthy_step_seconds_ = random.Between(4, 9);
  // Each fault gets a host of its own, and a fatal one comes after the others have shown.
  const int first_host = random.Below(fleet_.job_hosts());
  for (const CauseId& cause : scenario.faults) {
    const FaultSpec* const spec = FindFaultSpec(cause);
    if (spec == nullptr) continue;
    Fault fault{.spec = spec,
                .slot = {(first_host + static_cast<int>(faults_.size())) % fleet_.job_hosts(),
                         random.Below(fleet_.gpus())},
                .nvlink = random.Below(18)};
    const bool ends_job = spec->fate != JobFate::kRunsOn && !(scenario.serving && spec->removable);
    if (!spec->standing) {
      const double share = ends_job ? random.Between(0.58, 0.64) : random.Between(0.3, 0.42);
      fault.onset = scenario.onset.value_or(length() * share);
    }
    if (spec->removable && scenario.removed) fault.removed = *scenario.removed;
    const double drawn = random.Between(0.1, 0.4);
    if (spec->delay) fault.slowdown = scenario.slowdown.value_or(drawn);
    if (spec->effects != nullptr) fault.effects = spec->effects(fault);
    if (spec->varies) fault.course = scenario.course;
    fault.period =
        fault.course == FaultCourse::kCreeps ? length() - fault.onset : 200 + 20 * healthy_step_seconds_;
    if (ends_job) {
      fatal_ = faults_.size();
      fate_ = spec->fate;
    }
    faults_.push_back(fault);
  }
  if (const FaultSpec* const spec = scenario.coincidence ? FindFaultSpec(*scenario.coincidence) : nullptr;
      spec != nullptr && spec->harmless)
    AddCoincidence(*spec, first_host);
  if (scenario.fleet_seed) random = Random(*scenario.fleet_seed, 0);
  if (scenario.look_alikes) look_alikes_ = DrawLookAlikes(fleet_, random);
  RunJob();
}

void SimIncident::AddCoincidence(const FaultSpec& spec, int first_host) {
  const HarmlessForm form = spec.harmless.value_or(HarmlessForm());
  Random random(scenario_.seed, 6);
  const int host = (first_host + static_cast<int>(faults_.size())) % fleet_.job_hosts();
  Fault fault{
      .spec = &spec,
      .slot = {form.on_neighbour ? fleet_.job_hosts() : host, random.Below(fleet_.gpus())},
      .nvlink = random.Below(18),
      .onset = (faults_.empty() || faults_.front().onset == 0 ? 0.4 * length() : faults_.front().onset) +
               random.Between(-20, 20),
      .slowdown = form.slowdown,
      .harmless = true};
  fault.effects = spec.effects(fault);
  fault.effects.gpu_starved = false;
  fault.slowdown = 0;
  faults_.push_back(fault);
}

void SimIncident::RunJob() {
  Random random(scenario_.seed, 1);
  std::vector<SimOutage> outages;
  for (const Fault& fault : faults_) AddOutages(*this, fault, outages);
  SimSeconds now = kJobStart + 25;
  for (int index = 0;; ++index) {
    // A synchronous job is as slow as its slowest part.
    double slowdown = 0;
    for (const Fault& fault : faults_) slowdown = std::max(slowdown, fault.Strength(now) * fault.slowdown);
    SimStep step{
        .number = 12001 + index,
        .start = now,
        .after_checkpoint = scenario_.look_alikes && index > 0 && index % kStepsBetweenCheckpoints == 0};
    const double warm_up = index < 2 ? 2.5 - index : 1;
    // The deviation of Noise is its spread over the root of six.
    if (scenario_.step_noise) step.work = random.Noise(std::sqrt(6) * *scenario_.step_noise);
    step.end = now + healthy_step_seconds_ * step.work * (1 + slowdown) * warm_up * random.Noise(0.012) +
               (step.after_checkpoint ? kCheckpointSeconds : 0);
    for (const auto& [from, to] : outages) step.end += from >= step.start && from < step.end ? to - from : 0;
    if (step.end > stop()) return;
    steps_.push_back(step);
    now = step.end;
  }
}

SimSeconds SimIncident::stop() const { return fatal_ ? faults_[*fatal_].onset : length(); }

SimSeconds SimIncident::exit() const {
  if (fate_ == JobFate::kStopped) return stop();
  return stop() + (fate_ == JobFate::kHangs ? kWatchdogTimeout + 10 : 45);
}

double SimIncident::Pace(SimSeconds time) const {
  if (steps_.empty() || time < steps_.front().start || time > stop()) return 0;
  if (scenario_.serving) return FaultWith(&FaultEffects::leaf_drops_packets, time) == nullptr ? 1 : 0;
  const auto step = std::ranges::lower_bound(steps_, std::min(time, steps_.back().end), {}, &SimStep::end);
  return healthy_step_seconds_ * step->work / (step->end - step->start);
}

std::vector<SimOutage> SimIncident::Outages(Slot slot) const {
  std::vector<SimOutage> outages;
  for (const Fault& fault : faults_) {
    if (Reaches(fault, slot)) AddOutages(*this, fault, outages);
  }
  return outages;
}

int SimIncident::UplinkOf(int leaf, int gpu, SimSeconds time) const {
  const Fault* const collision = FaultWith(&FaultEffects::rings_share_uplink, time);
  if (collision == nullptr || fleet_.LeafOf(collision->slot.host) != leaf) return gpu;
  return (gpu + fleet_.gpus() - collision->slot.gpu) % fleet_.gpus() <= 2 ? collision->slot.gpu : gpu;
}

std::vector<SwitchPort> SimIncident::Route(Slot from, SimSeconds time) const {
  const Slot to = fleet_.Next(from);
  const int leaf = fleet_.LeafOf(from.host);
  if (leaf == fleet_.LeafOf(to.host)) return {CabledPort(to)};
  const int uplink = UplinkOf(leaf, from.gpu, time);
  return {fleet_.Uplink(leaf, uplink), fleet_.SpineEnd(fleet_.LeafOf(to.host), uplink), CabledPort(to)};
}

SwitchPort SimIncident::CabledPort(Slot slot) const {
  const bool swapped = Effect(&FaultEffects::cables_swapped, slot, 0);
  return fleet_.PortOf(swapped ? Slot{slot.host, slot.gpu + 1 - 2 * (slot.gpu % 2)} : slot);
}

bool SimIncident::Overloaded(SwitchPort port, SimSeconds time) const {
  return std::ranges::any_of(faults_, [&](const Fault& fault) {
    return fault.spec->overloaded_port != nullptr && fault.ActiveAt(time) &&
           fault.spec->overloaded_port(*this, fault) == port;
  });
}

Time SimIncident::TrueTime(SimSeconds time) const {
  return scenario_.start.value_or(std::chrono::sys_days(std::chrono::year(2026) / 3 / 2) + 13h + 50min) +
         FromSeconds(time);
}

Time SimIncident::HostTime(int host, SimSeconds time) const {
  return TrueTime(time + HostEffect(&FaultEffects::clock_error_seconds, host, 0).value_or(0));
}

}  // namespace walkdown::inline sim
