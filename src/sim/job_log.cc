// The job's Slurm log: NCCL's start-up, Megatron's steps, and what the ranks say when it ends.
#include <fmt/format.h>

#include "base/text.h"
#include "sim/fault_lines.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

std::vector<std::string> StartUp(const SimIncident& incident, Slot slot) {
  const SimFleet& fleet = incident.fleet();
  const bool sockets = !incident.UsesRdma();
  std::string devices;
  for (int nic = 0; nic < fleet.gpus(); ++nic) devices += fmt::format("[{0}]mlx5_{0}:1/RoCE ", nic);
  const auto init = [&](int rank, int size) {
    return fmt::format(
        "ncclCommInitRankConfig comm 0x55d281f5{:04x} rank {} nranks {} cudaDev {} nvmlDev {} busId {:x}000 "
        "commId 0xfb854e758506{:04x} - Init COMPLETE",
        size, rank, size, slot.gpu, slot.gpu, SimFleet::GpuBus(slot), size);
  };
  return {
      sockets
          ? "NET/IB : No device found."
          : fmt::format("NET/IB : Using {}[RO]; OOB bond0:{}<0>", devices, SimFleet::HostAddress(slot.host)),
      sockets ? "Using network Socket" : "Using network IB", init(fleet.Rank(slot), fleet.ranks()),
      init(slot.gpu, fleet.gpus()),
      fmt::format("Channel 00/0 : {0}[{2}] -> {1}[{2}] [send] via NET/{3}", slot.host, fleet.Next(slot).host,
                  slot.gpu, sockets ? "Socket/0" : fmt::format("IB/{}/GDRDMA", fleet.NicNumber(slot)))};
}

// As `srun --label` has it.
std::string TaskLine(int rank, std::string_view text) { return fmt::format("{:2}: {}\n", rank, text); }

// One line for each run of a host's tasks that ended in this way.
void TellTaskExits(const SimFleet& fleet, const std::vector<Slot>& slots, std::string_view how,
                   SimSeconds time, const Tell& tell) {
  for (std::size_t first = 0, last = 0; first < slots.size(); first = ++last) {
    while (last + 1 < slots.size() && slots[last + 1] == Slot{slots[last].host, slots[last].gpu + 1}) ++last;
    const int rank = fleet.Rank(slots[first]);
    const std::string tasks = first == last ? fmt::format("task {}", rank)
                                            : fmt::format("tasks {}-{}", rank, fleet.Rank(slots[last]));
    tell(time, fmt::format("srun: error: {}: {}: {}\n", fleet.Host(slots[first].host), tasks, how));
  }
}

// Returns the slots whose ranks are still there afterwards.
std::vector<Slot> TellFirstErrors(const SimIncident& incident, const Fault& fault, const Tell& tell) {
  constexpr SimSeconds kExitedAfter = 3;
  const SimFleet& fleet = incident.fleet();
  const FaultSpec& spec = *fault.spec;
  std::vector<Slot> exited;
  std::vector<Slot> remaining;
  for (const Slot slot : fleet.JobSlots()) {
    if (!incident.HostIsUp(slot.host, fault.onset)) continue;
    const bool at_fault = incident.Reaches(fault, slot);
    if (at_fault && spec.error_lines != nullptr) {
      for (const std::string& line : spec.error_lines(incident, fault, slot))
        tell(fault.onset + kRaisedAfter, TaskLine(fleet.Rank(slot), line));
    }
    (at_fault && !spec.slurm.exit_at_fault.empty() ? exited : remaining).push_back(slot);
  }
  TellTaskExits(fleet, exited, spec.slurm.exit_at_fault, fault.onset + kExitedAfter, tell);
  if (spec.slurm.srun_error != nullptr) {
    const SimLine error = spec.slurm.srun_error(fleet, fault);
    tell(fault.onset + error.after, fmt::format("srun: error: {}\n", error.text));
  }
  return remaining;
}

void TellLastWords(const SimIncident& incident, const Fault& fault, const std::vector<Slot>& slots,
                   const Tell& tell) {
  const auto last_words = fault.spec->last_words == nullptr ? UsualEcho : fault.spec->last_words;
  for (const Slot slot : slots) {
    if (const std::optional<SimLine> line = last_words(incident, fault, slot))
      tell(fault.onset + line->after, TaskLine(incident.fleet().Rank(slot), line->text));
  }
}

void TellCancellation(const SimIncident& incident, const SlurmReport& slurm, const Tell& tell) {
  const int job = incident.scenario().job_id;
  const int host = incident.BatchHost();
  const auto cancel = [&](const std::string& what) {
    tell(incident.exit(),
         fmt::format("slurmstepd: error: *** {} ON {} CANCELLED AT {}{} ***\n", what,
                     incident.fleet().Host(host),
                     FormatTime("%Y-%m-%dT%H:%M:%S", incident.LocalTime(host, incident.exit())),
                     slurm.cancel_reason.value_or("")));
  };
  if (slurm.cancel_reason) {
    cancel(fmt::format("JOB {}", job));
    tell(incident.exit(), "srun: Job step aborted: Waiting up to 32 seconds for job step to finish.\n");
  }
  cancel(fmt::format("STEP {}.0", job));
}

