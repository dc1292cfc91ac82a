// A job with more hosts than a diagnosis reads in full.
#include "support/live.h"

namespace walkdown {
namespace {

class LargeJobs : public Live {
 protected:
  // The slot has been narrow from the first sample, so no detector sees a change.
  static std::string Page(std::optional<int> narrow) {
    std::string page;
    for (int host = 100; host < 200; ++host) {
      page += HostPage(fmt::format("n{}", host), {.watts = 600.0 + host % 7, .labels = R"(,hpc_job="7")"});
      page += fmt::format(
          "DCGM_FI_DEV_PCIE_LINK_WIDTH{{gpu=\"0\",Hostname=\"n{0}\",instance=\"n{0}:9400\",hpc_job=\"7\"}} "
          "{1}\n",
          host, host == narrow ? 4 : 16);
    }
    return page;
  }
};

TEST_F(LargeJobs, AFaultThatNoDetectorFlagsIsFoundOnAnyHost) {
  for (const int narrow : {100, 150, 199}) {
    Configure({});
    Pass(2min, [&](int) { return Page(narrow); });

    EXPECT_THAT(Listed("?role=all"), ElementsAre(fmt::format("open pcie.degraded gpu/n{}/0", narrow)));
    EXPECT_EQ(Ask("/api/v1/explain?job=7")["findings"].at(0)["part"], fmt::format("gpu/n{}/0", narrow));
  }
}

TEST_F(LargeJobs, HostsThatDifferALittleRaiseNoFlag) {
  Pass(10s, [](int) { return Page({}); });
  const double at_the_start = Metric("walkdown_flags_total");
  Pass(2min, [](int) { return Page({}); });

  EXPECT_EQ(Metric("walkdown_flags_total"), at_the_start);
  EXPECT_THAT(Listed("?role=all"), IsEmpty());
}

TEST_F(LargeJobs, AreHealthyOnlyWhileEveryHostIsCompared) {
  Pass(3min, [](int) { return Page({}); });
  const Json live = Ask("/api/v1/explain?job=7");
  const Json past = Ask("/api/v1/explain?job=7&to=" + Rfc3339(now() - 1min));

  EXPECT_EQ(live["verdict"], "healthy") << live["summary"];
  EXPECT_THAT(live["notes"].dump(), HasSubstr("the others were compared"));
  EXPECT_EQ(past["verdict"], "inconclusive");
}

TEST_F(LargeJobs, AFailureIsDiagnosedBeforeABacklogOfNewJobs) {
  const auto page = [](int errors) {
    std::string jobs;
    for (int job = 100; job < 150; ++job)
      jobs += HostPage(fmt::format("n{}", job), {.ecc_errors = job == 149 ? errors : 0,
                                                 .labels = fmt::format(R"(,hpc_job="{}")", job)});
    return jobs;
  };
  Pass(10s, [&](int) { return page(0); });
  for (int diagnosis = 0; diagnosis < 2; ++diagnosis) {
    server_->now += 20s;
    Write(page(1));
    ASSERT_TRUE(server_->monitor().diagnosis_scheduler.RunOne(now()));
  }

  EXPECT_THAT(Listed("?role=all"), ElementsAre("open gpu.memory gpu/n149/0"));
}

TEST_F(LargeJobs, ShowAnyHostWithItsJobAndItsCharts) {
  Pass(1min, [](int) { return Page({}); });
  const Json part = Ask("/api/v1/part?part=gpu/n177/0");

  EXPECT_THAT(part["jobs"].dump(), HasSubstr("job/7"));
  EXPECT_THAT(part["charts"], Not(IsEmpty()));
  EXPECT_THAT(Ask("/api/v1/job?job=7")["hosts"], ::testing::SizeIs(100));
}

}  // namespace
}  // namespace walkdown
