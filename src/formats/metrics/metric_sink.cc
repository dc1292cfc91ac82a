#include "formats/metrics/metric_sink.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "model/evidence/graph.h"

namespace walkdown::inline formats {
namespace {

bool IsCounted(const ExportedMetric& metric, const Labels& labels) {
  return metric.only_label.empty() ||
         std::ranges::count(Split(metric.only_values, '|'), labels.Get({metric.only_label})) > 0;
}

// What tells apart the series of one metric on one part.
std::string VariantOf(const Labels& labels) {
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"sp", "tc", "cpu", "GPU_I_ID", "mountaddr", "model_name", "model", "engine", "clock_index",
       "queue_name", "counted_by", "priority", "queue", "lane", "server"});
  std::string variant;
  for (const std::string_view label : kLabels) {
    if (const std::string_view value = labels.Get({label}); !value.empty()) variant.append(",").append(value);
  }
  return variant;
}

}  // namespace

RefIndex MetricSink::NoteGpu(PartRef gpu, const Labels& labels, std::uint32_t line) {
  const std::size_t known = sink_.refs();
  const RefIndex subject = sink_.Ref(std::move(gpu), line);
  if (sink_.refs() == known) return subject;
  if (!Address(labels).empty()) sink_.AddAlias(Address(labels), GpuHost(labels), false);
  sink_.Add<Attribute>(
      {{Trait::kModel, std::string(labels.Get({"modelName", "card_model", "gpu_model"}))}, subject});
  sink_.Property(subject, "driver",
                 labels.Get({"DCGM_FI_DRIVER_VERSION", "DCGM_FI_SYSTEM_DRIVER_VERSION", "driver_version"}),
                 line);
  sink_.Property(
      subject, kSerialNumber,
      labels.Get({"DCGM_FI_DEV_SERIAL", "DCGM_FI_DEV_BOARD_SERIAL", "serial_number", "SERIAL_NUMBER"}), line);
  return subject;
}

std::optional<std::size_t> MetricSink::NoteWorkload(RefIndex gpu, const Labels& labels, std::uint32_t line) {
  Workload workload = WorkloadOf(labels);
  if (workload.job.empty() && workload.pod.empty()) return std::nullopt;

  const auto [entry, added] =
      workloads_.try_emplace({gpu, workload.job, workload.space + "/" + workload.pod});
  if (added) entry->second = sink_.Add<Workload>({std::move(workload), gpu, {}, line});
  return entry->second;
}

MetricSink::Handle MetricSink::Open(std::string_view name, const Labels& labels, std::uint32_t line) {
  last_ = {};
  return OpenSibling(name, labels, line);
}

MetricSink::Handle MetricSink::OpenSibling(std::string_view name, const Labels& labels, std::uint32_t line) {
  ++sink_.counts().series;
  if (name.starts_with("walkdown_") && !labels.Get({kCopyLabel}).empty()) return {};
  if (name == "node_uname_info") sink_.AddAlias(Address(labels), labels.Get({"nodename"}), true);
  const std::optional<MetricMatch> match = FindExportedMetric(name);
  const bool of_gpu = name.starts_with("DCGM_") || name.starts_with("walkdown_gpu_") ||
                      (match && IsGpuScheme(match->metric->scheme));
  if (std::optional<PartRef> ref = of_gpu && !last_.gpu ? GpuRef(labels, {}) : std::nullopt)
    last_.gpu = NoteGpu(std::move(*ref), labels, line);
  if (!match || !IsCounted(*match->metric, labels)) return {};
  std::optional<RefIndex> subject =
      IsGpuScheme(match->metric->scheme) && !match->number ? last_.gpu : std::nullopt;
  if (std::optional<PartRef> ref = subject ? std::nullopt : SubjectOf(*match, labels))
    subject = sink_.Ref(std::move(*ref), line);
  if (!subject) return {};
  if (match->aliased) sink_.NoteRule(name, line);
  const RefKind kind = sink_.ref(*subject).kind;
  if (!last_.variant) last_.variant = VariantOf(labels);
  Handle handle{.match = match, .subject = *subject, .variant = std::string(name) + *last_.variant};
  if (match->metric->scheme == LabelScheme::kAgent) {
    if (!Address(labels).empty()) sink_.AddAlias(Address(labels), sink_.ref(*subject).device, true);
    if (match->metric->signal == Signal::kLinkUp && kind == RefKind::kNic && !labels.Get({"port"}).empty())
      handle.cabled_to = sink_.Ref({.kind = RefKind::kInterface,
                                    .device = std::string(labels.Get({"switch"})),
                                    .netdev = std::string(labels.Get({"port"}))},
                                   line);
  }
  if (!of_gpu || kind != RefKind::kGpu) return handle;
  handle.workload =
      subject == last_.gpu && last_.workload ? last_.workload : NoteWorkload(*subject, labels, line);
  if (subject == last_.gpu) last_.workload = handle.workload;
  return handle;
}

bool MetricSink::Add(Handle& handle, std::optional<Time> time, double value, std::uint32_t line) {
  ++sink_.counts().samples;
  if (!handle.match) return true;
  const ExportedMetric& metric = *handle.match->metric;
  const std::optional<double> canonical = Canonical(metric, value);
  if (!canonical) return true;

  const ClockBase base = time ? ClockBase::kCollector : ClockBase::kNone;
  if (!handle.position) {
    if (handle.cabled_to)
      sink_.Add<Cable>({{*handle.cabled_to}, handle.subject, {base, time.value_or(Time())}, line});
    handle.position = sink_.AddSeries({.subject = handle.subject,
                                       .signal = metric.signal,
                                       .variant = std::move(handle.variant),
                                       .width = metric.width,
                                       .base = base});
    sink_.series(*handle.position).times.reserve(handle.expected_samples);
    sink_.series(*handle.position).values.reserve(handle.expected_samples);
  }
  RawSeries& series = sink_.series(*handle.position);
  if (base != series.base) return false;
  if (time && !series.times.empty() && std::chrono::abs(*time - series.times.back()) > std::chrono::years(10))
    return false;
  if (time && handle.workload) {
    std::optional<Interval>& seen = sink_.Amend<Workload>(*handle.workload).detail.seen;
    seen = seen ? Interval{std::min(seen->from, *time), std::max(seen->to, *time)} : Interval{*time, *time};
  }
  series.Append(time.value_or(Time()), *canonical, line);
  return true;
}

void MetricSink::AddWhole(Handle handle, std::vector<Time> times, std::vector<double> values,
                          std::uint32_t line) {
  std::size_t next = 0;
  for (; next < times.size() && !handle.position; ++next) Add(handle, times[next], values[next], line);
  if (!handle.position || !handle.match) return;
  sink_.counts().samples += times.size() - next;
  RawSeries& series = sink_.series(*handle.position);
  double exported = values[next - 1];
  std::optional<double> canonical = values.front() = series.values.front();
  times.front() = series.times.front();
  std::size_t kept = 1;
  for (; next < times.size(); ++next) {
    if (std::exchange(exported, values[next]) != values[next])
      canonical = Canonical(*handle.match->metric, exported);
    if (!canonical) continue;
    times[kept] = times[next];
    values[kept++] = *canonical;
  }
  times.resize(kept);
  values.resize(kept);
  if (handle.workload) {
    std::optional<Interval>& seen = sink_.Amend<Workload>(*handle.workload).detail.seen;
    seen = Including(seen, times.back());
  }
  series.times = std::move(times);
  series.values = std::move(values);
}

}  // namespace walkdown::inline formats
