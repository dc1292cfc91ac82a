// What each exporter would report.
#pragma once

#include "sim/random.h"
#include "sim/scraper.h"

namespace walkdown::inline sim {

void ExportGpu(const SimIncident& incident, Slot slot, Target target, Random& random, Scraper& scraper);
void ExportNic(const SimIncident& incident, Slot slot, const Target& node, Random& random, Scraper& scraper);
void ExportSwitches(const SimIncident& incident, Random& random, Scraper& scraper);

}  // namespace walkdown::inline sim
