// What an incident says after its job has ended, or a person has resolved it.
#include "support/live.h"

namespace walkdown {
namespace {

class IncidentTruth : public Live {
 protected:
  std::string RootCause() {
    return "/api/v1/incidents/" + Ask("/api/v1/incidents")["incidents"].at(0)["id"].dump();
  }
  void Resolve() { Tell(RootCause() + "/resolve", {{"owner", "oncall"}}); }
  static std::string IdleHosts(int) {
    std::string page;
    for (const char* const host : {"node01", "node02", "node03", "node04"})
      page += fmt::format("node_boot_time_seconds{{instance=\"{}:9100\"}} 1e9\n", host);
    return page;
  }
};

TEST_F(IncidentTruth, ABadLinkOutlastsItsJobUntilItWorksUnderLoad) {
  const Injected fault = Start({.minutes = 8, .faults = {"link.errors"_cause}, .onset = 240});
  Play(8min);
  const Json told = Ask(RootCause());
  Pass(50min, IdleHosts);

  EXPECT_THAT(Listed(), ElementsAre("open link.errors " + fault.part));
  EXPECT_EQ(Ask(RootCause())["verdict"]["job"], "job/4471");
  EXPECT_EQ(Ask(RootCause())["victims"], told["victims"]);
  Start({.minutes = 15, .job_id = 4472});
  Play(15min);
  EXPECT_THAT(Listed(), ElementsAre("resolved link.errors " + fault.part));
}

TEST_F(IncidentTruth, OneFatalXidIsOneIncidentThroughTheJobsAfterIt) {
  Start({.minutes = 8, .faults = {"nvlink.down"_cause}, .onset = 240});
  Play(8min);
  for (const int job : {4472, 4473, 4474}) {
    Start({.minutes = 8, .job_id = job});
    Play(8min);
  }

  EXPECT_THAT(Listed("?role=all&cause=nvlink.down"), ElementsAre(StartsWith("resolved")));
  EXPECT_EQ(Ask("/api/v1/incidents?cause=nvlink.down")["incidents"].at(0)["job"], "job/4471");
}

TEST_F(IncidentTruth, ResolvedByHandWhileTheGpuStillThrottlesItReopens) {
  const Injected fault = Start({.minutes = 12, .faults = {"gpu.thermal"_cause}, .onset = 240});
  Play(6min);
  Resolve();
  Play(1min);
  EXPECT_THAT(Listed(), ElementsAre("resolved gpu.thermal " + fault.part));
  Play(4min);
  EXPECT_THAT(Listed(), ElementsAre("open gpu.thermal " + fault.part));
}

TEST_F(IncidentTruth, SilencedAndResolvedItStaysSo) {
  const Injected fault = Start({.minutes = 12, .faults = {"gpu.thermal"_cause}, .onset = 240});
  Play(6min);
  Tell(RootCause() + "/silence", {{"owner", "oncall"}, {"for", "1h"}});
  Resolve();
  Play(5min);
  EXPECT_THAT(Listed(), ElementsAre("resolved gpu.thermal " + fault.part));
}

TEST_F(IncidentTruth, OneStoredWithoutItsTimesTakesThemFromItsHistory) {
  const Json stored{
      {"version", 1},
      {"id", 7},
      {"opened", 1000},
      {"history", {{1000, "opened"}, {2000, "is back"}, {3000, "is now confirmed"}, {4000, "silenced"}}}};
  ASSERT_TRUE(server_->monitor().stores.state.Put(
      {.kind = "incident", .key = "7", .rank = 7, .body = stored.dump()}));

  const Incident incident = server_->monitor().incidents.Get(7).value();
  EXPECT_EQ(incident.back, Time(2000us));
  EXPECT_EQ(incident.told, Time(3000us));
}

class SecondThoughts : public IncidentTruth {
 protected:
  // Every two seconds, as the samples come.
  void Find(const std::vector<Finding>& findings, Duration length) {
    Assessment assessment{.scope = "7",
                          .job = "7",
                          .why_over = [](const Incident&, const Sighting*) { return ""; },
                          .interval = 2s};
    for (const Finding& finding : findings) assessment.sightings.push_back({.finding = finding});
    for (const Time end = now() + length; now() < end; server_->now += 2s) {
      assessment.newest = now();
      ASSERT_TRUE(server_->monitor().incidents.Apply(assessment, now()));
    }
  }

