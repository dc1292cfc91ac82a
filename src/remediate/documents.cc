#include "remediate/documents.h"

namespace walkdown::inline remediate {
namespace {

Json FaultJson(const NodeFault& fault) {
  return {{"source", fault.source},
          {"incident", fault.incident == 0 ? Json() : Json(fault.incident)},
          {"cause", fault.cause},
          {"class", fault.fault_class},
          {"part", fault.part},
          {"summary", fault.summary},
          {"onset", Rfc3339(fault.onset)},
          {"detected", Rfc3339(fault.detected)}};
}

std::int64_t PeakOutOfService(const std::vector<Plan>& plans) {
  std::multimap<Time, int> changes;
  for (const Plan& plan : plans) {
    if (!plan.cordoned) continue;
    changes.emplace(*plan.cordoned + 1us, 1);
    if (plan.phase == Phase::kEnded) changes.emplace(plan.since, -1);
  }
  std::int64_t out = 0;
  std::int64_t peak = 0;
  for (const auto& [time, change] : changes) peak = std::max(peak, out += change);
  return peak;
}

}  // namespace

Json PlanJson(const Plan& plan) {
  const bool ended = plan.phase == Phase::kEnded;
  return {{"id", plan.id},
          {"dry_run", plan.dry_run},
          {"host", TextOrNull(plan.host())},
          {"node", TextOrNull(plan.node)},
          {"reached", ToString(plan.reached)},
          {"phase", ToString(plan.phase)},
          {"since", Rfc3339(plan.since)},
          {"why", TextOrNull(plan.waiting)},
          {"needs_approval", TextOrNull(plan.approved_until == Time() && !plan.dry_run ? plan.awaits : "")},
          {"outcome", TextOrNull(plan.outcome)},
          {"opened", Rfc3339(plan.opened)},
          {"cordoned", TimeJson(plan.cordoned)},
          {"ended", ended ? Json(Rfc3339(plan.since)) : Json()},
          {"actions", ArrayOf(plan.actions, [](Action action) { return ToString(action); })},
          {"evidence", TextOrNull(plan.dry_run ? "" : plan.evidence)},
          {"faults", ArrayOf(plan.faults, FaultJson)}};
}

Json EntryJson(const LedgerEntry& entry) {
  return {{"time", Rfc3339(entry.time)},
          {"plan", entry.plan == 0 ? Json() : Json(entry.plan)},
          {"dry_run", entry.dry_run},
          {"host", TextOrNull(entry.host)},
          {"what", entry.what},
          {"why", entry.why},
          {"owner", TextOrNull(entry.owner)},
          {"credential", TextOrNull(entry.credential)}};
}

Json FunnelJson(const Funnel& funnel) {
  Json json = Json::object();
  for (std::size_t i = 0; i < funnel.size(); ++i) json[std::string(kMilestoneNames.at(i))] = funnel.at(i);
  return json;
}

Json MttrJson(const std::map<std::string, RepairTimes>& times) {
  Json json = Json::object();
  for (const auto& [name, one] : times) json[name] = std::round(one.seconds / static_cast<double>(one.count));
  return json;
}

Result<Json> RemediationReport(Ledger& ledger, bool dry_run, Time since) {
  Result<std::vector<Plan>> plans = ledger.OpenPlans();
  TRY_ASSIGN(const std::vector<Plan> ended, plans ? ledger.EndedPlans(since) : plans);
  TRY_ASSIGN(const std::vector<LedgerEntry> entries, ledger.History(0, since));
  plans->insert(plans->end(), ended.begin(), ended.end());
  std::erase_if(*plans,
                [&](const Plan& plan) { return plan.dry_run != dry_run || plan.outcome == "joined"; });
  const std::int64_t peak = PeakOutOfService(*plans);

  Funnel funnel{};
  std::map<std::string, RepairTimes> times;
  std::map<std::string, std::int64_t> outcomes;
  std::map<std::string, std::int64_t> actions;
  std::erase_if(*plans, [&](const Plan& plan) { return plan.faults.back().detected < since; });
  for (const Plan& plan : *plans) {
    for (const Action action : plan.actions) ++actions[std::string(ToString(action))];
    for (const NodeFault& fault : plan.faults) {
      if (fault.detected < since) continue;
      for (std::size_t i = 0; i <= static_cast<std::size_t>(plan.reached); ++i) ++funnel.at(i);
      ++outcomes[plan.outcome.empty() ? "open" : plan.outcome];
      if (!plan.back) continue;
      ++times[fault.fault_class].count;
      times[fault.fault_class].seconds += Seconds(*plan.back - fault.detected);
    }
  }
  std::ranges::sort(*plans, std::greater(), &Plan::id);
  const auto is_trip = [&](const LedgerEntry& entry) {
    return entry.dry_run == dry_run && entry.trips_breaker;
  };
  return Json{{"schema", "walkdown.remediation-report/1"},
              {"dry_run", dry_run},
              {"from", Rfc3339(since)},
              {"funnel", FunnelJson(funnel)},
              {"peak_out_of_service", peak},
              {"breaker_trips", std::ranges::count_if(entries, is_trip)},
              {"mttr_seconds", MttrJson(times)},
              {"outcomes", outcomes},
              {"actions", actions},
              {"plans", ArrayOf(*plans, PlanJson)}};
}

}  // namespace walkdown::inline remediate
