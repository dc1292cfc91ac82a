// Names the part behind an end that was slow with two partners: a host, its cable, an uplink or a switch.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/localise/node_profile.h"
#include "diagnose/localise/slow_pairs.h"
#include "diagnose/rules/registry.h"

/// @rules What `check` calls a fault between nodes
/// A transfer is slow under {kSlowShareWithRdma percent} of the usual speed with RDMA, and
/// {kSlowShareWithTcp percent} with TCP. The usual speed is that of transfers at the same port rate that
/// cross as many leaves. RDMA under half of the port's rate is slow too. What is slow with two partners gives
/// the verdict:
///
/// - One NIC is `link.degraded` on its cable. Its host is drained, unless an uplink could be the cause.
/// - A host that is also slow in TCP to itself is `host.cpu`, and is drained.
/// - A host whose RDMA ports are all slow is `pcie.degraded`, and is drained.
/// - A NIC that passes no traffic is `config.network`.
/// - All hosts of a leaf are `link.degraded` on that switch.
/// - The connections through one uplink are `link.degraded` on that link.

namespace walkdown::inline diagnose {
namespace {

constexpr std::size_t kTransfersQuoted = 4;

std::string Bits(double bytes_per_second) {
  const double bits = 8 * bytes_per_second;
  return bits < 1e9 ? Figure(bits / 1e6) + " Mb/s" : Figure(bits / 1e9) + " Gb/s";
}

class TransferJudge {
 public:
  explicit TransferJudge(const RuleInput& input)
      : input_(input), graph_(input.graph), findings_(FindSlowPairs(input.evidence)) {
    for (const auto& [key, speed] : BestSpeedsOf(input.evidence)) {
      if (speed->test == NodeTest::kTcpLoopback) loopbacks_[speed->part] = speed;
    }
  }

  Judgements Judge() {
    if (!findings_.has_reference) {
      out_.doubts.push_back(
          {"link.degraded"_cause,
           {Layer::kNic,
            fmt::format("transfers ran at {}, and no other pair of hosts shows what is usual",
                        Bits(input_.evidence.transfers.front().bytes_per_second)),
            input_.evidence.transfers.front().origin}});
      return std::move(out_);
    }
    for (const auto& [end, record] : findings_.nics) Sort(end, record, blamed_nics_[end.part]);
    std::erase_if(blamed_nics_, [](const auto& entry) { return entry.second.empty(); });
    for (const auto& [nic, trials] : blamed_nics_) JudgeNic(nic, trials);
    std::map<std::pair<PartIndex, std::optional<PartIndex>>, std::vector<PairTrial>> uplinks;
    for (const auto& [end, record] : findings_.uplinks) Sort(end, record, uplinks[{end.part, end.spine}]);
    for (const auto& [ends, trials] : uplinks) {
      if (!trials.empty()) JudgeUplink(ends.first, ends.second, trials);
    }
    DoubtTheRest(findings_.nics);
    DoubtTheRest(findings_.uplinks);
    return std::move(out_);
  }

 private:
  void Sort(const PairEnd& end, const PairRecord& record, std::vector<PairTrial>& blamed) {
    if (record.standing == PairStanding::kPassed) out_.checked["link.degraded"_cause].insert(end.part);
    if (record.standing == PairStanding::kBlamed) std::ranges::copy(record.slow, std::back_inserter(blamed));
  }

  // A slow transfer stays open unless one of its ends is blamed, or both have been fast since.
  void DoubtTheRest(const std::map<PairEnd, PairRecord>& records) {
    for (const auto& [end, record] : records) {
      const auto open = std::ranges::find_if(record.slow, [&](const PairTrial& trial) {
        return records.at(trial.from).standing != PairStanding::kBlamed &&
               records.at(trial.to).standing != PairStanding::kBlamed;
      });
      if (record.standing == PairStanding::kSuspect && open != record.slow.end() &&
          quoted_.size() < kTransfersQuoted && quoted_.insert(open->shown).second)
        out_.doubts.push_back({"link.degraded"_cause, Told(*open)});
    }
  }

  Fact Told(const PairTrial& trial) const {
    const Transfer& transfer = *trial.shown;
    const std::string via = trial.from.spine ? " through " + graph_[*trial.from.spine].name : "";
    const std::string result = transfer.bytes_per_second > 0 ? fmt::format("ran at {}, where {} is usual",
                                                                           Bits(transfer.bytes_per_second),
                                                                           Bits(trial.usual_bytes_per_second))
                                                             : "did not get through";
    return {Layer::kNic,
            fmt::format("{} from {} to {}{} {}", transfer.rdma ? "RDMA" : "TCP", graph_[transfer.sender].name,
                        graph_[transfer.receiver].name, via, result),
            transfer.origin};
  }

