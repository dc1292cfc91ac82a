#pragma once

#include "diagnose/rule.h"

namespace walkdown::inline diagnose {

// 'GPU 3 on node06 logged Xid 79 at 14:03:10 UTC: ...'
Fact Retell(const RuleInput& input, const Event& event);

// Of some events, the one at the job's stop, else one that the job's own evidence points at, else the first.
const Event& NearestStop(const RuleInput& input, const std::vector<const Event*>& events);

// A suspect for an event that ends any job on the part, with whatever ties the event to this job.
Suspect Stopping(const RuleInput& input, CauseId cause, PartIndex part, const Event& event);

// The events of one part as one suspect: the one nearest the job's stop, with the others' lines beside it.
void AddStopping(const RuleInput& input, CauseId cause, PartIndex part,
                 const std::vector<const Event*>& events, Judgements& out);

// Whether the event is recent, and with no job in sight, whether it still holds at the end of its log.
bool StillMatters(const RuleInput& input, const Event& event);
// Marks every host whose kernel log was read whole, and understood, as checked for the cause.
void CheckedInKernelLogs(const RuleInput& input, CauseId cause, Judgements& out);
// The first rise of a counter that only a fault moves.
std::optional<Point> FirstIncrease(const RuleInput& input, PartIndex part, Signal signal);

}  // namespace walkdown::inline diagnose
