// The speed of each part in a test within its host: against the spec, or else against the host's like parts
// and those of like hosts.
#include <fmt/format.h>

#include <algorithm>

#include "base/statistics.h"
#include "base/text.h"
#include "diagnose/localise/node_profile.h"
#include "diagnose/rules/likeness.h"
#include "diagnose/rules/registry.h"

/// @rules What `check` calls a fault
/// - Within a node, a part is at fault when its speed is under {kShareOfSiblings percent} of the median of
///   {kFewestSiblings} or more like parts. So is a GPU whose results differ from most others', or from its
///   own. Two GPUs that disagree leave the verdict inconclusive. ACS, and little locked memory beside RDMA,
///   are warnings.
/// - Among {kFewestLikeHosts} or more nodes with as many GPUs of one model, a speed under
///   {kShareOfNorm percent} of their median is a fault. So are a port, NVLinks or ACS that differ from two
///   thirds of them. Another version is a warning.
/// - A spec replaces both comparisons. A speed under {kShareOfNorm percent} of it is a fault. So are fewer
///   GPUs or NVLinks, ACS, a missing mount, and a port that is missing, down or slower. Another version and a
///   lower limit are warnings.
/// - Each speed is measured twice, and the better one counts. A GPU counts by its best copy with any partner,
///   so one slow link between two GPUs does not show.

namespace walkdown::inline diagnose {
namespace {

// Azure's floors for eight H100s are 87% to 95% of what healthy ones reach. A bus that trained one step down
// gives 50%.
constexpr double kShareOfNorm = 0.8;
// GPUs of one host also differ by their distance from the CPU.
constexpr double kShareOfSiblings = 0.7;
constexpr std::size_t kFewestSiblings = 4;
constexpr std::size_t kFewestLikeHosts = 3;
// One queue pair fills its link, unless the bus or the far end is slower.
constexpr double kShareOfPortRate = 0.5;

struct SpeedNorm {
  double bytes_per_second = 0;
  double share = 0;
  std::string whose;
  Origin origin;
};

std::string Gigabytes(double bytes_per_second) { return Figure(bytes_per_second / 1e9) + " GB/s"; }

class SpeedJudge {
 public:
  explicit SpeedJudge(const RuleInput& input)
      : input_(input), graph_(input.graph), profiles_(ProfilesOfNodes(input.evidence)) {
    for (const auto& [host, node] : profiles_) {
      for (const auto& [key, entry] : node) {
        if (entry.key == SpecKey::kSpeed && !BuildOf(node).first.empty())
          like_hosts_[{BuildOf(node), entry.name}].push_back(entry.number * 1e9);
      }
    }
  }

  Judgements Judge() {
    std::map<std::tuple<PartIndex, NodeTest, std::string>, std::vector<const Speed*>> siblings;
    for (const auto& [key, speed] : BestSpeedsOf(input_.evidence)) {
      const Part& part = graph_[speed->part];
      const std::string kind = fmt::format("{} {} {}", part.model, PropertyValue(part, kAdapterTypeProperty),
                                           PropertyValue(part, "link speed"));
      if (const std::optional<PartIndex> host = graph_.HostOf(speed->part);
          host && speed->test != NodeTest::kTcpLoopback)
        siblings[{*host, speed->test, kind}].push_back(speed);
    }
    for (const auto& [key, speeds] : siblings) JudgeSiblings(std::get<PartIndex>(key), speeds);
    return std::move(out_);
  }

