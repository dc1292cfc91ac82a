#include "hooks/advice.h"

#include <set>

#include "base/host_list.h"

namespace walkdown::inline hooks {

std::string Advice::Words() const {
  if (kind == Kind::kStop) return "stop";
  if (kind == Kind::kRetry) return "retry";
  return avoid.empty() ? "retry-elsewhere" : "retry-elsewhere " + CompressHostList(avoid);
}

Advice AdviseOn(const Verdict& verdict, const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  std::set<std::string> avoid;
  Advice advice;
  for (const Finding& finding : verdict.findings) {
    if (finding.role != Role::kRootCause) continue;
    if (finding.rerun == Rerun::kFailsAgain ||
        (finding.owner == Owner::kJob && finding.rerun != Rerun::kHelps))
      return {};
    if (advice.kind == Advice::Kind::kStop) advice.kind = Advice::Kind::kRetry;
    if (finding.rerun != Rerun::kHelpsElsewhere) continue;
    advice.kind = Advice::Kind::kRetryElsewhere;
    const std::optional<PartIndex> part = graph.Find(finding.part);
    std::optional<PartIndex> host = part ? graph.HostOf(*part) : std::nullopt;
    if (!host && evidence.job && evidence.job->hosts.size() == 1 && finding.owner == Owner::kHardware)
      host = *evidence.job->hosts.begin();
    if (host && !graph[*host].unnamed) avoid.insert(graph[*host].name);
  }
  advice.avoid.assign(avoid.begin(), avoid.end());
  return advice;
}

}  // namespace walkdown::inline hooks
