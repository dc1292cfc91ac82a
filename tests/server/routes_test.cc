#include "base/text.h"
#include "diagnose/diagnose.h"
#include "report/json.h"
#include "sources/archive_writer.h"
#include "support/live.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

using Routes = Live;

std::string Archive(const Files& files) {
  ArchiveWriter writer("x.tar.gz", Time());
  for (const auto& [path, bytes] : files) writer.Add(path, bytes);
  return writer.Finish().value();
}

std::string Refusal(const HttpReply& reply) {
  return fmt::format("{} {}", reply.status, Json::parse(reply.body)["error"].get<std::string>());
}

TEST_F(Routes, AFailureOfTheStoreTellsASenderToTryAgain) {
  ASSERT_TRUE(server_->monitor().stores.state.Put(
      {.kind = "profile", .key = "x", .rank = now().time_since_epoch().count(), .body = "{"}));

  EXPECT_THAT(Refusal(server_->Get("/api/v1/profiles")), StartsWith("500 a stored document is damaged"));
  EXPECT_THAT(Refusal(server_->Post("/api/v1/profiles?job=1&host=n1", "main;step 41\n")),
              StartsWith("503 a stored document is damaged"));
}

TEST_F(Routes, ExplainAnUploadAsItsFilesAndLeaveTheFleetAlone) {
  const Files files = RunSimulation({.hosts = 4, .gpus_per_host = 2, .faults = {"gpu.lost"_cause}}).files;
  server_->now += std::chrono::years(3);

  const Json upload = Json::parse(server_->Post("/api/v1/evidence", Archive(files)).body);
  server_->Crash();
  server_->Tick();

  EXPECT_EQ(server_->Get("/api/v1/explain?job=4471").body, VerdictJson(Explain(files)));
  EXPECT_THAT(Ask("/api/v1/explain?job=4471&to=2026-03-02T14:00:00Z")["window"]["to"].get<std::string>(),
              StartsWith("2026-03-02T1"));
  EXPECT_THAT(Listed("?role=all"), IsEmpty());
  EXPECT_EQ(Metric("walkdown_hosts_expected"), 0);
  EXPECT_EQ(server_->Call(CallTo("DELETE", "/api/v1/evidence/" + upload["id"].get<std::string>())).status,
            204);
  EXPECT_EQ(Refusal(server_->Get("/api/v1/explain?job=4471")),
            "404 neither the fleet nor an upload has a job 4471");
}

TEST_F(Routes, ReadTheUploadsOfAGroupTogether) {
  server_->Post("/api/v1/evidence?group=g&name=job.txt",
                "JobId=7 JobName=x\n JobState=FAILED\n StartTime=2026-03-02T13:00:00 "
                "EndTime=2026-03-02T13:30:00\n NodeList=n1\n");
  server_->Post("/api/v1/evidence?group=g&name=dmesg&host=n1",
                "[Mon Mar  2 13:29:50 2026] NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.\n");

  EXPECT_EQ(Ask("/api/v1/explain?job=7")["drain"], Json::array({"n1"}));
}

TEST_F(Routes, NameWhatIsMalformedOrTooLarge) {
  Configure({.limits = {.unpacked_body = 1000, .unpacked_upload = 100000}});

  EXPECT_EQ(Refusal(server_->Post("/api/v1/write", "\x05nonsense")),
            "400 the body is not valid snappy, or is cut short");
  EXPECT_THAT(Refusal(server_->Post("/api/v1/write", Snappy("\x0a\x7f"))),
              StartsWith("400 the protobuf is cut short"));
  EXPECT_EQ(Refusal(server_->Post("/api/v1/write", Snappy(std::string(1001, 'x')))),
            "413 the body unpacks to more than 1000 bytes");
  EXPECT_THAT(Refusal(server_->Post("/api/v1/evidence", "a poem")),
              HasSubstr("400 upload:1: no known format"));
  EXPECT_THAT(Refusal(server_->Post("/api/v1/evidence", Archive({{"bomb", std::string(1 << 22, '\n')}}))),
              StartsWith("413"));
  EXPECT_THAT(Refusal(server_->Post("/api/v1/files", Lldp("eth0", "leaf", "swp1"))),
              StartsWith("400 nothing names the host"));
  EXPECT_THAT(Refusal(server_->Get("/api/v1/explain?job=1&from=soon")),
              StartsWith("400 from: expected a time"));
  EXPECT_EQ(Refusal(server_->Get("/api/v1/write")), "405 this route takes POST");
  EXPECT_THAT(server_->Post("/v1/logs", "\x0a\x7f").body, HasSubstr("cut short"));
  EXPECT_THAT(NamesIn(server_->folder() + "/uploads"), IsEmpty());
}

