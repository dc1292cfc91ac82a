// The detectors must flag whatever a rule would find, or the server never runs that rule.
#include <algorithm>

#include "detect/detectors.h"
#include "diagnose/triggers.h"
#include "model/catalogue/exported_metric.h"
#include "support/live.h"

namespace walkdown {
namespace {

TEST(SignalCatalogue, HasEachSignalAndEachNameOnce) {
  for (std::size_t i = 0; i < AllSignals().size(); ++i)
    EXPECT_EQ(static_cast<std::size_t>(AllSignals()[i].signal), i);
  EXPECT_NO_THROW(Describe(Signal::kPcieMaxWidth));
  std::set<std::string_view> names;
  for (const ExportedMetric& metric : AllExportedMetrics())
    EXPECT_TRUE(names.insert(metric.name).second) << metric.name;
  std::set<Signal> of_agent;
  for (const ExportedMetric& metric : AgentMetrics())
    EXPECT_TRUE(of_agent.insert(metric.signal).second) << metric.name;
}

TEST(SignalCatalogue, ReadsRenamedFieldsInTheSignalsUnit) {
  using enum Signal;
  const auto read = [](std::string_view name, double value) {
    const ExportedMetric& metric = *FindExportedMetric(name).value().metric;
    return std::pair(metric.signal, Canonical(metric, value).value_or(-1));
  };
  for (const auto& [name, signal] :
       std::map<std::string, Signal>{{"DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL", kUncorrectableRemaps},
                                     {"DCGM_FI_DEV_ROW_REMAP_PENDING", kRemapPending},
                                     {"DCGM_FI_DEV_PCIE_REPLAY_TOTAL", kPcieReplays},
                                     {"DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS", kPowerLimit},
                                     {"DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL", kNvlinkReplays},
                                     {"DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_L17_TOTAL", kNvlinkRecoveries},
                                     {"DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_TOTAL", kNvlinkCrcErrors},
                                     {"DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_TOTAL", kNvlinkCrcErrors},
                                     {"DCGM_FI_PROF_TENSOR_UTIL_RATIO", kTensorActivity},
                                     {"amd_pcie_replay_count", kPcieReplays}})
    EXPECT_EQ(read(name, 1), std::pair(signal, 1.0)) << name;
  EXPECT_EQ(read("DCGM_FI_DEV_GPU_UTIL_RATIO", 50), read("DCGM_FI_DEV_GPU_UTIL_RATIO", 0.5));
  EXPECT_EQ(read("node_network_speed_bytes", 50e9), std::pair(kLinkRate, 400.0));
  EXPECT_EQ(read("node_network_speed_bytes", -125000).second, -1);
}

TEST(Triggers, ASeriesThatJustReachesItsTriggerIsFlagged) {
  for (const Trigger& trigger : kTriggers) {
    const bool falls = trigger.test == TriggerTest::kFalls || trigger.test == TriggerTest::kSlackens;
    const bool level = falls || trigger.test == TriggerTest::kRises;
    const double threshold = trigger.floor > 0 ? trigger.floor : 64;
    const double after = falls ? threshold * trigger.factor : threshold;
    const double before = level ? after / trigger.factor : 0;
    const bool counter = Describe(trigger.signal).type == SignalType::kCounter;
    SeriesDetector detector;
    double total = 0;
    std::vector<int> flagged;
    for (int i = 0; i < 110; ++i) {
      const double value = i < 100 ? before : after;
      total += value;
      if (detector.Observe(trigger.signal, counter ? total : value, 1s) != Alarm::kNone) flagged.push_back(i);
    }
    ASSERT_THAT(flagged, Not(IsEmpty())) << Describe(trigger.signal).name;
    EXPECT_THAT(flagged.front(), ::testing::AnyOf(100, 101, 102)) << Describe(trigger.signal).name;
  }
}

TEST(Triggers, AnXidSeriesIsFlaggedAsItAppears) {
  EXPECT_EQ(SeriesDetector().Observe(Signal::kLastXid, 95, 30s), Alarm::kUrgent);
  EXPECT_EQ(SeriesDetector().Observe(Signal::kLastXid, 0, 30s), Alarm::kNone);
}

class Flags : public Live, public ::testing::WithParamInterface<int> {
 protected:
  // The job has run for two minutes by then.
  static constexpr int kFaultAt = 220;
  // Long enough to miss a step.
  static constexpr Duration kPatience = 90s;

  // Whether a flag follows the onset. A fault that was always there is found when its job's start is flagged.
  bool IsFlagged(std::vector<CauseId> faults) {
    const Injected fault = Start({.faults = std::move(faults), .look_alikes = false, .onset = kFaultAt});
    const bool standing = !fault.cause.empty() && !fault.onset;
    Play(std::chrono::seconds(standing ? static_cast<int>(SimIncident::kJobStart) - 1 : kFaultAt));
    const double before = Metric("walkdown_flags_total");
    for (const Time end = now() + kPatience; now() < end && Metric("walkdown_flags_total") == before;)
      Play(5s);
    return Metric("walkdown_flags_total") > before;
  }
};

TEST_P(Flags, FollowEverySimulatedFault) {
  const CauseId cause = SimulatedCauses().at(static_cast<std::size_t>(GetParam()));
  EXPECT_TRUE(IsFlagged({cause})) << cause.name();
}

INSTANTIATE_TEST_SUITE_P(Detectors, Flags, ::testing::Range(0, static_cast<int>(SimulatedCauses().size())));

class NoFlags : public Flags {};

TEST_F(NoFlags, FollowTheSameJobWithoutAFault) { EXPECT_FALSE(IsFlagged({})); }

}  // namespace
}  // namespace walkdown
