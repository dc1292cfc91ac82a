#include <gmock/gmock.h>

#include <random>

#include "history/attempt_result.h"
#include "history/offenders.h"
#include "support/command_line.h"

namespace walkdown {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// 32 hosts run a round of jobs every four hours for 30 days. One in ten fails by itself.
class Lemons : public ::testing::Test {
 protected:
  struct Placed {
    std::vector<int> hosts;
    int day = 0;
    std::string user;
    bool Has(int host) const { return std::ranges::count(hosts, host) > 0; }
  };

  bool Chance(double chance) { return static_cast<double>(random_() % 1000) < 1000 * chance; }

  AttemptRow& Add(const Placed& job, Time start, Duration length, const std::string& state) {
    AttemptRow row{.job = std::to_string(history_.rows.size()),
                   .name = history_.Name("train"),
                   .user = history_.Name(job.user),
                   .state = history_.Name(state),
                   .start = start,
                   .elapsed = length,
                   .gpus = 8 * std::ssize(job.hosts),
                   .ending = EndingNamed(state),
                   .result = by_state_.Of(state, job.hosts.size())};
    for (const int host : job.hosts) row.hosts.push_back(history_.Host(fmt::format("n{:02}", host)));
    std::ranges::sort(row.hosts);
    return history_.rows.emplace_back(std::move(row));
  }

  // `kill` returns the state of a job that something kills, or nothing.
  void RunMonth(const std::function<std::string(const Placed&)>& kill, bool in_fixed_pairs = false) {
    std::vector<int> hosts(32);
    std::iota(hosts.begin(), hosts.end(), 0);
    for (int round = 0; round < 180; ++round) {
      for (std::size_t i = hosts.size(); i > 1 && !in_fixed_pairs; --i)
        std::swap(hosts[i - 1], hosts[random_() % i]);
      for (auto next = hosts.begin(); next != hosts.end();) {
        const auto size =
            in_fixed_pairs ? 2 : std::min<std::ptrdiff_t>(1 << random_() % 4, hosts.end() - next);
        const Placed job{{next, next + size}, round / 6, fmt::format("user{}", random_() % 10)};
        next += size;
        std::string state = kill(job);
        if (state.empty()) state = Chance(0.1) ? "FAILED" : "COMPLETED";
        Add(job, start_ + round * 4h,
            state == "COMPLETED" ? 3h : static_cast<int>(1 + random_() % 170) * 1min, state);
      }
    }
  }

  std::vector<std::string> Named() {
    found_ = FindOffenders(history_, {});
    std::vector<std::string> parts;
    for (const Offender& offender : found_.offenders) parts.push_back(offender.part);
    return parts;
  }

  static void Blame(AttemptRow& row, const char* cause, const std::string& part, const std::string& host) {
    row.result = std::make_shared<const AttemptResult>(AttemptResult{.cause = CauseId(cause),
                                                                     .owner = Owner::kHardware,
                                                                     .confidence = Confidence::kConfirmed,
                                                                     .part = part,
                                                                     .host = host});
  }

  static std::string Nothing(const Placed&) { return {}; }

