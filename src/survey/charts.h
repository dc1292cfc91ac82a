#pragma once

#include "model/evidence/evidence.h"
#include "model/verdict/chart.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline survey {

// The job's pace, and the signals along the findings' chains that stand out most from their peers, on one
// time axis.
ChartSet ChartsFor(const Evidence& evidence, const Verdict& verdict);

// Every signal of one part, against its peers.
ChartSet ChartsOfPart(const Evidence& evidence, PartIndex part);

}  // namespace walkdown::inline survey
