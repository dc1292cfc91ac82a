// What happens to the fleet: the faults, the harmless oddities, and the job's steps. The writers only read
// this.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "sim/fault.h"
#include "sim/fleet.h"
#include "sim/simulate.h"

namespace walkdown::inline sim {

struct SimStep {
  int number = 0;
  SimSeconds start = 0;
  SimSeconds end = 0;
  bool after_checkpoint = false;
  double work = 1;  // As a share of the usual.
};

// Things that look like faults and harm nothing. A slot on host -1 means none.
struct LookAlikes {
  Slot warm_gpu{-1, 0};
  Slot noisy_link{-1, 0};
  Slot old_counts{-1, 0};
  Slot old_xid{-1, 0};
  Slot routine_remap{-1, 0};
  Slot blank_readings{-1, 0};
  Slot profiling_dropout{-1, 0};
  int missed_scrapes_host = -1;
  int cleared_counters_host = -1;
};

class SimIncident {
 public:
  static constexpr SimSeconds kJobStart = 70;
  static constexpr SimSeconds kWatchdogTimeout = 600;

  // Leaves out a cause that has no simulated fault.
  explicit SimIncident(const Scenario& scenario);

  const Scenario& scenario() const { return scenario_; }
  const SimFleet& fleet() const { return fleet_; }
  const std::vector<Fault>& faults() const { return faults_; }
  const LookAlikes& look_alikes() const { return look_alikes_; }
  const std::vector<SimStep>& steps() const { return steps_; }
  SimSeconds length() const { return scenario_.minutes * 60.0; }
  SimSeconds boot() const { return -Seconds(scenario_.uptime); }
  double healthy_step_seconds() const { return healthy_step_seconds_; }

  JobFate fate() const { return fate_; }
  // The fault that ends the job, if one does.
  const Fault* fatal() const { return fatal_ ? &faults_[*fatal_] : nullptr; }
  SimSeconds stop() const;  // When progress ends.
  SimSeconds exit() const;  // When the processes are gone.

  bool Reaches(const Fault& fault, Slot slot) const { return fault.spec->reach(*this, fault, slot); }

  // The fault that has this effect, wherever and whenever that is.
  template <typename T>
  const Fault* FaultWith(T FaultEffects::* effect) const {
    const auto found = std::ranges::find_if(
        faults_, [&](const Fault& fault) { return static_cast<bool>(fault.effects.*effect); });
    return found == faults_.end() ? nullptr : &*found;
  }
  // The same, if it is active at `time`.
  template <typename T>
  const Fault* FaultWith(T FaultEffects::* effect, SimSeconds time) const {
    const Fault* const fault = FaultWith(effect);
    return fault != nullptr && fault->ActiveAt(time) ? fault : nullptr;
  }
  // The fault that has this effect in that slot at that time.
  template <typename T>
  const Fault* FaultWith(T FaultEffects::* effect, Slot slot, SimSeconds time) const {
    const Fault* found = nullptr;
    for (const Fault& fault : faults_) {
      if (!(fault.effects.*effect) || !fault.ActiveAt(time) || !Reaches(fault, slot)) continue;
      if (found == nullptr || fault.spec->precedence > found->spec->precedence) found = &fault;
    }
    return found;
  }
  // Empty or false where no fault has this effect.
  template <typename T>
  T Effect(T FaultEffects::* effect, Slot slot, SimSeconds time) const {
    const Fault* const fault = FaultWith(effect, slot, time);
    return fault == nullptr ? T{} : fault->EffectsAt(time).*effect;
  }
  template <typename T>
  T HostEffect(T FaultEffects::* effect, int host, SimSeconds time) const {
    return Effect(effect, {host, 0}, time);
  }

  bool HostIsUp(int host, SimSeconds time) const { return !HostEffect(&FaultEffects::host_down, host, time); }
  // Where srun runs and the job's log is written: the first host that stays up.
  int BatchHost() const { return HostIsUp(0, stop()) ? 0 : 1; }
  // Whether the job's rings run over the RDMA NICs.
  bool UsesRdma() const { return FaultWith(&FaultEffects::uses_sockets) == nullptr; }
  // Work done a second, as a share of the healthy job's.
  double Pace(SimSeconds time) const;
  // Whether the host runs the neighbouring job.
  bool IsNeighbour(int host) const { return scenario_.site.neighbour && host == fleet_.job_hosts(); }
  // From 0.
  int StageOf(int host) const {
    return scenario_.site.parallelism == Parallelism::kPipeline && host >= fleet_.job_hosts() / 2 ? 1 : 0;
  }
  // Each time the slot's link was down.
  std::vector<SimOutage> Outages(Slot slot) const;
  // The uplink that a ring takes out of a leaf.
  int UplinkOf(int leaf, int gpu, SimSeconds time) const;
  // The egress ports from a slot to the next in its ring.
  std::vector<SwitchPort> Route(Slot from, SimSeconds time) const;
  // The port that a slot is really plugged into.
  SwitchPort CabledPort(Slot slot) const;
  bool Overloaded(SwitchPort port, SimSeconds time) const;

  Time TrueTime(SimSeconds time) const;
  Time HostTime(int host, SimSeconds time) const;
  // As a log with no zone prints it.
  Time LocalTime(int host, SimSeconds time) const { return HostTime(host, time) + scenario_.site.utc_offset; }

 private:
  void AddCoincidence(const FaultSpec& spec, int first_host);
  void RunJob();

  Scenario scenario_;
  SimFleet fleet_;
  std::vector<Fault> faults_;
  LookAlikes look_alikes_;
  std::vector<SimStep> steps_;
  double healthy_step_seconds_ = 0;
  JobFate fate_ = JobFate::kRunsOn;
  std::optional<std::size_t> fatal_;
};

// What the cause's fault does to a training job. A cause that has none lets it run on.
JobFate EndingOf(const CauseId& cause);

}  // namespace walkdown::inline sim
