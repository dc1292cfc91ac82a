// Who may say and do what.
#include "base/redact.h"
#include "base/text.h"
#include "formats/stream/stream.h"
#include "live/traffic/exporter_senders.h"
#include "live/traffic/exporter_trust.h"
#include "net/guard.h"
#include "sim/writers.h"
#include "sources/files.h"
#include "support/command_line.h"
#include "support/live.h"

namespace walkdown {
namespace {

constexpr const char* kXid = "NVRM: Xid (PCI:0000:10:00): 79, pid=1, name=x, GPU has fallen off the bus.";
constexpr const char* kSecret = "a-secret-of-enough-length";

class Callers : public Live {
 protected:
  Callers() {
    Configure({.tokens = {.ingest = {"i"}, .admin = {"a"}, .host_secrets = {"a-newer-secret", kSecret}}});
    server_->token = "a";
    Work(3min);
  }
  void Work(Duration length) {
    Pass(length, [](int) { return HostPage("n1") + HostPage("n3"); });
  }
  HttpReply With(const std::string& token, const std::string& target, const std::string& body) {
    HttpCall call = CallTo("POST", target, body);
    call.headers["authorization"] = "Bearer " + token;
    if (body.starts_with('{')) call.headers["content-type"] = "application/json";
    return server_->Call(call);
  }
  HttpReply AsN1(const std::string& target, const std::string& body) {
    return With(HostToken(kSecret, "n1"), target, body);
  }
  std::string Logged(const std::string& host, const std::string& line, bool of_user = false) {
    std::string request;
    AppendOtlpLogs({{.host = host, .file = "/var/log/kern.log"}, {{.text = line, .time = now()}}, of_user},
                   request);
    return request;
  }
  static std::string Batch(const std::string& agent, const std::string& text) {
    return EncodeBatch({.agent = agent, .boot_id = text, .sources = {Observe("said", text)}});
  }
  static std::string XidOn(const std::string& host) {
    return "2026-03-02T13:53:00+0000 " + host + " kernel: " + kXid + "\n";
  }
};

TEST_F(Callers, AHostsTokenSaysNothingOfAnotherHost) {
  const std::string maintenance =
      "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\nmain up infinite 1 maint n3\n";
  const auto refusal = HasSubstr("may send data only for n1, and not for n3");

  EXPECT_THAT(AsN1("/api/v1/files", XidOn("n3")).body, refusal);
  EXPECT_THAT(AsN1("/api/v1/files?host=n3", kXid).body, refusal);
  EXPECT_THAT(AsN1("/api/v1/files", maintenance).body, HasSubstr("need an ingest token"));
  EXPECT_THAT(AsN1("/v1/logs", Logged("n3", kXid)).body, refusal);
  EXPECT_THAT(AsN1("/v1/logs", Logged("n1", XidOn("n3"))).body, refusal);
  EXPECT_THAT(AsN1("/api/v1/observations", Batch("n3", kXid)).body, refusal);
  EXPECT_THAT(AsN1("/api/v1/observations", Batch("n1", XidOn("n3"))).body, refusal);
  EXPECT_THAT(AsN1("/api/v1/write", WriteRequest(HostPage("n3", {.ecc_errors = 9}), now() + 1s)).body,
              refusal);
  EXPECT_THAT(
      AsN1("/api/v1/write", WriteRequest(R"(DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="n1",instance="n3:9400"} 0)"
                                         "\n",
                                         now()))
          .body,
      refusal);
  EXPECT_THAT(
      AsN1("/api/v1/health-events", R"({"nodeName": "n3", "agent": "a", "checkName": "c", "isFatal": true})")
          .body,
      refusal);
  EXPECT_EQ(AsN1("/api/v1/evidence", kXid).status, 403);
  Work(1min);

  EXPECT_THAT(Listed("?role=all"), IsEmpty());
  EXPECT_FALSE(server_->monitor().fleet.Read()->devices.Find("n3")->planned);
  EXPECT_EQ(server_->monitor().fleet.Read()->devices.Find("n3")->key, "n3");
  EXPECT_THAT(server_->remediation().board.Faults(), IsEmpty());
}

TEST_F(Callers, ARefusalForAnotherHostIsCounted) {
  EXPECT_EQ(AsN1("/api/v1/observations", Batch("n3", kXid)).status, 403);
  EXPECT_EQ(AsN1("/api/v1/health-events", R"({"nodeName": "n3", "agent": "a", "checkName": "c"})").status,
            403);

  EXPECT_EQ(Metric(R"(walkdown_requests_refused_total{status="403"})"), 2);
}

TEST_F(Callers, AHostsTokenSpeaksForItsHostAndNamesItsSwitch) {
  EXPECT_EQ(AsN1("/api/v1/write", WriteRequest(HostPage("n1"), now() + 1s)).status, 204);
  EXPECT_EQ(AsN1("/api/v1/files", Lldp("eth0", "leaf", "swp1")).status, 200);
  EXPECT_EQ(AsN1("/api/v1/observations", Batch("N1.example.org", XidOn("n1"))).status / 100, 2);
  Work(20s);

  EXPECT_THAT(Listed(), ElementsAre(HasSubstr("gpu.lost gpu/n1/")));
  EXPECT_THAT(server_->monitor().fleet.Read()->devices.Find("n1")->neighbours, ElementsAre("leaf"));
}

TEST_F(Callers, AHostTakesOverAnAddressOnlyOnceItIsSilentAndNeverItsHost) {
  const auto from = [&](const std::string& host) {
    return WriteRequest(
        fmt::format("DCGM_FI_DEV_GPU_UTIL{{gpu=\"0\",Hostname=\"{}\",instance=\"10.0.0.3:9400\"}} 0\n", host),
        now());
  };
  const auto uname = [&] {
    return WriteRequest("node_uname_info{nodename=\"n1\",instance=\"10.0.0.3:9100\"} 1\n", now());
  };
  ASSERT_EQ(With("i", "/api/v1/write", from("n3")).status, 204);
  ASSERT_EQ(AsN1("/api/v1/write", WriteRequest(HostPage("n1"), now() + 50min)).status, 204);
  EXPECT_EQ(AsN1("/api/v1/write", uname()).status, 400);

  server_->now += 1h;
  EXPECT_EQ(AsN1("/api/v1/write", uname()).status, 204);
  EXPECT_EQ(server_->monitor().fleet.Read()->devices.Find("10.0.0.3")->key, "n1");
  EXPECT_EQ(server_->monitor().fleet.Read()->devices.Find("n3")->key, "n3");
}

TEST_F(Callers, AFileWithAJobsLinesSaysWhatElseOfItWasNotKept) {
  const std::string transcript =
      "root@n3:~# dmesg\n" + XidOn("n3") + "root@n3:~# cat job.log\nstep 1/9 loss 1.0\n";

  EXPECT_THAT(With("i", "/api/v1/files?host=n3", transcript).body, HasSubstr("as a file of its own"));
}

TEST_F(Callers, SpansAreStoredWithoutTheirSecrets) {
  const std::string attributes =
      R"("attributes": [{"key": "url.full", "value": {"stringValue": "https://ana:hunter2@x.example/"}},
      {"key": "hub.token", "value": {"stringValue": "hunter2-abcdefgh"}}, {"key": "tries", "value": {"intValue": "3"}}])";
  const std::string json =
      fmt::format(R"({{"resourceSpans": [{{"resource": {{{0}}}, "scopeSpans": [{{"spans": [{{"name": "fetch",
      "traceId": "0123456789abcdef0123456789abcdef", "spanId": "0123456789abcdef", {0}}}]}}]}}]}})",
                  attributes);

  const Span span = DecodeOtlpTraces(OtlpFromJson(OtlpSignal::kTraces, json).value()).value().at(0);

  for (const std::string& kept : {span.attributes, span.message, span.origin})
    EXPECT_THAT(kept, AllOf(HasSubstr("x.example"), HasSubstr("tries"), Not(HasSubstr("hunter2"))));
}

