// The field's test programs, on their real output.
#include <absl/strings/str_replace.h>

#include "base/disk.h"
#include "support/pastes.h"

namespace walkdown {
namespace {

std::string RealOutput(const std::string& name) {
  return ReadWholeFile(WALKDOWN_SOURCE_DIR "/tests/formats/real/" + name).value();
}

// "part GB/s" of each speed in that test.
std::vector<std::string> SpeedsIn(const std::string& text, NodeTest test) {
  const Evidence evidence = Read(text);
  EXPECT_THAT(Problems(evidence), IsEmpty());
  std::vector<std::string> speeds;
  for (const Speed& speed : evidence.speeds) {
    if (speed.test == test)
      speeds.push_back(fmt::format("{}{} {:.2f}", evidence.graph[speed.part].Id(),
                                   speed.device.empty() ? "" : "#" + speed.device,
                                   speed.bytes_per_second / 1e9));
  }
  return speeds;
}

TEST(Nvbandwidth, HealthyGpusPassWhateverTheOtherTestsShow) {
  const std::string text = RealOutput("nvbandwidth-h800.txt");
  EXPECT_THAT(SpeedsIn(text, NodeTest::kHostToGpu), AllOf(testing::SizeIs(8), Contains("gpu/n1/5 55.34")));
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToHost), Contains("gpu/n1/4 55.09"));
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToGpu), Contains("gpu/n1/0 172.24"));
  ExpectNothingFound(ExplainPaste(text));
}

TEST(Nvbandwidth, NamesTheGpuThatIsSlowBesideItsSiblings) {
  const std::string text = absl::StrReplaceAll(RealOutput("nvbandwidth-h800.txt"), {{"55.31", "27.10"}});
  EXPECT_THAT(JudgedPaste(text), ElementsAre("gpu.diagnostic gpu/n1/4", "drain"));
  EXPECT_THAT(JudgedPaste(text, "CUDA_VISIBLE_DEVICES=7,6,5,4,3,2,1,0 nvbandwidth"),
              ElementsAre("gpu.diagnostic host/n1", "drain"));
}

TEST(Nvbandwidth, OneSlowPairBlamesNeitherGpu) {
  EXPECT_THAT(JudgedPaste(absl::StrReplaceAll(RealOutput("nvbandwidth-h800.txt"), {{"172.41", "20.00"}})),
              IsEmpty());
}

TEST(Nvbandwidth, ARowThatWasCutIsReportedAndNotJudged) {
  const std::string text = RealOutput("nvbandwidth-h800.txt");
  const Evidence evidence = Read(text.substr(0, text.find("55.34\n") + 1));
  EXPECT_THAT(Problems(evidence), ElementsAre(HasSubstr("a speed for each GPU")));
  EXPECT_THAT(evidence.speeds, IsEmpty());
}

TEST(Nvbandwidth, ReadsJsonAndPassesOverAWaivedTest) {
  const std::string text = RealOutput("nvbandwidth-waived.json");
  EXPECT_THAT(SpeedsIn(text, NodeTest::kHostToGpu), ElementsAre("host/n1#0 12.40"));
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToGpu), IsEmpty());
}

TEST(AmdBandwidth, KeepsEachGpusBestCopyWithAnyCpu) {
  const std::string text = RealOutput("rocm-bandwidth-test.txt");
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToHost),
              ElementsAre("gpu/n1/0000:23:00.0 28.53", "gpu/n1/0000:83:00.0 28.53"));
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToGpu), Each(HasSubstr(" 48.90")));
  ExpectNothingFound(ExplainPaste(text));
}

TEST(AmdBandwidth, TransferBenchsNumbersNameNoGpu) {
  const std::string text = RealOutput("transferbench.txt");
  EXPECT_THAT(SpeedsIn(text, NodeTest::kGpuToHost), AllOf(testing::SizeIs(8), Contains("host/n1#3 54.24")));
  ExpectNothingFound(ExplainPaste(text));
  const Verdict verdict = ExplainPaste(absl::StrReplaceAll(text, {{"54.18", "13.50"}, {"54.24", "13.60"}}));
  EXPECT_THAT(RootCauses(verdict), ElementsAre("gpu.diagnostic host/n1"));
  EXPECT_THAT(verdict.summary, HasSubstr("the tool's device 3"));
}

TEST(Rvs, AFailureIsOnlyASymptom) {
  ExpectOnlySymptom(Diagnose(Read(RealOutput("rvs-failed.txt"))), "ROCm Validation Suite");
  ExpectNothingFound(Diagnose(Read(RealOutput("rvs-passed.txt"))));
}

TEST(Perftest, ReadsEachUnitAndTellsALoopback) {
  EXPECT_THAT(SpeedsIn(RealOutput("ib_send_bw.txt"), NodeTest::kBetweenHosts),
              ElementsAre("nic/n1/mlx5_0 48.82"));
  EXPECT_THAT(SpeedsIn(RealOutput("ib_write_bw-both-ways.txt"), NodeTest::kBetweenHosts),
              ElementsAre("nic/n1/mlx5_0 6.13"));
  EXPECT_THAT(SpeedsIn(RealOutput("ib_write_bw-loopback.txt"), NodeTest::kRdmaLoopback),
              ElementsAre(StartsWith("nic/n1/ib0 24.")));
}

TEST(Perftest, AFailedTransferNamesNeitherEnd) {
  ExpectOnlySymptom(ExplainPaste(RealOutput("ib_write_bw-error.txt")), "syndrom 0x88");
}

TEST(NodeSpec, EachMistakeHasItsLine) {
  const Evidence evidence = Read(
      "{\n\"gpus\": \"eight\",\n\"gpu\": 8,\n\"rdma_ports\": [],\n\"nvlinks\": 144,\n\"schema\": "
      "\"walkdown.spec/1\"}");
  EXPECT_THAT(Problems(evidence),
              ElementsAre("2: expected a number from 0 up for gpus", "3: a spec has no field \"gpu\"",
                          StartsWith("4: expected names")));
  ASSERT_EQ(evidence.spec.size(), 1U);
  EXPECT_EQ(evidence.spec[0].number, 144);
}

}  // namespace
}  // namespace walkdown
