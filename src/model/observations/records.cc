#include "model/observations/records.h"

#include <array>

namespace walkdown::inline model {

std::string_view ToString(Basis basis) {
  constexpr auto kNames = std::to_array<std::string_view>({"observed", "declared", "inferred"});
  return kNames.at(static_cast<std::size_t>(basis));
}

std::string_view ToString(EventKind kind) {
  using enum EventKind;
  switch (kind) {
    case kBoot: return "boot";
    case kXid: return "xid";
    case kSxid: return "sxid";
    case kGpuUnreachable: return "gpu_unreachable";
    case kPcieError: return "pcie_error";
    case kLinkDown: return "link_down";
    case kLinkUp: return "link_up";
    case kDiskError: return "disk_error";
    case kOomKill: return "oom_kill";
    case kCheckpoint: return "checkpoint";
    case kFabricError: return "fabric_error";
    case kProbeHung: return "probe_hung";
    case kRankBehind: return "rank_behind";
    case kRankMissing: return "rank_missing";
    case kStackWaiting: return "stack_waiting";
    case kStackElsewhere: return "stack_elsewhere";
    case kShutdown: return "shutdown";
    case kFabricReady: return "fabric_ready";
    case kCondition: return "condition";
    case kLogEnd: return "log_end";
  }
  return "unknown";
}

std::string_view ToString(SourceStatus status) {
  constexpr auto kNames = std::to_array<std::string_view>({"read", "partial", "unrecognised", "refused"});
  return kNames.at(static_cast<std::size_t>(status));
}

Counts& Counts::operator+=(const Counts& other) {
  series += other.series;
  samples += other.samples;
  steps += other.steps;
  collectives += other.collectives;
  flow_samples += other.flow_samples;
  counter_samples += other.counter_samples;
  drop_samples += other.drop_samples;
  flow_records += other.flow_records;
  unknown_records += other.unknown_records;
  return *this;
}

}  // namespace walkdown::inline model
