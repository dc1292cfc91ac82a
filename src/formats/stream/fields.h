#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>

#include "formats/stream/stream.h"

// The schema of the observation stream. Each struct is a protobuf message whose field numbers are the
// positions below, from 1, and each enum is its number. Both are stored, so additions go last.
namespace walkdown {

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

// clang-format off
auto FieldsOf(Is<PciAddress> auto& x) { return std::tie(x.domain, x.bus, x.device, x.function); }
auto FieldsOf(Is<PartRef> auto& x) { return std::tie(x.kind, x.device, x.name, x.netdev, x.pci, x.index, x.link, x.pid); }
auto FieldsOf(Is<Interval> auto& x) { return std::tie(x.from, x.to); }
auto FieldsOf(Is<Stamp> auto& x) { return std::tie(x.base, x.reading); }
auto FieldsOf(Is<LineRun> auto& x) { return std::tie(x.first, x.line, x.consecutive); }
auto FieldsOf(Is<RawSeries> auto& x) {
  return std::tie(x.subject, x.signal, x.variant, x.width.bits, x.width.saturates, x.base, x.times, x.values, x.lines);
}
auto FieldsOf(Is<DeviceAlias> auto& x) { return std::tie(x.address, x.name, x.from_device); }
auto FieldsOf(Is<Attribute> auto& x) { return std::tie(x.trait, x.value, x.name); }
auto FieldsOf(Is<Cable> auto& x) { return std::tie(x.far_end, x.basis); }
auto FieldsOf(Is<Uplink> auto& x) { return std::tie(x.device); }
auto FieldsOf(Is<Affinity> auto& x) { return std::tie(x.nic, x.distance); }
auto FieldsOf(Is<Membership> auto& x) { return std::tie(x.rank, x.size, x.gpu, x.task); }
auto FieldsOf(Is<Channel> auto& x) { return std::tie(x.network, x.gpu_direct, x.nics); }
auto FieldsOf(Is<Allocation> auto& x) { return std::tie(x.host, x.gpus); }
auto FieldsOf(Is<JobDetail> auto& x) { return std::tie(x.id, x.state, x.end, x.allocations); }
auto FieldsOf(Is<Workload> auto& x) { return std::tie(x.job, x.pod, x.seen, x.ci_run); }
auto FieldsOf(Is<Taint> auto& x) { return std::tie(x.key, x.value, x.effect); }
auto FieldsOf(Is<Toleration> auto& x) { return std::tie(x.key, x.value, x.effect, x.any_value); }
auto FieldsOf(Is<NodeDetail> auto& x) { return std::tie(x.has_gpus, x.state, x.labels, x.taints); }
auto FieldsOf(Is<LabelRequirement> auto& x) { return std::tie(x.key, x.operation, x.values); }
auto FieldsOf(Is<std::vector<LabelRequirement>> auto& x) { return std::tie(x); }
auto FieldsOf(Is<DaemonSet> auto& x) { return std::tie(x.name, x.tolerations, x.selector, x.affinity); }
auto FieldsOf(Is<DaemonPod> auto& x) { return std::tie(x.daemon_set, x.trouble); }
auto FieldsOf(Is<EventDetail> auto& x) {
  return std::tie(x.kind, x.code, x.fault, x.link, x.pid, x.waited, x.uptime, x.before_reboot, x.peer, x.text);
}
auto FieldsOf(Is<StepDetail> auto& x) { return std::tie(x.number, x.duration, x.batch_size); }
auto FieldsOf(Is<CollectiveDetail> auto& x) {
  return std::tie(x.communicator, x.operation, x.member, x.members, x.hosts, x.message_bytes, x.duration);
}
auto FieldsOf(Is<WorkDetail> auto& x) { return std::tie(x.step, x.stage, x.compute, x.paused); }
auto FieldsOf(Is<GroupState> auto& x) {
  return std::tie(x.ranks, x.local_id, x.enqueued, x.pending, x.pending_name, x.pending_peers);
}
auto FieldsOf(Is<GroupProgress> auto& x) { return std::tie(x.enqueued, x.completed); }
auto FieldsOf(Is<RecorderDetail> auto& x) { return std::tie(x.rank, x.groups, x.progress); }
auto FieldsOf(Is<PacketKey> auto& x) {
  return std::tie(x.source_ip, x.destination_ip, x.destination_port, x.queue_pair, x.dscp);
}
auto FieldsOf(Is<FlowDetail> auto& x) { return std::tie(x.packet, x.bytes); }
auto FieldsOf(Is<DropDetail> auto& x) { return std::tie(x.packet, x.reason, x.egress, x.packets); }
auto FieldsOf(Is<BenchmarkDetail> auto& x) { return std::tie(x.message_bytes, x.bus_bytes_per_second); }
auto FieldsOf(Is<RetransmissionDetail> auto& x) { return std::tie(x.packet, x.over, x.segments, x.retransmits); }
auto FieldsOf(Is<Problem> auto& x) { return std::tie(x.line, x.message); }
auto FieldsOf(Is<SourceReport> auto& x) { return std::tie(x.path, x.formats, x.status, x.problems, x.queried, x.queries); }
auto FieldsOf(Is<Counts> auto& x) {
  return std::tie(x.series, x.samples, x.steps, x.collectives, x.flow_samples, x.counter_samples, x.drop_samples,
                  x.flow_records);
}
auto FieldsOf(Is<Observations> auto& x) {
  return std::tie(x.report, x.location, x.job_id, x.bystander, x.ci_run, x.counts, x.refs, x.ref_lines, x.aliases,
                  x.attributes, x.cables, x.uplinks, x.affinities, x.memberships, x.channels, x.jobs, x.workloads,
                  x.nodes, x.daemon_pods, x.daemon_sets, x.series, x.events, x.steps, x.collectives, x.work,
                  x.recorders, x.flows, x.drops, x.benchmarks, x.retransmissions);
}
auto FieldsOf(Is<StreamBatch> auto& x) { return std::tie(x.agent, x.boot_id, x.sequence, x.sources); }

template <typename T>
  requires requires(T x) { x.detail, x.subject, x.stamp, x.line; }
auto FieldsOf(T& x) { return std::tie(x.detail, x.subject, x.stamp, x.line); }

// An entry of a map.
template <typename T>
  requires requires(T x) { x.first, x.second; }
auto FieldsOf(T& x) { return std::tie(x.first, x.second); }

constexpr RefKind LastOf(RefKind) { return RefKind::kJob; }
constexpr ClockBase LastOf(ClockBase) { return ClockBase::kSinceBoot; }
constexpr Basis LastOf(Basis) { return Basis::kInferred; }
constexpr Trait LastOf(Trait) { return Trait::kProperty; }
constexpr Network LastOf(Network) { return Network::kPlugin; }
constexpr EventKind LastOf(EventKind) { return EventKind::kShutdown; }
constexpr FaultClass LastOf(FaultClass) { return FaultClass::kSwitchWhole; }
constexpr SourceStatus LastOf(SourceStatus) { return SourceStatus::kRefused; }
constexpr RefIndex LastOf(RefIndex) { return RefIndex{0xffffffff}; }
inline Signal LastOf(Signal) { return AllSignals().back().signal; }
// clang-format on

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

}  // namespace walkdown
