// What people say of incidents afterwards, parts that fail again, and the history of jobs.
#include "server/history_metrics.h"
#include "support/live.h"

namespace walkdown {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Afterwards : public Live {
 protected:
  // The errors are counted from the GPU's last reset.
  void FailGpu(int errors = 1) {
    Pass(3min, [&](int) { return HostPage("n1", {.ecc_errors = errors - 1}) + HostPage("n2"); });
    Pass(1min, [&](int) { return HostPage("n1", {.watts = 70, .ecc_errors = errors}) + HostPage("n2"); });
  }
  Json Order(int id, const std::string& verb, Json body) {
    body["owner"] = "ana";
    return Tell(fmt::format("/api/v1/incidents/{}/{}", id, verb), body);
  }
  int StatusOfFeedback(const std::string& body) {
    return server_->Post("/api/v1/incidents/1/feedback", body).status;
  }
  void ListJob(const std::string& state, Time start) {
    PostFile(
        "name=sacct.txt",
        fmt::format(
            "JobID|User|Account|State|Start|End|NodeList|AllocTRES\n4471|ana|ml|{}|{}|{}|n[1-2]|gres/gpu=2\n",
            state, Rfc3339(start), state == "RUNNING" ? "Unknown" : Rfc3339(now())));
  }
};

TEST_F(Afterwards, TheTrueCauseIsKeptFromResolveAndMayBeCorrectedMuchLater) {
  FailGpu();
  const Json resolved = Order(1, "resolve", {{"actual_cause", "gpu.memory"}, {"actual_part", "host/n1"}});
  EXPECT_EQ(resolved["state"], "resolved");
  EXPECT_EQ(resolved["feedback"]["mark"], "right");
  server_->now += 72h;
  server_->Crash();
  server_->monitor().incidents.Forget(now());

  const Json corrected = Order(1, "feedback", {{"actual_cause", "gpu.memory"}, {"actual_part", "host/n2"}});
  EXPECT_EQ(corrected["feedback"]["mark"], "wrong_part");
  EXPECT_EQ(corrected["revision"], resolved["revision"]);
  EXPECT_EQ(Ask("/api/v1/incidents/1")["feedback"], corrected["feedback"]);
  const Json rows = Ask("/api/v1/precision")["precision"];
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0], (Json{{"cause", "gpu.memory"},
                           {"confidence", resolved["confidence"]},
                           {"judged", 1},
                           {"right", 0},
                           {"wrong_part", 1},
                           {"wrong_cause", 0},
                           {"precision", 0},
                           {"at_least", 0}}));
}

TEST_F(Afterwards, NothingInAnOrderIsDroppedSilently) {
  FailGpu();
  EXPECT_EQ(StatusOfFeedback(R"({"owner": "ana"})"), 400);
  EXPECT_EQ(StatusOfFeedback(R"({"owner": "ana", "actual_cause": "gpu.lots"})"), 400);
  EXPECT_EQ(StatusOfFeedback(R"({"owner": "ana", "actual_cause": "none", "actual_prat": "host/n1"})"), 400);
  EXPECT_EQ(StatusOfFeedback(R"({"owner": "ana", "actual_part": "n1"})"), 400);
  EXPECT_EQ(Ask("/api/v1/incidents/1")["feedback"], nullptr);
  EXPECT_EQ(server_->Get("/api/v1/report?incident=1&format=case").status, 400);
  EXPECT_EQ(StatusOfFeedback(R"({"owner": "ana", "actual_cause": "none"})"), 200);
  EXPECT_EQ(Ask("/api/v1/incidents/1")["state"], "open");
}

TEST_F(Afterwards, TheAnswerIsGivenAsText) {
  FailGpu();
  const HttpReply answer = server_->Get("/api/v1/incidents/1?format=answer");
  EXPECT_THAT(answer.content_type, HasSubstr("text/plain"));
  EXPECT_THAT(answer.body, HasSubstr("n1"));
  EXPECT_LE(std::ranges::count(answer.body, '\n'), 5);
  EXPECT_THAT(server_->Get("/api/v1/incidents/1?format=text").body, ::testing::StartsWith(answer.body));
  EXPECT_EQ(server_->Get("/api/v1/explain?incident=1&format=answer").body, answer.body);
}

