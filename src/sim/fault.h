// What a file in faults/ says about its fault. The writers know a fault only through this.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/catalogue/cause_id.h"
#include "sim/fault_effects.h"
#include "sim/fleet.h"
#include "sim/simulate.h"

namespace walkdown::inline sim {

class SimIncident;
struct FaultSpec;

// Seconds since the metrics begin.
using SimSeconds = double;

// A fault as one scenario has it.
struct Fault {
  const FaultSpec* spec = nullptr;
  Slot slot;  // Where it is, or the nearest slot for a fault of a host or a switch.
  int nvlink = 0;
  SimSeconds onset = 0;
  SimSeconds removed = std::numeric_limits<SimSeconds>::infinity();
  double slowdown = 0;  // What it would add to a step on its own.
  FaultEffects effects;
  FaultCourse course = FaultCourse::kSteady;
  SimSeconds period = 0;  // That it takes to creep to its full size, or to come and go once.
  bool harmless = false;  // It is a coincidence: it has its effects, and delays nothing.

  bool ActiveAt(SimSeconds time) const { return Strength(time) > 0; }
  // As a share of `slowdown`.
  double Strength(SimSeconds time) const;
  FaultEffects EffectsAt(SimSeconds time) const;
};

// Computing takes four fifths of a healthy step, so it must grow by more than the step does.
inline double BusyFactor(const Fault& fault) { return 1 + 1.25 * fault.slowdown; }
// The time that the job loses to the fault.
inline double LostMicrosecondsPerSecond(const Fault& fault) {
  return 1e6 * fault.slowdown / (1 + fault.slowdown);
}

enum class JobFate : std::uint8_t {
  kRunsOn,
  kHangs,    // Until the watchdog gives up.
  kDies,     // Once NCCL has given up on a peer.
  kStopped,  // By Slurm, at the onset. No rank says anything.
};

struct FaultPart {
  std::string id;
  bool in_host = false;  // That of the fault's slot.
};

using FaultReach = bool (*)(const SimIncident&, const Fault&, Slot);

bool InItsSlot(const SimIncident& incident, const Fault& fault, Slot slot);
bool OnItsHost(const SimIncident& incident, const Fault& fault, Slot slot);
bool OnItsRing(const SimIncident& incident, const Fault& fault, Slot slot);
bool UnderItsLeaf(const SimIncident& incident, const Fault& fault, Slot slot);
bool InEverySlot(const SimIncident& incident, const Fault& fault, Slot slot);

// Where in a step a fault adds its time.
enum class DelayStage : std::uint8_t {
  kStart,           // Before the first layer.
  kStartOfAnyRank,  // The same, on one rank that is drawn anew for each step.
  kCompute,         // Spread over the layers.
  kNvlink,          // Spread over the collectives inside the host.
  kRing,            // Spread over the collectives between hosts.
};

struct FaultDelay {
  DelayStage stage{};
  FaultReach ranks = InEverySlot;
};

struct SimOutage {
  SimSeconds from = 0;
  SimSeconds to = 0;
};

struct SimLine {
  SimSeconds after = 0;  // The fault's onset.
  std::string text;
};

// What a tool printed on one host.
struct SimOutput {
  std::string_view file;
  std::string_view command;
  std::string text;
};

// A process group, and a rank's last collective in it.
struct SimCollective {
  int local_id = 0;
  std::string group;
  std::string_view description = "undefined";
  int first_rank = 0;
  int ranks = 0;
  int stride = 1;
  int sequence = 0;
  std::string_view operation = "all_reduce";
  bool done = false;
};

// What Slurm says about a job that the fault ends.
struct SlurmReport {
  std::string_view job_state = "FAILED";
  // Set when Slurm cancels the whole job, not only its step. It follows the time in the CANCELLED lines.
  std::optional<std::string_view> cancel_reason;
  // srun's words for how the tasks in the fault's reach end, straight after their error lines; and for how
  // the others end, once the step is cancelled. Where these are empty, the log has no such lines.
  std::string_view exit_at_fault;
  std::string_view exit_of_others;
  // An error of srun's own.
  SimLine (*srun_error)(const SimFleet&, const Fault&) = nullptr;
};

// The same fault, where it does no harm: too small, absorbed by the job's buffers, or under another job.
struct HarmlessForm {
  double slowdown = 0.2;  // For the size of its effects.
  bool on_neighbour = false;
};

// Any function but `part` and `reach` may be left out.
struct FaultSpec {
  CauseId cause;
  FaultPart (*part)(const SimIncident&, const Fault&) = nullptr;
  JobFate fate = JobFate::kRunsOn;
  bool standing = false;  // It was there before the job.
  bool harms_job = true;
  // It breaks nothing, so Scenario::removed ends it, and a service waits for that.
  bool removable = false;
  // Once the job has stalled, the GPU in its slot sits idle while the others spin in a collective.
  bool idles_its_gpu = false;
  // Of two faults that have the same effect in one slot, the one with the higher number shows.
  int precedence = 0;

  // Only a fault with a delay has a slowdown.
  std::optional<FaultDelay> delay;
  bool varies = false;  // It can creep, or come and go.
  std::optional<HarmlessForm> harmless;
  // The slots that have its effects, outages and error lines.
  FaultReach reach = InItsSlot;
  FaultEffects (*effects)(const Fault&) = nullptr;
  // The job stands still during each.
  std::vector<SimOutage> (*outages)(const SimIncident&, const Fault&) = nullptr;
  SwitchPort (*overloaded_port)(const SimIncident&, const Fault&) = nullptr;

  // In its host's kernel log; and in that of each host of the job, for each slot.
  std::vector<SimLine> (*kernel_lines)(const SimFleet&, const Fault&) = nullptr;
  std::optional<SimLine> (*kernel_echo)(const Fault&, Slot) = nullptr;

  // What a rank in its reach prints at the onset.
  std::vector<std::string> (*error_lines)(const SimIncident&, const Fault&, Slot) = nullptr;
  // What a rank that is still there prints as the job ends, if anything. By default, UsualEcho().
  std::optional<SimLine> (*last_words)(const SimIncident&, const Fault&, Slot) = nullptr;
  // A rank's flight recorder. A fault that hangs the job needs one.
  std::vector<SimCollective> (*flight_recorder)(const SimFleet&, const Fault&, Slot) = nullptr;
  SlurmReport slurm;
  // What somebody who looked into the fault ran on a host, if anything.
  std::optional<SimOutput> (*tool_output)(const SimFleet&, const Fault&, int host) = nullptr;
};

}  // namespace walkdown::inline sim
