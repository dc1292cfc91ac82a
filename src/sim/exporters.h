// What each exporter would report.
#pragma once

#include "sim/random.h"
#include "sim/scraper.h"

namespace walkdown {

void ExportGpu(const Incident& incident, Slot slot, Target target, Random& random, Scraper& scraper);
void ExportNic(const Incident& incident, Slot slot, const Target& node, Random& random, Scraper& scraper);
void ExportSwitches(const Incident& incident, Random& random, Scraper& scraper);

}  // namespace walkdown