TEST_F(Afterwards, APartThatComesBackAndFailsAgainOpensOneWarning) {
  FailGpu();
  EXPECT_THAT(Listed("?role=warning"), ::testing::IsEmpty());
  Order(1, "resolve", {});
  server_->now += 48h;
  FailGpu();
  server_->Crash();
  Pass(1min, [&](int) { return HostPage("n1", {.watts = 70, .ecc_errors = 1}) + HostPage("n2"); });

  const Json warnings = Ask("/api/v1/incidents?role=warning")["incidents"];
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_EQ(warnings[0]["repeats"], Json::array({1, 2}));
  EXPECT_EQ(warnings[0]["state"], "open");
  EXPECT_THAT(warnings[0]["summary"], HasSubstr("has failed again in incident 2"));
  EXPECT_EQ(Ask("/api/v1/incidents/3")["verdict"]["verdict"], "fault");
  Order(2, "resolve", {});
  Pass(10s, [&](int) { return HostPage("n1") + HostPage("n2"); });
  EXPECT_EQ(Ask("/api/v1/incidents/3")["state"], "resolved");
}

TEST_F(Afterwards, AFalseAlarmOrAFaultLongAgoMakesNoRepeat) {
  FailGpu();
  Order(1, "resolve", {{"actual_cause", "none"}});
  server_->now += 48h;
  FailGpu();
  Order(2, "resolve", {});
  server_->now += 29 * 24h;
  FailGpu();
  EXPECT_EQ(Ask("/api/v1/incidents/3")["role"], "root_cause");
  EXPECT_THAT(Listed("?role=warning"), ::testing::IsEmpty());
}

TEST_F(Afterwards, TheHistoryComesFromStoredRowsWithNoNewDiagnosis) {
  const Time start = now();
  ListJob("RUNNING", start);
  FailGpu();
  ListJob("FAILED", start);
  Pass(1min,
       [&](int) { return HostPage("n1", {.watts = 70, .ecc_errors = 1}) + HostPage("n2", {.watts = 70}); });
  server_->now += 48h;
  server_->Crash();

  const Json history = Ask("/api/v1/history");
  ASSERT_EQ(history["jobs"].size(), 1U);
  const Json& job = history["jobs"][0];
  EXPECT_EQ(job["cause"], "gpu.memory");
  EXPECT_EQ(job["part"], Ask("/api/v1/incidents/1")["part"]);
  EXPECT_EQ(job["user"], "ana");
  EXPECT_EQ(job["state"], "FAILED");
  EXPECT_NEAR(history["gpu_hours"]["allocated"].get<double>(), 2 * 4 / 60.0, 0.01);
  EXPECT_EQ(server_->monitor().diagnosis_scheduler.counters().diagnoses, 0U);
  EXPECT_EQ(Ask("/api/v1/history?from=now-1d")["counts"]["jobs"], 0);
  EXPECT_EQ(Ask("/api/v1/history?user=bo")["counts"]["jobs"], 0);
  EXPECT_THAT(server_->Get("/api/v1/history?format=text").body, ::testing::StartsWith("1 of 1 job failed"));
  EXPECT_THAT(server_->Get("/api/v1/history?format=csv").body, HasSubstr("\"gpu.memory\""));

  HistoryMetrics totals;
  ASSERT_TRUE(totals.Refresh(server_->monitor().stores.state, now()));
  std::vector<server::Metric> metrics;
  totals.AddTo(metrics);
  const auto failed = std::ranges::find(metrics, "walkdown_history_failed_attempts", &server::Metric::name);
  ASSERT_NE(failed, metrics.end());
  EXPECT_EQ(failed->value, 1);
  EXPECT_THAT(failed->labels, ElementsAre(std::pair("cause", "gpu.memory"), std::pair("owner", "hardware")));
}

TEST_F(Afterwards, ADeathThatOpensNoIncidentIsInTheHistory) {
  const Time start = now();
  ListJob("RUNNING", start);
  Pass(2min, [&](int) { return HostPage("n1") + HostPage("n2"); });
  ListJob("TIMEOUT", start);
  Pass(1min, [&](int) { return HostPage("n1", {.watts = 70}) + HostPage("n2", {.watts = 70}); });
  EXPECT_THAT(Listed(), ::testing::IsEmpty());
  EXPECT_EQ(Ask("/api/v1/history")["jobs"][0]["cause"], "job.time_limit");
}

}  // namespace
}  // namespace walkdown