TEST_F(Callers, AnAgentNeedsItsHostsTokenAndARelayAnIngestToken) {
  const std::string forged = std::string(Before(HostToken(kSecret, "n1"), ".")) + ".n3";

  EXPECT_THAT(With("i", "/api/v1/observations", Batch("n1", kXid)).body, HasSubstr("walkdown token"));
  EXPECT_EQ(With(forged, "/api/v1/observations", Batch("n3", kXid)).status, 401);
  EXPECT_EQ(With("i", "/v1/logs", Logged("n3", kXid)).status, 200);
  Work(20s);
  EXPECT_THAT(Listed(), ElementsAre(HasSubstr("gpu.lost gpu/n3/")));
}

TEST_F(Callers, WhatAnAgentRelaysForAUserIsNotItsHostsWord) {
  const auto reading = [&](const std::string& mark) {
    return AsN1("/v1/metrics", fmt::format(R"({{"resourceMetrics": [{{"resource": {{"attributes": [
        {{"key": "host.name", "value": {{"stringValue": "n1"}}}}, {{"key": "gpu", "value": {{"stringValue": "1"}}}},
        {{"key": "{}", "value": {{"stringValue": ""}}}}]}}, "scopeMetrics": [{{"metrics": [{{"name": "DCGM_FI_DEV_GPU_UTIL",
        "gauge": {{"dataPoints": [{{"timeUnixNano": "{}000000", "asDouble": 0}}]}}}}]}}]}}]}})",
                                           mark, Milliseconds(now())))
        .body;
  };
  const double series = Metric("walkdown_series");

  EXPECT_EQ(reading("walkdown.relayed"), "{}");
  EXPECT_EQ(Metric("walkdown_series"), series);
  EXPECT_EQ(reading("other"), "{}");
  EXPECT_EQ(Metric("walkdown_series"), series + 1);
  EXPECT_EQ(AsN1("/v1/logs", Logged("n1", kXid, true)).status, 200);
  Work(20s);

  EXPECT_THAT(Listed("?role=all"), IsEmpty());
}

