// The forms in which Slurm, Kubernetes, NCCL and PyTorch tell of a job.
#include "diagnose/diagnose.h"
#include "support/cluster.h"
#include "support/job_logs.h"

namespace walkdown {
namespace {

using namespace std::string_literals;

constexpr std::string_view kTimes = "2026-03-02T12:00:00|2026-03-02T12:15:00";

std::vector<std::string> HostsInRecord(const Evidence& evidence) {
  std::vector<std::string> names;
  for (const PartIndex host : evidence.job.value().hosts) names.push_back(evidence.graph[host].name);
  return names;
}

std::string XidAtTheEnd() { return "2026-03-02T12:14:50,000000+00:00 " + Xid(1, 95) + "\n"; }

TEST(SlurmEndings, AFailureIsNoCancellation) {
  const auto ended = [](const std::string& how) {
    Cluster cluster;
    cluster.Die();
    Files files = cluster.files();
    files.erase("job.txt");
    files["slurm-7.out"] += "slurmstepd: error: *** STEP 7.0 ON n1 " + how + " ***\n";
    return Explain(files);
  };
  const std::string cancelled = "CANCELLED AT 2026-03-02T12:15:09";
  const Verdict node = ended(cancelled + " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS");
  EXPECT_THAT(RootCauses(node), ElementsAre("host.down job/7"));
  EXPECT_THAT(node.drain, IsEmpty());
  for (const std::string& how :
       {cancelled + " DUE TO TASK FAILURE", "FAILED (non-zero exit code or other failure mode)"s}) {
    EXPECT_EQ(ended(how).outcome, Outcome::kInconclusive) << how;
    EXPECT_THAT(ended(how).summary, StartsWith("Job 7 died")) << how;
  }
  EXPECT_THAT(RootCauses(ended(cancelled + " DUE to SIGNAL Terminated")), ElementsAre("job.cancelled job/7"));
}

TEST(HeterogeneousJob, IsOneJobInEveryForm) {
  const std::string times = "StartTime=2026-03-02T12:00:00 EndTime=2026-03-02T12:15:00";
  const auto json = [](int id, const std::string& host) {
    return fmt::format(
        R"({{"account": "", "job_id": {}, "het_job_id": {{"set": true, "number": 4471}}, "job_state": ["FAILED"], )"
        R"("array_job_id": 0, "nodes": "{}", "start_time": 1772452800, "end_time": 1772453700}})",
        id, host);
  };
  for (const std::string& record :
       {fmt::format("JobID|State|Start|End|NodeList\n4471+0|CANCELLED|{0}|n1\n4471+0.batch|FAILED|{0}|"
                    "n1\n4471+1|FAILED|{0}|n2\n",
                    kTimes),
        fmt::format("JobId=4471 HetJobId=4471 JobState=FAILED {0} NodeList=n1\n\nJobId=4472 HetJobId=4471 "
                    "JobState=FAILED {0} NodeList=n2\n",
                    times),
        fmt::format(R"({{"jobs": [{}, {}]}})", json(4471, "n1"), json(4472, "n2"))}) {
    for (const char* const asked : {"", "4471", "4471+1", "4472"}) {
      const Evidence evidence = Resolve({{"record", record}, {"n2/dmesg", XidAtTheEnd()}}, {.job = asked});
      EXPECT_THAT(HostsInRecord(evidence), ElementsAre("n1", "n2")) << record;
      const Verdict verdict = Diagnose(evidence);
      EXPECT_EQ(verdict.job, "job/4471");
      EXPECT_THAT(RootCauses(verdict), ElementsAre(StartsWith("gpu.memory"))) << record;
      EXPECT_THAT(verdict.drain, ElementsAre("n2"));
    }
  }
}

TEST(HeterogeneousJob, KeepsItsAttemptsApart) {
  const std::string later = "2026-03-02T12:20:00|Unknown";
  const Files files{
      {"sacct", fmt::format("JobID|State|Start|End|NodeList\n7+0|REQUEUED|{0}|n1\n7+0|RUNNING|{1}|n1\n"
                            "7+1|NODE_FAIL|{0}|n2\n7+1|RUNNING|{1}|n3\n",
                            kTimes, later)}};
  EXPECT_THAT(HostsInRecord(Resolve(files)), UnorderedElementsAre("n1", "n3"));
  const Evidence first = Resolve(files, {.attempt = 1});
  EXPECT_THAT(HostsInRecord(first), UnorderedElementsAre("n1", "n2"));
  EXPECT_EQ(first.job->state, "NODE_FAIL");
}

TEST(ArrayTask, IsOneJobUnderBothItsIds) {
  const std::string error = TracebackOf(3, kGpuOom);
  const std::string step = "slurmstepd: error: *** STEP 4474.0 ON n1 CANCELLED AT 2026-03-02T12:15:00 ***\n";
  const std::string with_raw = fmt::format(
      "JobID|JobIDRaw|State|Start|End|NodeList\n4471_3|4474|FAILED|{0}|n1\n4471_4|4471|COMPLETED|{0}|n2\n",
      kTimes);
  for (const Files& files :
       {Files{{"sacct", with_raw}, {"log", error + step}},
        Files{{"sacct", with_raw}, {"slurm-4471_3.out", error}},
        Files{{"sacct", fmt::format("JobID|State|Start|End|NodeList\n4471_3|FAILED|{}|n1\n", kTimes)},
              {"slurm-4471_3.out", error + step}},
        Files{{"job", "JobId=4474 ArrayJobId=4471 ArrayTaskId=3 JobState=FAILED NodeList=n1\n"},
              {"slurm-4471_3.out", error}}}) {
    for (const char* const asked : {"", "4471_3", "4474"}) {
      const Evidence evidence = Resolve(files, {.job = asked});
      EXPECT_THAT(HostsInRecord(evidence), ElementsAre("n1"));
      EXPECT_THAT(RootCauses(Diagnose(evidence)), ElementsAre("job.gpu_oom rank/4474/3"));
      EXPECT_THAT(evidence.notes, Contains("Job 4474 is the array task 4471_3."));
    }
  }
  EXPECT_THAT(
      RootCauses(Diagnose(Resolve({{"sacct", with_raw}, {"slurm-4471_3.out", error}}, {.job = "4471_4"}))),
      IsEmpty());
  EXPECT_EQ(JobInLogName("slurm-4471_4294967294.out"), "4471");
  EXPECT_EQ(JobInLogName("slurm-4471_old.out"), "");
}

TEST(SacctFields, MayHoldBarsQuotesAndLineEnds) {
  const std::string header =
      "Constraints|Eligible|End|ExitCode|JobID|JobName|NNodes|NodeList|NTasks|Reason|Start|State|SubmitLine|"
      "UID\n";
  const auto row = [](const std::string& constraints, const std::string& name, const std::string& command) {
    return fmt::format(
        "{}|2026-03-02T11:00:00|2026-03-02T12:15:00|0:0|4471|{}|1|n2||None|2026-03-02T12:00:00|NODE_FAIL|{}|"
        "1001\n",
        constraints, name, command);
  };
  for (const std::string& text :
       {row("h100|h200", "fit", "sbatch -C h100|h200"), row("", "a|b", "sbatch --wrap \"a || b"),
        row("a|b|c", "fit", "sbatch --wrap 'a\r\nb\nc'"), row("", "5\" disk", "")}) {
    const Evidence evidence = Read(header + text);
    EXPECT_THAT(Problems(evidence), IsEmpty()) << text;
    EXPECT_THAT(HostsInRecord(evidence), ElementsAre("n2")) << text;
    EXPECT_EQ(evidence.job->ending, Ending::kNodeFailure);
    EXPECT_EQ(evidence.job->end, At("2026-03-02T12:15:00Z"));
  }
  EXPECT_THAT(Problems(Read(header + "a|2026\n" + row("", "", ""))),
              ElementsAre(StartsWith("2: expected 14 columns")));
}

TEST(SacctFields, AreNotGuessedWhenABarCouldBeInEither) {
  const Evidence evidence = Read("JobID|State|Constraints|NodeList|JobName\n7|FAILED|h100|h200|n2|fit\n");
  EXPECT_THAT(Ids(evidence, PartKind::kHost), IsEmpty());
  EXPECT_THAT(Problems(evidence),
              ElementsAre(HasSubstr("sacct -D -P -o JobID,JobIDRaw,State,Start,End,NodeList")));
}

Files OnePod(const std::string& resources, const std::string& phase, const std::string& states) {
  return {
      {"pods.json",
       fmt::format(
           R"({{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "fit-0"}}, "spec": {{"nodeName": "n2", "containers": )"
           R"([{{"name": "main", "resources": {}}}, {{"name": "proxy"}}]}}, "status": {{"phase": "{}", )"
           R"("startTime": "2026-03-02T12:00:00Z", "containerStatuses": [{{{}}}]}}}})",
           resources, phase, states)}};
}

const std::string kOomKilled =
    R"({"terminated": {"reason": "OOMKilled", "exitCode": 137, "startedAt": "2026-03-02T12:00:05Z", "finishedAt": "2026-03-02T12:15:00Z"}})";
const std::string kOneGpu = R"({"limits": {"nvidia.com/gpu": "1"}})";

TEST(Pods, MayClaimTheirGpus) {
  const std::string states = R"("name": "main", "state": )" + kOomKilled;
  EXPECT_THAT(RootCauses(Explain(OnePod(R"({"claims": [{"name": "gpu"}]})", "Failed", states))),
              ElementsAre("host.oom host/n2"));
  EXPECT_EQ(Explain(OnePod("{}", "Failed", states)).job, std::nullopt);
}

TEST(Pods, KeepTheirOomKillAcrossARestart) {
  const std::string killed = R"(, "lastState": )" + kOomKilled;
  EXPECT_THAT(RootCauses(Explain(OnePod(
                  kOneGpu, "Running",
                  R"("name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}})" + killed))),
              ElementsAre("host.oom host/n2"));
  const std::string again = R"(, "state": {"running": {"startedAt": "2026-03-02T12:15:10Z"}})" + killed;
  const Files restarted = OnePod(kOneGpu, "Running", R"("name": "main")" + again);
  EXPECT_THAT(Explain(restarted).summary, HasSubstr("attempt 1 ended with host.oom"));
  EXPECT_THAT(RootCauses(Diagnose(Resolve(restarted, {.attempt = 1}))), ElementsAre("host.oom host/n2"));
  EXPECT_THAT(Explain(OnePod(kOneGpu, "Running", R"("name": "proxy")" + again)).other_attempts, IsEmpty());
}

TEST(RocmErrors, AreReadLikeCudas) {
  EXPECT_THAT(
      RootCauses(Explain(
          {{"log",
            "[rank3]: torch.AcceleratorError: HIP error: an illegal memory access was encountered\n"}})),
      ElementsAre("job.gpu_error rank/unknown/3"));
}

std::string RasRank(int rank, const std::string& words = "") {
  return fmt::format("  Rank {0} {1}-- GPU {0} managed by process 440{0} on node 10.0.0.1\n", rank, words);
}

TEST(RasReports, CompareEachCollectiveWithItself) {
  std::string ahead =
      "  Communicator ranks have different AllGather operation counts\n  7 ranks have launched up to "
      "operation 100\n";
  const std::string rest = RasRank(2, "has launched up to operation 101 ") +
                           "\n  Communicator ranks have different AllReduce operation counts\n  7 ranks have "
                           "launched up to operation 6650\n" +
                           RasRank(5, "has launched up to operation 6649 ");
  const auto causes = [&] {
    const std::string report = "#0-0 (27a0) MISMATCH\n" + ahead + rest;
    return RootCauses(Explain({{"ras", Twice("n1", "ncclras", report, report)}}));
  };
  EXPECT_THAT(causes(), ElementsAre("rank.stuck rank/unknown/5"));
  // With -v, every rank is listed.
  for (const int rank : {0, 1, 3, 4, 5, 6, 7}) ahead += RasRank(rank);
  EXPECT_THAT(causes(), ElementsAre("rank.stuck rank/unknown/5"));
}

TEST(RasReports, NameTheMissingRankInEitherWording) {
  for (const std::string& words :
       {RasRank(5), "  Rank 5 -- [process information not found]\n"s, "  The missing rank: 5\n"s}) {
    EXPECT_THAT(RootCauses(Explain(
                    {{"ras", "#0-0 (cf26) INCOMPLETE\n  Missing communicator data from 1 rank\n" + words},
                     {"log", TimeoutOf(0)}})),
                ElementsAre("rank.stuck rank/unknown/5"))
        << words;
  }
}

TEST(RasReports, TakeNoCountFromAStatusOrAnError) {
  const std::string report =
      "#0-0 (27a0) ERROR\n  2 ranks reported System call error\n" + RasRank(1) + RasRank(2) +
      "#0-0 (27a0) MISMATCH\n  Communicator ranks have different status\n" + RasRank(3, "has status ABORT ") +
      "  Communicator ranks have different AllReduce operation counts\n  7 ranks have launched up to "
      "operation 9\n" +
      RasRank(5, "has launched up to operation 8 ");
  EXPECT_THAT(Events(Read(report)), ElementsAre("rank_behind rank/unknown/5"));
}

Evidence SendingVia(const std::string& list, int device) {
  return Read(
      fmt::format("{0} comm 0x1 rank 0 nranks 2 cudaDev 0 busId 10000 - Init COMPLETE\n{0} NET/IB : {1}\n"
                  "{0} Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/{2}/GDRDMA\n",
                  "n1:9:9 [0] NCCL INFO", list, device));
}

TEST(NcclDevices, AreNamedInEveryFormOfTheList) {
  const auto nics = [](const std::string& list) {
    return Targets(SendingVia(list, 1), "gpu/n1/0000:10:00.0", EdgeKind::kSendsVia);
  };
  for (const std::string second : {"mlx5_1:1", "mlx5_1:1:1", "mlx5_1:1:1:0", "mlx5_1:1::0", "mlx5_1_dma:1"})
    EXPECT_THAT(nics("Using [0]mlx5_0:1/RoCE [1]" + second + "/RoCE [RO]; OOB eth0:10.0.0.1<0>"),
                ElementsAre("nic/n1/mlx5_1"))
        << second;
  EXPECT_THAT(nics("Using [0]mlx5_0:1/RoCE [1]={[1] mlx5_1:1/RoCE, [2] mlx5_2:1/RoCE} [2]mlx5_3:1/RoCE"),
              UnorderedElementsAre("nic/n1/mlx5_1", "nic/n1/mlx5_2"));
}

TEST(NcclDevices, ThatTheLogDoesNotListAreSaidToBeUnknown) {
  const std::string list = "Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE";
  EXPECT_THAT(SendingVia(list, 2).notes,
              Contains(AllOf(HasSubstr("file:3"), HasSubstr("NCCL_DEBUG_SUBSYS=INIT,ENV,NET"))));
  EXPECT_THAT(SendingVia(list, 1).notes, Not(Contains(HasSubstr("NCCL_DEBUG_SUBSYS"))));
}

TEST(DumpNames, GiveOnlyARankOfTheDumpsGroups) {
  const auto read = [](const std::string& name, const std::string& ranks) {
    return Read(R"({"pg_config": {"0": {"ranks": "[)" + ranks + R"(]"}}, "entries": []})", name);
  };
  EXPECT_EQ(read("trace_44713", "0, 1, 2, 3").recorders.at(0).rank, 3);
  EXPECT_EQ(read("trace_44703", "0, 1, 2, 3").recorders.at(0).rank, 3);
  EXPECT_EQ(read("trace_13", "3, 13").recorders.at(0).rank, 13);
  EXPECT_EQ(read("trace_13", "").recorders.at(0).rank, 13);
  const Evidence either = read("trace_44713", "3, 13");
  EXPECT_THAT(either.recorders, IsEmpty());
  EXPECT_THAT(Problems(either), ElementsAre(HasSubstr("rank 3 or 13")));
}

}  // namespace
}  // namespace walkdown