 private:
  std::optional<SpeedNorm> NormFor(PartIndex host, const Speed& speed, const NodeProfile& spec,
                                   const std::vector<double>& siblings) {
    const std::string name = SpecNameOf(graph_, speed);
    if (const auto entry = spec.find({SpecKey::kSpeed, name}); entry != spec.end())
      return SpeedNorm{entry->second.number * 1e9, kShareOfNorm, "the spec has", entry->second.origin};
    if (const std::vector<double>& peers = like_hosts_[{BuildOf(profiles_.at(host)), name}];
        peers.size() >= kFewestLikeHosts)
      return SpeedNorm{Median(peers).value_or(0), kShareOfNorm,
                       "the median of " + Count(peers.size(), "like host") + " is", speed.origin};
    if (siblings.size() >= kFewestSiblings)
      return SpeedNorm{Median(siblings).value_or(0), kShareOfSiblings,
                       fmt::format("the median of the host's {} like parts is", siblings.size()),
                       speed.origin};
    const std::optional<Reading> rate = input_.series.Latest(speed.part, Signal::kLinkRate);
    if (!rate || speed.test != NodeTest::kBetweenHosts) return std::nullopt;
    return SpeedNorm{rate->value * 1e9 / 8, kShareOfPortRate, "its port's rate is", rate->origin};
  }

  void JudgeSiblings(PartIndex host, const std::vector<const Speed*>& speeds) {
    std::vector<double> levels;
    for (const Speed* const speed : speeds) levels.push_back(speed->bytes_per_second);
    const NodeProfile spec = SpecFor(input_.evidence, profiles_.at(host));
    std::vector<Suspect> slow;
    for (const Speed* const speed : speeds) {
      const std::optional<SpeedNorm> norm = NormFor(host, *speed, spec, levels);
      if (!norm) continue;
      Suspect suspect = SlowIn(*speed, *norm);
      if (speed->bytes_per_second >= norm->share * norm->bytes_per_second) {
        out_.checked[suspect.cause].insert(speed->part);
      } else if (speed->test == NodeTest::kBetweenHosts) {
        // The far end or the path may be the slow one.
        out_.doubts.push_back(
            {"link.degraded"_cause,
             {Layer::kNic, suspect.facts[0].text + "; " + suspect.facts[1].text, speed->origin}});
      } else {
        slow.push_back(std::move(suspect));
      }
    }
    if (slow.size() > 1 && slow.size() == speeds.size()) {
      slow.resize(1);
      slow[0].part = host;
      slow[0].predicate = fmt::format("is slow in {} on all {} of its like parts",
                                      Describe(speeds[0]->test).words, speeds.size());
    }
    std::ranges::move(slow, std::back_inserter(out_.suspects));
  }

  Suspect SlowIn(const Speed& speed, const SpeedNorm& norm) const {
    const bool is_nic = graph_[speed.part].kind == PartKind::kNic;
    const Layer layer = is_nic ? Layer::kNic : Layer::kGpu;
    const std::string predicate = fmt::format(
        "{}reaches only {} in {}",
        speed.device.empty() ? "" : fmt::format("has a GPU, the tool's device {}, that ", speed.device),
        Gigabytes(speed.bytes_per_second), Describe(speed.test).words);
    Suspect suspect{
        .cause = is_nic ? "pcie.degraded"_cause : "gpu.diagnostic"_cause,
        .part = speed.part,
        .effect = {.harm = Harm::kSlows, .exposure = Exposure::kCertain},
        .facts = {{layer, fmt::format("{} {}", Spoken(graph_, speed.part), predicate), speed.origin},
                  {layer, fmt::format("{} {}", norm.whose, Gigabytes(norm.bytes_per_second)), norm.origin}},
        .predicate = predicate,
        .joins_its_like = true};
    if (!is_nic)
      suspect.stands_down_for = {
          speed.test == NodeTest::kAllReduce ? Reach::kDevice : Reach::kPart,
          {"pcie.degraded"_cause, "nvlink.down"_cause, "nvlink.degraded"_cause, "config.pcie"_cause}};
    return suspect;
  }

  const RuleInput& input_;
  const Graph& graph_;
  std::map<PartIndex, NodeProfile> profiles_;
  std::map<std::pair<std::pair<std::string, double>, std::string>, std::vector<double>> like_hosts_;
  Judgements out_;
};

Judgements JudgeTestSpeeds(const RuleInput& input) {
  return input.evidence.speeds.empty() ? Judgements() : SpeedJudge(input).Judge();
}

}  // namespace

Rule TestSpeedsRule() { return {{}, JudgeTestSpeeds}; }

}  // namespace walkdown::inline diagnose
