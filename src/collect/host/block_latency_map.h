#pragma once

// The map that block_latency.bpf.c fills and block_latency.cc reads. It is C, for both.
#include <linux/types.h>

// NOLINTBEGIN(modernize-avoid-c-arrays,performance-enum-size,cert-int09-c)

// Bucket N holds the latencies up to 2^(N + 6) microseconds, and the last one the rest.
enum { kLatencyBuckets = 18, kFirstLatencyBound = 64, kMostLatencyKeys = 4096 };

struct LatencyKey {
  char disk[32];
  __u32 pid;
  __u32 is_write;
};

struct LatencyCounts {
  __u64 buckets[kLatencyBuckets];
  __u64 nanoseconds;
};

// NOLINTEND(modernize-avoid-c-arrays,performance-enum-size,cert-int09-c)
