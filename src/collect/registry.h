#pragma once

// Every collector. A new one is declared here and listed in registry.cc.
#include "collect/collector.h"

namespace walkdown::inline collect {

extern const CollectorInfo kNvidiaCollector;
extern const CollectorInfo kAmdCollector;
extern const CollectorInfo kGaudiCollector;
extern const CollectorInfo kDcgmCollector;
extern const CollectorInfo kFabricManagerCollector;
extern const CollectorInfo kRdmaCollector;
extern const CollectorInfo kQueuePairCollector;
extern const CollectorInfo kInterfaceCollector;
extern const CollectorInfo kEthtoolCollector;
extern const CollectorInfo kOpticsCollector;
extern const CollectorInfo kDscpCollector;
extern const CollectorInfo kQdiscCollector;
extern const CollectorInfo kLldpCollector;
extern const CollectorInfo kLinkEventCollector;
extern const CollectorInfo kSocketCollector;
extern const CollectorInfo kEcmpCollector;
extern const CollectorInfo kFilterLogCollector;
extern const CollectorInfo kSonicCollector;
extern const CollectorInfo kCumulusCollector;
extern const CollectorInfo kKernelLogCollector;
extern const CollectorInfo kHostCollector;
extern const CollectorInfo kCgroupCollector;
extern const CollectorInfo kPciCollector;
extern const CollectorInfo kClockCollector;
extern const CollectorInfo kDiskCollector;
extern const CollectorInfo kNfsCollector;
extern const CollectorInfo kBlockLatencyCollector;
extern const CollectorInfo kProcessCollector;
extern const CollectorInfo kKubeletCollector;
extern const CollectorInfo kJobLogCollector;
extern const CollectorInfo kFlightRecorderCollector;
extern const CollectorInfo kInferenceCollector;

// Where two know one part, the earlier one names it.
std::span<const CollectorInfo* const> AllCollectors();

std::vector<std::string> CollectorNames();

}  // namespace walkdown::inline collect
