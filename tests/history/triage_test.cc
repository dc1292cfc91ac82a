#include "history/signatures.h"
#include "support/command_line.h"

namespace walkdown {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kColumns =
    "JobID|JobName|User|Account|Partition|State|Start|End|NodeList|AllocTRES\n";

std::string Row(const std::string& id, const std::string& state, int from, int to,
                const std::string& who = "train|ana|ml|main", const std::string& hosts = "node[01-02]") {
  return fmt::format("{}|{}|{}|2026-03-02T{:02}:00:00|2026-03-02T{:02}:00:00|{}|gres/gpu=16\n", id, who,
                     state, from, to, hosts);
}

std::string OutOfMemory(const std::string& size) {
  return fmt::format("[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {}.\n", size);
}

// One step a minute, from that minute of the day.
std::string Steps(int first, int last, int minute, int seconds_each = 60) {
  std::string log;
  for (int step = first; step <= last; ++step) {
    const Time time = At("2026-03-02T00:00:00Z") + minute * 1min + (step - first + 1) * seconds_each * 1s;
    log += fmt::format("{} INFO step {}/5000 loss 2.31 step_time {}.0s\n",
                       FormatTime("%Y-%m-%d %H:%M:%S", time), step, seconds_each);
  }
  return log;
}

class Triaging : public CommandLine {
 protected:
  void List(const std::string& rows) { Save("sacct.txt", std::string(kColumns) + rows); }
  Json History(std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"history", folder_});
    return RunJson(flags);
  }
  // "job cause" of each.
  std::vector<std::string> Causes(const std::vector<std::string>& flags = {}) {
    std::vector<std::string> causes;
    const Json history = History(flags);
    for (const Json& job : history["jobs"])
      causes.push_back(job["job"].get<std::string>().substr(4) + " " +
                       (job["cause"].is_null() ? "-" : job["cause"].get<std::string>()));
    return causes;
  }
  void SaveNight() {
    List(Row("101", "FAILED", 1, 2) + Row("102", "FAILED", 2, 3) +
         Row("103", "TIMEOUT", 3, 7, "eval|bo|ml|spot") +
         Row("104", "COMPLETED", 3, 4, "eval|bo|cv|main", "node03") +
         Row("105", "NODE_FAIL", 4, 5, "eval|bo|cv|main", "node03") +
         Row("106", "FAILED", 8, 9, "tune|cy|cv|main", "node[04-05]") +
         Row("107", "FAILED", 10, 11, "tune|cy|cv|main"));
    Save("logs/slurm-101.out", OutOfMemory("2.00 GiB"));
    Save("logs/train_102.err", OutOfMemory("512.00 MiB"));
    Save("logs/slurm-106.out", "[rank0]: RuntimeError: CUDA error: unspecified launch failure\n");
    Save("node04/dmesg.txt",
         "2026-03-02T08:59:30,000000+00:00 NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the "
         "bus.\n");
  }
};

TEST_F(Triaging, EachJobGetsTheCauseThatExplainGivesIt) {
  SaveNight();
  EXPECT_THAT(Causes(), ElementsAre("101 job.gpu_oom", "102 job.gpu_oom", "103 job.time_limit", "104 -",
                                    "105 host.down", "106 gpu.lost", "107 -"));
  EXPECT_EQ(History()["jobs"][4]["part"], "host/node03");
  Run({"history", folder_, "--csv", "-"});
  EXPECT_THAT(out_, HasSubstr(R"("FAILED","node[04-05]","gpu.lost","hardware","gpu/node04/0000:9a:00.0",)"));
  fs::rename(folder_ + "/logs/train_102.err", folder_ + "/logs/slurm-102.out");
  const Json history = History();
  for (const Json& job : history["jobs"]) {
    const Json verdict = RunJson({"explain", folder_, "--job", job["job"]});
    for (const char* const field : {"cause", "part", "owner"})
      EXPECT_EQ(job[field], verdict["verdict"] == "fault" ? verdict["findings"][0][field] : Json()) << job;
  }
  EXPECT_THAT(RunJson({"explain", folder_})["notes"].dump(), HasSubstr("walkdown history"));
}

