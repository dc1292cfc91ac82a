#include "history/attempt_rows.h"

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "diagnose/catalogue.h"

namespace walkdown::inline history {

bool AttemptRow::Failed() const {
  if (!EndedEarly()) return false;
  if (!result->cause.empty()) return !CatalogueInUse()[result->cause].Is(CauseClass::kOutsideEnding);
  return true;
}

HostNumber JobHistory::Host(std::string_view name) {
  const auto [known, added] = numbers_.try_emplace(std::string(name), static_cast<HostNumber>(hosts_.size()));
  if (added) {
    hosts_.emplace_back(name);
    namesakes_[ShortHostName(name)].push_back(known->second);
  }
  return known->second;
}

std::string JobHistory::HostPart(HostNumber host) const {
  const std::string plain = ShortHostName(hosts_[host]);
  return "host/" + (namesakes_.at(plain).size() == 1 ? plain : hosts_[host]);
}

std::optional<HostNumber> JobHistory::FindHost(std::string_view name) const {
  if (const auto exact = numbers_.find(std::string(name)); exact != numbers_.end()) return exact->second;
  const auto found = namesakes_.find(ShortHostName(name));
  if (found == namesakes_.end() || found->second.size() != 1) return std::nullopt;
  return found->second.front();
}

std::string JobHistory::PartOf(const AttemptRow& row) const {
  switch (row.result->part_is) {
    case AttemptResult::PartIs::kTheJob: return "job/" + row.job;
    case AttemptResult::PartIs::kTheOnlyHost: return HostPart(row.hosts.front());
    case AttemptResult::PartIs::kNamed: break;
  }
  return row.result->part;
}

std::optional<HostNumber> JobHistory::BlamedHost(const AttemptRow& row) const {
  const AttemptResult& result = *row.result;
  if (!IsOfCluster(result)) return std::nullopt;
  if (result.part_is == AttemptResult::PartIs::kTheOnlyHost) return row.hosts.front();
  if (result.host.empty() || result.confidence == Confidence::kPossible) return std::nullopt;
  return FindHost(result.host);
}

bool IsOfCluster(const AttemptResult& result) {
  return !result.cause.empty() && result.owner != Owner::kJob && result.owner != Owner::kUnknown &&
         !CatalogueInUse()[result.cause].Is(CauseClass::kOutsideEnding);
}

void KeepWindow(JobHistory& history, const Interval& window) {
  if (window == Interval{}) return;
  const auto nothing_yet = std::make_shared<const AttemptResult>();
  for (AttemptRow& row : history.rows) {
    if (!row.start || row.start > window.to || row.End() <= window.to) continue;
    row.elapsed = window.to - *row.start;
    if (std::exchange(row.running, true)) continue;
    row.ending = Ending::kNone;
    row.state = "RUNNING";
    row.result = nothing_yet;
  }
  std::erase_if(history.rows, [&](const AttemptRow& row) { return !row.Overlaps(window); });
}

}  // namespace walkdown::inline history
