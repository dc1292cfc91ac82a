// Times each block request from its start, where the process that made it is still the one that runs.
#include <linux/bpf.h>

// clang-format off
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

#include "collect/host/block_latency_map.h"

// libbpf finds these members in the running kernel by their names.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct gendisk {
  char disk_name[32];
};

struct request_queue {
  struct gendisk* disk;
};

struct request {
  struct request_queue* q;
  struct gendisk* rq_disk;  // Before Linux 5.17.
  unsigned int cmd_flags;
};
#pragma clang attribute pop
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

struct Start {
  __u64 time;
  __u64 pid;
};

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 16384);
  __type(key, __u64);
  __type(value, struct Start);
} starts SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, kMostLatencyKeys);
  __type(key, struct LatencyKey);
  __type(value, struct LatencyCounts);
} latencies SEC(".maps");

SEC("raw_tp")
int Started(struct bpf_raw_tracepoint_args* context) {
  const __u64 address = context->args[0];
  const struct Start start = {bpf_ktime_get_ns(), bpf_get_current_pid_tgid() >> 32};
  bpf_map_update_elem(&starts, &address, &start, BPF_ANY);
  return 0;
}

SEC("raw_tp")
int Completed(struct bpf_raw_tracepoint_args* context) {
  const __u64 address = context->args[0];
  const struct Start* const start = bpf_map_lookup_elem(&starts, &address);
  if (!start) return 0;
  const __u64 nanoseconds = bpf_ktime_get_ns() - start->time;
  struct LatencyKey key = {.pid = start->pid};
  bpf_map_delete_elem(&starts, &address);

  const struct request* const request = (const struct request*)address;  // NOLINT(performance-no-int-to-ptr)
  // The low byte is the operation: 0 reads and 1 writes.
  key.is_write = BPF_CORE_READ(request, cmd_flags) & 0xff;
  const struct gendisk* const disk = bpf_core_field_exists(request->rq_disk)
                                         ? BPF_CORE_READ(request, rq_disk)
                                         : BPF_CORE_READ(request, q, disk);
  if (key.is_write > 1 || !disk) return 0;
  bpf_core_read_str(key.disk, sizeof key.disk, &disk->disk_name);

  struct LatencyCounts* counts = bpf_map_lookup_elem(&latencies, &key);
  if (!counts) {
    const struct LatencyCounts none = {};
    bpf_map_update_elem(&latencies, &key, &none, BPF_NOEXIST);
    counts = bpf_map_lookup_elem(&latencies, &key);
    if (!counts) return 0;
  }
  __u64 bucket = 0;
  while (bucket < kLatencyBuckets - 1 && nanoseconds > (1000ULL * kFirstLatencyBound) << bucket) ++bucket;
  __sync_fetch_and_add(&counts->buckets[bucket], 1);
  __sync_fetch_and_add(&counts->nanoseconds, nanoseconds);
  return 0;
}

// The kernel lends its helpers only to programs under a licence that the GPL accepts.
char licence[] SEC("license") = "Dual MIT/GPL";