  Suspect& Raise(CauseId cause, PartIndex part, std::string predicate, const std::vector<PairTrial>& trials) {
    Suspect& suspect =
        out_.suspects.emplace_back(Suspect{.cause = cause,
                                           .part = part,
                                           .effect = {.harm = Harm::kSlows, .exposure = Exposure::kCertain},
                                           .predicate = std::move(predicate),
                                           .joins_its_like = true});
    for (const PairTrial& trial : std::span(trials).first(std::min(trials.size(), kTransfersQuoted)))
      suspect.facts.push_back(Told(trial));
    return suspect;
  }

  // Whether every tested NIC for which `belongs` holds is blamed, and they are several.
  bool AllBlamed(const auto& belongs) const {
    std::set<PartIndex> nics;
    for (const auto& [end, record] : findings_.nics) {
      if (belongs(end.part)) nics.insert(end.part);
    }
    return nics.size() > 1 &&
           std::ranges::all_of(nics, [&](PartIndex nic) { return blamed_nics_.contains(nic); });
  }

  void JudgeNic(PartIndex nic, const std::vector<PairTrial>& trials) {
    const PartIndex host = graph_.HostOf(nic).value_or(nic);
    const std::optional<PartIndex> leaf = LeafOfNic(graph_, nic);
    const auto loopback = loopbacks_.find(host);
    const auto unreached = [](const PairTrial& trial) { return trial.shown->bytes_per_second == 0; };
    if (std::ranges::all_of(trials, unreached)) {
      Raise("config.network"_cause, host,
            fmt::format("cannot exchange test traffic through {}", graph_[nic].label), trials)
          .action = "Check the host's firewall, routes and addresses on that interface.";
    } else if (loopback != loopbacks_.end() &&
               loopback->second->bytes_per_second < trials.front().usual_bytes_per_second) {
      Suspect& suspect =
          Raise("host.cpu"_cause, host, "is too slow to fill its link, with two different partners", trials);
      suspect.action =
          "Drain the host, and look for what takes its CPUs or throttles its network stack. Its cable is not "
          "at fault.";
      suspect.Corroborate({Layer::kHost,
                           fmt::format("TCP within {} reaches only {}", graph_[host].name,
                                       Bits(loopback->second->bytes_per_second)),
                           loopback->second->origin});
    } else if (AllBlamed([&](PartIndex other) { return graph_.HostOf(other) == host; })) {
      Raise("pcie.degraded"_cause, host, "is slow on every adapter, with two different partners", trials)
          .action =
          "Drain the host, and compare its BIOS, IOMMU and PCIe settings with another's. Its cables are not "
          "at fault.";
    } else if (leaf && AllBlamed([&](PartIndex other) { return LeafOfNic(graph_, other) == leaf; })) {
      Raise("link.degraded"_cause, *leaf, "is slow for every host under it", trials).action =
          "Check the switch and its uplinks. Drain no host.";
    } else {
      Suspect& suspect =
          Raise("link.degraded"_cause, input_.LinkAt(nic, {}), "is slow with two different partners", trials);
      const auto within_leaf = [&](const PairTrial& trial) {
        return LeafOfNic(graph_, trial.from.part) == LeafOfNic(graph_, trial.to.part);
      };
      if (leaf ? std::ranges::any_of(trials, within_leaf) : blamed_nics_.size() == 1) return;
      suspect.spares_host = true;
      suspect.action =
          "Leave the host in service: an uplink could be the slow part. Test it against another host of its "
          "own switch.";
    }
  }

  void JudgeUplink(PartIndex leaf, std::optional<PartIndex> spine, const std::vector<PairTrial>& trials) {
    const std::vector<PartIndex> links = UplinksOf(graph_, leaf, spine);
    if (links.size() == 1) {
      Raise("link.degraded"_cause, links.front(), "is slow toward two different leaves", trials);
      return;
    }
    std::vector<std::string> names;
    for (const PartIndex link : links) names.push_back(graph_[link].name);
    Raise("link.degraded"_cause, leaf, "has an uplink that is slow toward two different leaves", trials)
        .action = fmt::format("Read the rate and the error counters of its uplinks{}{}. Drain no host.",
                              names.empty() ? "" : ": ", Excerpt(Join(names, ", "), 400));
  }

  const RuleInput& input_;
  const Graph& graph_;
  PairFindings findings_;
  std::map<PartIndex, const Speed*> loopbacks_;
  std::map<PartIndex, std::vector<PairTrial>> blamed_nics_;
  std::set<const Transfer*> quoted_;
  Judgements out_;
};

Judgements JudgeTransfers(const RuleInput& input) {
  return input.evidence.transfers.empty() ? Judgements() : TransferJudge(input).Judge();
}

}  // namespace

Rule SlowTransfersRule() { return {{}, JudgeTransfers}; }

}  // namespace walkdown::inline diagnose
