#include "diagnose/localise/slow_pairs.h"

#include <algorithm>
#include <set>

#include "base/statistics.h"

namespace walkdown::inline diagnose {
namespace {

// An adapter fills its link to within a few percent. TCP goes as fast as the core that it happens to run on.
constexpr double kSlowShareWithRdma = 0.75;
constexpr double kSlowShareWithTcp = 0.55;

// Transfers that should be as fast as each other: by transport, by whether they leave their leaf, and by
// rate.
using TransferClass = std::tuple<bool, bool, double>;

struct RatedTransfer {
  const Transfer* transfer = nullptr;
  double usual = 0;

  double Speed() const { return transfer->bytes_per_second; }
  bool IsSlow() const { return Speed() < usual * (transfer->rdma ? kSlowShareWithRdma : kSlowShareWithTcp); }
};
using TransfersByEnds = std::map<std::pair<PairEnd, PairEnd>, std::vector<RatedTransfer>>;

bool LeavesItsLeaf(const Graph& graph, const Transfer& transfer) {
  return LeafOfNic(graph, transfer.sender) != LeafOfNic(graph, transfer.receiver);
}

TransferClass ClassOf(const Evidence& evidence, const Transfer& transfer) {
  const auto rate = [&](PartIndex nic) {
    return evidence.series.Latest(nic, Signal::kLinkRate).value_or(Reading{}).value;
  };
  return {transfer.rdma, LeavesItsLeaf(evidence.graph, transfer),
          std::min(rate(transfer.sender), rate(transfer.receiver))};
}

std::map<PairEnd, PairRecord> SettleStandings(const std::vector<PairTrial>& trials) {
  std::map<PairEnd, PairRecord> records;
  for (const PairTrial& trial : trials) {
    for (const PairEnd& end : {trial.from, trial.to}) {
      PairRecord& record = records[end];
      if (trial.slow) record.slow.push_back(trial);
      if (!trial.slow) record.standing = PairStanding::kPassed;
    }
  }
  for (auto& [end, record] : records) {
    std::set<PartIndex> partners;
    bool any_passed = false;
    for (const PairTrial& trial : record.slow) {
      const PairEnd& partner = end.sends ? trial.to : trial.from;
      partners.insert(partner.part);
      any_passed = any_passed || records.at(partner).standing == PairStanding::kPassed;
    }
    if (record.standing == PairStanding::kSuspect && partners.size() > 1 && any_passed)
      record.standing = PairStanding::kBlamed;
  }
  return records;
}

// One fast connection shows that both NICs work, whatever paths the others took.
std::vector<PairTrial> TrialsOfNics(const TransfersByEnds& by_ends) {
  std::vector<PairTrial> trials;
  for (const auto& [ends, transfers] : by_ends) {
    const RatedTransfer& best = *std::ranges::max_element(transfers, {}, &RatedTransfer::Speed);
    trials.push_back({ends.first, ends.second, best.IsSlow(), best.usual, best.transfer});
  }
  return trials;
}

// Several links may lie behind one end, and only some connections then take the bad one.
std::vector<PairTrial> TrialsOfUplinks(const TransfersByEnds& by_ends) {
  std::vector<PairTrial> trials;
  for (const auto& [ends, transfers] : by_ends) {
    const auto slow = std::ranges::count_if(transfers, &RatedTransfer::IsSlow);
    const RatedTransfer& worst = *std::ranges::min_element(transfers, {}, &RatedTransfer::Speed);
    trials.push_back(
        {ends.first, ends.second, slow > 1 || slow == std::ssize(transfers), worst.usual, worst.transfer});
  }
  return trials;
}

std::optional<PartIndex> SpineOf(const Graph& graph, PartIndex leaf, const Transfer& transfer) {
  const auto spine = std::ranges::find_if(
      transfer.hops, [&](PartIndex hop) { return !UplinksOf(graph, leaf, hop).empty(); });
  return spine == transfer.hops.end() ? std::nullopt : std::optional(*spine);
}

}  // namespace

std::optional<PartIndex> LeafOfNic(const Graph& graph, PartIndex nic) {
  if (const std::optional<PartIndex> port = graph.FarEnd(nic); port && graph[*port].kind == PartKind::kPort)
    return graph[*port].parent;
  const std::vector<Edge> above = graph.From(graph.HostOf(nic).value_or(nic), EdgeKind::kUnder);
  return above.empty() ? std::nullopt : std::optional(above.front().to);
}

std::vector<PartIndex> UplinksOf(const Graph& graph, PartIndex leaf, std::optional<PartIndex> spine) {
  std::vector<PartIndex> links;
  for (const PartIndex port : graph.Children(leaf, PartKind::kPort)) {
    const std::optional<PartIndex> far = graph.FarEnd(port);
    const std::optional<Edge> cable = graph.CableAt(port);
    if (far && cable && graph[*far].kind == PartKind::kPort && (!spine || graph[*far].parent == spine))
      links.push_back(cable->to);
  }
  return links;
}

PairFindings FindSlowPairs(const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  std::map<TransferClass, std::vector<double>> speeds;
  std::set<std::pair<PartIndex, PartIndex>> pairs;
  for (const Transfer& transfer : evidence.transfers) {
    if (transfer.bytes_per_second > 0)
      speeds[ClassOf(evidence, transfer)].push_back(transfer.bytes_per_second);
    pairs.insert(std::minmax(transfer.sender, transfer.receiver));
  }
  // A slow end takes part in more transfers than any other, so the usual speed is a high quantile.
  std::map<TransferClass, double> usual;
  for (const auto& [kind, levels] : speeds) usual[kind] = Quantile(levels, 0.85).value_or(0);

  PairFindings findings{.has_reference = pairs.size() > 1 && !speeds.empty()};
  std::vector<RatedTransfer> rated;
  TransfersByEnds between_nics;
  for (const Transfer& transfer : evidence.transfers) {
    const TransferClass kind = ClassOf(evidence, transfer);
    // No adapter that works stays under half of its port's rate.
    const double by_rate = transfer.rdma ? std::get<double>(kind) * 1e9 / 8 * 0.5 / kSlowShareWithRdma : 0;
    findings.has_reference = findings.has_reference || by_rate > 0;
    rated.push_back({&transfer, std::max({usual[kind], by_rate, 1.0})});
    between_nics[{{.part = transfer.sender, .sends = true}, {.part = transfer.receiver}}].push_back(
        rated.back());
  }
  findings.nics = SettleStandings(TrialsOfNics(between_nics));

  const auto passed = [&](PartIndex nic, bool sends) {
    return findings.nics.at({nic, {}, sends}).standing == PairStanding::kPassed;
  };
  TransfersByEnds between_leaves;
  for (const RatedTransfer& one : rated) {
    const Transfer& transfer = *one.transfer;
    const std::optional<PartIndex> from = LeafOfNic(graph, transfer.sender);
    const std::optional<PartIndex> to = LeafOfNic(graph, transfer.receiver);
    if (from && to && from != to && passed(transfer.sender, true) && passed(transfer.receiver, false))
      between_leaves[{{*from, SpineOf(graph, *from, transfer), true},
                      {*to, SpineOf(graph, *to, transfer), false}}]
          .push_back(one);
  }
  // Routers limit their answers, so a trace fails now and then beside others that work.
  std::set<std::pair<PartIndex, PartIndex>> traced;
  for (const auto& [ends, transfers] : between_leaves) {
    if (ends.first.spine && ends.second.spine) traced.emplace(ends.first.part, ends.second.part);
  }
  std::erase_if(between_leaves, [&](const auto& entry) {
    const auto& [from, to] = entry.first;
    return !(from.spine && to.spine) && traced.contains({from.part, to.part});
  });
  findings.uplinks = SettleStandings(TrialsOfUplinks(between_leaves));
  return findings;
}

}  // namespace walkdown::inline diagnose
