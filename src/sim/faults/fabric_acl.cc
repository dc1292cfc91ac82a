// A filter on one leaf drops the job's packets.
#include "sim/fault_lines.h"
#include "sim/fault_parts.h"
#include "sim/fault_registry.h"

namespace walkdown::inline sim {

FaultSpec FabricAclFault() {
  return {
      .cause = CauseId("fabric.acl"),
      .part = ItsLeaf,
      .fate = JobFate::kDies,
      .removable = true,
      .idles_its_gpu = true,
      .reach = UnderItsLeaf,
      .effects = [](const Fault&) { return FaultEffects{.leaf_drops_packets = true}; },
      .last_words = RingsAreCut,
  };
}

}  // namespace walkdown::inline sim
