// What one source says, in its own names and on its own clock. Nothing here is joined or corrected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/catalogue/signal.h"
#include "model/observations/flow_export.h"
#include "model/observations/pci_address.h"
#include "model/observations/record_kinds.h"
#include "model/observations/records.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline model {

enum class RefKind : std::uint8_t {
  kHost,
  kSwitch,
  kGpu,
  kNvlink,
  kNvswitch,
  kNic,
  kPort,
  kInterface,  // A NIC or a port: LLDP, sFlow and cabling plans do not say which.
  kPciDevice,  // A GPU or a NIC, if another source knows the address.
  kDisk,
  kMount,
  kProcess,
  kRank,
  kTask,  // An srun task, which may hold one rank or all of a host's.
  kJob,
};

// A part, by whichever of its keys the source knows. Two keys in one reference state that they name one part.
struct PartRef {
  RefKind kind = RefKind::kHost;
  std::string device;  // The host or switch, by name or address. Empty for the one the file came from.
  std::string name;    // GPU UUID, RDMA device, disk or NFS export.
  std::string netdev;  // A NIC's or port's interface name.
  std::optional<PciAddress> pci;
  std::optional<int> index;  // GPU index, ifIndex, NVSwitch, rank or task; a process's CUDA device.
  std::optional<int> link;   // NVLink number.
  std::optional<int> pid;

  auto operator<=>(const PartRef&) const = default;
};

// A position in Observations::refs.
enum class RefIndex : std::uint32_t {};

enum class ClockBase : std::uint8_t {
  kNone,
  kCollector,   // A scraper's or a capture's clock, taken as right.
  kHostUtc,     // The host's clock, with a zone.
  kHostLocal,   // The host's clock, with no zone.
  kHostNoYear,  // The same with no year either; stored in kPlaceholderYear.
  kSinceBoot,
};

// A leap year, so that every month and day exists in it.
inline constexpr int kPlaceholderYear = 2000;

struct Stamp {
  ClockBase base = ClockBase::kNone;
  Time reading;
};

// Samples from `first` on stand on consecutive lines from `line`, or all on that line.
struct LineRun {
  std::uint32_t first = 0;
  std::uint32_t line = 0;
  bool consecutive = false;
};

struct RawSeries {
  RefIndex subject{};
  Signal signal{};
  std::string variant;  // Separates series of one signal on one part: priority, lane, CPU, exporter name.
  CounterWidth width;
  ClockBase base = ClockBase::kNone;
  std::vector<Time> times;
  std::vector<double> values;
  std::vector<LineRun> lines;

  void Append(Time time, double value, std::uint32_t line);
};

template <typename Detail>
struct Reported {
  Detail detail;
  RefIndex subject{};
  Stamp stamp;
  std::uint32_t line = 0;
};

struct DeviceAlias {
  std::string address;
  std::string name;
  bool from_device = false;  // The device named itself. An exporter's label may be a pod's name.
};

struct Cable {
  RefIndex far_end{};
  Basis basis = Basis::kObserved;
};

// How near a NIC is to the subject GPU on PCIe: 0 under one bridge, larger further away.
struct Affinity {
  RefIndex nic{};
  int distance = 0;
};

struct Membership {
  int rank = 0;
  int size = 0;  // Of the communicator. The largest one gives the global rank.
  std::optional<RefIndex> gpu;
  std::optional<int> task;
};

enum class Network : std::uint8_t { kRdma, kSocket, kPlugin };

// How the subject process reaches other hosts.
struct Channel {
  Network network = Network::kRdma;
  std::optional<bool> gpu_direct;  // Unset where the line names the network and no connection.
  std::vector<RefIndex> nics;
};

enum class Trait : std::uint8_t { kModel, kIpAddress, kNvlinkDomain, kProperty };

struct Attribute {
  Trait trait{};
  std::string value;
  std::string name;  // Of a property.
};

// The switch above the subject in a scheduler's tree, which knows no ports.
struct Uplink {
  RefIndex device{};
};

// The workload that a metric's labels place on the subject GPU.
struct Workload {
  std::string job;
  std::string pod;
  std::optional<Interval> seen;
  std::string ci_run;
  std::string space;  // The pod's namespace.

  std::string JobName() const { return job.empty() ? OwnerOfPod(pod) : job; }
};

struct Allocation {
  RefIndex host{};
  std::vector<int> gpus;  // Empty when the scheduler did not say.
};

struct JobDetail {
  std::string id;
  std::string state;
  Stamp end;
  std::vector<Allocation> allocations;
  std::string space;                             // Its Kubernetes namespace. Empty for Slurm.
  std::vector<Reported<FailureDetail>> reasons;  // Why its pods ended, each on its host.
  std::optional<int> tasks;
  Accounting accounting;
};

// Packets that the subject interface sent, summed over a few seconds.
struct FlowDetail {
  PacketKey packet;
  double bytes = 0;  // Scaled by the sampling rate.
};
inline constexpr Duration kFlowBucket = 30s;

struct DropDetail {
  PacketKey packet;
  std::uint32_t reason = 0;
  std::optional<RefIndex> egress;
  std::uint32_t packets = 1;
};

// One connection's test traffic, from the subject NIC to another host's.
struct TransferDetail {
  RefIndex receiver{};
  bool rdma = false;
  double bytes_per_second = 0;  // Zero when both ends ran and could not reach each other.
  std::vector<RefIndex> hops;   // The routers that answered a trace of that connection.
};

struct Observations : PlacedRecords<Reported> {
  SourceReport report;
  std::string location;    // The path with the folder it was given in, which may name the host.
  std::string job_id;      // The job that this source is a log of, where it says.
  bool bystander = false;  // It only saw that job running, so any other job with a log is preferred.
  std::string bundle;      // The text of a bundle's manifest, if this source is one.
  std::string ci_run;      // The CI run that started that job.
  Counts counts;
  Stamp kernel_log_taken;  // When its kernel log was printed, if a transcript says.

  std::vector<PartRef> refs;
  std::vector<std::uint32_t> ref_lines;  // Where each reference first appears.
  std::vector<DeviceAlias> aliases;
  std::vector<Reported<Attribute>> attributes;
  std::vector<Reported<Cable>> cables;
  std::vector<Reported<Uplink>> uplinks;
  std::vector<Reported<Affinity>> affinities;
  std::vector<Reported<Membership>> memberships;
  std::vector<Reported<Channel>> channels;
  std::vector<Reported<JobDetail>> jobs;  // Stamped with the job's start.
  std::vector<Reported<Workload>> workloads;
  std::vector<DaemonSet> daemon_sets;

  std::vector<RawSeries> series;
  std::vector<Reported<FlowDetail>> flows;
  std::vector<Reported<DropDetail>> drops;
  std::vector<FlowExport> flow_exports;
  std::vector<Reported<TransferDetail>> transfers;
  std::vector<SpecEntry> spec;

  const PartRef& ref(RefIndex index) const { return refs[static_cast<std::size_t>(index)]; }
};

// Adds sample number `sample`, found on `line`, to `runs`.
void RecordLine(std::vector<LineRun>& runs, std::size_t sample, std::uint32_t line);
std::uint32_t LineOf(const std::vector<LineRun>& runs, std::size_t sample);

}  // namespace walkdown::inline model
