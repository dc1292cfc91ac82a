// Histograms of block latency, by device and by the process of a job, from block_latency.bpf.c.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>

#include <cerrno>
#include <map>

#include "base/text.h"
#include "collect/host/block_latency_map.h"
#include "collect/job/process_context.h"
#include "collect/registry.h"
#include "model/catalogue/latency_bucket.h"

/// @collectors `block_latency`
/// It keeps eBPF histograms by device, and by process of a job. It needs `CAP_BPF`, `CAP_PERFMON` and BTF,
/// and is tested on the kernel. Without it, `disks` still gives each device's mean.
///
/// Buffered writes count for the kernel's thread and not for the job. A cgroup's I/O limit delays a read
/// before it becomes a request, so it shows as pressure and not as latency.

namespace walkdown::inline collect {

// The compiled program. cmake/bpf.cmake writes it.
extern const std::string_view kBlockLatencyObject;

namespace {

constexpr Family kByDevice{kDiskLatencyName, "The time of each block request", true};
constexpr Family kByProcess{kProcessLatencyName, "The same, for the processes of jobs", true};

constexpr std::size_t kMostHistograms = 256;

struct Histogram {
  Histogram(const Family& of, const LabelSet& whole) : family(&of), labels(whole) {
    for (unsigned i = 0; i < kLatencyBuckets; ++i)
      bounds.push_back(whole.With("le", i + 1 == kLatencyBuckets
                                            ? "+Inf"
                                            : fmt::format("{}", (unsigned{kFirstLatencyBound} << i) / 1e6)));
  }

  const Family* family;
  LabelSet labels;
  std::vector<LabelSet> bounds;
  LatencyCounts counts{};
  Duration used{};
};

class BlockLatencyCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (!loaded_) loaded_ = Load();
    if (!*loaded_)
      return Failure(loaded_->error().kind,
                     fmt::format("{}; latency falls back to each disk's mean, with no processes",
                                 ToString(loaded_->error())));
    const Duration steady = machine().steady();
    Drain(node, steady, out);
    std::erase_if(histograms_, [&](const auto& entry) {
      return entry.second.family == &kByProcess && steady - entry.second.used > 10min;
    });
    for (const auto& [key, histogram] : histograms_) {
      double below = 0;
      for (std::size_t i = 0; i < kLatencyBuckets; ++i)
        out.Add(*histogram.family, histogram.bounds[i],
                below += static_cast<double>(histogram.counts.buckets[i]));
      out.Add(*histogram.family, histogram.labels, static_cast<double>(histogram.counts.nanoseconds), 1e-9);
    }
    return {};
  }

 private:
  struct Seen {
    LatencyCounts counts{};
    Duration changed{};
    LocalProcess process;
  };

  Result<void> Load() {
    // Before it, the tracepoint's first argument was the queue.
    constexpr std::pair kOldestKernel{5, 11};
    const std::string release = fs().Text("proc/sys/kernel/osrelease");
    if (std::pair(ParseInt(Before(release, ".")).value_or(0),
                  ParseInt(Before(After(release, "."), ".")).value_or(0)) < kOldestKernel ||
        !fs().Exists("sys/kernel/btf/vmlinux"))
      return Absent("eBPF needs Linux 5.11 with BTF");
    libbpf_set_print(nullptr);
    object_.reset(bpf_object__open_mem(kBlockLatencyObject.begin(), kBlockLatencyObject.size(), nullptr));
    if (const int code = object_ ? bpf_object__load(object_.get()) : -errno; code != 0)
      return KernelFailure(-code, "eBPF");
    const auto attach = [&](const char* program, const char* tracepoint) {
      links_.emplace_back(bpf_program__attach_raw_tracepoint(
                              bpf_object__find_program_by_name(object_.get(), program), tracepoint),
                          bpf_link__destroy);
      return links_.back() != nullptr;
    };
    // Before Linux 6.5 there is only the issue, which a scheduler may leave to a kernel thread.
    if (!attach("Completed", "block_rq_complete") ||
        (!attach("Started", "block_io_start") && !attach("Started", "block_rq_issue")))
      return KernelFailure(errno, "eBPF");
    map_ = bpf_object__find_map_fd_by_name(object_.get(), "latencies");
    return {};
  }

  void Count(const Family& family, const LabelSet& labels, const LatencyCounts& before,
             const LatencyCounts& after, Duration steady) {
    const std::string key = std::string(family.name) + labels.key();
    if (&family == &kByProcess && histograms_.size() >= kMostHistograms && !histograms_.contains(key)) return;
    Histogram& histogram = histograms_.try_emplace(key, family, labels).first->second;
    for (std::size_t i = 0; i < kLatencyBuckets; ++i)
      histogram.counts.buckets[i] += after.buckets[i] - before.buckets[i];
    histogram.counts.nanoseconds += after.nanoseconds - before.nanoseconds;
    histogram.used = steady;
  }

  // An entry is removed only once it has been still for a while, since a count made meanwhile would be lost.
  void Drain(const NodeFacts& node, Duration steady, CollectorOutput& out) {
    std::vector<LatencyKey> keys;
    for (LatencyKey key{}; keys.size() < kMostLatencyKeys &&
                           bpf_map_get_next_key(map_, keys.empty() ? nullptr : &keys.back(), &key) == 0;)
      keys.push_back(key);
    if (keys.size() == kMostLatencyKeys)
      out.Gap(
          {.kind = ErrorKind::kTooLarge, .message = "so many processes do I/O that some are not counted"});
    for (const LatencyKey& key : keys) {
      LatencyCounts counts{};
      if (bpf_map_lookup_elem(map_, &key, &counts) != 0) continue;
      const auto [entry, added] = seen_.try_emplace(BytesOf(key));
      Seen& seen = entry->second;
      const int pid = static_cast<int>(key.pid);
      if (counts.nanoseconds == seen.counts.nanoseconds) {
        if (steady - seen.changed > 20s && bpf_map_delete_elem(map_, &key) == 0) seen_.erase(entry);
        continue;
      }
      if (const LocalProcess* const known = node.Process(pid)) {
        seen.process = *known;
      } else if (added) {
        seen.process = ReadProcess(fs(), pid, config().environment).process;
      }
      const LabelSet device = LabelSet({.kind = RefKind::kDisk, .name = TextIn({key.disk, sizeof key.disk})})
                                  .With("operation", key.is_write == 0 ? "read" : "write");
      Count(kByDevice, device, seen.counts, counts, steady);
      if (!seen.process.context.empty())
        Count(kByProcess, device.With("process", seen.process.name).With(seen.process.context), seen.counts,
              counts, steady);
      seen.counts = counts;
      seen.changed = steady;
    }
  }

  std::optional<Result<void>> loaded_;
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_{nullptr, bpf_object__close};
  std::vector<std::unique_ptr<bpf_link, int (*)(bpf_link*)>> links_;
  int map_ = -1;
  std::map<std::string, Seen> seen_;
  std::map<std::string, Histogram> histograms_;
};

}  // namespace

constexpr CollectorInfo kBlockLatencyCollector{.name = "block_latency",
                                               .make = MakeCollector<BlockLatencyCollector>};

}  // namespace walkdown::inline collect