TEST_F(Routes, CountEverySampleAsStoredOrNot) {
  Configure({.limits = {.series = 2}, .aliases = {{"site_watts", "DCGM_FI_DEV_POWER_USAGE"}}});
  const std::string watts = R"(site_watts{gpu="0",instance="n1"})";
  const auto at = [&](Duration offset) {
    return fmt::format("{} 5 {}\n", watts, Milliseconds(now() + offset));
  };

  EXPECT_EQ(Write(watts + " 5\nsomething_else 1\nnode_time_seconds{instance=\"n1\"} NaN").status, 204);
  EXPECT_EQ(Write(at(0s) + at(-1min)).status, 204);
  EXPECT_THAT(Refusal(Write(at(2h) + at(1s))),
              AllOf(StartsWith("400 a sample of site_watts is dated"), HasSubstr("the rest is stored")));
  EXPECT_THAT(Refusal(Write(R"(node_time_seconds{instance="n2"} 1)")), HasSubstr("limits.series, 2"));
  EXPECT_THAT(Refusal(Write("node_time_seconds 1")), HasSubstr("names no host"));

  EXPECT_EQ(Metric("walkdown_samples_ingested_total"), 9);
  EXPECT_EQ(Metric("walkdown_samples_stored_total"), 3);
  EXPECT_EQ(Metric("walkdown_samples_late_total"), 1);
  for (const auto& [reason, count] :
       Files{{"not_in_catalogue", "1"}, {"not_a_number", "1"}, {"duplicate", "1"}, {"refused", "3"}})
    EXPECT_EQ(Metric("walkdown_samples_not_kept_total{reason=\"" + reason + "\"}"), ParseDouble(count))
        << reason;
  EXPECT_THAT(Ask("/api/v1/explain?host=n1")["blind"], IsEmpty());
}

TEST_F(Routes, AskAFlaggedHostsAgentForEverySampleForFiveMinutes) {
  std::uint64_t sequence = 0;
  const auto asks = [&](const std::string& host) {
    Write(HostPage(host));
    return server_->Post("/api/v1/observations", EncodeBatch({host, "a", ++sequence})).body;
  };
  EXPECT_EQ(asks("n1"), "");
  Say("n1", "/var/log/kern.log", "NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.");
  EXPECT_EQ(Json::parse(asks("n1")), (Json{{"schema", "walkdown.receipt/1"}, {"detail", true}}));
  EXPECT_EQ(asks("n2"), "");
  server_->now += 301s;
  EXPECT_EQ(asks("n1"), "");
}

TEST_F(Routes, TakeAnAgentsBatchOnceEvenAcrossACrash) {
  const auto send = [&](const std::string& boot, std::uint64_t sequence) {
    Observations said = Observe(
        "kmsg", "[Mon Mar  2 13:49:50 2026] NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.\n");
    said.series.push_back({.subject = said.events[0].subject,
                           .signal = Signal::kGpuPower,
                           .base = ClockBase::kHostUtc,
                           .times = {now()},
                           .values = {70}});
    return server_->Post("/api/v1/observations", EncodeBatch({"n1", boot, sequence, {said}})).status;
  };

  EXPECT_LT(send("a", 1), 300);
  server_->Crash();
  for (const auto& [boot, sequence] :
       {std::pair("a", 1U), std::pair("a", 4U), std::pair("a", 4U), std::pair("b", 1U)})
    EXPECT_LT(send(boot, sequence), 300);

  EXPECT_EQ(Metric("walkdown_agent_batches_total"), 2);
  EXPECT_EQ(Metric("walkdown_agent_batches_repeated_total"), 2);
  EXPECT_EQ(Metric("walkdown_agent_batches_missed_total"), 2);
  const Json verdict = Ask("/api/v1/explain?host=n1");
  EXPECT_EQ(verdict["findings"][0]["part"], "gpu/n1/0000:91:00.0");
  EXPECT_THAT(verdict["blind"], IsEmpty());
}

TEST_F(Routes, KeepOnceTheSamplesOfABatchThatComesAgainAfterACrash) {
  const auto send = [&](std::uint64_t sequence) {
    Observations said{.report = {.path = "agent", .formats = {"agent"}},
                      .refs = {{.kind = RefKind::kGpu, .index = 0}}};
    said.series.push_back({.signal = Signal::kGpuPower,
                           .base = ClockBase::kHostUtc,
                           .times = {now() + sequence * 1s},
                           .values = {70}});
    EXPECT_LT(server_->Post("/api/v1/observations", EncodeBatch({"n1", "boot", sequence, {said}})).status,
              300);
  };
  for (const std::uint64_t sequence : {1U, 2U, 2U, 3U}) send(sequence);
  EXPECT_EQ(Metric("walkdown_agent_batches_repeated_total"), 1);
  server_->Crash();
  for (const std::uint64_t sequence : {3U, 4U}) send(sequence);

  EXPECT_EQ(Metric("walkdown_agent_batches_missed_total"), 0);
  const DeviceSeries stored = server_->monitor().stores.ReadSamples("n1", {}).value();
  ASSERT_THAT(stored, ::testing::SizeIs(1));
  EXPECT_THAT(stored.begin()->second.samples, ::testing::SizeIs(4));
  EXPECT_EQ(stored.begin()->first, KeyOf(LabelsOf(stored.begin()->first).value()));
}

