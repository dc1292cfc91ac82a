// Every format. A new one is declared here and listed in registry.cc.
#pragma once

#include <span>
#include <string_view>

#include "base/byte_stream.h"
#include "formats/parser.h"

namespace walkdown {

struct BinaryFormat {
  std::string_view name;
  bool (*claims)(std::string_view head) = nullptr;
  void (*read)(ByteStream& stream, Sink& sink) = nullptr;
};

extern const BinaryFormat kPacketCapture;
extern const BinaryFormat kSflowDatagram;
extern const BinaryFormat kFlightRecorderPickle;

extern const TextFormat kPrometheusText;
extern const TextFormat kPrometheusQuery;
extern const TextFormat kVictoriaMetricsExport;
extern const TextFormat kNvidiaSmiQuery;
extern const TextFormat kNvidiaSmiCsv;
extern const TextFormat kNvidiaSmiList;
extern const TextFormat kNvidiaSmiTopology;
extern const TextFormat kKernelLog;
extern const TextFormat kIbdev2netdev;
extern const TextFormat kShowGids;
extern const TextFormat kEthtoolModule;
extern const TextFormat kLldpJson;
extern const TextFormat kIbnetdiscover;
extern const TextFormat kCablingDot;
extern const TextFormat kNcclLog;
extern const TextFormat kNcclInspector;
extern const TextFormat kPytorchLog;
extern const TextFormat kFlightRecorderJson;
extern const TextFormat kMegatronLog;
extern const TextFormat kRankTimings;
extern const TextFormat kScontrolJob;
extern const TextFormat kSlurmLog;

// In the order in which they are tried.
std::span<const BinaryFormat* const> BinaryFormats();
std::span<const TextFormat* const> TextFormats();

}  // namespace walkdown
