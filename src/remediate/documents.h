#pragma once

#include "remediate/ledger.h"
#include "report/json_values.h"

// The JSON of the API, of hooks and of `remediate replay`.
namespace walkdown::inline remediate {

Json PlanJson(const Plan& plan);
Json EntryJson(const LedgerEntry& entry);
Json FunnelJson(const Funnel& funnel);
// The mean for each class that has one.
Json MttrJson(const std::map<std::string, RepairTimes>& times);

// What became of the faults that were detected since then.
Result<Json> RemediationReport(Ledger& ledger, bool dry_run, Time since);

}  // namespace walkdown::inline remediate
