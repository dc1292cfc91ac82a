#include "survey/checkup.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/diagnose.h"
#include "diagnose/localise/roce_flows.h"
#include "diagnose/verdict/coverage.h"
#include "model/catalogue/traffic_class.h"
#include "survey/series_health.h"

namespace walkdown::inline survey {
namespace {

// A name, and its part if any source knows it.
using Hosts = std::map<std::string, std::optional<PartIndex>>;

Hosts ExpectedHosts(const Evidence& evidence, const std::vector<std::string>& listed, Checkup& checkup) {
  const Graph& graph = evidence.graph;
  Hosts hosts;
  checkup.expected_from = "--expect";
  for (const std::string& name : listed) {
    std::optional<PartIndex> host = graph.Find("host/" + name);
    if (!host) host = graph.Find("host/" + Lower(Before(name, ".")));
    hosts.emplace(host ? graph[*host].name : name, host);
  }
  if (!hosts.empty()) return hosts;
  const bool from_server = std::ranges::any_of(
      evidence.nodes, [&](const auto& node) { return evidence.sources[node.origin.source].queried; });
  checkup.expected_from = from_server ? "the server's fleet" : "the scheduler's GPU nodes";
  const bool any_gpus =
      std::ranges::any_of(evidence.nodes, [](const NodeDetail& node) { return node.has_gpus == true; });
  for (const Placed<NodeDetail>& node : evidence.nodes) {
    if (!any_gpus || node.has_gpus != false || HasGpuTelemetry(evidence, node.part))
      hosts.emplace(graph[node.part].name, node.part);
  }
  if (!hosts.empty()) return hosts;
  checkup.expected_from = "the hosts that the sources name";
  checkup.notes.emplace_back(
      "A host that no source names cannot be missed. Give --expect, --slurm or --kubernetes to count against "
      "the real fleet.");
  for (const PartIndex host : graph.OfKind(PartKind::kHost)) hosts.emplace(graph[host].name, host);
  return hosts;
}

bool ExportsGpus(const DaemonSet& set) {
  return ContainsAny(set.name, {"dcgm-exporter", "metrics-exporter", "metric-exporter", "l9gpu", "walkdown"});
}

std::optional<std::string> WhyNoPod(const Evidence& evidence, const Placed<NodeDetail>& node) {
  std::vector<std::string> reasons;
  for (const DaemonSet& set : evidence.daemon_sets) {
    if (!ExportsGpus(set)) continue;
    const auto pod = std::ranges::find_if(evidence.daemon_pods, [&](const Placed<DaemonPod>& one) {
      return one.part == node.part && one.daemon_set == set.name;
    });
    if (pod != evidence.daemon_pods.end()) {
      return pod->trouble.empty() ? fmt::format(
                                        "its pod of DaemonSet {} runs, but its metrics do not arrive: check "
                                        "the scrape targets",
                                        set.name)
                                  : fmt::format("its pod of DaemonSet {} is in {}", set.name, pod->trouble);
    }
    reasons.push_back(WhyNotScheduled(set, node).value_or(
        fmt::format("nothing keeps DaemonSet {} off it: check its pod and the scrape targets", set.name)));
  }
  if (reasons.empty() && !evidence.daemon_sets.empty()) return "no DaemonSet has the name of a GPU exporter";
  return reasons.empty() ? std::nullopt : std::optional(Join(reasons, "; "));
}

std::string WhyBlind(const Evidence& evidence, std::optional<PartIndex> host) {
  if (!host) return "no source mentions it";
  if (const auto node = std::ranges::find(evidence.nodes, *host, &Placed<NodeDetail>::part);
      node != evidence.nodes.end()) {
    if (!node->state.empty()) return node->state;
    if (const std::optional<std::string> why = WhyNoPod(evidence, *node)) return *why;
  }
  const bool scraped = !evidence.series.Of(*host, Signal::kBootTime).empty() ||
                       !evidence.series.Of(*host, Signal::kWallClock).empty();
  return scraped ? "its host metrics arrive, and no GPU metrics do" : "no exporter of it was scraped";
}

struct LayerTest {
  std::string_view layer;
  std::string_view what;
  PartKind kind;
  std::vector<Signal> signals;
};

bool Covers(const Evidence& evidence, PartIndex host, const LayerTest& test) {
  const Graph& graph = evidence.graph;
  std::vector<PartIndex> parts =
      test.kind == PartKind::kHost
          ? std::vector{host}
          : graph.Children(host, test.kind == PartKind::kPort ? PartKind::kNic : test.kind);
  for (const PartIndex part : std::vector(parts)) {
    std::ranges::copy(graph.Children(part, PartKind::kNvlink), std::back_inserter(parts));
    if (const std::optional<PartIndex> far = graph.FarEnd(part)) parts.push_back(*far);
  }
  return std::ranges::any_of(parts, [&](PartIndex part) {
    const bool wanted =
        (graph[part].kind == PartKind::kPort) == (test.kind == PartKind::kPort) || test.layer == "optic";
    return wanted && std::ranges::any_of(test.signals, [&](Signal signal) {
             return !evidence.series.Of(part, signal).empty();
           });
  });
}

void CountLayers(const Evidence& evidence, const Hosts& hosts, Checkup& checkup) {
  using enum Signal;
  const std::vector<LayerTest> tests{
      {"nvlink",
       "NVLink error counters",
       PartKind::kGpu,
       {kNvlinkReplays, kNvlinkRecoveries, kNvlinkCrcErrors}},
      {"nvlink_traffic", "NVLink traffic", PartKind::kGpu, {kNvlinkThroughput}},
      {"sm_activity", "SM activity", PartKind::kGpu, {kSmActivity}},
      {"correctable_ecc", "counts of correctable ECC errors", PartKind::kGpu, {kCorrectableEcc}},
      {"host", "host metrics", PartKind::kHost, {kCpuPressure, kCpuSteal, kOomKills, kBootTime}},
      {"nic", "NIC error counters", PartKind::kNic, {kFrameErrors, kSymbolErrors, kSequenceErrors}},
      {"rdma_sequence",
       "RDMA sequence errors (node_exporter 1.11 or later)",
       PartKind::kNic,
       {kSequenceErrors, kOutOfSequence}},
      {"link_rate", "their NICs' link rates", PartKind::kNic, {kLinkRate}},
      {"credit_wait", "InfiniBand's waits for credit", PartKind::kNic, {kTransmitWait}},
      {"switch", "counters from their switch ports", PartKind::kPort, {kFrameErrors, kTxBytes, kTxDiscards}},
      {"optic", "optical power readings", PartKind::kNic, {kRxPower}},
      {"storage", "disk latency", PartKind::kDisk, {kReadTime}},
      {"clock", "a measured clock", PartKind::kHost, {kWallClock, kClockOffset}}};
  const auto add = [&](std::string_view layer, std::string_view what, const auto& covered) {
    LayerCoverage& coverage =
        checkup.layers.emplace_back(LayerCoverage{.layer = std::string(layer), .what = std::string(what)});
    for (const auto& [name, host] : hosts) {
      if (!host || !covered(*host)) coverage.missing.push_back(name);
    }
  };
  add("gpu", "GPU telemetry", [&](PartIndex host) { return HasGpuTelemetry(evidence, host); });
  for (const LayerTest& test : tests)
    add(test.layer, test.what, [&](PartIndex host) { return Covers(evidence, host, test); });
  add("kernel_log", "a kernel log",
      [&](PartIndex host) { return evidence.hosts_with_kernel_log.contains(host); });
}

void FindBrokenHops(const Evidence& evidence, Checkup& checkup) {
  const Graph& graph = evidence.graph;
  const auto check = [&](const char* hop, const std::vector<PartIndex>& parts, const auto& known,
                         const char* fix) {
    BrokenHop broken{.hop = hop, .total = parts.size(), .fix = fix};
    for (const PartIndex part : parts) {
      if (!known(part)) broken.parts.push_back(graph[part].Id());
    }
    if (!broken.parts.empty()) checkup.hops.push_back(std::move(broken));
  };
  std::set<PartIndex> held = evidence.job ? evidence.job->gpus : std::set<PartIndex>();
  for (const Tenancy& tenancy : evidence.tenancies) held.insert({tenancy.part});
  std::vector<PartIndex> busy = graph.OfKind(PartKind::kGpu);
  std::erase_if(busy, [&](PartIndex gpu) {
    return evidence.series.Latest(gpu, Signal::kGpuUtilisation).value_or(Reading{}).value < 0.5;
  });
  std::vector<PartIndex> rdma = graph.OfKind(PartKind::kNic);
  std::erase_if(rdma, [&](PartIndex nic) {
    return graph[nic].label == graph[nic].netdev && graph.To(nic, EdgeKind::kSendsVia).empty();
  });

  check(
      "busy GPU to job", busy,
      [&](PartIndex gpu) { return held.contains(gpu) || held.contains(graph.HostOf(gpu).value_or(gpu)); },
      "run dcgm-exporter with DCGM_HPC_JOB_MAPPING_DIR set (Slurm), or DCGM_EXPORTER_KUBERNETES=true");
  check(
      "rank to GPU", graph.OfKind(PartKind::kRank),
      [&](PartIndex rank) { return !graph.From(rank, EdgeKind::kRunsOn).empty(); },
      "run the job with NCCL_DEBUG=INFO, and give its log");
  check(
      "GPU to NIC", graph.OfKind(PartKind::kGpu),
      [&](PartIndex gpu) { return !graph.From(gpu, EdgeKind::kSendsVia).empty(); },
      "give the job's log with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET, or `walkdown collect`, or "
      "`nvidia-smi topo -m`");
  check(
      "RDMA device to interface", rdma, [&](PartIndex nic) { return !graph[nic].netdev.empty(); },
      "give `walkdown collect`, or `rdma link`");
  check(
      "NIC to switch port", rdma, [&](PartIndex nic) { return graph.FarEnd(nic).has_value(); },
      "give `lldpctl -f json` from hosts or switches, `ibnetdiscover`, or a cabling plan");
  std::set<PartIndex> roce;
  for (const Flow& flow : evidence.flows) {
    if (flow.sender && IsRoceData(flow)) roce.insert(*flow.sender);
  }
  check(
      "RoCE NIC to traffic class", {roce.begin(), roce.end()},
      [&](PartIndex nic) { return TrafficClassOf(graph[nic], 0).has_value(); },
      "run `walkdown agent`, or give `mlnx_qos -i INTERFACE`");
}

}  // namespace

Checkup Examine(const Evidence& evidence, const std::vector<std::string>& expected) {
  // One sample's offset is mostly the scrape's own delay.
  constexpr Duration kNoticeableOffset = 1s;
  const Verdict verdict = Diagnose(evidence);
  Checkup checkup{.window = evidence.window, .unread = verdict.unread};
  const Hosts hosts = ExpectedHosts(evidence, expected, checkup);
  checkup.expected = hosts.size();
  for (const auto& [name, host] : hosts) {
    if (!host || !HasGpuTelemetry(evidence, *host))
      checkup.missing.push_back({name, WhyBlind(evidence, host)});
  }
  for (const PartIndex host : evidence.graph.OfKind(PartKind::kHost)) {
    const std::string& name = evidence.graph[host].name;
    if (!hosts.contains(name) && HasGpuTelemetry(evidence, host)) checkup.unexpected.push_back(name);
    const auto scraped = evidence.clocks.find(host);
    const std::optional<Reading> own = evidence.series.Latest(host, Signal::kClockOffset);
    if (scraped != evidence.clocks.end() || own) ++checkup.clocks_measured;
    if (scraped != evidence.clocks.end() && std::chrono::abs(scraped->second.ahead) > kNoticeableOffset) {
      checkup.clocks.push_back({name, scraped->second.ahead, Cite(evidence, scraped->second.origin)});
    } else if (own && std::chrono::abs(FromSeconds(own->value)) > kNoticeableOffset / 10) {
      checkup.clocks.push_back({name, FromSeconds(own->value), Cite(evidence, own->origin)});
    }
  }
  CountLayers(evidence, hosts, checkup);
  checkup.series = FindSuspectSeries(evidence);
  FindBrokenHops(evidence, checkup);
  for (const CauseNote& note : verdict.not_checked)
    checkup.not_checked.push_back({note.cause, note.text, CatalogueInUse()[note.cause].needs});
  checkup.causes = CatalogueInUse().causes().size();
  return checkup;
}

}  // namespace walkdown::inline survey