TEST_F(Triaging, TheAnswerIsInTheFirstLines) {
  SaveNight();
  EXPECT_EQ(Run({"history", folder_}), 0);
  EXPECT_THAT(out_, ::testing::StartsWith("5 of 7 jobs failed between 2026-03-02 01:00 and 2026-03-02 11:00 "
                                          "UTC, and about 48 of 160 GPU-hours were lost.\n"
                                          "Most failures: job.gpu_oom (owner: job), 2 attempts.\nMost lost: "
                                          "job.gpu_oom (owner: job), 16 GPU-hours.\nNo lemon shows in 7 "
                                          "attempts on 5 hosts. That is too few"));
  EXPECT_THAT(out_, HasSubstr("No log shows an error for 1 failed attempt."));
}

TEST_F(Triaging, OneErrorIsOneRowAndARetryThatFailsTheSameWayIsMarked) {
  SaveNight();
  const Json history = History();
  EXPECT_EQ(history["errors"][0]["examples"], Json::array({"job/101", "job/102"}));
  EXPECT_EQ(history["errors"][0]["same_on_retry"], 1);
  EXPECT_EQ(history["jobs"][0]["same_as_before"], false);
  EXPECT_EQ(history["jobs"][1]["same_as_before"], true);
  EXPECT_EQ(ErrorSignature("No such file: '/scratch/ana/shard-17.bin' at 0x7f3a"),
            ErrorSignature("No such file: '/home/bo/shard-4.bin' at 0x55e0"));
  EXPECT_NE(ErrorSignature("KeyError: 'labels'"), ErrorSignature("KeyError: 'input_ids'"));
}

TEST_F(Triaging, FiltersAndGroups) {
  SaveNight();
  EXPECT_THAT(Causes({"--user", "bo", "--partition", "main"}), ElementsAre("104 -", "105 host.down"));
  EXPECT_THAT(Causes({"--account", "cv", "--host", "node[01,05]"}), ElementsAre("106 gpu.lost", "107 -"));
  EXPECT_THAT(Causes({"--cause", "unexplained"}), ElementsAre("107 -"));
  Run({"history", folder_, "--by", "user"});
  EXPECT_THAT(out_, ::testing::ContainsRegex("\n  bo +3 +1 +96 +16\n"));
  Run({"history", folder_, "--user", "nobody"});
  EXPECT_THAT(out_, ::testing::StartsWith("The filters keep none of the 7 attempts."));
  EXPECT_EQ(Run({"history", folder_, "--cause", "gpu.lots"}), 2);
}

TEST_F(Triaging, AWindowCutsTheHoursAndHidesLaterEndings) {
  SaveNight();
  const Json history = History({"--from", "2026-03-02T03:30:00Z", "--to", "2026-03-02T04:30:00Z"});
  EXPECT_EQ(history["gpu_hours"]["allocated"], 32);
  EXPECT_EQ(history["counts"]["jobs"], 3);
  EXPECT_EQ(history["counts"]["failed_jobs"], 0);
}

TEST_F(Triaging, RequeuesAreAttemptsAndAReusedIdIsAnotherJob) {
  List(Row("201", "NODE_FAIL", 1, 2) + Row("201", "PREEMPTED", 3, 4) + Row("201", "COMPLETED", 5, 6) +
       Row("202", "FAILED", 1, 2) + Row("202", "COMPLETED", 20, 21) +
       "203|x|ana|ml|main|PENDING|Unknown|Unknown|None assigned|\n" +
       "204|x|ana|ml|main|CANCELLED by 1|2026-03-02T01:00:00|2026-03-02T01:00:00|None assigned|\n");
  // Yesterday's listing saw it running.
  Save("earlier.txt",
       std::string(kColumns) +
           "201|train|ana|ml|main|RUNNING|2026-03-02T05:00:00|Unknown|node[01-02]|gres/gpu=16\n");
  const Json history = History();
  EXPECT_THAT(Causes(), ElementsAre("201 -", "202 -", "202 -"));
  EXPECT_EQ(history["jobs"][0]["attempt"], 3);
  EXPECT_EQ(history["jobs"][0]["state"], "COMPLETED");
  EXPECT_EQ(history["jobs"][0]["earlier_attempts"][0]["cause"], "host.down");
  EXPECT_EQ(history["jobs"][0]["earlier_attempts"][1]["cause"], "job.preempted");
  EXPECT_EQ(history["gpu_hours"]["allocated"], 80);
}

