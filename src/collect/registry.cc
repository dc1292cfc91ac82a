#include "collect/registry.h"

#include <array>

namespace walkdown::inline collect {

std::span<const CollectorInfo* const> AllCollectors() {
  static constexpr std::array kCollectors{
      // Accelerators.
      &kNvidiaCollector, &kAmdCollector, &kGaudiCollector, &kDcgmCollector, &kFabricManagerCollector,
      // The network.
      &kRdmaCollector, &kQueuePairCollector, &kInterfaceCollector, &kEthtoolCollector, &kOpticsCollector,
      &kDscpCollector, &kQdiscCollector, &kLldpCollector, &kLinkEventCollector, &kSocketCollector,
      &kEcmpCollector, &kFilterLogCollector, &kSonicCollector, &kCumulusCollector,
      // The host.
      &kKernelLogCollector, &kHostCollector, &kCgroupCollector, &kPciCollector, &kClockCollector,
      &kDiskCollector, &kNfsCollector, &kBlockLatencyCollector,
      // Jobs.
      &kProcessCollector, &kKubeletCollector, &kJobLogCollector, &kFlightRecorderCollector,
      &kInferenceCollector};
  return kCollectors;
}

std::vector<std::string> CollectorNames() {
  std::vector<std::string> names;
  for (const CollectorInfo* const info : AllCollectors()) names.emplace_back(info->name);
  return names;
}

}  // namespace walkdown::inline collect