TEST_F(Routes, CiteALogLineThatTheyCanShow) {
  Say("n1", "/var/log/kern.log", "[1.5] first");
  server_->Crash();
  Say("n1", "/var/log/kern.log", "[900.5] NVRM: Xid (PCI:0000:91:00): 79, GPU has fallen off the bus.");

  EXPECT_EQ(Ask("/api/v1/explain?host=n1")["findings"][0]["evidence"][0]["source"],
            "logs/n1/var/log/kern.log:2");
  EXPECT_EQ(Ask("/api/v1/logs?path=logs/n1/var/log/kern.log&limit=1")["lines"].at(0)["line"], 2);
}

TEST_F(Routes, DropTheOldestDayAtTheCapAndThenAskSendersToWait) {
  Configure({.store = {.disk_cap = 3 << 20}});
  Random random(1, 1);
  const auto fill = [&] {
    std::string page;
    for (int i = 1; i <= 20000; ++i)
      page += fmt::format("node_time_seconds{{instance=\"n1\"}} {} {}\n", random.Between(0, 1),
                          Milliseconds(now()) - i);
    const HttpReply reply = Write(page);
    server_->now += 30s;
    server_->Tick();
    return reply;
  };
  fill();
  server_->now += 48h;
  HttpReply reply;
  for (int i = 0; i < 100 && reply.status < 300; ++i) reply = fill();

  EXPECT_THAT(Refusal(reply), StartsWith("503 the store has reached store.disk_cap"));
  EXPECT_THAT(reply.headers, Contains(std::pair<std::string, std::string>("Retry-After", "5")));
  EXPECT_EQ(server_->Get("/healthz").status, 503);
  EXPECT_THAT(server_->logged, Contains(HasSubstr("2026-03-02.db, to stay under store.disk_cap")));
  server_->now += 24h;
  server_->Tick();
  EXPECT_EQ(fill().status, 204);
}

TEST_F(Routes, GiveEachTokenItsOwnScope) {
  Configure({.tokens = {{"i"}, {"r"}, {"a"}}});
  const auto statuses = [&](const std::string& authorization) {
    std::vector<int> all;
    for (HttpCall call : {CallTo("GET", "/healthz"), CallTo("POST", "/v1/logs"), CallTo("GET", "/metrics"),
                          CallTo("DELETE", "/api/v1/evidence/x")}) {
      call.headers["authorization"] = authorization;
      all.push_back(server_->Call(call).status);
    }
    return all;
  };

  EXPECT_THAT(statuses(""), ElementsAre(200, 401, 401, 401));
  EXPECT_THAT(statuses("Bearer x"), ElementsAre(200, 401, 401, 401));
  EXPECT_THAT(statuses("Bearer i"), ElementsAre(200, 200, 403, 403));
  EXPECT_THAT(statuses("Basic OnI="), ElementsAre(200, 403, 200, 403));
  EXPECT_THAT(statuses("bearer a"), ElementsAre(200, 200, 200, 404));
}

TEST_F(Routes, RefuseAForeignHostOrOrigin) {
  Configure({.external_url = "https://walkdown.example/"});
  const auto status = [&](std::map<std::string, std::string, std::less<>> headers) {
    return server_->Call({"GET", "/", {}, std::move(headers)}).status;
  };

  EXPECT_EQ(status({{"host", "[::1]:9476"}}), 200);
  EXPECT_EQ(status({{"host", "localhost:9476"}, {"origin", "http://localhost:9476"}}), 200);
  EXPECT_EQ(status({{"host", "walkdown.example"}, {"origin", "https://walkdown.example"}}), 200);
  EXPECT_EQ(status({{"host", "127.0.0.1.other.example"}}), 403);
  EXPECT_EQ(status({{"host", "[not a host"}}), 403);
  EXPECT_EQ(status({{"host", "localhost:9476"}, {"origin", "http://localhost:8000"}}), 403);
  EXPECT_EQ(status({{"host", "localhost:9476"}, {"origin", "null"}}), 403);
}

TEST_F(Routes, KeepAHostsNameAsTextInTheirMetrics) {
  Write(R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="a\"} 1\nx{"} 1)");

  EXPECT_THAT(server_->Get("/metrics").body, HasSubstr(R"(walkdown_host_covered{host="a\"} 1\\x0ax{"} 1)"));
}

}  // namespace
}  // namespace walkdown
