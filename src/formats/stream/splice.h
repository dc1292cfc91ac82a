#pragma once

#include <functional>
#include <set>

#include "model/observations/observations.h"

// Joins and cuts observations, for sources that arrive a piece at a time.
namespace walkdown::inline formats {

void ForEachRef(Observations& source, const std::function<void(RefIndex&)>& visit);
// Of every record. Series keep their own times.
void ForEachStamp(Observations& source, const std::function<void(Stamp&, std::uint32_t& line)>& visit);

// Adds a later piece of the same source.
void Splice(Observations piece, Observations& whole);

// Moves the series, steps, collectives, traffic and other records of a moment out, and leaves what holds
// until it is replaced. Both halves keep the report and the references.
Observations TakeTimed(Observations& source);
// The same for the scheduler's records and what a job says of itself when it starts.
Observations TakeJobSetup(Observations& source);
// A source that holds only that record of `listed`.
Observations SourceOfJob(const Observations& listed, Reported<JobDetail> job);
// Drops the records that refer to any of the parts, and returns their number.
std::size_t DropParts(Observations& source, const std::set<RefIndex>& parts);
// Drops the parts that no record refers to.
void DropUnusedRefs(Observations& source);
bool HasRecords(const Observations& source);

// Drops the samples and records that are known to lie outside the window.
void Clip(Observations& source, const Interval& window);

}  // namespace walkdown::inline formats
