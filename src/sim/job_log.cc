// The job's Slurm log: NCCL's start-up, Megatron's steps, and what the ranks say when it ends.
#include <fmt/format.h>

#include "sim/writers.h"

namespace walkdown {
namespace {

std::string NcclPrefix(const Fleet& fleet, Slot slot) {
  return fmt::format("{}:{}:{} [{}]", fleet.Host(slot.host), fleet.Pid(slot), fleet.Pid(slot) + 3, slot.gpu);
}

std::vector<std::string> StartUp(const Incident& incident, Slot slot) {
  const Fleet& fleet = incident.fleet();
  const bool sockets = incident.Find(Cause::kConfigTransport) != nullptr;
  std::string devices;
  for (int nic = 0; nic < fleet.gpus(); ++nic) devices += fmt::format("[{0}]mlx5_{0}:1/RoCE ", nic);
  const auto init = [&](int rank, int size) {
    return fmt::format(
        "ncclCommInitRankConfig comm 0x55d281f5{:04x} rank {} nranks {} cudaDev {} nvmlDev {} busId {:x}000 "
        "commId 0xfb854e758506{:04x} - Init COMPLETE",
        size, rank, size, slot.gpu, slot.gpu, Fleet::GpuBus(slot), size);
  };
  return {
      sockets ? "NET/IB : No device found."
              : fmt::format("NET/IB : Using {}[RO]; OOB bond0:{}<0>", devices, Fleet::HostAddress(slot.host)),
      sockets ? "Using network Socket" : "Using network IB", init(fleet.Rank(slot), fleet.ranks()),
      init(slot.gpu, fleet.gpus()),
      fmt::format("Channel 00/0 : {0}[{2}] -> {1}[{2}] [send] via NET/{3}", slot.host, fleet.Next(slot).host,
                  slot.gpu, sockets ? "Socket/0" : fmt::format("IB/{}/GDRDMA", fleet.NicNumber(slot)))};
}

bool CannotReachNext(const Incident& incident, const Fault& fault, Slot slot) {
  const Fleet& fleet = incident.fleet();
  const Slot next = fleet.Next(slot);
  if (fault.cause == Cause::kLinkDown) return slot == fault.slot || next == fault.slot;
  const int leaf = fleet.LeafOf(fault.slot.host);
  return (fault.cause == Cause::kSwitchDown || fault.cause == Cause::kFabricAcl) &&
         (fleet.LeafOf(slot.host) == leaf || fleet.LeafOf(next.host) == leaf);
}

// Empty for a rank that says nothing, as the one at fault often does.
std::string LastWords(const Incident& incident, const Fault& fault, Slot slot) {
  const Fleet& fleet = incident.fleet();
  const int rank = fleet.Rank(slot);
  if (fault.cause == Cause::kNvlinkDown ||
      (fault.cause == Cause::kNvswitchError && slot.host == fault.slot.host)) {
    return fmt::format(
        "[rank{}]: RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution", rank);
  }
  if (fault.cause == Cause::kJobGpuError && slot == fault.slot)
    return fmt::format("[rank{}]: RuntimeError: CUDA error: an illegal memory access was encountered", rank);
  const auto warning = [&](SimSeconds after, const std::string& text) {
    return fmt::format("[{}] {} {}",
                       FormatTime("%Y-%m-%d %H:%M:%S", incident.HostTime(slot.host, fault.onset + after)),
                       NcclPrefix(fleet, slot), text);
  };
  if (CannotReachNext(incident, fault, slot)) {
    return warning(31, fmt::format("transport/net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer "
                                   "{}<41350> with status=12 opcode=0 len=0 vendor err 129 (Send) "
                                   "localGid ::ffff:{} remoteGids::ffff:{} hca {}",
                                   Fleet::HostAddress(fleet.Next(slot).host), Fleet::NicAddressText(slot),
                                   Fleet::NicAddressText(fleet.Next(slot)), fleet.Nic(slot)));
  }
  if (slot == fault.slot) return {};
  if (incident.ending() == Ending::kDies) {
    return warning(
        34,
        fmt::format("misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer {}<41383>",
                    fleet.Host(fleet.Next(slot).host)));
  }
  const Time timeout = incident.HostTime(slot.host, fault.onset + Incident::kWatchdogTimeout);
  return fmt::format(
      "[rank{}]:[E{}{} ProcessGroupNCCL.cpp:632] [Rank {}] Watchdog caught collective operation timeout: "
      "WorkNCCL(SeqNum=3073, OpType=ALLREDUCE, "
      "NumelIn=268435456, NumelOut=268435456, Timeout(ms)=600000) ran for 600056 milliseconds before timing "
      "out.",
      rank, ToCivil(timeout).month, FormatTime("%d %H:%M:%E6S", timeout), slot.host);
}

}  // namespace

void WriteJobLog(const Incident& incident, const AppendToFile& append) {
  const Fleet& fleet = incident.fleet();
  const std::string path = fmt::format("slurm-{}.out", Incident::kJobId);
  const auto say = [&](int rank, const std::string& text) {
    append(path, fmt::format("{:2}: {}\n", rank, text));
  };
  for (const Slot slot : fleet.JobSlots()) {
    for (const std::string& message : StartUp(incident, slot))
      say(fleet.Rank(slot), fmt::format("{} NCCL INFO {}", NcclPrefix(fleet, slot), message));
  }
  for (const SimStep& step : incident.steps()) {
    if (step.after_checkpoint)
      say(0, fmt::format("saving checkpoint at iteration {:7} to /checkpoints/run7 in torch_dist format",
                         step.number - 1));
    say(fleet.ranks() - 1,
        fmt::format(" [{}] iteration {:8}/  500000 | elapsed time per iteration (ms): {:.1f} | global batch "
                    "size:  1024 | lm loss: 2.104E+00 |",
                    FormatTime("%Y-%m-%d %H:%M:%S", incident.HostTime(fleet.job_hosts() - 1, step.end)),
                    step.number, (step.end - step.start) * 1e3));
  }
  const Fault* const fault = incident.fatal();
  if (fault == nullptr) return;
  for (const Slot slot : fleet.JobSlots()) {
    if (const std::string words = LastWords(incident, *fault, slot); !words.empty())
      say(fleet.Rank(slot), words);
  }
  append(path,
         fmt::format("slurmstepd: error: *** STEP {}.0 ON {} CANCELLED AT {} ***\n", Incident::kJobId,
                     fleet.Host(0), FormatTime("%Y-%m-%dT%H:%M:%S", incident.HostTime(0, incident.exit()))));
}

}  // namespace walkdown
