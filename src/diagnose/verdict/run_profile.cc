#include "diagnose/verdict/run_profile.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/episode.h"
#include "diagnose/localise/job_path.h"
#include "diagnose/symptom/symptom.h"

/// @formats What a baseline compares
/// - `version`: the driver, VBIOS, NCCL, NIC firmware and kernel.
/// - `setting`: the `NCCL_*` variables, power limit, clock under load, MTU, FEC and link layer.
/// - `transport`: NCCL's network, and GPUDirect RDMA.
/// - `topology`: the hosts, ranks, GPU model, NICs in use, leaf switches, and the far end of each cable.
/// - `bandwidth`: step time, nccl-tests at the largest shared size, link speed, PCIe width and NVLink speed.

namespace walkdown::inline diagnose {
namespace {

class Profiler {
 public:
  explicit Profiler(const Evidence& evidence)
      : evidence_(evidence), graph_(evidence.graph), path_(evidence, {}), symptom_(FindSymptom(evidence)) {}

  RunProfile Take() {
    profile_.ranks = evidence_.job ? evidence_.job->size : 0;
    AddPace();
    for (const Signal signal : {Signal::kSmClock, Signal::kGpuTemperature, Signal::kPowerLimit,
                                Signal::kPcieWidth, Signal::kNvlinkSpeed, Signal::kMtu})
      AddLevels(signal);
    for (std::size_t i = 0; i < graph_.size(); ++i) AddProperties(static_cast<PartIndex>(i));
    AddTransports();
    AddTopology();
    return std::move(profile_);
  }

 private:
  void Add(const std::string& kind, const std::string& name, const std::string& value, Origin origin) {
    profile_.features.try_emplace({kind, name}, Feature{.origin = origin}).first->second.values.insert(value);
  }

  void AddPace() {
    std::vector<double> seconds;
    for (const Step& step : evidence_.steps) {
      if (step.duration > 0s) seconds.push_back(Seconds(step.duration));
    }
    if (seconds.size() >= kSustainedPoints)
      profile_.step_seconds =
          Measure{Median(seconds).value_or(0), seconds.size(), evidence_.steps.back().origin};
    if (symptom_.pace_from_steps) profile_.step_noise = symptom_.smallest_detectable;
    for (const Benchmark& row : evidence_.benchmarks) {
      Measure& best = profile_.bus_bandwidth[row.message_bytes];
      if (row.bus_bytes_per_second > best.value) best = {row.bus_bytes_per_second, 1, row.origin};
    }
  }

  // An idle GPU is cool and slow, so its clock and temperature count only under load.
  std::optional<Reading> Level(PartIndex part, Signal signal) const {
    const auto typical = [&](Signal of) {
      std::optional<Reading> reading = evidence_.series.Latest(part, of);
      if (reading)
        reading->value =
            MedianWithin(evidence_.series.CurveOf(part, of), symptom_.running).value_or(reading->value);
      return reading;
    };
    const bool needs_load = signal == Signal::kSmClock || signal == Signal::kGpuTemperature;
    return needs_load && typical(Signal::kGpuUtilisation).value_or(Reading{}).value < 0.5 ? std::nullopt
                                                                                          : typical(signal);
  }

  void AddLevels(Signal signal) {
    std::map<PartKind, std::vector<Reading>> readings;
    for (const PartIndex part : evidence_.series.PartsWith(signal)) {
      // A management port is nearest to no GPU, and has no RDMA name.
      const bool management = graph_[part].kind == PartKind::kNic &&
                              graph_[part].label == graph_[part].netdev &&
                              graph_.To(part, EdgeKind::kSendsVia).empty();
      if (management || path_.Holds(part) == OnPath::kNo) continue;
      if (const std::optional<Reading> level = Level(part, signal))
        readings[graph_[part].kind].push_back(*level);
    }
    for (auto& [kind, all] : readings) {
      std::ranges::stable_sort(all, {}, &Reading::value);
      profile_.levels[{signal, kind}] = {all[all.size() / 2].value, all.size(), all[all.size() / 2].origin};
    }
  }

  void AddProperties(PartIndex index) {
    const Part& part = graph_[index];
    if ((part.model.empty() && part.properties.empty()) || path_.Holds(index) == OnPath::kNo) return;
    if (!part.model.empty()) Add("topology", "GPU model", part.model, part.origin);
    for (const auto& [name, property] : part.properties) {
      std::string kind = ContainsAny(name, {"NCCL_", "FEC", "link layer"}) ? "setting" : "version";
      if (name == "link speed") kind = "bandwidth";
      if (name != kSerialNumber) Add(kind, name, property.value, property.origin);
    }
  }

  void AddTransports() {
    constexpr auto kNetworks = std::to_array<std::string_view>({"RDMA", "TCP sockets", "a network plugin"});
    for (const Transport& transport : evidence_.transports) {
      profile_.has_nccl_log = true;
      Add("transport", "NCCL network", std::string(kNetworks.at(static_cast<std::size_t>(transport.network))),
          transport.origin);
      if (transport.gpu_direct)
        Add("transport", "GPUDirect RDMA", *transport.gpu_direct ? "on" : "off", transport.origin);
    }
  }

  void AddTopology() {
    if (evidence_.job && !evidence_.job->hosts.empty())
      Add("topology", "hosts", std::to_string(evidence_.job->hosts.size()), evidence_.job->origin);
    if (profile_.ranks > 0)
      Add("topology", "ranks", std::to_string(profile_.ranks), evidence_.job.value().origin);
    std::map<std::optional<PartIndex>, int> nics_used;
    std::map<std::optional<PartIndex>, Origin> leaves;
    Origin chosen;
    for (const PartIndex nic : path_.nics()) {
      const std::vector<Edge> senders = graph_.To(nic, EdgeKind::kSendsVia);
      if (const auto used = std::ranges::find(senders, Basis::kObserved, &Edge::basis);
          used != senders.end()) {
        ++nics_used[graph_[nic].parent];
        chosen = used->origin;
      }
      if (const std::optional<PartIndex> port = graph_.FarEnd(nic))
        leaves.emplace(graph_[*port].parent, graph_[*port].origin);
    }
    for (const auto& [host, count] : nics_used)
      Add("topology", "NICs in use on a host", std::to_string(count), chosen);
    if (!leaves.empty())
      Add("topology", "leaf switches", std::to_string(leaves.size()), leaves.begin()->second);
    for (const PartIndex link : graph_.OfKind(PartKind::kLink)) {
      const std::vector<Edge> ends = graph_.To(link, EdgeKind::kCabled);
      if (ends.size() != 2) continue;
      const bool nic_first = graph_[ends[0].from].kind <= graph_[ends[1].from].kind;
      const Edge& near = ends[nic_first ? 0 : 1];
      Add("topology", "the far end of " + Spoken(graph_, near.from),
          Spoken(graph_, ends[nic_first ? 1 : 0].from), near.origin);
    }
  }

  const Evidence& evidence_;
  const Graph& graph_;
  JobPath path_;
  Symptom symptom_;
  RunProfile profile_;
};

}  // namespace

RunProfile ProfileOf(const Evidence& evidence) { return Profiler(evidence).Take(); }

}  // namespace walkdown::inline diagnose