  const Time start_ = At("2026-03-01T00:00:00Z");
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  JobHistory history_;
  StateResults by_state_;
  Suspicions found_;
};

TEST_F(Lemons, AMonthWithoutOneNamesNone) {
  RunMonth(Nothing);
  EXPECT_THAT(Named(), IsEmpty());
  EXPECT_EQ(found_.HostList(), "");
}

TEST_F(Lemons, NamesTheHostsAndSparesThoseThatSharedTheirJobs) {
  RunMonth([&](const Placed& job) -> std::string {
    if (job.Has(7) && job.day >= 12 && Chance(0.5)) return "FAILED";
    return job.Has(8) && Chance(0.15) ? "NODE_FAIL" : "";
  });
  EXPECT_THAT(Named(), ::testing::UnorderedElementsAre("host/n07", "host/n08"));
  EXPECT_EQ(found_.HostList(), "n[07-08]");
  const Offender& late = *std::ranges::find(found_.offenders, "host/n07", &Offender::part);
  EXPECT_THAT(late.since, AllOf(::testing::Gt(start_ + 10 * 24h), ::testing::Lt(start_ + 14 * 24h)));
  EXPECT_EQ(late.users, 10U);
  EXPECT_GT(late.lost_gpu_hours, 100);
  EXPECT_GT(found_.ranking[1].score, 5 * (found_.ranking.size() > 2 ? found_.ranking[2].score : 0));
}

TEST_F(Lemons, SomeoneWhoDebugsOnOneHostDoesNotMakeItOne) {
  RunMonth(Nothing);
  for (int attempt = 0; attempt < 200; ++attempt)
    Add({{40}, 0, "user3"}, start_ + attempt * 20min, 10min, "FAILED").name =
        history_.Name(fmt::format("try{}", attempt));
  EXPECT_THAT(Named(), IsEmpty());
}

TEST_F(Lemons, RetriesOfBrokenScriptsThatLandOnOneHostDoNotMakeItOne) {
  RunMonth(Nothing);
  for (int attempt = 0; attempt < 40; ++attempt)
    Add({{5}, 0, fmt::format("user{}", attempt / 10)}, start_ + 800h + attempt * 20min, 15min, "FAILED");
  EXPECT_THAT(Named(), IsEmpty());
}

TEST_F(Lemons, OneCrashUnderManyJobsIsOneFailure) {
  RunMonth(Nothing);
  for (int job = 0; job < 8; ++job)
    Add({{5}, 0, fmt::format("user{}", job)}, start_ + 800h + job * 1min, 1h - job * 1min, "NODE_FAIL");
  EXPECT_THAT(Named(), IsEmpty());
}

TEST_F(Lemons, HostsThatAlwaysRunTogetherAreUndecided) {
  RunMonth([&](const Placed& job) { return job.Has(6) && Chance(0.5) ? "FAILED" : ""; }, true);
  EXPECT_THAT(Named(), IsEmpty());
  ASSERT_EQ(found_.undecided.size(), 1U);
  EXPECT_THAT(found_.undecided[0].hosts, ::testing::UnorderedElementsAre("n06", "n07"));
}

TEST_F(Lemons, OneThatHasWorkedSinceIsNotExcluded) {
  RunMonth([&](const Placed& job) { return job.Has(7) && job.day < 10 && Chance(0.7) ? "FAILED" : ""; });
  EXPECT_THAT(Named(), ElementsAre("host/n07"));
  EXPECT_TRUE(found_.offenders[0].recovered);
  EXPECT_EQ(found_.HostList(), "");
}

TEST_F(Lemons, ErrorsOfTheJobsOwnCodeCountAgainstNoHost) {
  RunMonth([&](const Placed& job) { return job.Has(7) && Chance(0.6) ? "FAILED" : ""; });
  for (AttemptRow& row : history_.rows) {
    if (row.Failed())
      row.result = std::make_shared<const AttemptResult>(
          AttemptResult{.cause = "job.gpu_oom"_cause, .owner = Owner::kJob, .rerun = Rerun::kFailsAgain});
  }
  EXPECT_THAT(Named(), IsEmpty());
}

TEST_F(Lemons, DiagnosesNameAGpuOrALinkAndAReturnIsARepeat) {
  RunMonth(Nothing);
  for (int day = 31; day < 35; ++day) {
    Blame(Add({{3, 4}, day, "ana"}, start_ + day * 24h, 1h, "FAILED"), "gpu.lost", "gpu/n03/2", "n03");
    Blame(Add({{5, 6}, day, "ana"}, start_ + day * 24h, 1h, "FAILED"), "link.flap",
          "link/leaf1:swp1~spine1:swp1", "");
  }
  Blame(Add({{9}, 0, "ana"}, start_ + 900h, 1h, "FAILED"), "gpu.lost", "gpu/n09/0", "n09");
  EXPECT_THAT(Named(), ElementsAre("gpu/n03/2", "link/leaf1:swp1~spine1:swp1"));
  EXPECT_EQ(found_.HostList(), "n03");
  ASSERT_EQ(found_.repeats.size(), 3U);
  EXPECT_EQ(found_.repeats[0].part, "gpu/n03/2");
  EXPECT_EQ(found_.repeats[0].returned, start_ + 32 * 24h);
}

TEST_F(Lemons, TheRankingPutsARecentFaultBeforeAnOldOne) {
  Add({{1}}, start_, 1h, "NODE_FAIL");
  Add({{2}}, start_ + 28 * 24h, 1h, "NODE_FAIL");
  Add({{3}}, start_, 1h, "FAILED");
  Named();
  ASSERT_EQ(found_.ranking.size(), 2U);
  EXPECT_EQ(history_.hosts()[found_.ranking[0].host], "n02");
  EXPECT_DOUBLE_EQ(found_.ranking[1].score, 0.5);
}

}  // namespace
}  // namespace walkdown
