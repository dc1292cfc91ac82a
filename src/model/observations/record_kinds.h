// Every kind of record, once. Encoding, splicing, clipping and placing all follow this list, so a new kind is
// its struct, its two lines here, and its field numbers in formats/stream/fields.h.
#pragma once

#include <cstdint>
#include <vector>

#include "model/observations/node_tests.h"
#include "model/observations/records.h"
#include "model/observations/scheduling.h"

namespace walkdown::inline model {

// The records that sources report and the engine reads in the same shape.
template <template <typename> typename Record>
struct PlacedRecords {
  std::vector<Record<NodeDetail>> nodes;
  std::vector<Record<DaemonPod>> daemon_pods;
  std::vector<Record<EventDetail>> events;
  std::vector<Record<StepDetail>> steps;
  std::vector<Record<CollectiveDetail>> collectives;
  std::vector<Record<WorkDetail>> work;
  std::vector<Record<RecorderDetail>> recorders;
  std::vector<Record<BenchmarkDetail>> benchmarks;
  std::vector<Record<RetransmissionDetail>> retransmissions;
  std::vector<Record<FailureDetail>> failures;
  std::vector<Record<TestDetail>> tests;
  std::vector<Record<SpeedDetail>> speeds;
};

enum class Validity : std::uint8_t {
  kStanding,  // It holds until it is replaced.
  kJobSetup,  // The scheduler's record, or what a job says of itself when it starts.
  kMoment,
};

struct KindOfRecord {
  std::uint32_t field = 0;  // In the observation stream, where it is stored.
  Validity validity{};
};

// Calls `visit` with each kind, and its list in each of `holders`.
void ForEachPlacedKind(const auto& visit, auto&... holders) {
  visit(KindOfRecord{18, Validity::kStanding}, holders.nodes...);
  visit(KindOfRecord{19, Validity::kStanding}, holders.daemon_pods...);
  visit(KindOfRecord{22, Validity::kMoment}, holders.events...);
  visit(KindOfRecord{23, Validity::kMoment}, holders.steps...);
  visit(KindOfRecord{24, Validity::kMoment}, holders.collectives...);
  visit(KindOfRecord{25, Validity::kMoment}, holders.work...);
  visit(KindOfRecord{26, Validity::kMoment}, holders.recorders...);
  visit(KindOfRecord{29, Validity::kMoment}, holders.benchmarks...);
  visit(KindOfRecord{30, Validity::kMoment}, holders.retransmissions...);
  visit(KindOfRecord{31, Validity::kMoment}, holders.failures...);
  visit(KindOfRecord{32, Validity::kMoment}, holders.tests...);
  visit(KindOfRecord{33, Validity::kMoment}, holders.speeds...);
}

// The same, with the kinds that only observations have: resolve turns those into parts, edges and flows.
void ForEachKind(const auto& visit, auto&... holders) {
  visit(KindOfRecord{10, Validity::kStanding}, holders.attributes...);
  visit(KindOfRecord{11, Validity::kStanding}, holders.cables...);
  visit(KindOfRecord{12, Validity::kStanding}, holders.uplinks...);
  visit(KindOfRecord{13, Validity::kStanding}, holders.affinities...);
  visit(KindOfRecord{14, Validity::kJobSetup}, holders.memberships...);
  visit(KindOfRecord{15, Validity::kJobSetup}, holders.channels...);
  visit(KindOfRecord{16, Validity::kJobSetup}, holders.jobs...);
  visit(KindOfRecord{17, Validity::kJobSetup}, holders.workloads...);
  visit(KindOfRecord{27, Validity::kMoment}, holders.flows...);
  visit(KindOfRecord{28, Validity::kMoment}, holders.drops...);
  visit(KindOfRecord{34, Validity::kMoment}, holders.transfers...);
  ForEachPlacedKind(visit, holders...);
}

}  // namespace walkdown::inline model
