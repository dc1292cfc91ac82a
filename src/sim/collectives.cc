// NCCL Inspector's records of some of the steps, and flight-recorder dumps after a hang. A step has layers
// that each end in a collective inside the host, and then one collective on each ring between hosts.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "sim/random.h"
#include "sim/writers.h"

namespace walkdown::inline sim {
namespace {

constexpr int kLayers = 200;
constexpr double kInsideTransferSeconds = 0.0018;
constexpr double kRingTransferSeconds = 0.02;
constexpr int kRingCollectives = 40;  // In a step.

// Seconds that faults add to one step, by where they add them.
struct Delays {
  double start = 0;    // Before the first layer.
  double compute = 0;  // Spread over the layers.
  double nvlink = 0;   // Spread over the collectives inside the host.
  double ring = 0;     // Spread over the collectives of this slot's ring.
};

Delays DelaysOf(const SimIncident& incident, const SimStep& step, Slot slot, Slot pausing) {
  Delays delays;
  for (const Fault& fault : incident.faults()) {
    const std::optional<FaultDelay>& delay = fault.spec->delay;
    if (!delay || fault.harmless || !fault.ActiveAt(step.start) || !delay->ranks(incident, fault, slot))
      continue;
    const auto add = [&](double& seconds) {
      seconds =
          std::max(seconds, fault.Strength(step.start) * fault.slowdown * incident.healthy_step_seconds());
    };
    switch (delay->stage) {
      case DelayStage::kStart: add(delays.start); break;
      case DelayStage::kStartOfAnyRank:
        if (slot == pausing) add(delays.start);
        break;
      case DelayStage::kCompute: add(delays.compute); break;
      case DelayStage::kNvlink: add(delays.nvlink); break;
      case DelayStage::kRing: add(delays.ring); break;
    }
  }
  return delays;
}

struct Member {
  Slot slot;
  double arrival = 0;
};

class InspectorLog {
 public:
  InspectorLog(const SimIncident& incident, const AppendToFile& append, std::uint64_t stream)
      : incident_(incident), append_(append), random_(incident.scenario().seed, stream) {}

  void AddStep(const SimStep& step) {
    const SimFleet& fleet = incident_.fleet();
    const int pausing_host = random_.Below(fleet.job_hosts());
    const Slot pausing{pausing_host, random_.Below(fleet.gpus())};
    std::map<int, std::vector<Member>> rings;  // Of each stage.
    std::vector<Member> experts;
    for (int host = 0; host < fleet.job_hosts(); ++host) {
      std::vector<Member> first;
      std::vector<Member> later;
      double behind = 0;
      double nvlink = 0;
      for (const Slot slot : fleet.Slots(host)) {
        const Delays delays = DelaysOf(incident_, step, slot, pausing);
        first.push_back(
            {slot, random_.Between(0, 0.05) + delays.start * random_.Between(0.8, 1) + delays.ring});
        later.push_back({slot, random_.Between(0, 1e-4) + delays.compute / kLayers});
        behind = std::max(behind, delays.start + delays.compute + delays.nvlink);
        nvlink = delays.nvlink;
      }
      const double transfer = kInsideTransferSeconds + nvlink / kLayers;
      Record(step, 0x1000000 + host, step.number * kLayers, first, transfer);
      Record(step, 0x1000000 + host, step.number * kLayers + kLayers / 2, later, transfer);
      behind += random_.Between(0, 0.06);
      for (const Slot slot : fleet.Slots(host)) {
        rings[incident_.StageOf(host) * fleet.gpus() + slot.gpu].push_back({slot, behind});
        if (incident_.scenario().site.parallelism == Parallelism::kExpert)
          experts.push_back({slot, behind + random_.Between(0, 0.01) * incident_.healthy_step_seconds()});
      }
    }
    if (!experts.empty()) {
      // It uses every NIC, so it is as slow as the slowest ring.
      double delay = 0;
      for (const Member& member : experts)
        delay = std::max(delay, DelaysOf(incident_, step, member.slot, pausing).ring);
      Record(step, 0x2000000, step.number * kRingCollectives, experts,
             kRingTransferSeconds + delay / kRingCollectives);
    }
    for (const auto& [communicator, ring] : rings) {
      Record(step, communicator, step.number * kRingCollectives, ring,
             kRingTransferSeconds + DelaysOf(incident_, step, ring[0].slot, pausing).ring / kRingCollectives);
    }
  }

