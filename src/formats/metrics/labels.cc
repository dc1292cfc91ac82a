#include "formats/metrics/labels.h"

#include <absl/strings/str_cat.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"

/// @metrics Labels that name a job
/// - `hpc_job`, `job_id` and `slurm_job_id` on a GPU's series name a Slurm job.
/// - `exported_pod`, `pod`, `pod_name` and `k8s_pod_name` name a pod. Its job is its name without the
///   controller's suffixes, such as `-worker-3` or `-5d8f7c9b4d-x7k2p`.
/// - Series that differ only in a replica label become one. The longest is kept, and the others fill its
///   gaps.

namespace walkdown::inline formats {
namespace {

std::string_view WithoutPort(std::string_view address) {
  if (address.starts_with('[')) return Before(address.substr(1), "]");
  return std::ranges::count(address, ':') == 1 ? Before(address, ":") : address;
}

bool IsVirtualInterface(std::string_view name) {
  constexpr auto kPrefixes =
      std::to_array<std::string_view>({"veth", "docker", "cali", "cni", "flannel", "lxc", "tun", "br-"});
  return name == "lo" ||
         std::ranges::any_of(kPrefixes, [&](std::string_view p) { return name.starts_with(p); });
}

// infiniband_exporter's `instance` is the host that asks. A switch that it does not name goes by its GUID, as
// in ibnetdiscover's output.
PartRef InfinibandPortRef(const Labels& labels) {
  const std::string_view name = labels.Get({"switch", "guid"});
  const std::string_view own = name.contains(';') ? Before(After(name, ";"), ":") : name;
  return {.kind = RefKind::kPort,
          .device = std::string(own.empty() || name.contains("Mellanox") ? labels.Get({"guid"}) : own),
          .netdev = std::string(labels.Get({"port"}))};
}

std::optional<PartRef> PortRef(const Labels& labels) {
  if (!labels.Get({"guid"}).empty() && !labels.Get({"port"}).empty()) return InfinibandPortRef(labels);
  // gnmic's `instance` is the collector, and its `source` the switch.
  PartRef ref{.kind = RefKind::kPort,
              .device = std::string(
                  WithoutPort(labels.Get({"net_host_name", "sysName", "hostname", "source", "instance"}))),
              .netdev = std::string(labels.Get(
                  {"interface", "ifName", "ifDescr", "interface_name", "interface_interface_id", "name"})),
              .index = ParseInt(labels.Get({"ifIndex"}))};
  return ref.netdev.empty() && !ref.index ? std::nullopt : std::optional(ref);
}

std::optional<PartRef> AgentRef(const Labels& labels) {
  if (std::optional<PartRef> gpu =
          labels.Get({"gpu", "gpu_uuid"}).empty() ? std::nullopt : GpuRef(labels, {}))
    return gpu;
  PartRef ref{.device = std::string(labels.Get({"hostname"})),
              .name = std::string(labels.Get({"ibdev", "storage_device", "nfs_export"})),
              .netdev = std::string(labels.Get({"netdev"}))};
  if (!labels.Get({"storage_device"}).empty()) {
    ref.kind = RefKind::kDisk;
  } else if (!labels.Get({"nfs_export"}).empty()) {
    ref.kind = RefKind::kMount;
  } else if (!ref.name.empty() || !ref.netdev.empty()) {
    ref.kind = labels.Get({"switch"}) == ref.device ? RefKind::kPort : RefKind::kNic;
  }
  return ref.device.empty() ? std::nullopt : std::optional(ref);
}

void AppendQuoted(std::string_view text, std::string& out) {
  const auto is_special = [](char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; };
  out += '"';
  while (true) {
    const auto* const special = std::ranges::find_if(text, is_special);
    out.append(text.begin(), special);
    if (special == text.end()) break;
    out +=
        *special < ' ' ? fmt::format("\\x{:02x}", static_cast<int>(*special)) : std::string{'\\', *special};
    text = {special + 1, text.end()};
  }
  out += '"';
}

}  // namespace

std::string_view Labels::Get(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    for (const auto& [key, value] : pairs) {
      // Most names of one length differ in their first letter, which spares a call.
      if (key.size() == name.size() && (key.empty() || key.front() == name.front()) && key == name &&
          !value.empty())
        return value;
    }
  }
  return {};
}

bool Labels::DiffersOnlyInName(const Labels& other) const {
  return std::ranges::equal(pairs, other.pairs, [](const auto& one, const auto& another) {
    return one.first == another.first && (one.second == another.second || one.first == "__name__");
  });
}

