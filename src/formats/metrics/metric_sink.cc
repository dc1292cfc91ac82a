#include "formats/metrics/metric_sink.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"

namespace walkdown {
namespace {

// An `instance` label without its port.
std::string_view Address(const Labels& labels) {
  const std::string_view instance = labels.Get({"instance"});
  if (instance.starts_with('[')) return Before(instance.substr(1), "]");
  return std::ranges::count(instance, ':') == 1 ? Before(instance, ":") : instance;
}

bool IsVirtualInterface(std::string_view name) {
  constexpr auto kPrefixes =
      std::to_array<std::string_view>({"veth", "docker", "cali", "cni", "flannel", "lxc", "tun", "br-"});
  return name == "lo" ||
         std::ranges::any_of(kPrefixes, [&](std::string_view p) { return name.starts_with(p); });
}

std::optional<PartRef> GpuRef(const Labels& labels, std::optional<int> link) {
  PartRef ref{.kind = RefKind::kGpu,
              .device = std::string(labels.Get({"Hostname", "hostname"})),
              .name = std::string(labels.Get({"UUID", "gpu_uuid"})),
              .pci = ParsePciAddress(labels.Get({"pci_bus_id"})),
              .index = ParseInt(labels.Get({"gpu"})),
              .link = link ? link : ParseInt(labels.Get({"nvlink"}))};
  if (ref.name.empty() && !ref.pci && !ref.index) return std::nullopt;
  if (ref.device.empty()) ref.device = Address(labels);
  if (ref.link) ref.kind = RefKind::kNvlink;
  return ref;
}

std::optional<PartRef> PortRef(const Labels& labels) {
  PartRef ref{.kind = RefKind::kPort,
              .device = std::string(labels.Get({"net_host_name", "sysName", "hostname"})),
              .netdev = std::string(labels.Get({"interface", "ifName", "ifDescr"})),
              .index = ParseInt(labels.Get({"ifIndex"}))};
  if (ref.device.empty()) ref.device = Address(labels);
  return ref.netdev.empty() && !ref.index ? std::nullopt : std::optional(ref);
}

std::optional<PartRef> SubjectOf(const MetricMatch& match, const Labels& labels) {
  PartRef ref{.device = std::string(Address(labels))};
  const std::string_view device = labels.Get({"device"});
  switch (match.metric->scheme) {
    case LabelScheme::kDcgm: return GpuRef(labels, match.number);
    case LabelScheme::kSwitchPort: return PortRef(labels);
    case LabelScheme::kHost: return ref;
    case LabelScheme::kRdma:
      ref.kind = RefKind::kNic;
      ref.name = RdmaPortName(device, labels.Get({"port"}));
      break;
    case LabelScheme::kNetdev:
      ref.kind = RefKind::kInterface;
      if (!IsVirtualInterface(device)) ref.netdev = device;
      break;
    case LabelScheme::kPciDevice:
      ref.kind = RefKind::kPciDevice;
      ref.pci = ParsePciAddress(fmt::format("{}:{}:{}.{}", labels.Get({"segment"}), labels.Get({"bus"}),
                                            device, labels.Get({"function"})));
      break;
    case LabelScheme::kDisk:
      ref.kind = RefKind::kDisk;
      ref.name = device;
      break;
    case LabelScheme::kMount:
      ref.kind = RefKind::kMount;
      ref.name = labels.Get({"export"});
      break;
  }
  return ref.name.empty() && ref.netdev.empty() && !ref.pci ? std::nullopt : std::optional(ref);
}

}  // namespace

std::string_view Labels::Get(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (const auto& [key, value] : pairs) {
      if (key == name && !value.empty()) return value;
    }
  }
  return {};
}

void MetricSink::NoteAlias(std::string_view address, std::string_view name, bool from_device) {
  std::vector<DeviceAlias>& aliases = sink_.out().aliases;
  if (name.empty() || (!aliases.empty() && aliases.back().address == address && aliases.back().name == name))
    return;
  aliases.push_back({.address = std::string(address), .name = std::string(name), .from_device = from_device});
}

MetricSink::Handle MetricSink::Open(std::string_view name, const Labels& labels, std::uint32_t line) {
  ++sink_.out().counts.series;
  if (name == "node_uname_info") NoteAlias(Address(labels), labels.Get({"nodename"}), true);
  if (const std::optional<PartRef> gpu = name.starts_with("DCGM_") ? GpuRef(labels, {}) : std::nullopt) {
    const std::size_t known = sink_.out().refs.size();
    const RefIndex subject = sink_.Ref(*gpu, line);
    if (sink_.out().refs.size() != known) {
      if (!Address(labels).empty()) NoteAlias(Address(labels), labels.Get({"Hostname", "hostname"}), false);
      sink_.out().attributes.push_back({{Trait::kModel, std::string(labels.Get({"modelName"}))}, subject});
    }
  }

  const std::optional<MetricMatch> match = FindExportedMetric(name);
  if (!match || labels.Get({match->metric->only_label}) != match->metric->only_value) return {};
  const std::optional<PartRef> subject = SubjectOf(*match, labels);
  if (!subject) return {};
  Handle handle{.match = match, .subject = sink_.Ref(*subject, line), .variant = std::string(name)};
  for (const std::string_view label :
       {"sp", "tc", "cpu", "GPU_I_ID", "mountaddr", "model_name", "model", "engine"}) {
    if (const std::string_view value = labels.Get({label}); !value.empty())
      handle.variant += fmt::format(",{}", value);
  }
  return handle;
}

bool MetricSink::Add(Handle& handle, std::optional<Time> time, double value, std::uint32_t line) {
  ++sink_.out().counts.samples;
  if (!handle.match) return true;
  const ExportedMetric& metric = *handle.match->metric;
  const std::optional<double> canonical = Canonical(metric, value);
  if (!canonical) return true;

  std::vector<RawSeries>& all = sink_.out().series;
  const ClockBase base = time ? ClockBase::kCollector : ClockBase::kNone;
  if (!handle.position) {
    handle.position = all.size();
    all.push_back({.subject = handle.subject,
                   .signal = metric.signal,
                   .variant = handle.variant,
                   .width = metric.width,
                   .base = base});
  }
  RawSeries& series = all[*handle.position];
  if (base != series.base) return false;
  if (time && !series.times.empty() && std::chrono::abs(*time - series.times.back()) > std::chrono::years(10))
    return false;
  series.Append(time.value_or(Time()), *canonical, line);
  return true;
}

}  // namespace walkdown
