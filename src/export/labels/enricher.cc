#include "export/labels/enricher.h"

#include <algorithm>

#include "base/text.h"
#include "model/observations/placement.h"

/// @metrics The agent's labels
/// Every series has `hostname`, which OTLP also gets as `host.name`. Other names in brackets are OTLP's.
///
/// - A GPU and its NVLinks have `gpu_uuid` (`gpu.uuid`), `gpu`, `pci_bus_id` and `nvlink_id` (`nvlink.id`).
/// - A NIC has `ibdev` and `netdev`. It has `switch` and `port` from LLDP, as do a switch's own ports. The
///   last neighbour stays while a link is down.
/// - A disk has `storage_device` (`storage.device`), and a mount `nfs_export`.
/// - Where two sources count one thing, `counted_by` tells them apart, so do not add its values up.
///
/// The following are on GPUs and their NVLinks, cgroups, sockets, a process's block latency and a job's log.
/// A GPU with several tenants has the labels on which they agree, and `walkdown_gpu_tenant_info` lists each.
///
/// - `rank` is `RANK`, `OMPI_COMM_WORLD_RANK` or `SLURM_PROCID`.
/// - `slurm_job_id` (`slurm.job.id`) comes from the cgroup, or else from `SLURM_JOB_ID`.
/// - `job_id` (`job.id`) is `WALKDOWN_JOB_ID`. With no other id, it is `TORCHELASTIC_RUN_ID`.
/// - `ci_job_id` (`ci.job.id`), `commit` (`vcs.ref.head.revision`) and `branch` (`vcs.ref.head.name`) come
///   from the variables of GitHub Actions, GitLab, Buildkite or Jenkins, or else from `WALKDOWN_CI_RUN` and
///   `WALKDOWN_COMMIT`. GitHub's id is that of the run.
/// - `test_run_id` (`test.run.id`) is `TEST_RUN_ID` or `WALKDOWN_TEST`.
/// - `pod`, `namespace` and `container` (`k8s.pod.name`, `k8s.namespace.name` and `k8s.container.name`) come
///   from the kubelet's pod-resources API, and from the cgroup with `/var/log/containers`.

namespace walkdown::inline exporting {

Enricher::Enricher(std::string hostname, bool is_switch, std::shared_ptr<const NodeFacts> node)
    : hostname_(std::move(hostname)), is_switch_(is_switch), node_(std::move(node)) {
  for (const LocalGpu& gpu : node_->gpus) tenants_[&gpu] = TenantsOf(*node_, gpu);
}

JobContext Enricher::ContextOf(const LabelSet& own) const {
  if (const std::optional<int> pid = ParseInt(own.Get("pid"))) {
    const LocalProcess* const process = node_->Process(*pid);
    return process == nullptr ? JobContext() : process->context;
  }
  const PartRef& part = own.part();
  const LocalGpu* const gpu =
      part.kind == RefKind::kGpu || part.kind == RefKind::kNvlink ? node_->Gpu(part) : nullptr;
  return gpu == nullptr ? JobContext() : Shared(Tenants(*gpu));
}

LabelList Enricher::Labels(const LabelSet& own) const {
  LabelList labels = own.labels();
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty() && own.Get(name).empty()) labels.emplace_back(name, Excerpt(value, 200));
  };
  add("hostname", hostname_);
  const JobContext context = ContextOf(own);
  for (const ContextKey& key : ContextKeys()) add(key.label, context.*key.field);
  const std::string netdev(own.Get("netdev"));
  if (const LocalCable* const cable = is_switch_ ? nullptr : CableAt(*node_, netdev)) {
    add("switch", cable->device);
    add("port", cable->port);
  } else if (is_switch_ && !netdev.empty()) {
    add("switch", hostname_);
    add("port", netdev);
  }
  std::ranges::sort(labels);
  return labels;
}

LabelSet Enricher::Named(const PartRef& part) const {
  const bool may_be_gpu = part.kind == RefKind::kGpu || part.kind == RefKind::kPciDevice;
  if (const LocalGpu* const gpu = may_be_gpu ? node_->Gpu(part) : nullptr) return LabelSet(gpu->ref);
  if (const PartRef* const nic = node_->Nic(part)) return LabelSet(*nic);
  const auto at_address = std::ranges::find(node_->nics, part.pci, &PartRef::pci);
  return LabelSet(part.pci && at_address != node_->nics.end() ? *at_address : part);
}

std::string_view AttributeName(std::string_view label) {
  if (label == "gpu_uuid") return "gpu.uuid";
  if (label == "nvlink_id") return "nvlink.id";
  if (label == "storage_device") return "storage.device";
  const auto key = std::ranges::find(ContextKeys(), label, &ContextKey::label);
  return key == ContextKeys().end() ? label : key->attribute;
}

}  // namespace walkdown::inline exporting
