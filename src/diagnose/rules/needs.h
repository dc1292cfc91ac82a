// Where a user turns telemetry on, and the lines that several causes need there.
#pragma once

#include <string_view>

#include "model/catalogue/cause.h"

namespace walkdown::inline diagnose {

inline constexpr std::string_view kDcgmCounters = "dcgm-exporter's counters file";
inline constexpr std::string_view kNodeExporterFlags = "node_exporter's flags";
inline constexpr std::string_view kSnmpScrapeJob = "snmp_exporter's scrape job";
inline constexpr std::string_view kJobEnvironment = "the job's environment";
inline constexpr std::string_view kEachSwitch = "each switch";
inline constexpr std::string_view kFilesGiven = "the files given";

inline constexpr const char* kWholeLog = "the job's output from all ranks, standard error included";
inline constexpr const char* kSchedulersWord = "the scheduler's record of the job, or the end of its output";

inline constexpr Need kJobOutput{kFilesGiven, "the job's output: slurm-JOB.out, or kubectl logs POD"};
inline constexpr Need kSmClockField{kDcgmCounters, "DCGM_FI_DEV_SM_CLOCK, gauge, SM clock (MHz)."};
inline constexpr Need kThrottleField{kDcgmCounters,
                                     "DCGM_FI_DEV_CLOCKS_EVENT_REASONS, gauge, Throttle reasons (exporter 3 "
                                     "needs DCGM_FI_DEV_CLOCK_THROTTLE_REASONS instead)."};
inline constexpr Need kXidField{kDcgmCounters, "DCGM_FI_DEV_XID_ERRORS, gauge, Last Xid."};
inline constexpr Need kEthtoolCollector{
    kNodeExporterFlags,
    "--collector.ethtool "
    "--collector.ethtool.metrics-include='.*(_phy|pause_duration|pci_stalled_wr_events)'"};
// Its InfiniBand collector is on by default, and older versions leave out the hw_counters folder.
inline constexpr Need kRdmaCounters{"node_exporter's version",
                                    "1.11.0 or later, for RDMA sequence errors, ACK timeouts and CNPs"};
inline constexpr Need kInterfacesModule{kSnmpScrapeJob, "params: {module: [if_mib]}"};
inline constexpr Need kInspectorPlugin{
    kJobEnvironment,
    "NCCL_PROFILER_PLUGIN=libnccl-profiler-inspector.so NCCL_INSPECTOR_ENABLE=1 "
    "NCCL_INSPECTOR_DUMP_THREAD_INTERVAL_MICROSECONDS=500000"};
inline constexpr Need kNeighbourTable{kFilesGiven, "lldpctl -f json"};

}  // namespace walkdown::inline diagnose
