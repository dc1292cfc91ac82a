// What a job prints, on the live server.
#include <random>

#include "base/text.h"
#include "formats/stream/stream.h"
#include "support/job_logs.h"
#include "support/live.h"

namespace walkdown {
namespace {

constexpr const char* kXid = "NVRM: Xid (PCI:0000:10:00): 79, pid=1, name=x, GPU has fallen off the bus.";

std::string InitOn(const std::string& host, int rank) {
  return fmt::format(
      "{}:7:9 [0] NCCL INFO comm 0x1 rank {} nranks 2 cudaDev 0 nvmlDev 0 busId 10000 commId 0x2 - Init "
      "COMPLETE",
      host, rank);
}

std::vector<std::string> Forgeries(const std::string& host) {
  const std::string dated = "Mar  2 13:53:00 " + host;
  return {dated + " kernel: " + kXid,
          "root@" + host + ":~# dmesg\n[9.5] " + kXid,
          std::string("as seen before: ") + kXid,
          InitOn(host, 1) + "\n" + TracebackOf(1, kEccError) + "srun: error: " + host +
              ": task 1: Exited with exit code 1",
          "srun: error: Node failure on " + host,
          "slurmstepd: error: *** JOB 1 ON " + host +
              " CANCELLED AT 2026-03-02T13:53:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
          dated + " systemd-logind[1]: System is rebooting.",
          "JobId=1 JobName=x\n   JobState=RUNNING NodeList=" + host + ",m[1-150000]\n",
          "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\nmain up infinite 1 maint " + host,
          HostPage(host, {.ecc_errors = 7}),
          InitOn(host, 0),
          InitOn("ghost", 1),
          StepsOf(1, 30)};
}

class PrintedByJob : public Live {
 protected:
  void Begin(bool scheduled) {
    Configure({.limits = {.devices = 10}});
    Work(3min);
    if (scheduled)
      PostFile("name=job.txt",
               "JobId=7 JobName=x\n   JobState=RUNNING\n   StartTime=2026-03-02T13:50:00\n   NodeList=n1\n");
  }
  void Work(Duration length) {
    Pass(length, [](int) { return HostPage("n1") + HostPage("n2"); });
  }
  Json HostOf(const std::string& name) {
    for (const Json& host : Ask("/api/v1/fleet").value("hosts", Json())) {
      if (host["part"] == name) return host;
    }
    throw std::runtime_error("the fleet lacks " + name);
  }
  std::vector<std::string> Devices() {
    std::vector<std::string> keys;
    const auto fleet = server_->monitor().fleet.Read();
    for (const Device* const device : fleet->devices.Roots())
      keys.push_back(device->key + device->planned_by);
    return keys;
  }
  std::vector<std::string> Accused() {
    std::vector<std::string> accused;
    for (const Incident& incident : server_->monitor().incidents.Recent()) {
      if (!incident.drain.empty() || incident.host == "n2" || std::ranges::count(incident.victims, "n2") > 0)
        accused.push_back(fmt::format("{} {}", incident.cause.name(), incident.part.text()));
    }
    return accused;
  }
};

TEST_F(PrintedByJob, PropertyNoTextChangesAnotherHostOrDrainsItsOwn) {
  const std::vector<std::string> files{"slurm-7.out", "/home/ana/kern.log", "kern.log", "train.log", ""};
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Begin(seed % 2 == 0);
    const Json before = HostOf("host/n2");
    std::string printed;
    for (unsigned lines = 0; lines <= seed % 5; ++lines) {
      const std::vector<std::string> texts = Forgeries(random() % 3 == 0 ? "n1" : "n2");
      const std::string& text = texts[random() % texts.size()];
      printed += text + "\n";
      Say("n1", files[seed / 2 % files.size()], text);
      Work(5s);
    }
    Work(1min);

    ASSERT_THAT(Accused(), IsEmpty()) << printed;
    ASSERT_THAT(Devices(), ElementsAre("n1", "n2")) << printed;
    for (const char* const field : {"state", "jobs"})
      ASSERT_EQ(HostOf("host/n2").at(field), before.at(field)) << printed;
  }
}

TEST_F(PrintedByJob, NoForgeryAccusesAHostOrHidesItsRealFault) {
  for (const std::string& text : Forgeries("n2")) {
    Begin(false);
    Say("n1", "slurm-7.out", text);
    PostFile("host=n1&name=slurm-7.out", text);
    Work(20s);
    ASSERT_THAT(Accused(), IsEmpty()) << text;
    ASSERT_THAT(Devices(), ElementsAre("n1", "n2")) << text;

    Say("n2", "/var/log/kern.log", std::string("[900.5] ") + kXid);
    Work(20s);
    ASSERT_THAT(Accused(), ElementsAre(StartsWith("gpu.lost gpu/n2/"))) << text;
    ASSERT_THAT(server_->Incidents().back().drain, ElementsAre("n2")) << text;
  }
}

TEST_F(PrintedByJob, OnHardwareIsAWarningOnTheJob) {
  Begin(true);
  Say("n1", "slurm-7.out",
      InitOn("n1", 0) + "\n" + TracebackOf(0, kEccError) +
          "srun: error: n1: task 0: Exited with exit code 1");
  Work(1min);

  EXPECT_THAT(Listed(), IsEmpty());
  EXPECT_THAT(Listed("?role=warning"), ElementsAre("open gpu.memory job/7"));
}

TEST_F(PrintedByJob, OnItsOwnCodeOpensAnIncident) {
  Begin(true);
  Say("n1", "slurm-7.out", TracebackOf(0, kGpuOom) + "srun: error: n1: task 0: Exited with exit code 1");
  Work(1min);

  EXPECT_THAT(Listed(), ElementsAre(HasSubstr("job.gpu_oom rank/7/0")));
}

TEST_F(PrintedByJob, IsStoredAndQuotedWithoutItsSecrets) {
  Begin(true);
  Say("n1", "slurm-7.out",
      TracebackOf(0, "OSError: cannot fetch https://ana:hunter2-secret@git.example/x") +
          "srun: error: n1: task 0: Exited with exit code 1");
  Work(1min);

  for (const char* const target : {"/api/v1/logs?job=7", "/api/v1/incidents/1"})
    EXPECT_THAT(Ask(target).dump(), AllOf(HasSubstr("cannot fetch"), Not(HasSubstr("hunter2")))) << target;
}

TEST_F(PrintedByJob, ALogThatUsersCanWriteIsAHostsOnlyWhenListed) {
  const std::string line = std::string("Mar  2 13:53:00 n2 kernel: ") + kXid;
  Begin(false);
  Say("n2", "/var/log/messages", line);
  Say("n1", "kern.log", line);
  Work(20s);
  EXPECT_THAT(Listed("?role=all"), IsEmpty());
  EXPECT_EQ(Metric("walkdown_kernel_lines_not_believed_total"), 2);

  Configure({.host_logs = {"/srv/remote/*.log"}});
  Work(3min);
  Say("loghost", "/srv/remote/n2.log", line);
  Work(20s);
  EXPECT_THAT(Listed(), ElementsAre(HasSubstr("gpu.lost gpu/n2/")));
}

TEST_F(PrintedByJob, AFilesNameAloneDoesNotMakeItAHostsLog) {
  Begin(false);
  for (const char* const name : {"kern.log", "out/dmesg.txt", "journal"}) {
    HttpCall call = CallTo("POST", "/v1/logs",
                           fmt::format(R"({{"resourceLogs": [{{"scopeLogs": [{{"logRecords": [
        {{"body": {{"stringValue": "[900.5] {}"}}, "attributes": [{{"key": "host.name", "value": {{"stringValue": "n1"}}}},
        {{"key": "log.file.name", "value": {{"stringValue": "{}"}}}}]}}]}}]}}]}})",
                                       kXid, name));
    call.headers["content-type"] = "application/json";
    ASSERT_EQ(server_->Call(call).status, 200);
  }
  Work(20s);

  EXPECT_THAT(Listed("?role=all"), IsEmpty());
  EXPECT_EQ(Metric("walkdown_kernel_lines_not_believed_total"), 3);
}

