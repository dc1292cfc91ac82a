#include "server/attribution.h"

#include "sources/case.h"

namespace walkdown::inline server {

void Attribution::Learn(const Scope& scope, Time now) {
  Case read{.question = {.job = scope.job ? scope.job->id : "", .today = now}};
  if (!Gather(stores_, scope, {}, [&](Observations source) { read.sources.push_back(std::move(source)); }))
    return;
  const Result<Evidence> evidence = ResolveCase(std::move(read));
  if (!evidence) return;
  const Graph& graph = evidence->graph;
  for (const PartIndex nic : graph.OfKind(PartKind::kNic)) {
    const PartIndex host = graph.HostOf(nic).value_or(nic);
    AddressOwner owner{.host = graph[host].Id(), .nic = graph[nic].Id()};
    for (const Edge& sends : graph.To(nic, EdgeKind::kSendsVia)) {
      for (const Edge& runs : graph.To(sends.from, EdgeKind::kRunsOn))
        owner.ranks.push_back(graph[runs.from].Id());
    }
    if (scope.job) owner.job = "job/" + scope.job->id;
    // Of the jobs that share a host, the one with a rank behind the NIC is its owner.
    for (const std::string& address : graph[nic].ip_addresses) {
      if (AddressOwner& known = owners_[address];
          known.nic.empty() || (known.ranks.empty() && !owner.ranks.empty()))
        known = owner;
    }
  }
}

AddressOwner Attribution::OwnerOf(const std::string& address, Time now) {
  const std::scoped_lock lock(mutex_);
  if (now - since_ > 30s) {
    since_ = now;
    owners_.clear();
  }
  if (const auto known = owners_.find(address); known != owners_.end()) return known->second;
  const std::vector<Scope> scopes = ScopesOfAddress(fleet_, address, now);
  if (scopes.empty()) return {};
  for (const Scope& scope : scopes) Learn(scope, now);
  return owners_[address];
}

}  // namespace walkdown::inline server
