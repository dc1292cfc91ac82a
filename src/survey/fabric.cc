// The fabric as a whole: its cables against their plan, and hash polarisation.
#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>

#include "diagnose/localise/routes.h"
#include "survey/topology.h"

namespace walkdown::inline survey {
namespace {

// The chance of raising one false alarm in a whole survey.
constexpr double kFalseAlarms = 0.001;

// The chance that one of `ports` fair ports gets a count of `flows` at least as far to that side of its
// share.
double Tail(std::size_t count, std::size_t flows, std::size_t ports) {
  const boost::math::binomial fair(static_cast<double>(flows), 1 / static_cast<double>(ports));
  const auto seen = static_cast<double>(count);
  return seen < mean(fair) ? cdf(fair, seen) : cdf(complement(fair, seen - 1));
}

// When two tiers hash alike, the second sees only the flows that the first sent one way, and sends them all
// one way too.
void FindPolarisation(const Evidence& evidence, std::optional<Time> at, FabricSurvey& survey) {
  const Graph& graph = evidence.graph;
  Routes routes(graph, at);
  std::map<std::vector<PartIndex>, std::map<PartIndex, std::size_t>> groups;
  for (const Flow& flow : evidence.flows) {
    const std::optional<PartIndex> device = graph[flow.egress].parent;
    if (!device || !flow.receiver || !SeenAround(flow, at)) continue;
    const std::vector<PartIndex> ports = routes.NextHops(*device, *flow.receiver);
    if (ports.size() > 1 && std::ranges::count(ports, flow.egress) > 0) ++groups[ports][flow.egress];
  }
  survey.groups_tested = groups.size();
  for (auto& [ports, counts] : groups) {
    std::size_t flows = 0;
    for (const PartIndex port : ports) flows += counts[port];
    const double threshold = kFalseAlarms / static_cast<double>(2 * ports.size() * groups.size());
    // With thousands of flows, a skew too slight to matter is still no accident.
    const double share = static_cast<double>(flows) / static_cast<double>(ports.size());
    const auto skewed = [&, total = flows, ways = ports.size()](const auto& port) {
      return std::abs(static_cast<double>(port.second) - share) > share / 2 &&
             Tail(port.second, total, ways) < threshold;
    };
    if (std::ranges::none_of(counts, skewed)) continue;
    Polarisation& found = survey.polarised.emplace_back(
        Polarisation{.device = graph[graph[ports.front()].parent.value_or(ports.front())].Id()});
    for (const auto& [port, count] : counts) found.flows.emplace_back(graph[port].Id(), count);
  }
}

void Reconcile(const Evidence& evidence, std::optional<Time> at, FabricSurvey& survey) {
  const Graph& graph = evidence.graph;
  std::set<std::optional<PartIndex>> reporting;
  for (const PartIndex link : graph.OfKind(PartKind::kLink)) {
    const std::vector<Edge> found = graph.To(link, EdgeKind::kCabled, at);
    // LLDP's own end comes first. The far device may never have been asked.
    if (!found.empty()) reporting.insert(graph[found.front().from].parent);
    survey.found += found.empty() ? 0U : 1U;
    survey.planned += graph.To(link, EdgeKind::kPlanned).empty() ? 0U : 1U;
  }
  for (const PartIndex link :
       survey.planned == 0 ? std::vector<PartIndex>() : graph.OfKind(PartKind::kLink)) {
    const std::vector<Edge> found = graph.To(link, EdgeKind::kCabled, at);
    const std::vector<Edge> planned = graph.To(link, EdgeKind::kPlanned);
    if (!found.empty() && !planned.empty()) {
      ++survey.as_planned;
    } else if (!found.empty()) {
      CableDifference difference{
          .state = "unplanned", .found = graph[link].Id(), .source = Cite(evidence, found.front().origin)};
      for (const PartIndex end : graph.Ends(link)) {
        for (const Edge& plan : graph.From(end, EdgeKind::kPlanned))
          std::tie(difference.state, difference.planned) = std::pair("miscabled", graph[plan.to].Id());
      }
      survey.differences.push_back(std::move(difference));
    } else if (!planned.empty() && std::ranges::all_of(planned, [&](const Edge& end) {
                 return graph.From(end.from, EdgeKind::kCabled, at).empty();
               })) {
      const bool asked = std::ranges::any_of(
          planned, [&](const Edge& end) { return reporting.contains(graph[end.from].parent); });
      if (asked)
        survey.differences.push_back({.state = "missing",
                                      .planned = graph[link].Id(),
                                      .source = Cite(evidence, planned.front().origin)});
      survey.unverified += asked ? 0U : 1U;
    }
  }
}

}  // namespace

FabricSurvey SurveyFabric(const Evidence& evidence, std::optional<Time> at) {
  FabricSurvey survey{.hosts = evidence.graph.OfKind(PartKind::kHost).size(),
                      .switches = evidence.graph.OfKind(PartKind::kSwitch).size()};
  Reconcile(evidence, at, survey);
  FindPolarisation(evidence, at, survey);
  return survey;
}

}  // namespace walkdown::inline survey
