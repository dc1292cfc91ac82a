#pragma once

#include <concepts>
#include <type_traits>

#include "formats/stream/stream.h"

// The schema of the observation stream. Each struct is a protobuf message with the field numbers below. An
// enum is its number, and a variant a message with one field, its position from 0. All are stored, so no
// number is ever given to something else.
namespace walkdown::inline formats {

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

// clang-format off
void VisitFields(Is<PciAddress> auto& x, const auto& visit) {
  visit(1, x.domain); visit(2, x.bus); visit(3, x.device); visit(4, x.function);
}
void VisitFields(Is<PartRef> auto& x, const auto& visit) {
  visit(1, x.kind); visit(2, x.device); visit(3, x.name); visit(4, x.netdev); visit(5, x.pci);
  visit(6, x.index); visit(7, x.link); visit(8, x.pid);
}
void VisitFields(Is<Interval> auto& x, const auto& visit) {
  visit(1, x.from); visit(2, x.to);
}
void VisitFields(Is<Stamp> auto& x, const auto& visit) {
  visit(1, x.base); visit(2, x.reading);
}
void VisitFields(Is<LineRun> auto& x, const auto& visit) {
  visit(1, x.first); visit(2, x.line); visit(3, x.consecutive);
}
void VisitFields(Is<RawSeries> auto& x, const auto& visit) {
  visit(1, x.subject); visit(2, x.signal); visit(3, x.variant); visit(4, x.width.bits);
  visit(5, x.width.saturates); visit(6, x.base); visit(7, x.times); visit(8, x.values); visit(9, x.lines);
}
void VisitFields(Is<DeviceAlias> auto& x, const auto& visit) {
  visit(1, x.address); visit(2, x.name); visit(3, x.from_device);
}
void VisitFields(Is<Attribute> auto& x, const auto& visit) {
  visit(1, x.trait); visit(2, x.value); visit(3, x.name);
}
void VisitFields(Is<Cable> auto& x, const auto& visit) {
  visit(1, x.far_end); visit(2, x.basis);
}
void VisitFields(Is<Uplink> auto& x, const auto& visit) {
  visit(1, x.device);
}
void VisitFields(Is<Affinity> auto& x, const auto& visit) {
  visit(1, x.nic); visit(2, x.distance);
}
void VisitFields(Is<Membership> auto& x, const auto& visit) {
  visit(1, x.rank); visit(2, x.size); visit(3, x.gpu); visit(4, x.task);
}
void VisitFields(Is<Channel> auto& x, const auto& visit) {
  visit(1, x.network); visit(2, x.gpu_direct); visit(3, x.nics);
}
void VisitFields(Is<Allocation> auto& x, const auto& visit) {
  visit(1, x.host); visit(2, x.gpus);
}
void VisitFields(Is<Accounting> auto& x, const auto& visit) {
  visit(1, x.name); visit(2, x.user); visit(3, x.account); visit(4, x.partition); visit(5, x.gpus);
  visit(6, x.elapsed); visit(7, x.log);
}
void VisitFields(Is<JobDetail> auto& x, const auto& visit) {
  visit(1, x.id); visit(2, x.state); visit(3, x.end); visit(4, x.allocations); visit(5, x.space);
  visit(6, x.reasons); visit(7, x.tasks); visit(8, x.accounting);
}
void VisitFields(Is<Workload> auto& x, const auto& visit) {
  visit(1, x.job); visit(2, x.pod); visit(3, x.seen); visit(4, x.ci_run); visit(5, x.space);
}
void VisitFields(Is<Taint> auto& x, const auto& visit) {
  visit(1, x.key); visit(2, x.value); visit(3, x.effect);
}
void VisitFields(Is<Toleration> auto& x, const auto& visit) {
  visit(1, x.key); visit(2, x.value); visit(3, x.effect); visit(4, x.any_value);
}
void VisitFields(Is<NodeDetail> auto& x, const auto& visit) {
  visit(1, x.has_gpus); visit(2, x.state); visit(3, x.labels); visit(4, x.taints);
}
void VisitFields(Is<LabelRequirement> auto& x, const auto& visit) {
  visit(1, x.key); visit(2, x.operation); visit(3, x.values);
}
void VisitFields(Is<std::vector<LabelRequirement>> auto& x, const auto& visit) {
  visit(1, x);
}
void VisitFields(Is<DaemonSet> auto& x, const auto& visit) {
  visit(1, x.name); visit(2, x.tolerations); visit(3, x.selector); visit(4, x.affinity);
}
void VisitFields(Is<DaemonPod> auto& x, const auto& visit) {
  visit(1, x.daemon_set); visit(2, x.trouble);
}
void VisitFields(Is<EventDetail> auto& x, const auto& visit) {
  visit(1, x.kind); visit(2, x.code); visit(3, x.fault); visit(4, x.link); visit(5, x.pid);
  visit(6, x.waited); visit(7, x.uptime); visit(8, x.before_reboot); visit(9, x.peer); visit(10, x.text);
  visit(11, x.said_by); visit(12, x.log_start); visit(13, x.cause); visit(14, x.weight);
  visit(15, x.predicate); visit(16, x.saves_state);
}
void VisitFields(Is<StepDetail> auto& x, const auto& visit) {
  visit(1, x.number); visit(2, x.duration); visit(3, x.batch_size); visit(4, x.loss); visit(5, x.gradient_norm);
  visit(6, x.loss_scale); visit(7, x.tflops); visit(8, x.mfu); visit(9, x.last); visit(10, x.counted);
}
void VisitFields(Is<Exception> auto& x, const auto& visit) {
  visit(1, x.type); visit(2, x.place); visit(3, x.uncaught); visit(4, x.chained);
}
void VisitFields(Is<Killed> auto& x, const auto& visit) {
  visit(1, x.signal);
}
void VisitFields(Is<Exit> auto& x, const auto& visit) {
  visit(1, x.status);
}
void VisitFields(Is<CommError> auto& x, const auto& visit) {
  visit(1, x.timed_out); visit(2, x.waited); visit(3, x.status); visit(4, x.peer); visit(5, x.group);
  visit(6, x.member); visit(7, x.sequence); visit(8, x.operation); visit(9, x.elements); visit(10, x.absent);
}
void VisitFields(Is<FailureDetail> auto& x, const auto& visit) {
  visit(1, x.kind); visit(2, x.speaker); visit(3, x.cause); visit(4, x.strength); visit(5, x.text);
  visit(6, x.predicate); visit(7, x.missing); visit(8, x.rank); visit(9, x.local_rank); visit(10, x.task);
  visit(11, x.pid); visit(12, x.spawned); visit(13, x.how); visit(14, x.is_state);
}
void VisitFields(Is<CollectiveDetail> auto& x, const auto& visit) {
  visit(1, x.communicator); visit(2, x.operation); visit(3, x.member); visit(4, x.members);
  visit(5, x.hosts); visit(6, x.message_bytes); visit(7, x.duration); visit(8, x.traced_step);
}
void VisitFields(Is<WorkDetail> auto& x, const auto& visit) {
  visit(1, x.step); visit(2, x.stage); visit(3, x.compute); visit(4, x.paused); visit(5, x.length);
  visit(6, x.kernels); visit(7, x.longest);
}
void VisitFields(Is<GroupState> auto& x, const auto& visit) {
  visit(1, x.ranks); visit(2, x.local_id); visit(3, x.enqueued); visit(4, x.pending);
  visit(5, x.pending_name); visit(6, x.pending_peers);
}
void VisitFields(Is<GroupProgress> auto& x, const auto& visit) {
  visit(1, x.enqueued); visit(2, x.completed);
}
void VisitFields(Is<RecorderDetail> auto& x, const auto& visit) {
  visit(1, x.rank); visit(2, x.groups); visit(3, x.progress);
}
void VisitFields(Is<PacketKey> auto& x, const auto& visit) {
  visit(1, x.source_ip); visit(2, x.destination_ip); visit(3, x.destination_port); visit(4, x.queue_pair);
  visit(5, x.dscp);
}
void VisitFields(Is<FlowDetail> auto& x, const auto& visit) {
  visit(1, x.packet); visit(2, x.bytes);
}
void VisitFields(Is<DropDetail> auto& x, const auto& visit) {
  visit(1, x.packet); visit(2, x.reason); visit(3, x.egress); visit(4, x.packets);
}
void VisitFields(Is<BenchmarkDetail> auto& x, const auto& visit) {
  visit(1, x.message_bytes); visit(2, x.bus_bytes_per_second);
}
void VisitFields(Is<RetransmissionDetail> auto& x, const auto& visit) {
  visit(1, x.packet); visit(2, x.over); visit(3, x.segments); visit(4, x.retransmits);
}
void VisitFields(Is<TestDetail> auto& x, const auto& visit) {
  visit(1, x.test); visit(2, x.status); visit(3, x.why);
}
void VisitFields(Is<SpeedDetail> auto& x, const auto& visit) {
  visit(1, x.test); visit(2, x.bytes_per_second); visit(3, x.device);
}
void VisitFields(Is<TransferDetail> auto& x, const auto& visit) {
  visit(1, x.receiver); visit(2, x.rdma); visit(3, x.bytes_per_second); visit(4, x.hops);
}
void VisitFields(Is<SpecEntry> auto& x, const auto& visit) {
  visit(1, x.key); visit(2, x.name); visit(3, x.text); visit(4, x.number); visit(5, x.line);
}
void VisitFields(Is<Problem> auto& x, const auto& visit) {
  visit(1, x.line); visit(2, x.message);
}
void VisitFields(Is<RuleUse> auto& x, const auto& visit) {
  visit(1, x.name); visit(2, x.line);
}
void VisitFields(Is<SourceReport> auto& x, const auto& visit) {
  visit(1, x.path); visit(2, x.formats); visit(3, x.status); visit(4, x.problems); visit(5, x.queried);
  visit(6, x.queries); visit(7, x.is_text); visit(8, x.cut_short); visit(9, x.rules);
}
void VisitFields(Is<Counts> auto& x, const auto& visit) {
  visit(1, x.series); visit(2, x.samples); visit(3, x.steps); visit(4, x.collectives);
  visit(5, x.flow_samples); visit(6, x.counter_samples); visit(7, x.drop_samples); visit(8, x.flow_records);
  visit(9, x.unknown_records);
}
void VisitFields(Is<Observations> auto& x, const auto& visit) {
  visit(1, x.report);
  visit(2, x.location);
  visit(3, x.job_id);
  visit(4, x.bystander);
  visit(5, x.ci_run);
  visit(6, x.counts);
  visit(7, x.refs);
  visit(8, x.ref_lines);
  visit(9, x.aliases);
  visit(20, x.daemon_sets);
  visit(21, x.series);
  visit(100, x.kernel_log_taken);
  visit(101, x.spec);
  ForEachKind([&](KindOfRecord kind, auto& records) { visit(kind.field, records); }, x);
}
void VisitFields(Is<StreamBatch> auto& x, const auto& visit) {
  visit(1, x.agent); visit(2, x.boot_id); visit(3, x.sequence); visit(4, x.sources);
}

template <typename T>
  requires requires(T x) { x.detail, x.subject, x.stamp, x.line; }
void VisitFields(T& x, const auto& visit) {
  visit(1, x.detail); visit(2, x.subject); visit(3, x.stamp); visit(4, x.line);
}

// An entry of a map.
template <typename T>
  requires requires(T x) { x.first, x.second; }
void VisitFields(T& x, const auto& visit) {
  visit(1, x.first); visit(2, x.second);
}

constexpr RefKind LastOf(RefKind) { return RefKind::kJob; }
constexpr ClockBase LastOf(ClockBase) { return ClockBase::kSinceBoot; }
constexpr Basis LastOf(Basis) { return Basis::kInferred; }
constexpr Trait LastOf(Trait) { return Trait::kProperty; }
constexpr Network LastOf(Network) { return Network::kPlugin; }
constexpr EventKind LastOf(EventKind) { return EventKind::kLogEnd; }
constexpr Weight LastOf(Weight) { return Weight::kOver; }
constexpr Speaker LastOf(Speaker) { return Speaker::kScheduler; }
constexpr MessageClass LastOf(MessageClass) { return MessageClass::kFinish; }
constexpr Strength LastOf(Strength) { return Strength::kDecisive; }
constexpr Missing LastOf(Missing) { return Missing::kKernelLog; }
constexpr FaultClass LastOf(FaultClass) { return FaultClass::kNeedsReset; }
constexpr SourceStatus LastOf(SourceStatus) { return SourceStatus::kRefused; }
constexpr NodeTest LastOf(NodeTest) { return NodeTest::kTcpLoopback; }
constexpr TestStatus LastOf(TestStatus) { return TestStatus::kUnfinished; }
constexpr SpecKey LastOf(SpecKey) { return SpecKey::kSpeed; }
constexpr RefIndex LastOf(RefIndex) { return RefIndex{0xffffffff}; }
inline Signal LastOf(Signal) { return AllSignals().back().signal; }
// clang-format on

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

}  // namespace walkdown::inline formats
