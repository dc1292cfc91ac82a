// What servers that each hear a share of the fleet tell each other.
#include <nlohmann/json.hpp>

#include "live/fleet/fleet.h"
#include "support/files.h"

namespace walkdown {
namespace {

class FleetNews : public ::testing::Test {
 protected:
  // Both speak before either hears.
  void Swap() {
    const nlohmann::json from_one = one_.TakeNews();
    ASSERT_TRUE(one_.Hear(two_.TakeNews(), true));
    ASSERT_TRUE(two_.Hear(from_one, false));
  }

  FlagQueue flags_of_one_{true};
  FlagQueue flags_of_two_{true};
  FleetIndex one_{100, flags_of_one_, true};
  FleetIndex two_{100, flags_of_two_, true};
  Time now_ = At("2026-03-02T14:00:00Z");
};

TEST_F(FleetNews, AJobThatEachSawBeginIsOneRunOnAllItsHosts) {
  one_.attempts.AddHost(*one_.attempts.Run("7", now_ + 1s), "a");
  two_.attempts.AddHost(*two_.attempts.Run("7", now_), "b");
  Swap();

  for (FleetIndex* const fleet : {&one_, &two_}) {
    EXPECT_THAT(fleet->attempts.Find("7")->hosts, ElementsAre("a", "b"));
    EXPECT_EQ(fleet->attempts.Find("7")->first_seen, now_);
    EXPECT_TRUE(fleet->TakeNews().empty());
  }
}

TEST_F(FleetNews, ARestartReplacesTheRunAndOldNewsDoesNotBringItBack) {
  one_.attempts.AddHost(*one_.attempts.Run("7", now_), "a");
  const nlohmann::json old = one_.TakeNews();
  ASSERT_TRUE(two_.Hear(old, false));
  one_.attempts.AddHost(*one_.attempts.Restart("7", now_ + 3min), "b");
  Swap();
  ASSERT_TRUE(two_.Hear(old, false));

  EXPECT_THAT(two_.attempts.Find("7")->hosts, ElementsAre("b"));
  EXPECT_EQ(two_.attempts.Find("7")->first_seen, now_ + 3min);
}

TEST_F(FleetNews, AHostKeepsWhatEitherLearnedAndItsFlagsTravel) {
  Device& address = *one_.devices.Add("10.0.0.1");
  address.gpus = {"gpu-1"};
  address.newest = now_;
  one_.board.Of(address, "gpu-1", {.name = "GPU-1"}).state.Note(Signal::kGpuPower, 600, now_);
  one_.Raise({.device = address.key, .alarm = Alarm::kUrgent});
  two_.devices.AddAlias({"10.0.0.1", "a", true});
  two_.devices.Find("a")->neighbours = {"leaf"};
  Swap();

  for (FleetIndex* const fleet : {&one_, &two_}) {
    const Device& host = *fleet->devices.Find("10.0.0.1");
    EXPECT_EQ(std::tie(host.key, host.newest), std::tuple("a", now_));
    EXPECT_THAT(host.gpus, ElementsAre("gpu-1"));
    EXPECT_THAT(host.neighbours, ElementsAre("leaf"));
    EXPECT_EQ(fleet->board.readings().at({"10.0.0.1", "gpu-1"}).state.watts, 600);
  }
  for (FlagQueue* const flags : {&flags_of_one_, &flags_of_two_})
    EXPECT_EQ(flags->Take(now_).at(0).alarm, Alarm::kUrgent);
}

TEST_F(FleetNews, AHostThatLeftAndCameBackIsBackForBoth) {
  one_.devices.Add("a")->left = now_;
  two_.devices.Add("a");
  Swap();
  EXPECT_EQ(one_.devices.Find("a")->left, now_);
  EXPECT_EQ(two_.devices.Find("a")->left, now_);

  two_.devices.Find("a")->left.reset();
  two_.devices.Changed(*two_.devices.Find("a"));
  one_.devices.Changed(*one_.devices.Find("a"));
  Swap();
  EXPECT_FALSE(one_.devices.Find("a")->left);
  EXPECT_FALSE(two_.devices.Find("a")->left);
}

TEST_F(FleetNews, AJobWhoseStepsCameToALostServerIsStillSeenToHang) {
  one_.attempts.Run("7", now_)->steps.Observe({.duration = 10s}, now_);
  Swap();
  StepDetector& steps = two_.attempts.Find("7")->steps;

  EXPECT_EQ(steps.Overdue(now_ + 30s), Alarm::kNone);
  EXPECT_EQ(steps.Overdue(now_ + 2min), Alarm::kTrend);
  EXPECT_EQ(steps.Overdue(now_ + 3min), Alarm::kNone);
}

TEST_F(FleetNews, DamagedNewsIsAnError) {
  EXPECT_THAT(one_.Hear({{"flags", {1}}}, false).error().message, HasSubstr("damaged"));
}

}  // namespace
}  // namespace walkdown
