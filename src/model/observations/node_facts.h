#pragma once

// What the agent's collectors know of their node's parts and processes. Each knows a piece.
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/observations/observations.h"

namespace walkdown::inline model {

// Whose work something is. Any field may be empty.
struct JobContext {
  std::string job_id;  // A name that the job was given, in place of any other.
  std::string slurm_job_id;
  std::string ci_job_id;
  std::string test_run_id;
  std::string commit;
  std::string branch;
  std::string pod_namespace;
  std::string pod;
  std::string container;
  std::string rank;

  // The id that the job has in a verdict.
  std::string Job() const;
  // A pod alone may be any service.
  bool IsWork() const;
  bool empty() const { return *this == JobContext(); }
  auto operator<=>(const JobContext&) const = default;
};

struct ContextKey {
  std::string_view label;      // In Prometheus.
  std::string_view attribute;  // In OTLP.
  std::string JobContext::* field;
};

std::span<const ContextKey> ContextKeys();

struct LocalProcess {
  int pid = 0;
  int parent = 0;
  std::string name;
  JobContext context;
  int ranks = 0;  // In its job.
  int local_rank = 0;
  int local_ranks = 0;            // Zero unless they take the host's GPUs in order.
  std::string cgroup;             // In the unified hierarchy.
  std::vector<std::string> logs;  // Patterns, in its own view of the file system.

  std::vector<std::string> dumps;  // The paths of a flight recorder's dump, without the rank.

  bool operator==(const LocalProcess&) const = default;
};

struct GpuUser {
  int pid = 0;
  bool mainly = true;  // Ranks often leave a small context on another rank's GPU.

  bool operator==(const GpuUser&) const = default;
};

struct LocalGpu {
  PartRef ref;
  std::optional<std::vector<GpuUser>> users;  // Unset when the driver does not say.
  std::vector<std::string> instances;         // The UUIDs of its MIG devices.

  bool operator==(const LocalGpu&) const = default;
};

// A GPU that an orchestrator gave to a workload.
struct GpuGrant {
  std::string device;  // A UUID or a PCI address.
  JobContext context;

  bool operator==(const GpuGrant&) const = default;
};

struct LocalCable {
  std::string netdev;
  std::string device;
  std::string port;

  bool operator==(const LocalCable&) const = default;
};

struct QueuePairOwner {
  int pid = 0;
  std::string ibdev;

  auto operator<=>(const QueuePairOwner&) const = default;
};

struct PciPlace {
  PciAddress address;
  std::vector<std::string> bridges;  // From the root.
  int numa_node = -1;

  bool operator==(const PciPlace&) const = default;
};

struct LocalAttribute {
  PartRef part;
  Trait trait{};
  std::string value;
  std::string name;

  bool operator==(const LocalAttribute&) const = default;
};

struct NodeFacts {
  std::vector<LocalProcess> processes;  // Those with a context, by pid.
  std::vector<LocalGpu> gpus;
  std::vector<GpuGrant> grants;
  std::vector<PartRef> nics;  // RDMA ports, and then the other interfaces.
  std::vector<LocalCable> cables;
  std::vector<QueuePairOwner> queue_pairs;
  std::vector<PciPlace> places;
  std::vector<LocalAttribute> attributes;
  std::vector<std::string> addresses;  // A switch's own, by which sFlow and IPFIX name it.
  bool fabric_manager_runs = false;

  // A GPU or an interface that is known already is not added again.
  void Add(const NodeFacts& more);
  const LocalProcess* Process(int pid) const;
  // By any key that the reference has.
  const LocalGpu* Gpu(const PartRef& ref) const;
  const PartRef* Nic(const PartRef& ref) const;
  bool operator==(const NodeFacts&) const = default;
};

}  // namespace walkdown::inline model
