#include <algorithm>

#include "formats/read_source.h"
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

TEST(Text, ToleratesWhatPastingDoes) {
  for (const std::string text : {"[1.0] ok\r[2.0] NVRM: Xid (PCI:0000:91:00): 79, gone\r",
                                 "[2.0]\u00a0NVRM:\u00a0Xid\u00a0(PCI:0000:91:00):\u00a079, gone\n",
                                 "```text\n[2.0] NVRM: Xid (PCI:0000:91:00): 79, gone\n```\n"}) {
    EXPECT_THAT(Events(Read(text)), ElementsAre("xid 79 gpu/n1/0000:91:00.0"));
    EXPECT_THAT(Problems(Read(text)), IsEmpty());
  }
}

TEST(Tables, ReadASpreadsheetsNumbersAndRefuseAmbiguousOnes) {
  const Evidence evidence = Read("Rank;Step;Duration\n4.0;1;1,5\n4;2;1,500\n");
  EXPECT_EQ(evidence.work.at(0).compute, 1500ms);
  EXPECT_THAT(Problems(evidence), ElementsAre(StartsWith(R"(3: expected a duration, found "1,500")")));
  EXPECT_THAT(Problems(Read("rank,step,optype,duration\n0,1,all-reduce,1\n")),
              ElementsAre(HasSubstr("no row times computation")));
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

TEST(Problems, BeginWithTheCauseWhenNoLineCouldBeRead) {
  ByteStream endless([](std::span<char> buffer) -> Result<std::size_t> {
    std::ranges::fill(buffer, 'x');
    return buffer.size();
  });
  EXPECT_EQ(ReadSource("file", endless).report.problems.at(0).message, "a line is longer than 1 GiB");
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