std::string_view Address(const Labels& labels) { return WithoutPort(labels.Get({"instance"})); }

std::string_view GpuHost(const Labels& labels) {
  return labels.Get({"Hostname", "hostname", "HOSTNAME", "host_name", "k8s_node_name"});
}

std::optional<PartRef> GpuRef(const Labels& labels, std::optional<int> link) {
  PartRef ref{.kind = RefKind::kGpu,
              .device = std::string(GpuHost(labels)),
              .name = std::string(labels.Get(kGpuUuidLabels)),
              .pci = ParsePciAddress(labels.Get({"pci_bus_id"})),
              .index = ParseInt(labels.Get({"gpu", "gpu_id", "GPU_ID", "gpu_index"})),
              .link = link ? link : ParseInt(labels.Get({"nvlink", "nvlink_id"}))};
  if (ref.name.empty() && !ref.pci && !ref.index) return std::nullopt;
  if (ref.device.empty()) ref.device = Address(labels);
  if (ref.link) ref.kind = RefKind::kNvlink;
  return ref;
}

std::optional<PartRef> SubjectOf(const MetricMatch& match, const Labels& labels) {
  PartRef ref{.device = std::string(Address(labels))};
  const std::string_view device = labels.Get({"device"});
  switch (match.metric->scheme) {
    case LabelScheme::kDcgm:
    case LabelScheme::kOtherGpu: return GpuRef(labels, match.number);
    case LabelScheme::kSwitchPort: return PortRef(labels);
    case LabelScheme::kAgent: return AgentRef(labels);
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

Workload WorkloadOf(const Labels& labels) {
  // Where Prometheus adds the exporter's own pod as `pod`, the workload's becomes `exported_pod`.
  const std::string_view pod = labels.Get({"exported_pod", "pod", "pod_name", "k8s_pod_name"});
  Workload workload{.job = std::string(labels.Get({"hpc_job", "job_id", "slurm_job_id"})),
                    .pod = std::string(ContainsAny(pod, {"-exporter", "l9gpu", "walkdown-agent"}) ? "" : pod),
                    .ci_run = std::string(CiRunOf(labels))};
  if (!workload.pod.empty())
    workload.space = labels.Get({"exported_namespace", "namespace", "pod_namespace", "k8s_namespace_name"});
  if (workload.job.empty() && workload.pod.empty()) workload.job = labels.Get({"ci_job_id"});
  return workload;
}

std::string_view CiRunOf(const Labels& labels) {
  return labels.Get({"ci_run", "cicd_pipeline_run_id", "ci_job_id", "github_run_id"});
}

std::string PromqlQuoted(std::string_view text) {
  std::string quoted;
  AppendQuoted(text, quoted);
  return quoted;
}

std::string MatchersOf(const Labels& labels) {
  // These describe the part or the scraper, and only lengthen the query.
  constexpr auto kLeftOut = std::to_array<std::string_view>(
      {"__name__", "job", "modelName", "pci_bus_id", "DCGM_FI_DRIVER_VERSION",
       "DCGM_FI_SYSTEM_DRIVER_VERSION", "container", "endpoint", "service", "ifAlias", "err_code", "err_msg",
       "replica", "prometheus_replica", "prometheus"});
  constexpr std::size_t kUsualLength = 200;
  std::string matchers;
  matchers.reserve(kUsualLength);
  for (const auto& [key, value] : labels.pairs) {
    const bool plain = std::ranges::all_of(key, [](char c) { return IsAlphanumeric(c) || c == '_'; });
    if (!plain || std::ranges::count(kLeftOut, key) > 0) continue;
    if (!matchers.empty()) matchers += ',';
    matchers.append(key).push_back('=');
    AppendQuoted(value, matchers);
  }
  return matchers;
}

std::string QueryWith(std::string_view name, std::string_view matchers) {
  const std::optional<MetricMatch> match = FindExportedMetric(name);
  const bool counter = match && Describe(match->metric->signal).type == SignalType::kCounter;
  const auto view = [](std::string_view text) { return absl::string_view(text.begin(), text.size()); };
  return absl::StrCat(counter ? "rate(" : "", view(name), "{", view(matchers), counter ? "}[2m])" : "}");
}

std::string QueryFor(std::string_view name, const Labels& labels) {
  return QueryWith(name, MatchersOf(labels));
}

}  // namespace walkdown::inline formats