TEST_F(Callers, OnLoopbackOnlyTheServersUserAndRootNeedNoToken) {
  Configure({});
  const auto status = [&](std::uint32_t user, const std::string& header = "accept") {
    HttpCall call = CallTo("GET", "/api/v1/logs");
    call.peer_user = user;
    call.headers[header] = "x";
    return server_->Call(call).status;
  };

  EXPECT_EQ(status(geteuid()), 200);
  EXPECT_EQ(status(0), 200);
  EXPECT_EQ(status(geteuid() + 1), 401);
  EXPECT_EQ(status(0, "x-forwarded-for"), 401);
}

TEST_F(Callers, AnOrderIsRecordedWithItsToken) {
  Configure({.tokens = {.read = {"r"}, .admin = {"first", "second"}}});

  ASSERT_EQ(With("second", "/api/v1/remediation/arm", R"({"owner": "ana", "stage": "dry-run"})").status, 200);

  const LedgerEntry entry = server_->remediation().ledger.History({}, {}, 1).value().at(0);
  EXPECT_EQ(entry.owner, "ana");
  EXPECT_EQ(entry.credential, "admin token " + Fingerprint("second"));
  EXPECT_NE(Fingerprint("first"), Fingerprint("second"));
}

TEST(Exposure, BeyondLoopbackNeedsTlsOrPlainTextByName) {
  ServerConfig config{.listen = {"0.0.0.0"}, .tokens = {.ingest = {"i"}}};
  EXPECT_THAT(CheckExposure(config).error().message, HasSubstr("--plain-text"));
  config.plain_text = true;
  EXPECT_TRUE(CheckExposure(config));
  EXPECT_TRUE(CheckExposure({.listen = {"0.0.0.0"}, .tls = TlsFiles{"c", "k"}, .no_tokens = true}));
}

