#include "check/fleet_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <future>
#include <random>

#include "base/host_list.h"
#include "base/text.h"
#include "check/pair_test.h"
#include "check/pairing.h"
#include "check/replies.h"
#include "diagnose/rules/likeness.h"

namespace walkdown::inline check {
namespace {

// Within a leaf there is one path, and the best flow counts. Between leaves, flows have to find each uplink.
constexpr int kTcpFlowsWithinLeaf = 3;
constexpr int kTcpFlowsForEachUplink = 4;
constexpr int kFewestTcpFlowsAcross = 16;
constexpr int kMostTcpFlowsAcross = 128;
constexpr int kRdmaRunsWithinLeaf = 2;
constexpr int kRdmaRunsAcross = 8;
// Beyond the doublings of those that passed: two partners for a suspect, and as many for its leaf.
constexpr std::size_t kFixedRounds = 6;

struct TestedNode {
  std::string name;  // As its launcher knows it.
  std::string host;
  std::optional<PairMember> member;  // Empty when it cannot take part.
  std::vector<std::string> rdma_ports;
  PairingMember pairing;
  bool was_slow = false;
  std::string trouble;
};

using NodePairs = std::vector<std::pair<std::size_t, std::size_t>>;

class FleetChecker {
 public:
  explicit FleetChecker(const FleetCheck& check) : check_(check) {
    for (const std::string& name : check.nodes)
      nodes_.push_back({name, std::string(IsAddress(name) ? name : Before(name, "."))});
  }

  Result<ResultFiles> Run() {
    CheckEach();
    if (nodes_.size() < 2) return std::move(files_);
    TRY(Review());
    for (std::size_t round = 1; round <= kFixedRounds + std::bit_width(nodes_.size()); ++round) {
      NodePairs pairs = PairsOfHosts();
      if (pairs.empty()) pairs = PairsOfLeaves();
      if (pairs.empty()) break;
      check_.progress(fmt::format("round {}: {}", round, Count(pairs.size(), "pair")));
      TestPairs(pairs, static_cast<int>(round));
      TRY(Review());
    }
    NoteOutcomes();
    return std::move(files_);
  }

 private:
  std::future<Result<ResultFiles>> Ask(const TestedNode& node, std::vector<std::string> arguments,
                                       Duration deadline) const {
    return std::async(std::launch::async,
                      [this, &node, arguments = std::move(arguments), deadline]() -> Result<ResultFiles> {
                        TRY_ASSIGN(const std::string output,
                                   check_.launcher.run({node.name, arguments, deadline}));
                        return ParseReply(output, node.host);
                      });
  }

  void CheckEach() {
    const CheckOptions& options = check_.options;
    check_.progress("checking " + Count(nodes_.size(), "node"));
    std::vector<std::future<Result<ResultFiles>>> answers;
    for (const TestedNode& node : nodes_) {
      std::vector<std::string> arguments{
          "check",      "--reply",
          "--host",     node.host,
          "--level",    std::string(kCheckLevelNames.at(static_cast<std::size_t>(options.level))),
          "--duration", fmt::format("{}ms", options.load / 1ms),
          "--deadline", fmt::format("{}ms", options.deadline / 1ms)};
      if (options.repaired) arguments.emplace_back("--repaired");
      if (nodes_.size() > 1) arguments.emplace_back("--for-pairs");
      if (!options.interface.value_or("").empty())
        arguments.insert(arguments.end(), {"--interface", options.interface.value_or("")});
      answers.push_back(Ask(node, std::move(arguments), options.Longest()));
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      Result<ResultFiles> answer = answers[i].get();
      if (!answer) {
        Results missing(nodes_[i].host);
        missing.Note(NodeTest::kGpus, TestStatus::kUnfinished, answer.error().message);
        answer = missing.Finish();
      }
      files_.merge(*answer);
    }
  }

