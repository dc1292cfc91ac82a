// The usual values of FaultSpec::part.
#pragma once

#include "sim/incident.h"

namespace walkdown::inline sim {

FaultPart ItsGpu(const SimIncident& incident, const Fault& fault);
FaultPart ItsNvlink(const SimIncident& incident, const Fault& fault);
FaultPart ItsHost(const SimIncident& incident, const Fault& fault);
FaultPart ItsNic(const SimIncident& incident, const Fault& fault);
FaultPart ItsLink(const SimIncident& incident, const Fault& fault);
FaultPart ItsLeaf(const SimIncident& incident, const Fault& fault);
FaultPart ItsOverloadedPort(const SimIncident& incident, const Fault& fault);
FaultPart ItsRank(const SimIncident& incident, const Fault& fault);
FaultPart ItsJob(const SimIncident& incident, const Fault& fault);

}  // namespace walkdown::inline sim
