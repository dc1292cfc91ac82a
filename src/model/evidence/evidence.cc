#include "model/evidence/evidence.h"

#include <fmt/format.h>

namespace walkdown::inline model {

std::optional<PartIndex> FindRank(const Graph& graph, const Job& job, int number) {
  return number < 0 ? std::nullopt : graph.Find(fmt::format("rank/{}/{}", graph[job.part].name, number));
}

std::optional<PartIndex> FocusHost(const Evidence& evidence) {
  if (!evidence.focus) return std::nullopt;
  return evidence.graph.HostOf(evidence.graph.FarEnd(*evidence.focus).value_or(*evidence.focus));
}

std::optional<Duration> Elapsed(const Event& from, const Event& to) {
  if (from.time && to.time) return *to.time - *from.time;
  if (from.uptime && to.uptime && from.origin.source == to.origin.source &&
      from.before_reboot == to.before_reboot) {
    return *to.uptime - *from.uptime;
  }
  return std::nullopt;
}

std::string Cite(const Evidence& evidence, Origin origin) {
  const SourceReport& source = evidence.sources.at(origin.source);
  if (origin.line > 0 && origin.line <= source.queries.size()) return source.queries[origin.line - 1];
  const std::string& path = source.path;
  return origin.line == 0 ? path : fmt::format("{}:{}", path, origin.line);
}

std::set<PartIndex> TestedHosts(const Evidence& evidence) {
  std::set<PartIndex> hosts;
  for (const TestOfHost& test : evidence.tests) hosts.insert(test.part);
  return hosts;
}

}  // namespace walkdown::inline model
