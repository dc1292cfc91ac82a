#pragma once

#include "remediate/documents.h"

namespace walkdown::inline remediate {

// Plays an operator's record of faults through the dry run, on idle nodes that are all heard:
//
//     [{"node_id": "6f24e2b2", "event_time": 3.8955, "event_type": "fault_start",
//       "fault_type": {"Level": "Hardware Failure", "Class": "GPU", "Desc": "GPU Lost"}}, ...]
//
// Times are days. No repair helps before the fault's own fault_end.
Result<Json> ReplayTrace(const std::string& path, const std::string& trace, std::size_t fleet,
                         const RemediationPolicy& policy);

}  // namespace walkdown::inline remediate
