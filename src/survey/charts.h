#pragma once

#include "model/evidence/evidence.h"
#include "model/verdict/chart.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline survey {

// The job's pace, and the signals along the findings' chains that stand out most from their peers, on one
// time axis.
ChartSet ChartsFor(const Evidence& evidence, const Verdict& verdict);

// The parts on which a part's faults show: a switch's ports, a host's GPUs, or an NVLink's GPU.
enum class Neighbours : bool { kWithout, kWith };

// Every signal of one part, against its peers.
ChartSet ChartsOfPart(const Evidence& evidence, PartIndex part, Neighbours neighbours = Neighbours::kWithout);

}  // namespace walkdown::inline survey