void TellJobEnd(const SimIncident& incident, const Fault& fault, const Tell& tell) {
  const SlurmReport& slurm = fault.spec->slurm;
  const std::vector<Slot> remaining = TellFirstErrors(incident, fault, tell);
  if (incident.fate() != JobFate::kStopped) TellLastWords(incident, fault, remaining, tell);
  TellCancellation(incident, slurm, tell);
  if (!slurm.exit_of_others.empty())
    TellTaskExits(incident.fleet(), remaining, slurm.exit_of_others, incident.exit(), tell);
}

void TellEarlierAttempt(const SimIncident& incident, const Tell& tell) {
  constexpr SimSeconds kEnded = -3600;
  const SimFleet& fleet = incident.fleet();
  tell(kEnded, TaskLine(1, "[rank1]: RuntimeError: CUDA error: uncorrectable ECC error encountered"));
  tell(kEnded, fmt::format("srun: error: {}: task 1: Exited with exit code 1\n"
                           "slurmstepd: error: *** JOB {} ON {} CANCELLED AT {} DUE TO JOB REQUEUE ***\n",
                           fleet.Host(fleet.job_hosts()), incident.scenario().job_id, fleet.Host(0),
                           FormatTime("%Y-%m-%dT%H:%M:%S", incident.LocalTime(0, kEnded))));
}

// As Hugging Face's trainer draws it with tqdm, whose rate is a moving average. It does not mention
// checkpoints.
void TellProgressBar(const SimIncident& incident, const Tell& tell) {
  double seconds = 0;
  double weight = 0;
  int done = 0;
  for (const SimStep& step : incident.steps()) {
    seconds = 0.7 * seconds + 0.3 * (step.end - step.start);
    weight = 0.7 * weight + 0.3;
    const auto elapsed = static_cast<int>(step.end - incident.steps().front().start);
    ++done;
    std::string text = fmt::format("\r{:3}%|          | {}/90000 [{:02}:{:02}<99:00:00, {:5.2f}s/it]",
                                   done / 900, done, elapsed / 60, elapsed % 60, seconds / weight);
    if (done % 10 == 0)
      text +=
          fmt::format("\r{{'loss': {}, 'learning_rate': 2e-05, 'epoch': 0.01}}",
                      incident.FaultWith(&FaultEffects::loss_is_nan, step.end) == nullptr ? "2.104" : "nan");
    tell(step.end, TaskLine(0, text));
  }
}

}  // namespace

void TellJobLog(const SimIncident& incident, const Tell& tell) {
  const SimFleet& fleet = incident.fleet();
  SimSeconds now = SimIncident::kJobStart + 15;
  const auto say = [&](int rank, const std::string& text) { tell(now, TaskLine(rank, text)); };
  const Site& site = incident.scenario().site;
  if (site.requeued) TellEarlierAttempt(incident, tell);
  for (const Slot slot : site.nccl_info ? fleet.JobSlots() : std::vector<Slot>()) {
    for (const std::string& message : StartUp(incident, slot))
      say(fleet.Rank(slot), fmt::format("{} NCCL INFO {}", NcclPrefix(fleet, slot), message));
  }
  if (site.progress_bar) TellProgressBar(incident, tell);
  for (const SimStep& step : site.progress_bar ? std::vector<SimStep>() : incident.steps()) {
    now = step.start;
    if (step.after_checkpoint)
      say(0, fmt::format("saving checkpoint at iteration {:7} to /checkpoints/run7 in torch_dist format",
                         step.number - 1));
    now = step.end;
    say(fleet.ranks() - 1,
        fmt::format(
            " [{}] iteration {:8}/  500000 | elapsed time per iteration (ms): {:.1f} | global batch "
            "size:  1024 | lm loss: {} |",
            FormatTime("%Y-%m-%d %H:%M:%S", incident.LocalTime(fleet.job_hosts() - 1, step.end)), step.number,
            (step.end - step.start) * 1e3,
            incident.FaultWith(&FaultEffects::loss_is_nan, step.end) == nullptr ? "2.104E+00" : "nan"));
  }
  if (const Fault* const fault = incident.fatal()) TellJobEnd(incident, *fault, tell);
}

void WriteJobLog(const SimIncident& incident, const AppendToFile& append) {
  const std::string path = fmt::format("slurm-{}.out", incident.scenario().job_id);
  TellJobLog(incident, [&](SimSeconds, std::string_view lines) {
    // A pod's log has no labels, and none of Slurm's own lines.
    if (!incident.scenario().site.kubernetes) {
      append(path, lines);
    } else if (const std::optional<int> rank = ParseInt(Trim(Before(lines, ":")))) {
      append(fmt::format("logs/{}.log", PodOf(incident, *rank / incident.fleet().gpus())),
             After(lines, ": "));
    }
  });
}

}  // namespace walkdown::inline sim
