//     NodeName=node06 Arch=x86_64 CoresPerSocket=56
//        Gres=gpu:h100:8
//        State=IDLE+DRAIN ThreadsPerCore=1
//        BootTime=2026-03-01T09:12:44 SlurmdStartTime=2026-03-01T09:14:02
//        Reason=replace the fan [root@2026-03-02T14:03:10]
//
//     ReservationName=walkdown_plan_3_of_... StartTime=2026-03-02T14:03:10 EndTime=... Duration=365-00:00:00
//        Nodes=node06 NodeCnt=1 CoreCnt=112 Features=(null) PartitionName=(null) Flags=MAINT,IGNORE_JOBS
//        Users=root Groups=(null) Accounts=(null) Licenses=(null) State=ACTIVE BurstBuffer=(null)
#include "schedulers/slurm_nodes.h"

#include <algorithm>
#include <map>

#include "base/host_list.h"
#include "base/text.h"

namespace walkdown::inline schedulers {
namespace {

constexpr std::string_view kOwnNote = "walkdown plan ";

struct Reserved {
  std::string ours;
  std::string by_hook;
  bool by_others = false;  // For maintenance, now.
};

std::string NoteOf(std::string reservation) {
  std::ranges::replace(reservation, '_', ' ');
  return reservation;
}

std::map<std::string, Reserved> ReservedNodes(std::string_view text) {
  std::map<std::string, Reserved> reserved;
  for (text = After(text, "ReservationName="); !text.empty(); text = After(text, "ReservationName=")) {
    const std::string_view one = Before(text, "ReservationName=");
    const auto field = [&](std::string_view key) { return Before(Before(After(one, key), " "), "\n"); };
    const std::string name(Before(one, " "));
    const bool ours = NoteOf(name).starts_with(kOwnNote);
    if (!ours && (!field(" Flags=").contains("MAINT") || field(" State=") != "ACTIVE")) continue;
    for (const std::string& node : ExpandHostList(field(" Nodes=")).value_or(std::vector<std::string>())) {
      if (ours) reserved[node].ours = name;
      if (name.starts_with(kHooksHold)) reserved[node].by_hook = name;
      reserved[node].by_others |= !ours && !name.starts_with(kHooksHold);
    }
  }
  return reserved;
}

void SettleHold(std::string_view state, const Reserved& reserved, SlurmNode& read) {
  SchedulerNode& node = read.node;
  const bool drained = state.contains("DRAIN") || state.starts_with("DOWN");
  const bool by_slurm =
      !state.contains("DRAIN") &&
      (state.contains("REBOOT_ISSUED") || node.note.starts_with("Node unexpectedly rebooted") ||
       node.note.starts_with("Not responding") || node.note.starts_with("reboot timed out"));
  read.reservation = reserved.ours;
  read.hooks_hold = reserved.by_hook;
  const bool in_maintenance = reserved.by_hook.empty() ? state.contains("MAINT") : reserved.by_others;
  // A resume also lifts a drain that came a moment before it, so a node that Slurm set down is left for Slurm
  // or an administrator to bring up. It stays ours meanwhile, or it would come back untested.
  read.needs_resume = drained && node.note.starts_with(kOwnNote);
  node.held = drained || state.contains("FAIL") || in_maintenance || !reserved.ours.empty();
  node.foreign = state.contains("FAIL") || reserved.by_others ||
                 (reserved.ours.empty() ? in_maintenance : drained && !read.needs_resume && !by_slurm);
  node.ready = !(drained && by_slurm) && !ContainsAny(state, {"NOT_RESPONDING", "*", "REBOOT", "UNKNOWN"});
  if (!reserved.ours.empty() && !node.foreign) node.note = NoteOf(reserved.ours);
}

}  // namespace

std::vector<SlurmNode> ReadSlurmNodes(std::string_view nodes, std::string_view reservations) {
  std::vector<std::pair<SlurmNode, std::string_view>> listed;  // With its state.
  for (const std::string_view line : Split(nodes, '\n')) {
    const std::string_view key = Before(Trim(line), "=");
    const std::string_view value = Before(After(line, "="), " ");
    if (line.starts_with("NodeName="))
      listed.emplace_back(SlurmNode{{.name = std::string(value), .of_slurm = true}}, "");
    if (listed.empty()) continue;
    auto& [read, state] = listed.back();
    SchedulerNode& node = read.node;
    if (key == "Partitions") read.partitions = value;
    if (key == "Gres") node.has_gpus = value.contains("gpu");
    if (key == "InstanceId") node.identity = value;
    if (key == "BootTime" && value != "None") node.boot = value;
    if (key == "Reason") node.note = After(line, "=");
    if (key == "State") state = value;
  }
  std::map<std::string, Reserved> reserved = ReservedNodes(reservations);
  std::vector<SlurmNode> present;
  for (auto& [read, state] : listed) {
    SettleHold(state, reserved[read.node.name], read);
    if (read.node.held || !ContainsAny(state, {"FUTURE", "POWERED_DOWN"})) present.push_back(std::move(read));
  }
  return present;
}

std::string ReservationNamed(std::string note) {
  std::ranges::replace_if(
      note, [](char c) { return !IsAlphanumeric(c) && !std::string_view(".:-/").contains(c); }, '_');
  return note;
}

}  // namespace walkdown::inline schedulers