  void Introduce(TestedNode& node, PartIndex host) {
    const Graph& graph = evidence_.graph;
    const std::string_view address = PropertyValue(graph[host], kTestAddress);
    if (address.empty()) return;
    const auto port = static_cast<std::uint16_t>(kFirstTestPort + (&node - nodes_.data()));
    node.member = {node.host, std::string(Before(address, " ")), {std::string(After(address, " ")), port}};
    node.rdma_ports.clear();
    for (const std::string_view name : Split(PropertyValue(graph[host], kPerftestPorts), ',')) {
      if (!name.empty()) node.rdma_ports.emplace_back(name);
    }
    const std::string nic = node.rdma_ports.empty() ? node.member->interface : node.rdma_ports.front();
    node.pairing.leaf =
        LeafOfNic(graph, graph.Find(fmt::format("nic/{}/{}", graph[host].name, nic)).value_or(host));
  }

  Result<void> Review() {
    // The vendors' output is most of the bytes, and says nothing of pairs.
    ResultFiles of_fabric;
    std::ranges::copy_if(files_, std::inserter(of_fabric, of_fabric.end()), [](const auto& file) {
      return file.first.ends_with(".bin") || file.first.ends_with("lldpctl.txt");
    });
    TRY_ASSIGN(evidence_, check_.resolve(of_fabric));
    findings_ = FindSlowPairs(evidence_);
    std::map<std::optional<PartIndex>, TestedNode*> by_host;
    for (TestedNode& node : nodes_) {
      const std::optional<PartIndex> host = evidence_.graph.Find("host/" + node.host);
      if (host) Introduce(node, *host);
      by_host[host] = &node;
      node.pairing.standing.reset();
    }
    for (const auto& [end, record] : findings_.nics) {
      if (const auto node = by_host.find(evidence_.graph.HostOf(end.part)); node != by_host.end()) {
        node->second->pairing.standing =
            std::max<std::optional<PairStanding>>(node->second->pairing.standing, record.standing);
        node->second->was_slow = node->second->was_slow || !record.slow.empty();
      }
    }
    return {};
  }

  NodePairs PairsOfHosts() const {
    std::vector<PairingMember> members;
    for (const TestedNode& node : nodes_)
      members.push_back(node.member ? node.pairing : PairingMember{.standing = PairStanding::kBlamed});
    return NextPairs(members);
  }

  // A part's index holds for one round only.
  std::set<std::string> NamesOf(const PairingMember& one, const PairingMember& other) const {
    return {evidence_.graph[one.leaf.value_or(PartIndex())].name,
            evidence_.graph[other.leaf.value_or(PartIndex())].name};
  }

  // A host that has passed stands for its leaf.
  NodePairs PairsOfLeaves() {
    std::map<PartIndex, std::size_t> delegates;
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      const PairingMember& host = nodes_[i].pairing;
      if (!host.leaf || host.standing != PairStanding::kPassed) continue;
      if (const auto [known, added] = delegates.try_emplace(*host.leaf, i); nodes_[known->second].was_slow)
        known->second = i;
    }
    std::vector<PairingMember> leaves;
    leaves.reserve(delegates.size());
    for (const auto& [leaf, host] : delegates) leaves.push_back({leaf});
    for (PairingMember& leaf : leaves) {
      for (const auto& [end, record] : findings_.uplinks) {
        if (end.part == leaf.leaf)
          leaf.standing = std::max<std::optional<PairStanding>>(leaf.standing, record.standing);
      }
      for (std::size_t other = 0; other < leaves.size(); ++other) {
        if (leaves_met_.contains(NamesOf(leaf, leaves[other]))) leaf.met.insert(other);
      }
    }
    NodePairs pairs;
    for (const auto& [one, other] : NextPairs(leaves)) {
      leaves_met_.insert(NamesOf(leaves[one], leaves[other]));
      pairs.emplace_back(delegates.at(leaves[one].leaf.value_or(PartIndex())),
                         delegates.at(leaves[other].leaf.value_or(PartIndex())));
    }
    return pairs;
  }

