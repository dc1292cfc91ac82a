#include "sim/fault_lines.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline sim {

std::string XidLine(Slot slot, int code, std::string_view rest) {
  return fmt::format("NVRM: Xid (PCI:0000:{:02x}:00): {}, {}", SimFleet::GpuBus(slot), code, rest);
}

std::string XidLineOfRank(const SimFleet& fleet, Slot slot, int code, std::string_view rest) {
  return XidLine(slot, code, fmt::format("pid={}, name=python, {}", fleet.Pid(slot), rest));
}

std::string NcclPrefix(const SimFleet& fleet, Slot slot) {
  return fmt::format("{}:{}:{} [{}]", fleet.Host(slot.host), fleet.Pid(slot), fleet.Pid(slot) + 3, slot.gpu);
}

std::string NcclWarning(const SimIncident& incident, Slot slot, SimSeconds time, std::string_view text) {
  return fmt::format("[{}] {} {}", FormatTime("%Y-%m-%d %H:%M:%S", incident.LocalTime(slot.host, time)),
                     NcclPrefix(incident.fleet(), slot), text);
}

SimLine CudaErrorLine(const SimFleet& fleet, Slot slot, std::string_view error) {
  return {kRaisedAfter, fmt::format("[rank{}]: RuntimeError: CUDA error: {}", fleet.Rank(slot), error)};
}

SimLine NvlinkErrorLine(const SimFleet& fleet, Slot slot) {
  return CudaErrorLine(fleet, slot, "uncorrectable NVLink error detected during the execution");
}

SimLine RetriesExceeded(const SimIncident& incident, const Fault& fault, Slot slot, Slot peer,
                        std::string_view request) {
  const std::string text = fmt::format(
      "transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer "
      "{}<41350> with status=12 opcode=0 len=0 vendor err 129 ({}) "
      "localGid ::ffff:{} remoteGids::ffff:{} hca {}",
      SimFleet::HostAddress(peer.host), request, SimFleet::NicAddressText(slot),
      SimFleet::NicAddressText(peer), incident.fleet().Nic(slot));
  return {kPeerLostAfter, NcclWarning(incident, slot, fault.onset + 31, text)};
}

SimLine WatchdogTimeoutLine(const SimIncident& incident, const Fault& fault, Slot slot, int rank_in_group,
                            std::string_view operation) {
  const Time timeout = incident.LocalTime(slot.host, fault.onset + SimIncident::kWatchdogTimeout);
  return {
      SimIncident::kWatchdogTimeout,
      fmt::format("[rank{}]:[E{}{} ProcessGroupNCCL.cpp:632] [Rank {}] Watchdog caught collective operation "
                  "timeout: WorkNCCL(SeqNum={}, OpType={}, NumelIn=268435456, NumelOut=268435456, "
                  "Timeout(ms)=600000) ran for 600056 milliseconds before timing out.",
                  incident.fleet().Rank(slot), ToCivil(timeout).month, FormatTime("%d %H:%M:%E6S", timeout),
                  rank_in_group, kHungCollective, operation)};
}

std::vector<std::string> PythonTraceback(const SimFleet& fleet, Slot slot,
                                         std::initializer_list<PythonFrame> frames, std::string_view error) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view text) {
    lines.push_back(fmt::format("[rank{}]: {}", fleet.Rank(slot), text));
  };
  const auto add_frame = [&](const PythonFrame& frame) {
    add(fmt::format(R"(  File "{}", line {}, in {})", frame.file, frame.line, frame.function));
    add(fmt::format("    {}", frame.statement));
  };
  add("Traceback (most recent call last):");
  add_frame({"/workspace/pretrain.py", 412, "<module>", "train(config)"});
  add_frame({"/workspace/pretrain.py", 371, "train", "loss = train_step(model, optimizer, batches)"});
  for (const PythonFrame& frame : frames) add_frame(frame);
  for (const std::string_view line : Split(error, '\n')) add(line);
  return lines;
}

std::optional<SimLine> UsualEcho(const SimIncident& incident, const Fault& fault, Slot slot) {
  if (slot == fault.slot) return std::nullopt;
  if (incident.fate() == JobFate::kHangs)
    return WatchdogTimeoutLine(incident, fault, slot, slot.host, "ALLREDUCE");
  const SimFleet& fleet = incident.fleet();
  const std::string text =
      fmt::format("misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer {}<41383>",
                  fleet.Host(fleet.Next(slot).host));
  return SimLine{kPeerLostAfter, NcclWarning(incident, slot, fault.onset + kPeerLostAfter, text)};
}

std::optional<SimLine> RingsAreCut(const SimIncident& incident, const Fault& fault, Slot slot) {
  const Slot next = incident.fleet().Next(slot);
  if (incident.Reaches(fault, slot) || incident.Reaches(fault, next))
    return RetriesExceeded(incident, fault, slot, next, "Send");
  return UsualEcho(incident, fault, slot);
}

SimCollective LastInsideHost(const SimFleet& fleet, Slot slot, int sequence, bool done) {
  return {.local_id = 1,
          .group = std::to_string(100 + slot.host),
          .first_rank = slot.host * fleet.gpus(),
          .ranks = fleet.gpus(),
          .sequence = sequence,
          .done = done};
}

SimCollective LastOnRing(const SimFleet& fleet, Slot slot, int sequence, bool done) {
  return {.local_id = 2,
          .group = std::to_string(1 + slot.gpu),
          .first_rank = slot.gpu,
          .ranks = fleet.job_hosts(),
          .stride = fleet.gpus(),
          .sequence = sequence,
          .done = done};
}

std::vector<SimCollective> OneRankNeverEnters(const SimFleet& fleet, const Fault& fault, Slot slot) {
  const bool at_fault = slot == fault.slot;
  const bool held_inside = slot.host == fault.slot.host;
  return {LastInsideHost(fleet, slot, at_fault ? 900 : 901, at_fault || !held_inside),
          LastOnRing(fleet, slot, held_inside ? kHungCollective - 1 : kHungCollective, held_inside)};
}

}  // namespace walkdown::inline sim