TEST(ExporterTrust, GoesByWhereTheDatagramsComeFrom) {
  const auto bytes = [](const char* address) { return ParseAddressRange(address).value().bytes; };
  Fleet fleet(10);
  fleet.Edit()->devices.AddAlias({"10.0.0.1", "leaf", true});
  fleet.Edit()->devices.AddAlias({"10.0.0.2", "n1", true});
  const auto trust = [&](const char* sender, const char* address, const char* name) {
    return TrustIn({bytes(sender), bytes(address), name},
                   {.flow_exporters = {ParseAddressRange("10.8.0.0/15").value()}}, *fleet.Read());
  };

  EXPECT_EQ(trust("10.0.0.1", "10.0.0.1", "leaf"), ExporterTrust::kFull);
  EXPECT_EQ(trust("10.9.0.1", "10.7.7.7", "spine"), ExporterTrust::kFull);
  EXPECT_EQ(trust("127.0.0.1", "10.7.7.7", "leaf"), ExporterTrust::kFull);
  EXPECT_EQ(trust("127.0.0.1", "10.7.7.7", "spine"), ExporterTrust::kNone);
  EXPECT_EQ(trust("10.10.0.1", "10.10.0.1", "leaf"), ExporterTrust::kNone);
  EXPECT_EQ(trust("10.0.0.2", "10.0.0.1", "leaf"), ExporterTrust::kNone);
  EXPECT_EQ(trust("10.0.0.2", "10.0.0.2", "leaf"), ExporterTrust::kButForItsName);
}

TEST(ExporterTrust, AHostThatTakesJobsIsBelievedOnlyWhenListedAlone) {
  const auto range = [](const char* text) { return ParseAddressRange(text).value(); };
  Fleet fleet(10);
  fleet.Edit()->devices.AddAlias({"10.0.0.2", "with-gpus", true});
  fleet.Edit()->devices.AddAlias({"10.0.0.3", "with-a-job", true});
  fleet.Edit()->devices.Find("with-gpus")->gpus = {"0"};
  const auto run = fleet.Edit()->attempts.Run("7", At("2026-03-02T14:00:00Z"));
  fleet.Edit()->attempts.AddHost(*run, "with-a-job");

  for (const char* const address : {"10.0.0.2", "10.0.0.3"}) {
    const ExporterIdentity host{range(address).bytes, range(address).bytes};
    EXPECT_EQ(TrustIn(host, {}, *fleet.Read()), ExporterTrust::kNone);
    EXPECT_EQ(TrustIn(host, {.flow_exporters = {range("10.0.0.0/24")}}, *fleet.Read()), ExporterTrust::kNone);
    EXPECT_EQ(TrustIn(host, {.flow_exporters = {range(address)}}, *fleet.Read()), ExporterTrust::kFull);
  }
  EXPECT_EQ(TrustIn({std::string(kOtherUser), range("10.0.0.9").bytes},
                    {.flow_exporters = {range("0.0.0.0/0")}}, *fleet.Read()),
            ExporterTrust::kNone);
}

TEST_F(Callers, AStrangersDatagramsOpenNoIncident) {
  for (const bool listed : {false, true}) {
    ServerConfig config;
    if (listed) config.flow_exporters = {ParseAddressRange("192.0.2.0/24").value()};
    Configure(config);
    Start({.minutes = 5, .faults = {"fabric.acl"_cause}, .onset = 150});
    server_->sender = ParseAddressRange("192.0.2.7").value().bytes;
    Play(170s);

    EXPECT_EQ(Join(Listed("?role=all"), " ").contains("fabric.acl"), listed);
    EXPECT_EQ(Metric("walkdown_flow_exporters_not_believed") > 0, !listed);
  }
}

TEST_F(CommandLine, TokenSignsEachHostOfAList) {
  ASSERT_TRUE(WriteFile(folder_ + "/secret", std::string(kSecret) + "\nan-older-secret-still-taken\n"));

  const Json tokens = RunJson({"token", "--secret-file", folder_ + "/secret", "N[1-2].example"})["tokens"];

  EXPECT_EQ(HostOfToken(tokens["N2.example"], {kSecret}), "n2");
  EXPECT_EQ(HostOfToken(tokens["N2.example"], {"another"}), "");
  EXPECT_EQ(Redact("n1 " + HostToken(kSecret, "n1")), "n1 [redacted]");
  EXPECT_EQ(Run({"token", "--secret-file", folder_ + "/secret", "../n1", "--out", folder_}), 2);
  EXPECT_EQ(Run({"token", "--secret-file", folder_ + "/secret", "n1", "--out", folder_ + "/tokens"}), 0);
  EXPECT_EQ(ReadSmallFile(folder_ + "/tokens/n1").value(), HostToken(kSecret, "n1") + "\n");
}

}  // namespace
}  // namespace walkdown
