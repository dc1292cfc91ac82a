#include "diagnose/diagnose.h"
#include "support/files.h"

namespace walkdown {
namespace {

std::vector<std::string> HostsOfJob(const Evidence& evidence) {
  std::vector<std::string> names;
  for (const PartIndex host : evidence.job.value().hosts) names.push_back(evidence.graph[host].name);
  return names;
}

TEST(SlurmTables, EveryFormGivesTheJob) {
  for (
      const char* const text :
      {"JobID|State|Start|End|NodeList\n7|FAILED|2026-03-02T12:00:00|2026-03-02T12:30:00|a[1-2]\n7.batch|"
       "COMPLETED|2026-03-02T12:00:00|2026-03-02T12:31:00|a1\n",
       R"({"meta": {"plugin": {}}, "jobs": [{"job_id": 7, "job_state": "FAILED", "nodes": "a[1-2]", "start_time": 1772452800, "end_time": 1772454600}]})",
       R"({"jobs": [{"account": "", "job_id": 7, "job_state": ["FAILED"], "nodes": "a[1-2]", "start_time": {"number": 1772452800}, "end_time": {"number": 1772454600}}]})"}) {
    SCOPED_TRACE(text);
    const Evidence evidence = Read(text);
    EXPECT_THAT(HostsOfJob(evidence), ElementsAre("a1", "a2"));
    EXPECT_EQ(Diagnose(evidence).summary.substr(0, 26), "Job 7 died at 12:30:00 UTC");
  }
}

TEST(SlurmTopology, HostsHangUnderTheirOwnSwitchOnly) {
  const Evidence evidence = Read(
      "SwitchName=s1 Level=0 Nodes=a[1-2]\nSwitchName=top Level=1 Nodes=a[1-2] Switches=s1\nBlockName=rack1 "
      "Nodes=a1 # NVL72\n");
  EXPECT_THAT(Targets(evidence, "host/a2", EdgeKind::kUnder), ElementsAre("switch/s1"));
  EXPECT_THAT(Targets(evidence, "switch/s1", EdgeKind::kUnder), ElementsAre("switch/top"));
  EXPECT_THAT(Targets(evidence, "host/a1", EdgeKind::kInDomain), ElementsAre("nvdomain/rack1"));
}

TEST(Kubectl, PodsFormAJobAndAnOomKillExplainsItsDeath) {
  const auto pod = [](const std::string& name, const std::string& node, const std::string& reason) {
    return fmt::format(
        R"({{"kind": "Pod", "metadata": {{"name": "{}"}}, "spec": {{"nodeName": "{}", "containers": [{{"resources": {{"limits": {{"nvidia.com/gpu": "8"}}}}}}]}},
      "status": {{"phase": "Failed", "startTime": "2026-03-02T12:00:00Z", "containerStatuses": [{{"state": {{"terminated": {{"reason": "{}", "finishedAt": "2026-03-02T12:30:00Z"}}}}}}]}}}})",
        name, node, reason);
  };
  const Evidence evidence = Read(R"({"apiVersion": "v1", "items": [)" + pod("llama-master-0", "a1", "Error") +
                                 "," + pod("llama-worker-0", "a2", "OOMKilled") + "]}");
  EXPECT_THAT(HostsOfJob(evidence), ElementsAre("a1", "a2"));
  EXPECT_EQ(Diagnose(evidence).job, "job/llama");
  EXPECT_THAT(RootCauses(Diagnose(evidence)), ElementsAre("host.oom host/a2"));
}

TEST(OwnerOfPod, RemovesWhatControllersAdd) {
  for (const char* const pod : {"llama-v2", "llama-v2-3", "llama-v2-worker-12", "llama-v2-3-x7k2p",
                                "llama-v2-5d8f7c9b4d-x7k2p", "llama-v2-launcher-b6z9q"})
    EXPECT_EQ(OwnerOfPod(pod), "llama-v2") << pod;
}

std::string Labelled(const std::string& host, const std::string& labels, int from, int to) {
  std::string text;
  for (int minute = from; minute <= to; ++minute)
    text += fmt::format("DCGM_FI_DEV_GPU_UTIL{{Hostname=\"{}\",gpu=\"0\",{}}} 100 {}\n", host, labels,
                        1772452800 + 60 * minute);
  return text;
}

TEST(JobLabels, GiveHostsAndLifetimeWithoutAScheduler) {
  const Files files{{"m", Labelled("a1", R"(hpc_job="7")", 10, 20) +
                              Labelled("a2", R"(hpc_job="7")", 10, 20) +
                              Labelled("a3", R"(hpc_job="8")", 0, 30)}};
  const Evidence evidence = Resolve(files, {.job = "7"});
  EXPECT_THAT(HostsOfJob(evidence), ElementsAre("a1", "a2"));
  EXPECT_EQ(evidence.job->Lifetime(), (Interval{At("2026-03-02T12:10:00Z"), At("2026-03-02T12:20:00Z")}));
  EXPECT_FALSE(Resolve(files).job);
  EXPECT_THAT(Resolve(files).notes, Contains(HasSubstr("name 7, 8. Give --job")));
  EXPECT_THAT(HostsOfJob(Resolve(files, {.focus = "gpu/a2/0"})), ElementsAre("a1", "a2"));
}