  void Save() const {
    const SimFleet& fleet = incident_.fleet();
    for (const auto& [slot, text] : files_)
      append_(fmt::format("inspector/{}-pid{}.log", fleet.Host(slot.host), fleet.Pid(slot)), text);
  }

 private:
  // All members finish together, one transfer after the last has arrived.
  void Record(const SimStep& step, int communicator, int sequence, const std::vector<Member>& members,
              double transfer) {
    const SimFleet& fleet = incident_.fleet();
    const double finish =
        std::ranges::max(members, {}, &Member::arrival).arrival + transfer * random_.Noise(0.06);
    const int hosts = members.back().slot.host - members.front().slot.host + 1;
    int rank = 0;
    for (const auto& [slot, arrival] : members) {
      files_[slot] += fmt::format(
          R"({{"header":{{"id":"0x{:x}","rank":{},"n_ranks":{},"nnodes":{}}},"metadata":{{"inspector_output_format_version":"v4.0","dump_timestamp_us":{},)"
          R"("hostname":"{}","pid":{}}},"coll_perf":{{"coll":"AllReduce","coll_sn":{},"coll_msg_size_bytes":340787200,"coll_exec_time_us":{:.0f},"coll_timing_source":"kernel_gpu"}}}})"
          "\n",
          communicator, rank++, members.size(), hosts,
          incident_.HostTime(slot.host, step.end).time_since_epoch().count(), fleet.Host(slot.host),
          fleet.Pid(slot), sequence, (finish - arrival) * 1e6);
    }
  }

  const SimIncident& incident_;
  const AppendToFile& append_;
  Random random_;
  std::map<Slot, std::string> files_;
};

std::string RecorderGroup(const SimCollective& last) {
  std::vector<int> members(static_cast<std::size_t>(last.ranks));
  std::ranges::generate(members,
                        [&, next = last.first_rank - last.stride]() mutable { return next += last.stride; });
  return fmt::format(R"("{}":{{"ranks":"[{}]"}})", last.group, fmt::join(members, ", "));
}

std::string RecorderEntry(const SimCollective& last, Time created) {
  return fmt::format(
      R"({{"pg_id":{},"process_group":["{}","{}"],"collective_seq_id":{},"profiling_name":"nccl:{}","state":"{}","retired":{},"is_p2p":false,"time_created_ns":{}000}})",
      last.local_id, last.group, last.description, last.sequence, last.operation,
      last.done ? "completed" : "scheduled", last.done, created.time_since_epoch().count());
}

}  // namespace

void WriteFlightRecorders(const SimIncident& incident, const AppendToFile& append) {
  const Fault* const fault = incident.fatal();
  if (fault == nullptr || fault->spec->flight_recorder == nullptr) return;
  const SimFleet& fleet = incident.fleet();
  for (const Slot slot : fleet.JobSlots()) {
    std::vector<std::string> groups;
    std::vector<std::string> entries;
    for (const SimCollective& last : fault->spec->flight_recorder(fleet, *fault, slot)) {
      groups.push_back(RecorderGroup(last));
      entries.push_back(RecorderEntry(last, incident.HostTime(slot.host, fault->onset)));
    }
    append(fmt::format("flight-recorder/trace_{}.json", fleet.Rank(slot)),
           fmt::format(R"({{"pg_config":{{{}}},"entries":[{}],"version":"2.10"}})", Join(groups, ","),
                       Join(entries, ",")));
  }
}

void WriteCollectives(const SimIncident& incident, const AppendToFile& append) {
  InspectorLog log(incident, append, 3);
  for (const SimStep& step : incident.steps()) {
    if (incident.scenario().site.inspector && step.number % incident.scenario().inspect_every == 0)
      log.AddStep(step);
  }
  log.Save();
  WriteFlightRecorders(incident, append);
}

bool IsHeldBack(const SimIncident& incident, Slot slot, SimSeconds time) {
  const Delays delays = DelaysOf(incident, {.start = time}, slot, {-1, 0});
  return delays.start + delays.compute + delays.nvlink + delays.ring > 0;
}

void WriteCollectivesOf(const SimIncident& incident, const SimStep& step, const AppendToFile& append) {
  InspectorLog log(incident, append, 2'000'000 + static_cast<std::uint64_t>(step.number));
  log.AddStep(step);
  log.Save();
}

}  // namespace walkdown::inline sim
