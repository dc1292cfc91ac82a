#include "formats/registry.h"

#include <array>

namespace walkdown::inline formats {

std::span<const BinaryFormat* const> BinaryFormats() {
  static constexpr std::array kFormats{&kObservationStream,  &kPacketCapture,        &kSflowDatagram,
                                       &kFlowExportDatagram, &kFlightRecorderPickle, &kKinetoTrace};
  return kFormats;
}

std::span<const TextFormat* const> TextFormats() {
  static constexpr std::array kFormats{
      // Documents. A bug report holds others.
      &kNvidiaBugReport, &kDcgmJson,
      // Those that stand alone.
      &kVictoriaMetricsExport, &kPrometheusQuery, &kLldpJson, &kFlightRecorderJson, &kGnmi, &kAristaJson,
      &kSonicQueueJson, &kRdmaJson, &kRocmSmi, &kAmdSmi, &kSlurmRest, &kKubectl, &kCollectManifest,
      &kCollectRanks, &kNodeSpec, &kNvbandwidthJson, &kBundleManifest, &kNvidiaSmiXml, &kNcclTopology,
      &kContainerlab, &kCablingCsv, &kSlurmTable, &kNvidiaSmiQuery, &kNvidiaSmiCsv, &kRankTimings,
      &kIbnetdiscover, &kCablingDot, &kPrometheusText, &kDcgmDiag, &kDcgmHealth, &kNvidiaSmiFailure,
      // Formats that can share a file. CommandOutput has taken a job's own lines out before.
      &kNvbandwidth, &kAmdBandwidth, &kRvs, &kPerftest, &kMlnxQos, &kNcclInspector, &kClockTools,
      &kFabricManagerLog, &kKernelLog, &kNvidiaSmiList, &kNvidiaSmiTopology, &kIbdev2netdev, &kShowGids,
      &kEthtoolModule, &kScontrolJob, &kNcclTests, &kNcclRas, &kPySpy, &kNvidiaSmiTable, &kHlSmi, &kLspci,
      &kIbstat, &kRdmaText, &kEthtoolStatistics, &kMlxlink, &kLldpText, &kSwitchTables, &kWhatJustHappened,
      &kSonicTransceiver, &kAristaInterfaces, &kSlurmTopology,
      // iblinkinfo also reads the headings of ibqueryerrors, and leaves them to it.
      &kIblinkinfo, &kIbqueryerrors, &kPerfquery, &kEthtoolSettings, &kGpuBurn,
      // nvidia-smi's list and table count its errors before these take them. An excerpt has the least to go
      // by.
      &kNvidiaSmiErrors, &kDcgmDiagExcerpt, &kDcgmHealthExcerpt, &kAmdSmiText, &kNvidiaSmiCsvExcerpt,
      &kNvidiaSmiQueryExcerpt};
  return kFormats;
}

}  // namespace walkdown::inline formats
