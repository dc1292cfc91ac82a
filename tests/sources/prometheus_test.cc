// The failures that a real server cannot be made to show on cue. tests/integration has the real ones.
#include "sources/prometheus.h"

#include <mutex>

#include "base/text.h"
#include "cli/arguments.h"
#include "diagnose/diagnose.h"
#include "support/cluster.h"

namespace walkdown {
namespace {

class FakeServer : public ::testing::Test {
 protected:
  Result<void> Fetch(const Subject& subject = {}, Duration length = 30min) {
    const auto send = [this](const HttpRequest& request) -> Result<HttpResponse> {
      if (request.path.contains("label"))
        return HttpResponse{
            200, R"({"status":"success","data":["up","node_vmstat_oom_kill","DCGM_FI_DEV_GPU_UTIL"]})"};
      if (request.path.contains("series"))
        return HttpResponse{200, R"({"status":"success","data":[)" + listing + "]}"};
      const std::scoped_lock lock(mutex);
      queries.push_back(request.form[0].second);
      return answer(request.form[0].second);
    };
    const auto wait = [this](Duration pause) {
      const std::scoped_lock lock(mutex);
      waits.push_back(pause);
    };
    return ReadPrometheus({"server", send, wait}, subject, {ClusterTime(0), ClusterTime(0) + length}, 3,
                          {.source = [this](Observations source) { sources.push_back(std::move(source)); }});
  }

  static HttpResponse Samples(const std::string& tail = "") {
    return {
        200,
        R"({"status":"success","data":{"resultType":"matrix","result":[{"metric":{"__name__":"node_vmstat_oom_kill","instance":"n\"1:9100","job":"x"},"values":[[1772452800,"1"]]}]})" +
            tail + "}"};
  }

  std::function<Result<HttpResponse>(const std::string&)> answer = [](const std::string&) {
    return Samples();
  };
  std::string listing;
  std::mutex mutex;
  std::vector<std::string> queries;
  std::vector<Duration> waits;
  std::vector<Observations> sources;
};

TEST_F(FakeServer, AsksForKnownMetricsAnHourAtATime) {
  ASSERT_TRUE(Fetch({}, 90min));
  EXPECT_THAT(queries, UnorderedElementsAre("node_vmstat_oom_kill[3600s]", "node_vmstat_oom_kill[1800s]",
                                            "DCGM_FI_DEV_GPU_UTIL[3600s]", "DCGM_FI_DEV_GPU_UTIL[1800s]"));
  EXPECT_THAT(sources[0].report.queries,
              ElementsAre(R"(rate(node_vmstat_oom_kill{instance="n\"1:9100"}[2m]))"));
}

TEST_F(FakeServer, FetchesTheJobsHostsAndOnlyAFewPeers) {
  std::vector<std::string> series;
  for (int host = 10; host < 40; ++host)
    series.push_back(
        fmt::format(R"({{"Hostname":"n{0}","instance":"10.0.0.{0}:9400","gpu":"0","hpc_job":"{1}"}})", host,
                    host >= 38 ? 7 : 8));
  listing = Join(series, ",");
  ASSERT_TRUE(Fetch({.hosts = {"n39.example.org"}}));
  EXPECT_THAT(queries[0], AllOf(HasSubstr(R"(10\\.0\\.0\\.38|)"), HasSubstr("n17|"), Not(HasSubstr("n18"))));
  EXPECT_THAT(Fetch({.job = "9"}).error().message, StartsWith("no GPU series has job 9"));
}

TEST_F(FakeServer, BacksOffAndHonoursRetryAfter) {
  std::vector<Result<HttpResponse>> script{HttpResponse{503}, Failure(ErrorKind::kTruncated, "reset"),
                                           HttpResponse{.status = 429, .retry_after = 7s}, Samples()};
  answer = [&, next = std::size_t{0}](const std::string& query) mutable {
    return query.starts_with("node") ? script.at(next++) : Samples();
  };
  ASSERT_TRUE(Fetch());
  EXPECT_THAT(waits, ElementsAre(250ms, 500ms, 7s));
  EXPECT_EQ(sources.size(), 2U);
}

TEST_F(FakeServer, AQueryThatKeepsFailingIsReportedAndTheRestIsUsed) {
  answer = [](const std::string& query) {
    return query.starts_with("node") ? Samples() : HttpResponse{502, "bad gateway"};
  };
  ASSERT_TRUE(Fetch());
  const auto failed = std::ranges::find_if(
      sources, [](const Observations& source) { return source.report.status == SourceStatus::kRefused; });
  ASSERT_NE(failed, sources.end());
  EXPECT_EQ(failed->report.problems[0].message,
            "the query failed: HTTP 502: bad gateway, in each of 5 tries");
}

TEST_F(FakeServer, GivesUpOnAServerThatWentDown) {
  answer = [](const std::string&) { return HttpResponse{503}; };
  EXPECT_FALSE(Fetch({}, 48h));
  EXPECT_LT(queries.size(), 60U);
}

TEST_F(FakeServer, APartialAnswerIsNeverHealthy) {
  for (const char* const tail : {R"(,"warnings":["store 3 \"timed out\""])", R"(,"isPartial":true)"}) {
    sources.clear();
    answer = [&](const std::string&) { return Samples(tail); };
    ASSERT_TRUE(Fetch());
    EXPECT_THAT(sources[0].report.problems.at(0).message, HasSubstr("partial"));
    Evidence evidence = Resolve(Cluster().files());
    evidence.sources.push_back(sources[0].report);
    EXPECT_THAT(Diagnose(evidence).summary, HasSubstr("some of the metrics could not be fetched"));
  }
}

TEST(HttpClient, RefusesAHeaderThatHoldsASecondAndNeverShowsASecret) {
  EXPECT_THAT(
      MakeHttpClient({.url = "http://x", .headers = {"Authorization: Bearer s3\r\nX: y"}}).error().message,
      AllOf(HasSubstr("Authorization"), Not(HasSubstr("s3"))));
  EXPECT_EQ(WithoutCredentials("https://me:p@ss@host/x"), "https://host/x");
}

TEST(ParseMoment, TakesWhatPeopleAndGrafanaWrite) {
  const Time now = At("2026-03-02T14:00:00Z");
  for (const char* const text : {"-2h", "now-1h60m", "1772452800", "1772452800000", "2026-03-02T12:00:00Z",
                                 "2026-03-02 13:00", "2026-03-02T14:00+02:00"})
    EXPECT_EQ(ParseMoment("--from", text, now, "Europe/Berlin").value(), now - 2h) << text;
  for (const char* const text : {"2h", "-2", "yesterday", "2026-02-30", ""})
    EXPECT_FALSE(ParseMoment("--from", text, now, "")) << text;
}

}  // namespace
}  // namespace walkdown
