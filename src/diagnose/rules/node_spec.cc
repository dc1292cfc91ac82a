// A tested node against its spec or, where there is none, against what most nodes of its build have.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/localise/node_profile.h"
#include "diagnose/rules/registry.h"

namespace walkdown::inline diagnose {
namespace {

// With two nodes, either may be the odd one.
constexpr std::size_t kNodesThatSetANorm = 2;

// The rules for peers compare versions, counts of GPUs and rates, and the one for speeds those.
NodeProfile NormOfPeers(const std::vector<const NodeProfile*>& peers) {
  std::map<std::tuple<SpecKey, std::string, double>, std::vector<const CitedSpecEntry*>> holders;
  for (const NodeProfile* const peer : peers) {
    for (const auto& [key, entry] : *peer) {
      if (entry.key == SpecKey::kNvlinks || entry.key == SpecKey::kAcsBridges ||
          entry.key == SpecKey::kRdmaPort)
        holders[{entry.key, entry.name, entry.number}].push_back(&entry);
    }
  }
  NodeProfile norm;
  for (const auto& [value, entries] : holders) {
    if (entries.size() >= kNodesThatSetANorm && 3 * entries.size() >= 2 * peers.size())
      norm[{entries.front()->key, entries.front()->name}] = *entries.front();
  }
  return norm;
}

class NodeSpecJudge {
 public:
  NodeSpecJudge(const RuleInput& input, PartIndex host, const NodeProfile& node,
                const std::set<NodeTest>& read, const NodeProfile& norm, bool by_spec, Judgements& out)
      : input_(input), host_(host), node_(node), read_(read), norm_(norm), by_spec_(by_spec), out_(out) {}

  void Judge() {
    for (const auto& [key, entry] : norm_) JudgeEntry(entry);
  }

 private:
  void JudgeEntry(const CitedSpecEntry& norm) {
    const auto found = node_.find({norm.key, norm.name});
    const CitedSpecEntry* const own = found == node_.end() ? nullptr : &found->second;
    if (norm.key == SpecKey::kRdmaPort && read_.contains(NodeTest::kRdmaPorts)) JudgePort(norm, own);
    if (norm.key == SpecKey::kMount && read_.contains(NodeTest::kMounts) && own == nullptr)
      Raise("storage.error"_cause, host_, norm, own, fmt::format("has nothing mounted at {}", norm.name),
            norm.text + " there")
          .action = "Mount the file system before the host takes work.";
    if (own != nullptr) JudgeDifference(norm, *own);
  }

  void JudgeDifference(const CitedSpecEntry& norm, const CitedSpecEntry& own) {
    const std::string wanted = Figure(norm.number);
    if (norm.key == SpecKey::kGpus && own.number < norm.number) {
      Raise("gpu.lost"_cause, host_, norm, &own, fmt::format("has {} of its {} GPUs", own.number, wanted),
            wanted)
          .stands_down_for = {Reach::kDevice, {"gpu.lost"_cause, "gpu.driver"_cause}};
    } else if (norm.key == SpecKey::kNvlinks && own.number < norm.number) {
      Raise("nvlink.down"_cause, host_, norm, &own,
            fmt::format("has {} of its {} NVLinks up", own.number, wanted), wanted)
          .stands_down_for = {Reach::kDevice,
                              {"nvlink.down"_cause, "nvswitch.error"_cause, CauseClass::kGpuFailure}};
    } else if (norm.key == SpecKey::kAcsBridges && own.number > 0 && norm.number == 0) {
      Raise("config.pcie"_cause, host_, norm, &own,
            fmt::format("has ACS switched on in {} PCIe bridges", own.number), "none");
    } else if (norm.key == SpecKey::kVersion && own.text != norm.text) {
      Suspect& suspect = Raise("config.software"_cause, host_, norm, &own,
                               fmt::format("has {} {}", own.name, own.text), norm.text);
      suspect.effect = {.nature = Nature::kLatent};
      suspect.action = "Bring the host to the spec's version when it is next free, or write the spec anew.";
    } else if (norm.key == SpecKey::kLimit && own.number < norm.number) {
      // A job's limits come from its launcher, and may not be this process's.
      Raise("config.limits"_cause, host_, norm, &own,
            fmt::format("has a limit on {} of {}", own.name, Figure(own.number)), wanted)
          .effect = {.nature = Nature::kLatent};
    }
  }