  Finding cpu_{
      .role = Role::kRootCause, .cause = "host.cpu"_cause, .part = "host/n1", .onset = now(), .timed = true};
  Ground against_{Aspect::kMechanism, false, "their utilisation did not fall"};
};

TEST_F(SecondThoughts, ABusyHostThatOnlyFitsInTimeWaitsForTheGpusToShowIt) {
  Find({cpu_}, 8s);
  EXPECT_THAT(Listed(), IsEmpty());
  cpu_.grounds = {{Aspect::kMechanism, true}};
  Find({cpu_}, 2s);
  EXPECT_THAT(Listed(), ElementsAre("open host.cpu host/n1"));
}

TEST_F(SecondThoughts, ACauseThatLaterEvidenceSpeaksAgainstIsWithdrawn) {
  Find({cpu_}, 20s);
  cpu_.role = Role::kWarning;
  Find({cpu_}, 20s);
  EXPECT_THAT(Listed(), ElementsAre("open host.cpu host/n1"));

  cpu_.grounds = {against_};
  Find({cpu_}, 20s);
  EXPECT_THAT(Listed("?role=all"), ElementsAre("resolved host.cpu host/n1"));
  EXPECT_THAT(Ask(RootCause())["history"].back().dump(), HasSubstr(against_.text));
}

TEST_F(SecondThoughts, ARivalTakesTheIncidentOverWithoutAGap) {
  Find({cpu_}, 20s);
  const Finding link{
      .role = Role::kRootCause, .cause = "link.errors"_cause, .part = "port/leaf/1", .onset = cpu_.onset};
  cpu_.role = Role::kWarning;
  cpu_.grounds = {against_};
  Find({link, cpu_}, 20s);

  EXPECT_THAT(Listed(), ElementsAre("open link.errors port/leaf/1"));
  EXPECT_THAT(Ask(RootCause())["history"].dump(), Not(HasSubstr("resolved")));
}

TEST_F(IncidentTruth, AWarningHasAVerdictOnItsPart) {
  Start({.minutes = 8, .faults = {"host.clock"_cause}, .onset = 240});
  Play(8min);

  const Json warning = Ask("/api/v1/incidents?role=warning&cause=host.clock")["incidents"].at(0);
  const Json verdict = Ask("/api/v1/incidents/" + warning["id"].dump())["verdict"];
  ASSERT_EQ(verdict["findings"].size(), 1);
  EXPECT_EQ(verdict["findings"][0]["part"], warning["part"]);
  EXPECT_EQ(verdict["drain"], Json::array());
  EXPECT_THAT(server_->Get("/api/v1/report?format=ticket&incident=" + warning["id"].dump()).body,
              AllOf(HasSubstr("Restore time synchronisation"), Not(HasSubstr("steady pace"))));
}

TEST_F(IncidentTruth, ADeathWithNoCauseIsRecordedOnce) {
  const auto text = [](Time time) { return FormatTime("%Y-%m-%dT%H:%M:%S", time); };
  const std::string start = text(now() + 71s);
  Start({.minutes = 10});
  Play(5min);
  PostFile(
      "name=job.txt",
      fmt::format(
          "JobId=4471 JobName=pretrain\n JobState=FAILED\n StartTime={} EndTime={}\n NodeList=node[01-04]\n",
          start, text(now())));
  Pass(30min, IdleHosts);

  EXPECT_THAT(Listed("?role=all&job=4471"), ElementsAre("resolved unexplained job/4471"));
  EXPECT_THAT(Listed(), IsEmpty());
}

class ScheduledJob : public Live {
 protected:
  void Record(const std::string& state, Time start, Duration zone) {
    const auto text = [&](Time time) { return FormatTime("%Y-%m-%dT%H:%M:%S", time + zone); };
    PostFile("name=job.txt",
             fmt::format("JobId=7 JobName=x\n JobState={}\n StartTime={} EndTime={}\n NodeList=n[1-3]\n",
                         state, text(start), text(now())));
  }
  static std::string Hosts(int count, double watts) {
    std::string page;
    for (int i = 1; i <= count; ++i)
      page += HostPage(fmt::format("n{}", i), {.watts = watts}) +
              fmt::format("node_boot_time_seconds{{instance=\"n{}:9100\"}} 1e9\n", i);
    return page;
  }
};

TEST_F(ScheduledJob, EndsWhenItsRecordComesInAnyZone) {
  for (const Duration zone : {Duration(-7h), Duration(-3h - 30min), Duration(9h)}) {
    Configure({});
    const Time start = now();
    Record("RUNNING", start, zone);
    Pass(5min, [](int) { return Hosts(3, 600); });
    Record("FAILED", start, zone);

    EXPECT_EQ(server_->monitor().fleet.Read()->attempts.Find("7")->end, now());
  }
}

TEST_F(ScheduledJob, AHostThatDiesWithItIsNamedAndNotWhatItsPeersLost) {
  Pass(1min, [](int) { return Hosts(3, 70); });
  const Time start = now();
  Record("RUNNING", start, 0s);
  Pass(10min, [](int) { return Hosts(3, 600); });
  Pass(20s, [](int) { return Hosts(2, 600); });
  Say("n1", "slurm-7.out",
      "n1:41:41 [0] transport/net_ib.cc:1698 NCCL WARN NET/IB: Got completion from peer 10.20.0.15<45832> "
      "with status=12 opcode=0 len=0 vendor err 129 (Send) hca mlx5_3");
  Record("FAILED", start, 0s);
  Pass(6min, [](int) { return Hosts(2, 70); });

  EXPECT_THAT(Listed(), ElementsAre("open host.down host/n3"));
  EXPECT_THAT(Ask("/api/v1/incidents")["incidents"].at(0)["history"].dump(), Not(HasSubstr("revised")));
}

TEST_F(IncidentTruth, AJobThatCompletesLeavesNone) {
  Start({.minutes = 5});
  Play(5min);
  Pass(10min, IdleHosts);

  EXPECT_THAT(Listed("?role=all&job=4471"), IsEmpty());
}

TEST_F(IncidentTruth, ANodeFailureInAJobsLogCountsOnceTheHostIsSilent) {
  const Injected fault = Start({.faults = {"host.down"_cause}, .look_alikes = false, .onset = 300});
  Play(10min);

  EXPECT_THAT(Listed("?role=all"), ElementsAre("open host.down " + fault.part));
}

TEST_F(IncidentTruth, ANodeFailureInAJobsLogAccusesNoHostThatStillReports) {
  const auto page = [](int) {
    return HostPage("n1", {.labels = R"(,hpc_job="7")"}) + HostPage("n2", {.labels = R"(,hpc_job="7")"});
  };
  Pass(2min, page);
  Say("n1", "slurm-7.out", "srun: error: Node failure on n2");
  Pass(5min, page);

  EXPECT_THAT(Listed(), IsEmpty());
  EXPECT_THAT(Listed("?role=warning"), ElementsAre("open host.down job/7"));
}

}  // namespace
}  // namespace walkdown