TEST_F(Triaging, TheTasksOfAnArrayHaveTheirOwnLogs) {
  List(Row("300_1", "FAILED", 1, 2) + Row("300_2", "FAILED", 2, 3) + Row("300_3", "COMPLETED", 1, 2));
  Save("slurm-300_1.out", OutOfMemory("1 GiB"));
  Save("sweep_300_2.log",
       "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\nKeyError: 'x'\n");
  EXPECT_THAT(Causes(), ElementsAre("300_1 job.gpu_oom", "300_2 job.exception", "300_3 -"));
}

TEST_F(Triaging, LogsAloneAreJobs) {
  Save("slurm-7.out", OutOfMemory("1 GiB"));
  Save("a/rank0.log", "[rank0]: RuntimeError: Connection closed by peer\n");
  Save("a/rank3.log", OutOfMemory("1 GiB"));
  Save("slurm-8.out", Steps(1, 50, 0));
  Save("b.log", "[rank1]: ValueError: bad shape\n");
  EXPECT_THAT(Causes(), ElementsAre("7 job.gpu_oom", "8 -", "a job.gpu_oom", "b.log job.exception"));
}

TEST_F(Triaging, TheFilesOfOneJobsHostsAndRanksAreOneJob) {
  Save("first/node01/train.log", "[rank0]: RuntimeError: Connection closed by peer\n");
  Save("first/node02/train.log", OutOfMemory("1 GiB"));
  Save("second/train.log", "[rank0]: RuntimeError: Connection closed by peer\n");
  Save("second/logs/none_x/attempt_0/3/stderr.log", OutOfMemory("1 GiB"));
  Save("third/train.log", Steps(1, 50, 0));
  EXPECT_THAT(Causes(),
              ElementsAre("first job.gpu_oom", "second/train.log job.gpu_oom", "third/train.log -"));
}

TEST_F(Triaging, AnUnreadableLogCostsOnlyItsOwnRow) {
  List(Row("101", "FAILED", 1, 2) + Row("102", "TIMEOUT", 2, 3));
  Save("slurm-101.out", OutOfMemory("1 GiB"));
  Save("slurm-102.out.gz", std::string("\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03 broken", 17));
  const Json history = History();
  EXPECT_THAT(Causes(), ElementsAre("101 job.gpu_oom", "102 job.time_limit"));
  EXPECT_EQ(history["jobs"][0]["problem"], nullptr);
  EXPECT_THAT(history["jobs"][1]["problem"], HasSubstr("slurm-102.out.gz"));
}

TEST_F(Triaging, MeasuresStartUpAHangAndTheWorkSinceACheckpoint) {
  List(Row("101", "FAILED", 1, 3));
  Save("slurm-101.out", Steps(1, 60, 75) + "saving checkpoint at iteration 60 to /ckpt\n" +
                            Steps(61, 90, 135) +
                            "[rank1]:[E302 03:00:00.000000000 ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog "
                            "caught collective operation timeout: "
                            "WorkNCCL(SeqNum=9, OpType=ALLREDUCE, NumelIn=1, NumelOut=1, Timeout(ms)=900000) "
                            "ran for 900000 milliseconds before timing out.\n");
  const Json hours = History()["gpu_hours"];
  EXPECT_EQ(hours["measured"],
            (Json{{"hang", 4}, {"slowdown", 0}, {"start_up", 4}, {"since_checkpoint", 8}}));
  EXPECT_EQ(hours["estimated"], 0);
  EXPECT_EQ(hours["lost"], 16);
}

