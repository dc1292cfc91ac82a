// Every format. A new one is declared here and listed in registry.cc.
#pragma once

#include <span>
#include <string_view>

#include "base/byte_stream.h"
#include "formats/parser.h"

namespace walkdown::inline formats {

// What a bundle or a server keeps of a file.
enum class Kept : std::uint8_t {
  kBytes,
  kWhatItKeeps,  // It holds more than is read, so its reader says what to keep.
  kRecords,      // It holds words that are not redacted, so only what was read from it is kept, redacted.
};

struct BinaryFormat {
  std::string_view name;
  bool (*claims)(std::string_view head) = nullptr;
  void (*read)(ByteStream& stream, Sink& sink) = nullptr;
  Kept kept = Kept::kBytes;
};

extern const BinaryFormat kObservationStream;
extern const BinaryFormat kPacketCapture;
extern const BinaryFormat kSflowDatagram;
extern const BinaryFormat kFlowExportDatagram;
extern const BinaryFormat kFlightRecorderPickle;
extern const BinaryFormat kKinetoTrace;

extern const TextFormat kPrometheusText;
extern const TextFormat kPrometheusQuery;
extern const TextFormat kVictoriaMetricsExport;
extern const TextFormat kNvidiaSmiQuery;
extern const TextFormat kNvidiaSmiCsv;
extern const TextFormat kNvidiaSmiQueryExcerpt;
extern const TextFormat kNvidiaSmiCsvExcerpt;
extern const TextFormat kNvidiaSmiFailure;
extern const TextFormat kNvidiaSmiErrors;
extern const TextFormat kNvidiaBugReport;
extern const TextFormat kDcgmDiag;
extern const TextFormat kDcgmDiagExcerpt;
extern const TextFormat kDcgmHealth;
extern const TextFormat kDcgmHealthExcerpt;
extern const TextFormat kDcgmJson;
extern const TextFormat kAmdSmiText;
extern const TextFormat kNvidiaSmiList;
extern const TextFormat kNvidiaSmiTopology;
extern const TextFormat kKernelLog;
extern const TextFormat kIbdev2netdev;
extern const TextFormat kShowGids;
extern const TextFormat kMlnxQos;
extern const TextFormat kEthtoolModule;
extern const TextFormat kLldpJson;
extern const TextFormat kIbnetdiscover;
extern const TextFormat kCablingDot;
extern const TextFormat kNcclInspector;
extern const TextFormat kFlightRecorderJson;
extern const TextFormat kRankTimings;
extern const TextFormat kScontrolJob;
extern const TextFormat kGnmi;
extern const TextFormat kAristaJson;
extern const TextFormat kSonicQueueJson;
extern const TextFormat kRdmaJson;
extern const TextFormat kRocmSmi;
extern const TextFormat kAmdSmi;
extern const TextFormat kSlurmRest;
extern const TextFormat kKubectl;
extern const TextFormat kCollectManifest;
extern const TextFormat kCollectRanks;
extern const TextFormat kBundleManifest;
extern const TextFormat kNvidiaSmiXml;
extern const TextFormat kNcclTopology;
extern const TextFormat kContainerlab;
extern const TextFormat kCablingCsv;
extern const TextFormat kSlurmTable;
extern const TextFormat kNcclTests;
extern const TextFormat kNcclRas;
extern const TextFormat kPySpy;
extern const TextFormat kClockTools;
extern const TextFormat kFabricManagerLog;
extern const TextFormat kNvidiaSmiTable;
extern const TextFormat kHlSmi;
extern const TextFormat kLspci;
extern const TextFormat kIbstat;
extern const TextFormat kIblinkinfo;
extern const TextFormat kIbqueryerrors;
extern const TextFormat kPerfquery;
extern const TextFormat kEthtoolSettings;
extern const TextFormat kGpuBurn;
extern const TextFormat kNvbandwidth;
extern const TextFormat kNvbandwidthJson;
extern const TextFormat kAmdBandwidth;
extern const TextFormat kRvs;
extern const TextFormat kPerftest;
extern const TextFormat kNodeSpec;
extern const TextFormat kRdmaText;
extern const TextFormat kEthtoolStatistics;
extern const TextFormat kMlxlink;
extern const TextFormat kLldpText;
extern const TextFormat kSwitchTables;
extern const TextFormat kWhatJustHappened;
extern const TextFormat kSonicTransceiver;
extern const TextFormat kAristaInterfaces;
extern const TextFormat kSlurmTopology;

// In the order in which they are tried.
std::span<const BinaryFormat* const> BinaryFormats();
std::span<const TextFormat* const> TextFormats();

}  // namespace walkdown::inline formats
