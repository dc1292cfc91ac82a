// The server's clock or a sender's is wrong, or samples are late.
#include "server/cluster/archive.h"
#include "support/live.h"

namespace walkdown {
namespace {

constexpr Duration kTwoYears = std::chrono::days(730);

class WrongTimes : public Live {
 protected:
  static std::string Pair(const HostState& first = {}) { return HostPage("n1", first) + HostPage("n2"); }
  void Work(Duration length) {
    Pass(length, [](int) { return Pair(); });
  }
  void Break() {
    Pass(1min, [](int) { return Pair({.watts = 70, .ecc_errors = 1}); });
  }
  void WriteAt(Time time, const std::string& page) {
    ASSERT_EQ(server_->Post("/api/v1/write", WriteRequest(page, time)).status, 204);
  }
  double Covered() { return Metric(R"(walkdown_host_covered{host="n1"})"); }

  // The bench's own time is then the steady one.
  void UseWallClock() {
    Stores& stores = server_->monitor().stores;
    ASSERT_TRUE(stores.clock.Start([this] { return now() + wrong_by_; }, [this] { return now(); },
                                   [this](const std::string& line) { server_->logged.push_back(line); },
                                   stores.state, {}));
  }
  ServerClock& clock() { return server_->monitor().stores.clock; }
  // What the server's threads do.
  void Age(Duration length) {
    server_->now += length;
    server_->monitor().Maintain(clock().Now(), [] { return true; });
    ASSERT_TRUE(Archive(server_->monitor(), server_->bundles(), clock().Now(), [] { return true; }));
  }
  void Store() {
    Work(10s);
    Say("n1", "train.log", "a line");
    ASSERT_EQ(server_->Post("/api/v1/profiles?job=7&host=n1", "main;wait 5\n").status, 204);
    ASSERT_TRUE(server_->monitor().samples.Seal());
  }
  // Day files, log lines and profiles.
  std::vector<std::size_t> Stored() {
    return {static_cast<std::size_t>(
                std::ranges::count(NamesIn(server_->folder() + "/samples"), "2026-03-02.db")),
            server_->monitor().stores.records.Logs({.limit = 9}).value().size(),
            Ask("/api/v1/profiles")["profiles"].size()};
  }

  Duration wrong_by_{};
};

TEST_F(WrongTimes, AJumpOfSecondsIsLoggedAndNeverBecomesThePresent) {
  UseWallClock();
  Store();
  for (const Duration jump : {kTwoYears, Duration(std::chrono::days(10)), -kTwoYears}) {
    server_->logged.clear();
    wrong_by_ = jump;
    for (int second = 0; second < 8; ++second) Age(1s);
    EXPECT_EQ(clock().Now(), now());
    wrong_by_ = 0s;
    Age(1h);

    EXPECT_THAT(Stored(), ElementsAre(1, 1, 1));
    EXPECT_THAT(server_->logged, ElementsAre(HasSubstr("the clock jumped"), HasSubstr("the clock jumped")));
  }
}

TEST_F(WrongTimes, AJumpAgesNothingUntilItHasLastedADayAlsoAcrossRestarts) {
  UseWallClock();
  Store();
  wrong_by_ = kTwoYears;
  for (int hour = 0; hour < 23; ++hour) {
    Age(1h);
    if (hour % 8 != 0) continue;
    server_->Crash();
    UseWallClock();
  }
  EXPECT_EQ(clock().Now(), now() + kTwoYears);
  EXPECT_THAT(Stored(), ElementsAre(1, 1, 1));

  for (int hour = 0; hour < 3; ++hour) Age(1h);
  EXPECT_THAT(Stored(), ElementsAre(0, 0, 0));
}

TEST_F(WrongTimes, AFirstStartOnOldDataAgesFromThatData) {
  Store();
  ASSERT_TRUE(server_->monitor().stores.state.Put({.kind = "clock"}));
  server_->now += kTwoYears;
  server_->Crash();
  for (int hour = 0; hour < 3; ++hour) Age(1h);

  EXPECT_THAT(Stored(), ElementsAre(1, 1, 1));
  EXPECT_THAT(server_->logged, Contains(HasSubstr("the store was last used at 2026-03-02")));
}

TEST_F(WrongTimes, AScrapeDatedAheadHidesNoFaultThenOrWhenItsTimeComes) {
  Work(3min);
  WriteAt(now() + 1s + 50min, HostPage("n1"));
  Work(10s);
  Break();
  EXPECT_THAT(Listed("?role=all"), ElementsAre("open gpu.memory gpu/n1/0"));

  server_->now += 48min;
  server_->Crash();
  Break();
  const DeviceSeries read = server_->monitor().stores.ReadSamples("n1", {.from = now() - 1min}).value();
  for (const auto& [key, stored] : read) {
    EXPECT_EQ(stored.samples.size(), 12);
    EXPECT_EQ(std::ranges::count(stored.samples, stored.samples.front().value, &Sample::value), 12);
  }
  EXPECT_EQ(read.size(), 4);
}

TEST_F(WrongTimes, AHostThatStartsAheadIsWatchedOnceItsClockIsRight) {
  for (int i = 0; i < 3; ++i) WriteAt(now() + 50min + i * 5s, HostPage("n1"));
  Work(3min);
  Break();

  EXPECT_THAT(Listed("?role=all"), ElementsAre("open gpu.memory gpu/n1/0"));
}

TEST_F(WrongTimes, AScrapeDatedAheadDoesNotCoverASilentHost) {
  Work(1min);
  WriteAt(now() + 50min, HostPage("n1"));
  EXPECT_EQ(Covered(), 1);
  Pass(2min, [](int) { return HostPage("n2"); });

  EXPECT_EQ(Covered(), 0);
}

TEST_F(WrongTimes, ABacklogGetsItsHostDiagnosedAndATwinsSamplesDoNot) {
  Work(3min);
  WriteAt(now() - 6s, Pair());
  Work(10s);
  ASSERT_EQ(Metric("walkdown_diagnoses_total"), 0);

  // The first to arrive after the gap is of a counter that a reboot has reset.
  const Time gap = now();
  server_->now += 2min;
  Work(10s);
  for (int second = 1; second < 120; second += 5)
    WriteAt(gap + second * 1s, HostPage("n1", {.watts = 70, .ecc_errors = 1}));
  Work(30s);
  EXPECT_THAT(Listed("?role=all"), ElementsAre(HasSubstr("gpu.memory gpu/n1/0")));
}

}  // namespace
}  // namespace walkdown