  // Like hosts may number their adapters differently, which only a spec rules out.
  void JudgePort(const CitedSpecEntry& norm, const CitedSpecEntry* own) {
    const std::optional<PartIndex> nic =
        input_.graph.Find(fmt::format("nic/{}/{}", input_.graph[host_].name, norm.name));
    const std::string wanted = fmt::format("{} up at {} Gb/s", norm.name, norm.number);
    if (!nic) {
      if (by_spec_)
        Raise("link.down"_cause, host_, norm, own, "has no RDMA port " + norm.name, wanted).action =
            "Drain the host, and power-cycle it. If the adapter stays missing, reseat or replace it.";
    } else if (own == nullptr) {
      const auto is_port = [](const auto& entry) { return entry.first.first == SpecKey::kRdmaPort; };
      if (by_spec_ || std::ranges::count_if(node_, is_port) < std::ranges::count_if(norm_, is_port))
        Raise("link.down"_cause, input_.LinkAt(*nic, {}), norm, own, "is down", wanted);
    } else if (by_spec_ && own->number < norm.number) {
      Raise("link.degraded"_cause, input_.LinkAt(*nic, {}), norm, own,
            fmt::format("is up at {} Gb/s", own->number), wanted);
    }
  }

  Suspect& Raise(CauseId cause, PartIndex part, const CitedSpecEntry& norm, const CitedSpecEntry* own,
                 std::string predicate, const std::string& wanted) {
    const Graph& graph = input_.graph;
    return out_.suspects.emplace_back(Suspect{
        .cause = cause,
        .part = part,
        .sign = Sign::kReported,
        .effect = {.harm = Harm::kStopsOrSlows},
        .facts = {{Layer::kHost, fmt::format("{} {}", Spoken(graph, part), predicate),
                   own == nullptr ? graph[part].origin : own->origin},
                  {Layer::kHost,
                   fmt::format("{} {}", by_spec_ ? "the spec has" : "most hosts of its build have", wanted),
                   norm.origin}},
        .predicate = std::move(predicate),
        .joins_its_like = true});
  }

  const RuleInput& input_;
  PartIndex host_;
  const NodeProfile& node_;
  const std::set<NodeTest>& read_;
  const NodeProfile& norm_;
  bool by_spec_;
  Judgements& out_;
};

Judgements JudgeNodeSpecs(const RuleInput& input) {
  Judgements out;
  if (input.evidence.tests.empty()) return out;
  std::map<PartIndex, std::set<NodeTest>> read;
  for (const TestOfHost& test : input.evidence.tests) {
    if (test.status <= TestStatus::kNothingToTest) read[test.part].insert(test.test);
  }
  const std::map<PartIndex, NodeProfile> profiles = ProfilesOfNodes(input.evidence);
  std::map<std::pair<std::string, double>, std::vector<const NodeProfile*>> builds;
  for (const auto& [host, node] : profiles) {
    if (!BuildOf(node).first.empty()) builds[BuildOf(node)].push_back(&node);
  }
  std::map<std::pair<std::string, double>, NodeProfile> norms;
  for (const auto& [build, nodes] : builds) norms[build] = NormOfPeers(nodes);
  for (const auto& [host, node] : profiles) {
    if (!read.contains(host)) continue;
    const NodeProfile spec = SpecFor(input.evidence, node);
    const NodeProfile& norm = spec.empty() ? norms[BuildOf(node)] : spec;
    NodeSpecJudge(input, host, node, read[host], norm, !spec.empty(), out).Judge();
    if (spec.empty() && !input.evidence.spec.empty())
      out.leads.push_back(
          {fmt::format("No spec is for the GPUs of {}, so none was used for it.", input.graph[host].name)});
  }
  return out;
}

}  // namespace

Rule NodeSpecRule() { return {{}, JudgeNodeSpecs}; }

}  // namespace walkdown::inline diagnose