TEST(JobLabels, ThePodOfTheExporterIsNoWorkload) {
  const Files files{{"m", Labelled("a1", R"(pod="dcgm-exporter-x7k2p",exported_pod="llama-worker-0")", 0, 9) +
                              Labelled("a2", R"(pod="llama-v2-worker-0")", 0, 9)}};
  EXPECT_THAT(HostsOfJob(Resolve(files, {.job = "llama"})), ElementsAre("a1"));
}

TEST(Replicas, FillEachOthersGapsAndAreNotInterleaved) {
  std::string text;
  const auto add = [&](char replica, int seconds) {
    text += fmt::format("node_vmstat_oom_kill{{instance=\"a1\",replica=\"{}\"}} {} {}\n", replica,
                        seconds / 30, 1772452800 + seconds);
  };
  for (const int seconds : {0, 30, 60, 150, 180, 210}) add('a', seconds);
  for (const int seconds : {35, 65, 95, 125, 155}) add('b', seconds);
  EXPECT_THAT(Samples(Read(text), "host/a1", Signal::kOomKills), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
}

TEST(Torchtitan, StepTimeIsTheTimeBetweenLines) {
  const auto line = [](int rank, const std::string& time, int step) {
    return fmt::format(
        "[rank{}]:[titan] 2026-03-02 12:{} - root - INFO - \x1b[31mstep: {:2}  \x1b[32mloss:  8.1  tps: "
        "5,123  mfu: 30.07%\n",
        rank, time, step);
  };
  const Evidence evidence = Read(line(0, "00:00,000", 10) + line(1, "00:00,100", 10) +
                                 line(0, "00:50,000", 20) + line(0, "01:50,000", 30));
  ASSERT_EQ(evidence.steps.size(), 3U);
  EXPECT_EQ(evidence.steps[0].duration, 0s);
  EXPECT_EQ(evidence.steps[1].duration, 5s);
  EXPECT_EQ(evidence.steps[2].duration, 6s);
}

TEST(Torchtitan, ReportsADamagedYearAndGoesOn) {
  const auto line = [](int year, int step) {
    return fmt::format("[titan] {}-03-02 12:00:0{},000 - root - INFO - step: {} loss: 8.1 tps: 500\n", year,
                       step, step);
  };
  for (const auto& [first, second] : {std::pair(1026, 2026), std::pair(2026, 9026)}) {
    const Evidence evidence = Read(line(first, 1) + line(second, 2) + line(2026, 3) + line(2026, 4));
    ASSERT_EQ(evidence.steps.size(), 4U);
    EXPECT_EQ(evidence.steps[2].duration, 0s);
    EXPECT_EQ(evidence.steps[3].duration, 1s);
    EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith("2: expected a date near")));
  }
}

TEST(PodsOfAJob, OneThatWasReplacedIsAnEarlierAttempt) {
  const auto pod = [](const char* name, const char* host, const char* made, const char* phase,
                      const char* state) {
    return fmt::format(
        R"({{"kind": "Pod", "metadata": {{"name": "{0}", "labels": {{"job-name": "train"}}, "creationTimestamp": "2026-03-02T{2}Z"}},
        "spec": {{"nodeName": "{1}", "containers": [{{"name": "c", "resources": {{"limits": {{"nvidia.com/gpu": "8"}}}}}}]}},
        "status": {{"phase": "{3}", "startTime": "2026-03-02T{2}Z", "containerStatuses": [{{"name": "c", "state": {4}}}]}}}})",
        name, host, made, phase, state);
  };
  const auto job_beside = [&](const char* made) {
    const std::string failed = pod(
        "train-a", "n1", "10:00:00", "Failed",
        R"({"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": "2026-03-02T11:00:00Z"}})");
    const Evidence evidence =
        Resolve({{"pods.json", fmt::format(R"({{"apiVersion": "v1", "kind": "List", "items": [{}, {}]}})",
                                           failed, pod("train-b", "n2", made, "Running", "{}"))}});
    const Job job = evidence.job.value_or(Job());
    return fmt::format("attempt {} {} on {}", job.number, job.state, job.hosts.size());
  };
  EXPECT_EQ(job_beside("11:00:10"), "attempt 2 RUNNING on 1");
  EXPECT_EQ(job_beside("10:00:01"), "attempt 1 FAILED on 2");
}

}  // namespace
}  // namespace walkdown
