#include "model/observations/node_facts.h"

#include <algorithm>
#include <array>

#include "model/observations/scheduling.h"

namespace walkdown::inline model {
namespace {

template <typename T>
void Append(const std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
}

}  // namespace

std::string JobContext::Job() const {
  if (!job_id.empty()) return job_id;
  if (!slurm_job_id.empty()) return slurm_job_id;
  return pod.empty() ? ci_job_id : OwnerOfPod(pod);
}

bool JobContext::IsWork() const {
  return !job_id.empty() || !slurm_job_id.empty() || !ci_job_id.empty() || !test_run_id.empty() ||
         !rank.empty();
}

std::span<const ContextKey> ContextKeys() {
  static constexpr auto kKeys = std::to_array<ContextKey>({
      {"job_id", "job.id", &JobContext::job_id},
      {"slurm_job_id", "slurm.job.id", &JobContext::slurm_job_id},
      {"ci_job_id", "ci.job.id", &JobContext::ci_job_id},
      {"test_run_id", "test.run.id", &JobContext::test_run_id},
      {"commit", "vcs.ref.head.revision", &JobContext::commit},
      {"branch", "vcs.ref.head.name", &JobContext::branch},
      {"namespace", "k8s.namespace.name", &JobContext::pod_namespace},
      {"pod", "k8s.pod.name", &JobContext::pod},
      {"container", "k8s.container.name", &JobContext::container},
      {"rank", "rank", &JobContext::rank},
  });
  return kKeys;
}

void NodeFacts::Add(const NodeFacts& more) {
  for (const LocalGpu& gpu : more.gpus) {
    if (Gpu(gpu.ref) == nullptr) gpus.push_back(gpu);
  }
  for (const PartRef& nic : more.nics) {
    if (!nic.name.empty() || Nic(nic) == nullptr) nics.push_back(nic);
  }
  Append(more.processes, processes);
  Append(more.grants, grants);
  Append(more.cables, cables);
  Append(more.queue_pairs, queue_pairs);
  Append(more.places, places);
  Append(more.addresses, addresses);
  Append(more.attributes, attributes);
  fabric_manager_runs |= more.fabric_manager_runs;
}

const LocalProcess* NodeFacts::Process(int pid) const {
  const auto found = std::ranges::lower_bound(processes, pid, {}, &LocalProcess::pid);
  return found != processes.end() && found->pid == pid ? &*found : nullptr;
}

const LocalGpu* NodeFacts::Gpu(const PartRef& ref) const {
  const auto found = std::ranges::find_if(gpus, [&](const LocalGpu& gpu) {
    if (!ref.name.empty() && !gpu.ref.name.empty()) return gpu.ref.name == ref.name;
    return ref.pci ? gpu.ref.pci == ref.pci : ref.index && gpu.ref.index == ref.index;
  });
  return found == gpus.end() ? nullptr : &*found;
}

const PartRef* NodeFacts::Nic(const PartRef& ref) const {
  const auto found = std::ranges::find_if(nics, [&](const PartRef& nic) {
    return ref.name.empty() ? !ref.netdev.empty() && nic.netdev == ref.netdev : nic.name == ref.name;
  });
  return found == nics.end() ? nullptr : &*found;
}

}  // namespace walkdown::inline model
