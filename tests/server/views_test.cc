// The documents behind the web interface's pages.
#include "base/text.h"
#include "live/incidents/stored_verdict.h"
#include "report/json.h"
#include "server/routes/api.h"
#include "support/live.h"

namespace walkdown {
namespace {

class Views : public Live {
 protected:
  // "part state", of the hosts and then of each one's GPUs.
  std::vector<std::string> States() {
    std::vector<std::string> states;
    const Json fleet = Ask("/api/v1/fleet");
    for (const Json& host : fleet["hosts"]) {
      states.push_back(Join({host["part"], host["state"]}, " "));
      for (const Json& gpu : host["gpus"]) states.push_back(Join({gpu["part"], gpu["state"]}, " "));
    }
    return states;
  }
  std::vector<std::string> Found(const std::string& typed) {
    std::vector<std::string> parts;
    const Json answer = Ask("/api/v1/search?q=" + typed);
    for (const Json& result : answer["results"]) parts.push_back(result["part"]);
    return parts;
  }
  Injected PlayFault(CauseId cause) {
    const Injected fault =
        Start({.minutes = 12, .faults = {cause}, .slowdown = 0.3, .look_alikes = false, .onset = 400});
    Play(10min);
    return fault;
  }
};

TEST_F(Views, ASilentHostIsBlindAndIsNotCountedAsIdle) {
  Configure({.expected_hosts = {"c"}, .prices = {.gpu_hour = 2, .kilowatt_hour = 1}});
  Write(HostPage("b", {.watts = 100}));
  Pass(2min, [](int) { return HostPage("a", {.watts = 100}); });

  EXPECT_THAT(States(),
              ElementsAre("host/a ok", "gpu/a/0 idle", "host/b blind", "gpu/b/0 blind", "host/c blind"));
  const Json fleet = Ask("/api/v1/fleet");
  EXPECT_EQ(fleet["idle"], Json({{"gpus", 1}, {"watts", 100}, {"cost_per_hour", 2.1}}));
  EXPECT_EQ(fleet["coverage"], Json({{"expected", 3}, {"covered", 1}}));
  EXPECT_EQ(fleet["hosts"][1]["gpus"][0]["utilisation"], nullptr);
  const Json live = Ask("/api/v1/live");
  EXPECT_EQ(live["reporting"].front(), 2);
  EXPECT_EQ(live["reporting"].back(), 1);
  EXPECT_EQ(live["sampled"], false);
}

TEST_F(Views, OnlyTheCulpritIsAtFault) {
  const Injected fault = PlayFault("gpu.thermal"_cause);

  const std::vector<std::string> states = States();
  EXPECT_THAT(states, Contains(fault.part + " fault"));
  EXPECT_THAT(states, Contains(::testing::EndsWith(" fault")).Times(2));
  EXPECT_THAT(states, Contains(::testing::EndsWith(" victim")).Times(3));
  EXPECT_EQ(Ask("/api/v1/fleet")["idle"]["cost_per_hour"], nullptr);
}

TEST_F(Views, TheLatestRankIsOnTheFaultyGpu) {
  const Injected fault = PlayFault("gpu.thermal"_cause);

  const Json rows = Ask("/api/v1/job?job=4471")["lateness"]["rows"];
  const Json rank = Ask("/api/v1/part?part=" + fault.part)["ranks"][0]["part"];
  ASSERT_EQ(rows.size(), 8U);
  const auto own = std::ranges::find(rows, rank, [](const Json& row) { return row["part"]; });
  ASSERT_NE(own, rows.end());
  const auto late = [](const Json& row) { return row["seconds"].back() > 0.5; };
  EXPECT_TRUE(late(*own));
  EXPECT_LT((*own)["seconds"].front(), 0.1);
  // Its host's other rank waits for it, and so comes late to its own ring.
  for (const Json& row : rows) EXPECT_EQ(late(row), row["host"] == (*own)["host"]);
}

TEST_F(Views, AnIncidentHasItsTicketEvenWithoutSamples) {
  const Injected fault = PlayFault("link.errors"_cause);
  const std::string stored =
      VerdictJson(server_->monitor().incidents.VerdictOf(server_->Incidents().at(0)).value());
  EXPECT_EQ(VerdictJson(ParseVerdict(stored).value()), stored);
  const std::string report = fmt::format("/api/v1/report?incident={}", server_->Incidents().at(0).id);
  EXPECT_THAT(server_->Get(report + "&format=ticket").body,
              AllOf(HasSubstr(fault.part), HasSubstr("bad frames received | +")));

  const std::string before_any = "&from=2020-01-01&to=2020-01-02";
  EXPECT_THAT(server_->Get(report + "&format=ticket" + before_any).body,
              AllOf(HasSubstr(fault.part), Not(HasSubstr("bad frames received | +"))));
  EXPECT_THAT(Ask(report + before_any)["charts"], IsEmpty());
  EXPECT_FALSE(ParseVerdict("{}"));
}

TEST_F(Views, SearchTakesEveryKindOfName) {
  Write(
      R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-5f8e",Hostname="node06",pod="train-worker-3",ci_run="build-9"} 1
DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-77aa",Hostname="node061",hpc_job="77"} 1
nvswitch_interface_oper_state{net_host_name="leaf1",interface="swp7"} 1
)");
  server_->Tick();

  EXPECT_THAT(Found("NODE06"), ElementsAre("host/node06", "host/node061"));
  EXPECT_THAT(Found("node06.example.com"), ElementsAre("host/node06"));
  EXPECT_THAT(Found("77"), ElementsAre("job/77", "gpu/GPU-77aa"));
  EXPECT_THAT(Found("build-9"), ElementsAre("job/train"));
  EXPECT_THAT(Found("train-worker-3"), ElementsAre("gpu/GPU-5f8e", "job/train"));
  EXPECT_THAT(Found("leaf1:swp7"), ElementsAre("port/leaf1/swp7"));
  EXPECT_THAT(Found("leaf2:swp7"), IsEmpty());
  EXPECT_EQ(Ask("/api/v1/part?part=port/leaf1/swp7")["identity"]["switch"], "leaf1");
  EXPECT_EQ(server_->Get("/api/v1/part?part=port/leaf1/swp8").status, 404);
}

TEST_F(Views, TheTopologyHasTheWiringOfItsTimeAndNoLoadThatWasNotMeasured) {
  PostFile("name=plan.dot", R"(graph g { "a":"eth0" -- "leaf1":"swp1"; })");
  PostFile("name=lldp.json&host=a", Lldp("eth0", "leaf1", "swp1"));
  Pass(5min, [](int) { return HostPage("a"); });
  const std::string before = Rfc3339(now() - 1min);
  PostFile("name=lldp.json&host=a", Lldp("eth0", "leaf1", "swp2"));
  Pass(1min, [](int) { return HostPage("a"); });

  const Json then = Ask("/api/v1/topology?at=" + before);
  const Json present = Ask("/api/v1/topology");
  EXPECT_EQ(then["links"][0]["part"], "link/a:eth0~leaf1:swp1");
  EXPECT_THAT(then["cabling"]["differences"], IsEmpty());
  EXPECT_EQ(present["links"][0]["part"], "link/a:eth0~leaf1:swp2");
  EXPECT_EQ(present["links"][0]["up"], true);
  EXPECT_EQ(present["links"][0]["bytes_per_second"], nullptr);
  EXPECT_EQ(present["cabling"]["differences"][0]["state"], "miscabled");
}

TEST_F(Views, StorageHasPercentilesFromHistogramsAndOnlyAMeanWithout) {
  Pass(1min, [](int second) {
    // The exporter restarts halfway.
    const int ticks = second % 30 / 5;
    std::string page =
        HostPage("a") + fmt::format(
                            "node_disk_reads_completed_total{{instance=\"a:9100\",device=\"sda\"}} {}\n"
                            "node_disk_read_time_seconds_total{{instance=\"a:9100\",device=\"sda\"}} {}\n",
                            ticks * 1000, ticks);
    for (const auto& [le, count] : {std::pair("0.001024", 90), std::pair("0.002048", 90),
                                    std::pair("0.004096", 100), std::pair("+Inf", 100)})
      page += fmt::format(
          "walkdown_storage_process_latency_seconds_bucket{{hostname=\"a\",storage_device=\"sda\","
          "operation=\"read\",ci_job_id=\"9\",le=\"{}\"}} {}\n",
          le, ticks * count);
    return page;
  });

  const Json storage = Ask("/api/v1/storage");
  EXPECT_EQ(storage["devices"][0]["mean"], 0.001);
  EXPECT_EQ(storage["devices"][0]["p99"], nullptr);
  EXPECT_EQ(storage["jobs"][0]["part"], "job/9");
  EXPECT_EQ(storage["jobs"][0]["requests"], 1000);
  EXPECT_NEAR(storage["jobs"][0]["p90"].get<double>(), 0.001024, 1e-7);
  EXPECT_NEAR(storage["jobs"][0]["p99"].get<double>(), 0.002048 * 1.9, 1e-7);
}

TEST_F(Views, BadQuestionsNameTheirParameter) {
  const auto refusal = [&](const std::string& target) {
    const HttpReply reply = server_->Get("/api/v1/" + target);
    return fmt::format("{} {}", reply.status, Json::parse(reply.body).value("error", ""));
  };

  EXPECT_THAT(refusal("report?job=1&format=pdf"), StartsWith("400 format: expected json or html"));
  EXPECT_THAT(refusal("report?incident=x"), StartsWith("404 there is no incident x"));
  EXPECT_THAT(refusal("report"), StartsWith("400 give a job"));
  EXPECT_THAT(refusal("part?part=x"), StartsWith("400 part: "));
  EXPECT_THAT(refusal("search?q=%20"), StartsWith("400 q: "));
  EXPECT_THAT(refusal("topology?at=soon"), StartsWith("400 at: "));
  EXPECT_THAT(refusal("topology?job=1"), StartsWith("404 "));
  EXPECT_THAT(refusal("storage?from=now-2d"), StartsWith("400 from: "));
  EXPECT_THAT(refusal("live?seconds=0"), StartsWith("400 seconds: "));
}

TEST_F(Views, PagesNeedNoTokenAndTheDescriptionHasEveryOtherRoute) {
  Configure({.tokens = {.read = {"r"}}});
  const Json paths = Ask("/api/v1/openapi.json")["paths"];
  std::set<std::pair<std::string, std::string>> described;
  for (const auto& [path, methods] : paths.items()) {
    for (const auto& [method, operation] : methods.items()) described.emplace(method, Before(path, "{"));
  }

  for (const auto& [method, path] : Api::Routes()) {
    const int status = server_->Call(CallTo(method, path)).status;
    const bool of_api = path.contains("/v1/") || path == "/metrics" || path == "/healthz";
    EXPECT_EQ(described.erase({Lower(method), path}), of_api ? 1U : 0U) << path;
    const bool open = method == "GET" && (!of_api || path == "/healthz" || path.ends_with("openapi.json"));
    EXPECT_EQ(status, open ? 200 : 401) << path;
  }
  EXPECT_THAT(described, IsEmpty());
}

}  // namespace
}  // namespace walkdown
