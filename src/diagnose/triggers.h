// For each signal, the least change on which a rule or a symptom acts. They read their thresholds here, and
// the live detectors derive theirs from the same rows, so no fault that a rule would find goes unflagged.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "model/catalogue/signal.h"

namespace walkdown::inline diagnose {

enum class TriggerTest : std::uint8_t {
  kNothing,
  kChanges,
  kIsSet,  // The same, for a state that is zero while all is well. It may have no series until it is set.
  kIncreases,
  kExceeds,   // `floor`, or `factor` times its own past if that was above the floor too.
  kRises,     // To `factor` times its own past, and at least to `floor`.
  kFalls,     // To `factor` times its own past, from at least `floor`.
  kSlackens,  // The same, for a GPU's work. One GPU's alone says little.
};

struct Trigger {
  Signal signal{};
  TriggerTest test = TriggerTest::kNothing;
  double floor = 0;  // In the signal's unit; for a counter, a second.
  double factor = 1;
  std::uint64_t bits = 0;  // Of a bit mask, those that count.
};

// Step times are judged against their own noise. This much is plain where that cannot be measured: healthy
// ones vary by under 1%.
inline constexpr double kPlainStepSlowdown = 0.03;
// GPU activity is sampled, and aliases with the step, so it has to move further.
inline constexpr double kSmallestActivitySlowdown = 0.06;
// A server's load follows its clients, so only a large change counts.
inline constexpr double kSmallestServingSlowdown = 0.3;
// One step that takes this many times as long as the others has stalled.
inline constexpr double kStallRatio = 1.25;

inline constexpr auto kTriggers = [] {
  using enum Signal;
  using enum TriggerTest;
  return std::to_array<Trigger>({
      // Idling and the power cap come and go on every healthy GPU.
      {.signal = kThrottleReasons,
       .test = kChanges,
       .bits = kThrottleHardwareSlowdown | kThrottleSoftwareThermal | kThrottleHardwareThermal |
               kThrottlePowerBrake},
      // GPUs of one model under one load differ by about 3% in clock.
      {kSmClock, kFalls, 0, 0.93},
      {kPowerLimit, kChanges},
      {kLastXid, kIsSet},
      {kRemapFailure, kIsSet},
      {kRemapPending, kIsSet},
      {kFabricManagerStatus, kChanges},
      {kUncorrectableEcc, kIncreases},
      {kUncorrectableRemaps, kIncreases},
      {kHostGpuEcc, kIncreases},
      // Radiation flips a bit of a GPU's memory every few days. One a minute is a weak cell.
      {kCorrectableEcc, kExceeds, 1.0 / 60},

      {kSmActivity, kSlackens, 0, 1 / (1 + kSmallestActivitySlowdown)},
      {kTensorActivity, kSlackens, 0, 1 / (1 + kSmallestActivitySlowdown)},
      {kGpuPower, kSlackens, 0, 1 / (1 + kSmallestActivitySlowdown)},
      // A GPU is under load from half of the time. Waiting in a collective counts as busy, so only a GPU that
      // waits for its host falls at all.
      {kGpuUtilisation, kSlackens, 0.5, 0.7},
      {kEngineActivity, kSlackens, 0.5, 0.7},
      {kServedWork, kFalls, 0, 1 / (1 + kSmallestServingSlowdown)},
      {kRequests, kFalls, 0, 1 / (1 + kSmallestServingSlowdown)},
      {kHostGpuBusy, kFalls, 0, 1 / (1 + kSmallestServingSlowdown)},
      {kRequestTime, kRises, 0, 1 + kSmallestServingSlowdown},

      {kPcieWidth, kChanges},
      // A healthy link collects a few dozen replays between reboots.
      {kPcieReplays, kExceeds, 1, 5},
      // The NIC counts each second in which PCIe held up its writes for over 30% of the time.
      {kPcieStalls, kExceeds, 0.1, 5},

      // A healthy link replays a few times a day. A recovery retrains the link, so far fewer of those matter.
      {kNvlinkReplays, kExceeds, 0.1, 5},
      {kNvlinkCrcErrors, kExceeds, 0.1, 5},
      {kNvlinkRecoveries, kIncreases, 0.005, 5},
      {kNvlinkSpeed, kChanges},
      // Under a tenth of one NVLink's capacity cannot crowd anything out.
      {kNvlinkThroughput, kRises, 2e9, 1.5},

      {kLinkUp, kChanges},
      {kLinkDowns, kIncreases},
      {kLinkRate, kChanges},
      {kLinkWidth, kChanges},
      {kMtu, kChanges},
      // FEC leaves a healthy link with a bad frame every few days. This is one in every scrape of a minute.
      {kFrameErrors, kExceeds, 0.015, 4},
      {kSymbolErrors, kExceeds, 0.015, 4},
      {kSequenceErrors, kExceeds, 0.015, 4},
      {kOutOfSequence, kExceeds, 0.015, 4},
      {kAckTimeouts, kExceeds, 0.015, 4},

      // Bursts on a healthy lossless fabric pause a port for up to about 1% of the time.
      {kPauseSent, kExceeds, 0.025, 4},
      {kPauseReceived, kExceeds, 0.025, 4},
      // One frame pauses a 400G port for 84 us at most, so that share takes 300 a second. They do not say for
      // how long.
      {kPauseFramesReceived, kRises, 300, 4},
      {kPauseStorm, kIsSet},
      // A busy 400G port sends ten million packets a second, and marks a few dozen of them.
      {kEcnMarks, kRises, 1000, 10},
      {kCnpsHandled, kRises, 200, 10},
      {kTxDiscards, kExceeds, 1, 10},
      // Each device chooses its tick, of a few nanoseconds, so this is a few percent of the time.
      {kTransmitWait, kRises, 1e7, 10},

      // A training host waits for a CPU about 1% of the time.
      {kCpuPressure, kRises, 0.05, 4},
      {kCpuSteal, kRises, 0.05, 4},
      {kOomKills, kIncreases},
      {kClockSynced, kChanges},
      // Reads that together take less than a tenth of the time cannot hold a job up, however slow each is.
      // Latency moves by a factor of two with load alone.
      {kReadTime, kRises, 0.1, 3},
      {kIoPressure, kRises, 0.1, 3},
  });
}();

// A signal that has no row triggers nothing.
constexpr Trigger TriggerOf(Signal signal) {
  const auto* const found = std::ranges::find(kTriggers, signal, &Trigger::signal);
  return found == kTriggers.end() ? Trigger{signal} : *found;
}

}  // namespace walkdown::inline diagnose
