#include "detect/detectors.h"

#include "sim/random.h"
#include "support/files.h"

namespace walkdown {
namespace {

// The positions of the samples that raise an alarm.
std::vector<int> Alarms(Signal signal, const std::function<double(int)>& value) {
  SeriesDetector detector;
  std::vector<int> raised;
  for (int i = 0; i < 200; ++i) {
    if (detector.Observe(signal, value(i), 1s) != Alarm::kNone) raised.push_back(i);
  }
  return raised;
}

TEST(SeriesDetector, FlagsAChangeOnceAndAtOnce) {
  EXPECT_THAT(Alarms(Signal::kLastXid, [](int i) { return i < 100 ? 13 : 79; }), ElementsAre(0, 100));
  EXPECT_THAT(Alarms(Signal::kFrameErrors, [](int i) { return 9000 + 5 * std::max(0, i - 99); }),
              ElementsAre(100));
  EXPECT_THAT(Alarms(Signal::kSmClock, [](int i) { return i < 100 ? 1965 : 1500; }), ElementsAre(100));
  EXPECT_THAT(
      Alarms(Signal::kServedWork, [](int i) { return 100 * std::min(i, 99) + 50 * std::max(0, i - 99); }),
      ElementsAre(100));
}

TEST(SeriesDetector, IgnoresNoiseOldCountsResetsAndThePowerCap) {
  Random random(1, 1);
  EXPECT_THAT(Alarms(Signal::kSmClock, [&](int) { return 1965 * random.Noise(0.03); }), IsEmpty());
  EXPECT_THAT(Alarms(Signal::kLinkDowns, [](int i) { return i < 100 ? 40 : 0; }), IsEmpty());
  EXPECT_THAT(Alarms(Signal::kThrottleReasons, [](int i) { return i % 2 * 4; }), IsEmpty());
}

TEST(StepDetector, ExcusesACheckpointAndMissesAStepOnce) {
  StepDetector detector;
  Time now;
  const auto step = [&](Duration length) { return detector.Observe({.duration = length}, now += length); };
  EXPECT_EQ(step(12s), Alarm::kNone);
  EXPECT_EQ(step(5s), Alarm::kNone);
  detector.Checkpoint();
  EXPECT_EQ(step(25s), Alarm::kNone);
  EXPECT_EQ(step(5500ms), Alarm::kNone);
  EXPECT_EQ(step(5500ms), Alarm::kTrend);
  EXPECT_EQ(detector.Overdue(now + 20s), Alarm::kNone);
  EXPECT_EQ(detector.Overdue(now + 2min), Alarm::kTrend);
  EXPECT_EQ(detector.Overdue(now + 3min), Alarm::kNone);
}

}  // namespace
}  // namespace walkdown
