#include "support/files.h"

namespace walkdown {
namespace {

TEST(Transcript, GivesEachCommandItsPromptsHost) {
  const Evidence evidence = Read(
      "root@a1:~# nvidia-smi -L\nGPU 0: NVIDIA H100 (UUID: GPU-a)\n(venv) [ml@a2 logs]$ sudo "
      "ibdev2netdev\nmlx5_0 port 1 ==> ib0 (Up)\n"
      "$ cat plan.dot\ngraph { a2:ib0 -- s1:swp1 }\n\x1b[32mroot@a3\x1b[0m:/tmp# uptime\n 10:00 up 3 "
      "days\nroot@a3:/tmp#\n");
  EXPECT_THAT(evidence.sources[0].formats, ElementsAre("nvidia-smi-list", "ibdev2netdev", "cabling-dot"));
  EXPECT_TRUE(evidence.graph.Find("gpu/a1/0"));
  EXPECT_THAT(Ids(evidence, PartKind::kLink), ElementsAre("link/a2:mlx5_0~s1:swp1"));
  EXPECT_THAT(Problems(evidence), ElementsAre("8: the output of `uptime` is in no known format"));
}

TEST(Text, ToleratesAByteOrderMarkAndCrlf) {
  EXPECT_THAT(Ids(Read("\xef\xbb\xbfindex, uuid\r\n0, GPU-a\r\n"), PartKind::kGpu), ElementsAre("gpu/GPU-a"));
}

TEST(Text, FindsStepsFarIntoALog) {
  std::string log;
  for (int i = 0; i < 5000; ++i) log += "loading shard\n";
  EXPECT_EQ(Read(log + " iteration 1/ 5 | elapsed time per iteration (ms): 87.0 |\n").counts.steps, 1U);
}

TEST(UnknownFiles, AreNamedWithTheReason) {
  const Evidence evidence = Resolve({{"a", ""}, {"b", "\n\nPaged at 3.\n"}, {"c", std::string(100, '\1')}});
  EXPECT_THAT(Problems(evidence),
              ElementsAre("0: the file is empty", R"(3: no known format starts with "Paged at 3.")",
                          "0: binary data in no known format"));
  for (const SourceReport& source : evidence.sources) EXPECT_EQ(source.status, SourceStatus::kUnrecognised);
}

TEST(Problems, AreBounded) {
  std::string text = "# TYPE a_b gauge\n";
  for (int i = 0; i < 500; ++i) text += "a_b x\n";
  const std::vector<std::string> problems = Problems(Read(text));
  EXPECT_EQ(problems.size(), 21U);
  EXPECT_EQ(problems.back(), "0: and 480 more problems");
}

}  // namespace
}  // namespace walkdown
