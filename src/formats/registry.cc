#include "formats/registry.h"

#include <array>

namespace walkdown {

std::span<const BinaryFormat* const> BinaryFormats() {
  static constexpr std::array kFormats{&kPacketCapture, &kSflowDatagram, &kFlightRecorderPickle};
  return kFormats;
}

std::span<const TextFormat* const> TextFormats() {
  static constexpr std::array kFormats{
      // Documents.
      &kVictoriaMetricsExport, &kPrometheusQuery, &kLldpJson, &kFlightRecorderJson, &kNvidiaSmiQuery,
      &kNvidiaSmiCsv, &kRankTimings, &kIbnetdiscover, &kCablingDot, &kPrometheusText,
      // Formats that can share a file.
      &kNcclInspector, &kNcclLog, &kMegatronLog, &kPytorchLog, &kSlurmLog, &kKernelLog, &kNvidiaSmiList,
      &kNvidiaSmiTopology, &kIbdev2netdev, &kShowGids, &kEthtoolModule, &kScontrolJob};
  return kFormats;
}

}  // namespace walkdown
