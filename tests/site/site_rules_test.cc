#include "support/command_line.h"

namespace walkdown {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

const char* const kExampleRules = WALKDOWN_SOURCE_DIR "/examples/rules.yaml";

class SiteRulesTest : public CommandLine {
 protected:
  Json Explain(const std::string& text, const std::string& rules = kExampleRules) {
    return RunJson({"explain", Save("input.txt", text), "--host", "node01", "--rules", rules});
  }
  // The message, without the file's path.
  std::string Mistake(const std::string& rules) {
    const std::string path = Save("rules.yaml", rules);
    EXPECT_EQ(Run({"rules", "test", path}), 2) << rules;
    return err_.substr(err_.find(path) + path.size());
  }
  static std::vector<std::string> RulesIn(const Json& verdict) {
    std::vector<std::string> names;
    for (const Json& rule : verdict["rules"]) names.push_back(rule["name"]);
    return names;
  }
};

TEST_F(SiteRulesTest, TheExampleFilePassesItsExamples) {
  EXPECT_EQ(Run({"rules", "test", kExampleRules}), 0);
  EXPECT_EQ(out_, "8 of 8 examples passed.\n");
}

TEST_F(SiteRulesTest, AJobsMessageGetsTheSitesCauseAndDrainsNothing) {
  const std::string log = "[rank3]: RuntimeError: licence checkout failed: cannot reach lic01 (-15)\n";
  const Json verdict = Explain(log);
  const Json& finding = verdict["findings"][0];
  EXPECT_EQ(finding["cause"], "site.licence");
  EXPECT_EQ(finding["owner"], "platform");
  EXPECT_THAT(finding["action"],
              ::testing::EndsWith("again. Runbook: https://wiki.example.org/runbooks/licence"));
  EXPECT_THAT(verdict["drain"], IsEmpty());
  EXPECT_EQ(verdict["rules"][0], (Json{{"name", "licence-checkout"}, {"where", folder_ + "/input.txt:1"}}));
  EXPECT_THAT(verdict["ruled_out"].dump(), Not(HasSubstr("site.coolant_leak")));
  // The rules end with the command.
  EXPECT_EQ(RunJson({"explain", folder_ + "/input.txt"})["findings"][0]["cause"], "job.exception");
  EXPECT_EQ(RunJson({"history", folder_, "--rules", kExampleRules})["jobs"][0]["cause"], "site.licence");
}

TEST_F(SiteRulesTest, AHostIsDrainedOnlyWhenTheRuleSaysSo) {
  const std::string log = "[ 5000.100000] leakd: sensor tray2 is wet\n";
  EXPECT_EQ(Explain(log)["drain"], Json::array({"node01"}));
  const std::string signature =
      "signatures: [{name: s, log: host, match: is wet, examples: [is wet], cause: ";
  for (const std::string& rules :
       {"causes: [{name: site.leak, owner: hardware, says: leaks, action: Look.}]\n" + signature +
            "site.leak}]",
        signature + "host.memory}]"}) {
    const Json verdict = Explain(log, Save("rules.yaml", rules));
    EXPECT_EQ(verdict["findings"][0]["part"], "host/node01") << rules;
    EXPECT_THAT(verdict["drain"], IsEmpty()) << rules;
  }
}

TEST_F(SiteRulesTest, AJobsMessageWithABuiltInCauseDrainsNothingEither) {
  const std::string rules =
      "signatures: [{name: s, match: accelerator vanished, examples: [accelerator vanished], cause: gpu.lost";
  const std::string log =
      "node01:7:9 [0] NCCL INFO comm 0x1 rank 0 nranks 2 cudaDev 0 busId 18000 - Init COMPLETE\n"
      "[rank0]: RuntimeError: accelerator vanished\n";
  const Json verdict = Explain(log, Save("rules.yaml", rules + "}]"));
  EXPECT_EQ(verdict["findings"][0]["cause"], "gpu.lost");
  EXPECT_THAT(verdict["drain"], IsEmpty());
}

TEST_F(SiteRulesTest, ABuiltInCauseKeepsItsActionAndGetsTheRunbook) {
  const Json verdict =
      Explain("[ 5000.1] NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the bus.\n");
  EXPECT_THAT(verdict["findings"][0]["action"], AllOf(HasSubstr("rain"), HasSubstr("runbooks/xid79")));
  EXPECT_THAT(RulesIn(verdict), ::testing::ElementsAre("gpu.lost"));
}

TEST_F(SiteRulesTest, AHarmlessLineIsNoError) {
  const std::string log = "probing batch size 64: CUDA out of memory. Tried to allocate 2.00 GiB\n";
  EXPECT_EQ(RunJson({"explain", Save("input.txt", log)})["verdict"], "fault");
  EXPECT_THAT(Explain(log)["findings"], IsEmpty());
}

TEST_F(SiteRulesTest, StepsInTheSitesFormatShowASlowdown) {
  std::string log;
  for (int step = 1; step <= 200; ++step)
    log +=
        fmt::format("tick {} of 5000 objective=2.3 wall={}ms\n", step, (step > 100 ? 800 : 400) + step % 3);
  EXPECT_EQ(RunJson({"inspect", Save("input.txt", log), "--rules", kExampleRules})["counts"]["steps"], 200);
  EXPECT_THAT(Explain(log)["summary"], HasSubstr("slower"));
}

TEST_F(SiteRulesTest, AnAliasAndAThresholdDecideAThermalFault) {
  std::string page;
  for (int gpu = 0; gpu < 4; ++gpu) {
    for (int second = 0; second < 900; second += 15) {
      const bool ill = gpu == 2 && second > 400;
      for (const auto& [name, value] :
           {std::pair("fleet_gpu_temperature", ill ? 78 : 55), std::pair("DCGM_FI_DEV_GPU_UTIL", 100),
            std::pair("DCGM_FI_DEV_SM_CLOCK", ill ? 1100 : 1980)})
        page +=
            fmt::format("{}{{Hostname=\"node01\",gpu=\"{}\",modelName=\"NVIDIA H100 80GB HBM3\"}} {} {}000\n",
                        name, gpu, value, 1772460000 + second);
    }
  }
  const Json verdict = Explain(page);
  EXPECT_EQ(verdict["findings"][0]["cause"], "gpu.thermal");
  EXPECT_THAT(RulesIn(verdict), ::testing::ElementsAre("fleet_gpu_temperature", "liquid-cooled-h100"));
  const std::string alias =
      "metrics: [{name: fleet_gpu_temperature, same_as: DCGM_FI_DEV_GPU_TEMP, examples: [x]}]";
  EXPECT_THAT(Explain(page, Save("rules.yaml", alias))["findings"], IsEmpty());
}

TEST_F(SiteRulesTest, WhatIsTurnedOffIsNeitherFoundNorRuledOut) {
  const std::string log = "[rank0]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n";
  const Json verdict = Explain(log, Save("rules.yaml", "turn_off: [{name: no-oom, cause: job.gpu_oom}]"));
  EXPECT_EQ(verdict["verdict"], "inconclusive");
  EXPECT_THAT(RulesIn(verdict), ::testing::ElementsAre("no-oom"));
  EXPECT_THAT(verdict["not_checked"].dump(), HasSubstr("no-oom"));

  const std::string refused =
      "NCCL WARN socketPollConnect: Connect to 10.0.0.4<56849> returned 113(No route to host)\n";
  EXPECT_EQ(Explain(refused)["findings"][0]["cause"], "config.network");
  const Json quiet =
      Explain(refused, Save("rules.yaml", "turn_off: [{name: routes, line: No route to host}]"));
  EXPECT_THAT(quiet["findings"], IsEmpty());
  EXPECT_THAT(RulesIn(quiet), ::testing::ElementsAre("routes"));
}

TEST_F(SiteRulesTest, AFailingExampleGetsItsLine) {
  const std::string path = Save("rules.yaml", R"(signatures:
  - {name: first, match: 'broke', cause: job.crash, examples: [it broke], counter_examples: [unbroken]}
  - name: second
    match: 'broke badly'
    cause: job.crash
    examples:
      - it broke badly
      - it is fine
)");
  EXPECT_EQ(Run({"rules", "test", path}), 1);
  EXPECT_EQ(
      out_,
      fmt::format(
          "{0}:2: first matches this counter-example\n{0}:7: first takes this example before second can\n"
          "{0}:8: second does not match this example\n1 of 4 examples passed.\n",
          path));
}

TEST_F(SiteRulesTest, AMistakeGetsItsLine) {
  const auto signature = [](const std::string& more) {
    return "signatures:\n  - name: a\n    examples: [x]\n    " + more;
  };
  EXPECT_THAT(Mistake(signature("match: '(x'")),
              ::testing::StartsWith(":4:12: expected a regular expression"));
  EXPECT_THAT(Mistake(signature("match: 'x*'")), HasSubstr("matches every line"));
  EXPECT_THAT(Mistake(signature("match: '(?P<rnak>x)'")), HasSubstr("unknown group"));
  EXPECT_THAT(Mistake(signature("cause: gpu.lots")),
              HasSubstr(":4:12: unknown cause \"gpu.lots\"; did you mean gpu.lost?"));
  EXPECT_THAT(Mistake(signature("macth: x")), HasSubstr("did you mean match?"));
  EXPECT_THAT(Mistake("signatures: [{name: a, match: x, cause: job.crash}]"),
              HasSubstr("expected `examples`"));
  EXPECT_THAT(Mistake("causes: [{name: licence}]"), HasSubstr("such as site.licence_server"));
  EXPECT_THAT(Mistake("causes: [{name: site.a, owner: job, says: a, action: b}]"),
              HasSubstr("no signature has"));
  EXPECT_THAT(Mistake("causes: [{name: gpu.lost, runbook: 'javascript:x'}]"), HasSubstr("expected a link"));
  EXPECT_THAT(Mistake("metrics: [{name: a, same_as: b, examples: [a 1]}]"), HasSubstr("`same_as`"));
  EXPECT_THAT(Mistake("turn_off: [{name: a, line: nothing like it}]"), HasSubstr("no built-in signature"));
  EXPECT_THAT(Mistake("# Saved with old line ends.\rversion: 2\r"), ::testing::StartsWith(":2:10: "));
  EXPECT_THAT(Mistake("version: 2"), ::testing::StartsWith(":1:10: "));
  EXPECT_THAT(Mistake("signatures: [7]"), HasSubstr("key: value"));
  EXPECT_THAT(Mistake("- a"), HasSubstr("key: value"));
  EXPECT_EQ(Run({"explain", Save("input.txt", "x"), "--rules", folder_ + "/rules.yaml"}), 2);
}

}  // namespace
}  // namespace walkdown