  PairOrder OrderFor(const TestedNode& own, const TestedNode& partner, int round) const {
    std::random_device random;
    PairOrder order{.own = own.member.value_or(PairMember()),
                    .partner = partner.member.value_or(PairMember()),
                    .token = fmt::format("{:08x}{:08x}", random(), random()),
                    .round = round,
                    .first = true,
                    .traces = own.pairing.leaf != partner.pairing.leaf,
                    .patience = check_.launcher.time_to_start};
    std::ranges::copy_if(own.rdma_ports, std::back_inserter(order.rdma_ports), [&](const std::string& port) {
      return std::ranges::count(partner.rdma_ports, port) > 0;
    });
    const auto uplinks =
        static_cast<int>(own.pairing.leaf ? UplinksOf(evidence_.graph, *own.pairing.leaf, {}).size() : 0);
    if (order.rdma_ports.empty()) {
      order.flows = order.traces ? std::clamp(kTcpFlowsForEachUplink * uplinks, kFewestTcpFlowsAcross,
                                              kMostTcpFlowsAcross)
                                 : kTcpFlowsWithinLeaf;
    } else {
      order.flows = order.traces ? kRdmaRunsAcross : kRdmaRunsWithinLeaf;
    }
    return order;
  }

  // Half of a test says nothing: the other host may not have run at all.
  void TestPairs(const NodePairs& pairs, int round) {
    std::vector<std::future<Result<ResultFiles>>> answers;
    for (const auto& [one, other] : pairs) {
      PairOrder order = OrderFor(nodes_[one], nodes_[other], round);
      for (const std::size_t node : {one, other}) {
        answers.push_back(
            Ask(nodes_[node], {"check", "--pair", ToArgument(order)}, order.Deadline() + order.patience));
        std::swap(order.own, order.partner);
        order.first = false;
      }
    }
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const auto [one, other] = pairs[i];
      nodes_[one].pairing.met.insert(other);
      nodes_[other].pairing.met.insert(one);
      Result<ResultFiles> first = answers[2 * i].get();
      Result<ResultFiles> second = answers[2 * i + 1].get();
      if (!first) nodes_[one].trouble = first.error().message;
      if (!second) nodes_[other].trouble = second.error().message;
      if (!first || !second) continue;
      files_.merge(*first);
      files_.merge(*second);
    }
  }

  void NoteOutcomes() {
    // A host that has said why one of its transfers could not run keeps that.
    std::set<std::string> noted;
    for (const TestOfHost& test : evidence_.tests) {
      if (test.test == NodeTest::kBetweenHosts) noted.insert(evidence_.graph[test.part].name);
    }
    for (const TestedNode& node : nodes_) {
      if (!node.member || noted.contains(node.host)) continue;
      Results outcome(node.host, "pairs");
      if (node.pairing.standing) {
        outcome.Note(NodeTest::kBetweenHosts, TestStatus::kRan,
                     fmt::format("{}{}", node.rdma_ports.empty() ? "TCP on " + node.member->interface : "RDMA on " + Count(node.rdma_ports.size(), "port"),
                                 node.pairing.leaf ? "" : "; the cabling is unknown, so no uplink was tested by itself"));
      } else {
        outcome.Note(NodeTest::kBetweenHosts, TestStatus::kUnfinished,
                     node.trouble.empty() ? "it had no partner" : node.trouble);
      }
      files_.merge(outcome.Finish());
    }
  }

  const FleetCheck& check_;
  std::vector<TestedNode> nodes_;
  ResultFiles files_;
  Evidence evidence_;
  PairFindings findings_;
  std::set<std::set<std::string>> leaves_met_;
};

}  // namespace

Result<ResultFiles> CheckFleet(const FleetCheck& check) { return FleetChecker(check).Run(); }

}  // namespace walkdown::inline check
