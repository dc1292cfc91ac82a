// What the driver, NCCL and PyTorch write for more than one fault.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/incident.h"

namespace walkdown::inline sim {

// A CUDA error or an exception is raised at once. NCCL takes half a minute to give up on a peer.
inline constexpr SimSeconds kRaisedAfter = 1;
inline constexpr SimSeconds kPeerLostAfter = 34;
// The sequence number of the collective that a hung job waits in.
inline constexpr int kHungCollective = 3073;

std::string XidLine(Slot slot, int code, std::string_view rest);
// The same, naming the slot's rank as the process.
std::string XidLineOfRank(const SimFleet& fleet, Slot slot, int code, std::string_view rest);

std::string NcclPrefix(const SimFleet& fleet, Slot slot);
// `text` starts with the place in NCCL's source.
std::string NcclWarning(const SimIncident& incident, Slot slot, SimSeconds time, std::string_view text);
SimLine CudaErrorLine(const SimFleet& fleet, Slot slot, std::string_view error);
SimLine NvlinkErrorLine(const SimFleet& fleet, Slot slot);
// A completion with status 12. `request` is "Send" or "Recv".
SimLine RetriesExceeded(const SimIncident& incident, const Fault& fault, Slot slot, Slot peer,
                        std::string_view request);
SimLine WatchdogTimeoutLine(const SimIncident& incident, const Fault& fault, Slot slot, int rank_in_group,
                            std::string_view operation);

// One of the training script's functions, and the statement that it was running.
struct PythonFrame {
  std::string_view file;
  int line = 0;
  std::string_view function;
  std::string_view statement;
};

// From the script's main loop, through `frames`, to `error`, which may have several lines.
std::vector<std::string> PythonTraceback(const SimFleet& fleet, Slot slot,
                                         std::initializer_list<PythonFrame> frames, std::string_view error);

// Python exits on an exception, and srun then ends the other tasks.
inline constexpr SlurmReport kExitOnException{.exit_at_fault = "Exited with exit code 1",
                                              .exit_of_others = "Terminated"};

// Values of FaultSpec::last_words.
// The rank at fault says nothing. The others time out if the job hangs, and otherwise lose a peer.
std::optional<SimLine> UsualEcho(const SimIncident& incident, const Fault& fault, Slot slot);
// Retries run out on each hop of a ring that has an end in the fault's reach.
std::optional<SimLine> RingsAreCut(const SimIncident& incident, const Fault& fault, Slot slot);

SimCollective LastInsideHost(const SimFleet& fleet, Slot slot, int sequence, bool done);
SimCollective LastOnRing(const SimFleet& fleet, Slot slot, int sequence, bool done);
// A value of FaultSpec::flight_recorder. The rank at fault never enters its host's collective, so that host
// never enters the rings'.
std::vector<SimCollective> OneRankNeverEnters(const SimFleet& fleet, const Fault& fault, Slot slot);

}  // namespace walkdown::inline sim
