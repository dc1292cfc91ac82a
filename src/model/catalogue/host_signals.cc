// The signals of hosts, their storage and their inference servers.
#include "model/catalogue/signal_spec.h"

namespace walkdown::inline model::signal_spec {

std::vector<SignalSpec> HostSignals() {
  return {
      // Writes are left out: a checkpoint makes them slow on a healthy file system.
      {{kReads, "reads", "", kCounter, "disk, mount"},
       {Named("node_disk_reads_completed_total", kDisk),
        Named("node_mountstats_nfs_operations_requests_total", kMount).Only("operation", "READ"),
        Agent("walkdown_storage_reads_total")}},
      {{kReadTime, "time in reads", "s", kCounter, "disk, mount"},
       {Named("node_disk_read_time_seconds_total", kDisk),
        Named("node_mountstats_nfs_operations_request_time_seconds_total", kMount).Only("operation", "READ"),
        Agent("walkdown_storage_read_seconds_total")}},
      {{kCpuPressure, "waiting for CPU", "s", kCounter, "host"},
       {Named("node_pressure_cpu_waiting_seconds_total", kHost),
        Agent("walkdown_host_cpu_waiting_seconds_total")}},
      {{kCpuSteal, "CPU steal", "s", kCounter, "host"},
       {Named("node_cpu_seconds_total", kHost).Only("mode", "steal"),
        Agent("walkdown_host_cpu_steal_seconds_total")}},
      {{kIoPressure, "waiting for I/O", "s", kCounter, "host"},
       {Named("node_pressure_io_waiting_seconds_total", kHost),
        Agent("walkdown_host_io_waiting_seconds_total")}},
      {{kOomKills, "out-of-memory kills", "", kCounter, "host"},
       {Named("node_vmstat_oom_kill", kHost), Agent("walkdown_host_oom_kills_total")}},
      {{kBootTime, "boot time", "s", kGauge, "host", Summary::kLast},
       {Named("node_boot_time_seconds", kHost), Agent("walkdown_host_boot_time_seconds")}},
      {{kWallClock, "wall clock", "s", kGauge, "host", Summary::kLast},
       {Named("node_time_seconds", kHost), Agent("walkdown_host_time_seconds")}},
      {{kClockOffset, "clock offset", "s", kGauge, "host", Summary::kLast},
       {Named("node_timex_offset_seconds", kHost), Agent("walkdown_clock_offset_seconds")}},
      {{kClockSynced, "clock synchronisation", "", kGauge, "host", Summary::kMin},
       {Named("node_timex_sync_status", kHost), Agent("walkdown_clock_synchronized")}},
      {{kServedWork, "inference throughput", "", kCounter, "host"},
       {Named("vllm:generation_tokens_total", kHost), Named("nv_inference_count", kHost),
        Agent("walkdown_inference_outputs_total")}},
      {{kRequests, "inference requests", "", kCounter, "host"},
       {Named("vllm:e2e_request_latency_seconds_count", kHost), Named("nv_inference_request_success", kHost),
        Agent("walkdown_inference_requests_total")}},
      {{kRequestTime, "time in inference requests", "s", kCounter, "host"},
       {Named("vllm:e2e_request_latency_seconds_sum", kHost),
        Named("nv_inference_request_duration_us", kHost, 1e-6),
        Agent("walkdown_inference_request_seconds_total")}},
      {{kHostGpuBusy, "time that the average GPU was busy", "s", kCounter, "host"}},
      {{kHostGpuTemperature, "temperature of the hottest GPU", "C", kGauge, "host", Summary::kMax}},
      {{kHostGpuEcc, "uncorrectable ECC errors of all GPUs", "", kCounter, "host"}},
      {{kClockLimit, "limit on the clock offset", "s", kGauge, "host", Summary::kLast},
       {Agent("walkdown_clock_offset_limit_seconds")}},
      {{kSampleInterval, "time to the agent's next sample", "s", kGauge, "host", Summary::kLast},
       {Agent("walkdown_agent_interval_seconds")}},
      {{kBlockRequests, "new block requests in one bucket of latency", "", kGauge, "disk"}},
  };
}

}  // namespace walkdown::inline model::signal_spec