TEST_F(Triaging, MeasuresASlowdownAndEstimatesWhatNoLogShows) {
  List(Row("101", "COMPLETED", 1, 4) + Row("102", "FAILED", 4, 9) + Row("103", "CANCELLED by 1", 4, 9));
  Save("slurm-101.out", Steps(1, 60, 60) + Steps(61, 120, 120, 120));
  const Json hours = History({"--checkpoint-interval", "4h"})["gpu_hours"];
  EXPECT_NEAR(hours["measured"]["slowdown"].get<double>(), 16, 0.6);
  EXPECT_EQ(hours["estimated"], 32);
}

TEST_F(Triaging, ARunningJobHasRunForAsLongAsItsLogShows) {
  List("101|train|ana|ml|main|RUNNING|2026-03-02T01:00:00|Unknown|node[01-02]|gres/gpu=16\n");
  Save("slurm-101.out", Steps(1, 60, 60));
  EXPECT_EQ(History()["gpu_hours"]["allocated"], 16);
}

TEST_F(Triaging, GivesTheTimeToFailureAndTheCheckpointIntervalBySize) {
  List(Row("1", "NODE_FAIL", 0, 10, "a|ana|ml|main", "n[1-4]") +
       Row("2", "FAILED", 0, 10, "a|ana|ml|main", "n5"));
  const Json sizes = History({"--checkpoint-time", "36s"})["sizes"];
  EXPECT_EQ(sizes[0]["measured_mttf_hours"], nullptr);
  EXPECT_EQ(sizes[0]["expected_mttf_hours"], 50);
  EXPECT_EQ(sizes[0]["checkpoint_interval_hours"], 1);
  EXPECT_EQ(sizes[1]["measured_mttf_hours"], 10);
  EXPECT_EQ(sizes[1]["expected_mttf_hours"], 12.5);
}

TEST_F(Triaging, UsersTextStaysTextInEachForm) {
  List(Row("101", "FAILED", 1, 2, "=cmd(\"x\")|\x1b[2Jana|</script><b>|1e5"));
  EXPECT_EQ(Run({"history", folder_ + "/sacct.txt", "--by", "user", "--csv", folder_ + "/a.csv", "--html",
                 folder_ + "/a.html"}),
            0);
  EXPECT_THAT(out_, Not(HasSubstr("\x1b")));
  EXPECT_THAT(Load("a.csv"), AllOf(HasSubstr(R"x("job/101","'=cmd(""x"")",)x"), HasSubstr("\"'1e5\"")));
  EXPECT_THAT(Load("a.html"), Not(HasSubstr("<b>")));
  EXPECT_EQ(RunJson({"history", folder_ + "/sacct.txt"})["jobs"][0]["name"], "=cmd(\"x\")");
  EXPECT_EQ(Run({"history", folder_ + "/sacct.txt", "--csv", folder_ + "/sacct.txt"}), 2);
}

TEST_F(Triaging, ALongTableIsReadInPiecesAndShowsProgress) {
  std::string rows;
  for (int id = 1; id <= 1500; ++id)
    rows += Row(std::to_string(id), "COMPLETED", 1, 2) + Row(fmt::format("{}.batch", id), "FAILED", 1, 2);
  List(rows);
  EXPECT_EQ(History()["gpu_hours"]["allocated"], 16 * 1500);
  Run({"history", folder_}, true);
  EXPECT_THAT(err_, HasSubstr("Diagnosing: 50%"));
}

TEST_F(Triaging, SaysSoWhenTimesAreInAnotherFormat) {
  Save("sacct.txt",
       "JobID|State|Start|End|Elapsed|NodeList|AllocTRES\n1|FAILED|02/03/2026 01:00|02/03/2026 "
       "02:00|01:00:00|n1|gres/gpu=8\n");
  const Json history = History();
  EXPECT_EQ(history["gpu_hours"]["allocated"], 8);
  EXPECT_THAT(history["notes"].dump(), HasSubstr("SLURM_TIME_FORMAT"));
}

TEST_F(Triaging, SaysWhatToGiveWhenNothingIsAJob) {
  Save("notes.txt", "nothing here\n");
  EXPECT_EQ(Run({"history", folder_}), 2);
  EXPECT_THAT(err_, HasSubstr("sacct -a -X -D"));
  EXPECT_EQ(Run({"history"}), 2);
}

}  // namespace
}  // namespace walkdown