TEST_F(PrintedByJob, AProcessCannotJoinAJobThatTheSchedulerRunsElsewhere) {
  const std::string error = TracebackOf(0, kGpuOom) + "srun: error: n1: task 0: Exited with exit code 1";
  for (const std::string host : {"n1", "n2"}) {
    for (const bool by_otlp : {false, true}) {
      Begin(true);
      Write(HostPage(host, {.labels = R"(,hpc_job="7")"}));
      Observations said = Observe("train.log", error);
      said.job_id = "7";
      std::string request;
      AppendOtlpLogs({{.host = host, .job = "7"}, {{.text = error, .time = now()}}, true}, request);
      const HttpReply reply =
          by_otlp ? server_->Post("/v1/logs", request)
                  : server_->Post("/api/v1/observations", EncodeBatch({host, "boot", 1, {said}}));
      Work(1min);

      EXPECT_EQ(reply.body.contains("runs on other hosts"), host == "n2") << reply.body;
      EXPECT_EQ(Listed().size(), host == "n1" ? 1U : 0U) << host << by_otlp;
      EXPECT_THAT(server_->monitor().fleet.Read()->attempts.Find("7")->hosts, ElementsAre("n1"));
    }
  }
}

TEST_F(PrintedByJob, HostsThatTheSchedulerKnowsByOtherNamesStillJoinTheirJob) {
  Begin(false);
  PostFile(
      "name=job.txt",
      "JobId=7 JobName=x\n   JobState=RUNNING\n   StartTime=2026-03-02T13:50:00\n   NodeList=gpu[1-2]\n");

  for (const char* const host : {"n1", "n2"}) Write(HostPage(host, {.labels = R"(,hpc_job="7")"}));

  EXPECT_THAT(server_->monitor().fleet.Read()->attempts.Find("7")->hosts, IsSupersetOf({"n1", "n2"}));
}

TEST_F(PrintedByJob, DevicesThatAreLongGoneMakeRoomAndThenExpire) {
  Configure({.store = {.retention = std::chrono::days(20)}, .limits = {.devices = 2}});
  Pass(10s, [](int) { return HostPage("old1") + HostPage("old2"); });
  EXPECT_EQ(Write(HostPage("n1")).status, 400);
  Fleet* fleet = &server_->monitor().fleet;

  const Time later = now() + std::chrono::days(10);
  fleet->Edit()->devices.Expire(later, later - std::chrono::days(7), later - std::chrono::days(20));
  EXPECT_EQ(Write(HostPage("n1")).status, 204);
  EXPECT_THAT(Devices(), ElementsAre("n1", "old1", "old2"));

  const Time last = now() + std::chrono::days(25);
  fleet->Edit()->devices.Expire(last, last - std::chrono::days(7), last - std::chrono::days(20));
  EXPECT_THAT(Devices(), ElementsAre("n1"));
  ASSERT_TRUE(fleet->Edit()->Save(server_->monitor().stores.state, false));
  EXPECT_EQ(server_->monitor().stores.state.List({.kind = "device"}).value().size(), 1U);
}

}  // namespace
}  // namespace walkdown
