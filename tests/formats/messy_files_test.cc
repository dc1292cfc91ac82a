#include "base/text.h"
#include "formats/utf16.h"
#include "support/files.h"

namespace walkdown {
namespace {

const std::string kXid = "[9.5] NVRM: Xid (PCI:0000:10:00): 79, gone\n";
const std::string kLldp =
    "{\n\"lldp\": {\"interface\": {\"eth0\": {\"chassis\": {\"leaf1\": {}},\n\"port\": {\"id\": {\"type\": "
    "\"ifname\", \"value\": \"swp1\"}}}}}\n}\n";

std::string Prefixed(const std::string& text, const std::string& prefix) {
  std::string lines;
  for (const std::string_view line : Split(Trim(text), '\n')) lines += fmt::format("{}{}\n", prefix, line);
  return lines;
}

std::string Utf16(const std::string& ascii, bool little) {
  std::string bytes;
  for (const char c : ascii) bytes += little ? std::string{c, '\0'} : std::string{'\0', c};
  return bytes;
}

TEST(MessyFiles, Utf16KeepsPairsAcrossBlocksAndReplacesHalfOfOne) {
  using namespace std::string_literals;
  const auto decoded = [](const std::string& bytes) {
    ByteStream raw = ByteStream::Of(bytes);
    ByteStream text = DecodeUtf16(raw, std::endian::little);
    std::string all;
    for (std::string_view block = text.Peek(1); !block.empty(); block = text.Peek(1)) {
      all += block;
      text.Take(block.size());
    }
    return all;
  };
  std::string pairs = "a\0"s;
  std::string expected = "a";
  for (int i = 0; i < 100'000; ++i) {
    pairs += "\x3d\xd8\x80\xde";
    expected += "\U0001F680";
  }
  EXPECT_TRUE(decoded(pairs) == expected);
  EXPECT_EQ(decoded("\x80\xde"
                    "a\0\x3d\xd8"
                    "b\0"s),
            "\uFFFDa\uFFFDb");
}

TEST(MessyFiles, ADocumentReadsTheSameHoweverItWasSaved) {
  for (const std::string& text :
       {"\xff\xfe" + Utf16(kLldp, true), "\xfe\xff" + Utf16(kLldp, false), Utf16(kLldp, true),
        "Here is LLDP:\n\n" + kLldp, "## LLDP\n```json\n" + kLldp + "```\n", Prefixed(kLldp, "n1: "),
        Prefixed(kLldp, " 0: "), Prefixed(kLldp, "[1,0]<stdout>:"),
        "PS C:\\> ssh op@n1 lldpctl -f json\r\n" + kLldp}) {
    SCOPED_TRACE(Printable(text));
    EXPECT_THAT(Ids(Read(text), PartKind::kLink), ElementsAre("link/leaf1:swp1~n1:eth0"));
  }
}

TEST(MessyFiles, ADocumentMayBeOneVeryLongLine) {
  const std::string line = R"({"metric":{"__name__":"a","pad":")" + std::string(100000, 'x') +
                           R"("},"values":[1],"timestamps":[1]})";
  EXPECT_EQ(Read(line).counts.samples, 1U);
  EXPECT_EQ(Read("0: " + line).counts.samples, 1U);
  EXPECT_EQ(Read("A title\n" + line).counts.samples, 1U);
}

TEST(MessyFiles, Utf16SurvivesBlockBordersBrokenPairsAndACut) {
  std::string text = "\xff\xfe";
  for (int i = 0; i < 30000; ++i) text += std::string("\x3d\xd8\x00\xde", 4);
  text += std::string("\x00\xde", 2) + Utf16("\n" + kXid, true) + "x";
  const Evidence evidence = Read(text);
  EXPECT_THAT(Events(evidence), ElementsAre("xid 79 gpu/n1/0000:10:00.0"));
  EXPECT_THAT(Problems(evidence), Contains(HasSubstr("ends inside a character")));
}

TEST(MessyFiles, PdshSortsInterleavedHostsAndKeepsLineNumbers) {
  const Evidence evidence = Read(
      "op@login1:~$ pdsh -w a,b ibstat\na: CA 'mlx5_0'\nb: CA 'mlx5_1'\nb:  State: Down\na:  State: "
      "Active\n");
  EXPECT_THAT(Samples(evidence, "nic/a/mlx5_0", Signal::kLinkUp), ElementsAre(1));
  EXPECT_THAT(Samples(evidence, "nic/b/mlx5_1", Signal::kLinkUp), ElementsAre(0));
  EXPECT_EQ(Cite(evidence, evidence.graph[*evidence.graph.Find("nic/b/mlx5_1")].origin), "file:3");
}

TEST(MessyFiles, OneHostsRebootUnderPdshDoesNotClearAnothersFault) {
  std::string text = Prefixed(kXid, "n1: ") + Prefixed(kXid, "n2: ");
  for (int i = 0; i < 30; ++i) text.insert(0, "n2: [1.0] fine\nn1: [1.0] fine\n");
  EXPECT_THAT(Explain({{"all", text + "n2: [0.0] Linux version 6.1\n"}}).drain, ElementsAre("n1"));
}

TEST(MessyFiles, PortNamesAtTheStartOfLinesAreNoHosts) {
  EXPECT_THAT(Ids(Read("Ethernet0: SFP EEPROM Not detected\nEthernet4: SFP EEPROM Not detected\n"),
                  PartKind::kSwitch),
              ElementsAre("switch/n1"));
}

TEST(MessyFiles, OutputOfALauncherNeverDrainsTheLoginHost) {
  const Verdict verdict = Explain({{"paste", "op@login1:~$ srun -l dmesg\n0: [1.0] fine\n1: " + kXid}});
  EXPECT_THAT(RootCauses(verdict), ElementsAre(StartsWith("gpu.lost gpu/unknown-")));
  EXPECT_THAT(verdict.drain, IsEmpty());
  EXPECT_THAT(verdict.notes, Contains(HasSubstr("may be of any host")));
}

TEST(MessyFiles, AUuidPlacesALaunchersTask) {
  const std::string uuid = "GPU-5f8e0a11-2222-3333-4444-555566667777";
  const Verdict verdict =
      Explain({{"paste", "0: [1.0] fine\n1: [2.0] NVRM: GPU at PCI:0000:10:00: " + uuid + "\n1: " + kXid},
               {"list", "op@n6:~$ nvidia-smi -L\nGPU 0: H100 (UUID: " + uuid + ")\n"}});
  EXPECT_THAT(verdict.drain, ElementsAre("n6"));
}

TEST(MessyFiles, LetterCaseSplitsNeitherAHostNorAGpu) {
  const Evidence evidence = Resolve(
      {{"a",
        "op@NODE6:~$ cat x\nINDEX;UUID;POWER.DRAW [W]\n0;GPU-5F8E0A11-AAAA-3333-4444-555566667777;612,5 W\n"},
       {"b",
        R"(DCGM_FI_DEV_GPU_TEMP{Hostname="node6.Example.org",UUID="GPU-5f8e0a11-aaaa-3333-4444-555566667777"} 60)"}});
  EXPECT_THAT(Ids(evidence, PartKind::kHost), ElementsAre("host/node6"));
  EXPECT_THAT(Samples(evidence, "gpu/GPU-5f8e0a11-aaaa-3333-4444-555566667777", Signal::kGpuPower),
              ElementsAre(612.5));
}

TEST(MessyFiles, TabsMayHaveBecomeSpaces) {
  EXPECT_EQ(Read("rank    step    duration\n0       1       0.5\n0       2       0.5\n").counts.steps, 2U);
}

TEST(MessyFiles, ATimeWithoutAZoneIsPointedOut) {
  const Files files{{"log", "[Mon Mar  2 14:03:10 2026] NVRM: Xid (PCI:0000:10:00): 79, gone\n"}};
  EXPECT_THAT(Resolve(files, {.host = "n1"}).notes, ElementsAre(HasSubstr("--timezone")));
  EXPECT_THAT(Resolve(files, {.host = "n1", .zone = TimeZone(1h)}).notes, IsEmpty());
}

TEST(MessyFiles, AJobLogMayBeginWithTheTablesThatItsScriptPrints) {
  const Evidence evidence = Read(
      "CA 'mlx5_0'\n  State: Active\n|   0  NVIDIA H100  On  |   00000000:19:00.0 Off |  0 |\n"
      "iteration 1/ 9 | elapsed time per iteration (ms): 5 |\n");
  EXPECT_THAT(evidence.sources[0].formats, UnorderedElementsAre("ibstat", "nvidia-smi-table", "job-log"));
}

TEST(MessyFiles, ADocumentAtTheTopDoesNotHideTheLogBelowIt) {
  for (const std::string& top :
       {kLldp, std::string("index, uuid\n0, GPU-a\n"),
        std::string("Attached GPUs : 1\nGPU 00000000:19:00.0\n    Product Name : H100\n"),
        std::string("PARTITION STATE NODELIST\ngpu idle a[1-2]\n"),
        std::string("the index and the uuid differ\n")}) {
    const Evidence evidence = Read(top + kXid);
    EXPECT_THAT(Events(evidence), ElementsAre("xid 79 gpu/n1/0000:10:00.0")) << top;
    EXPECT_THAT(Problems(evidence), IsEmpty()) << top;
  }
}

TEST(MessyFiles, HeadingsMayBeRespelledAndRowsLeftBlank) {
  const Evidence evidence =
      Read("Side A Device;Side A Name;Side B Device;Side B Name\n;;;\nleaf1;swp1;n1;eth0\n");
  EXPECT_THAT(Ids(evidence, PartKind::kLink), ElementsAre("link/leaf1:swp1~n1:eth0"));
  EXPECT_THAT(Problems(evidence), IsEmpty());
}

}  // namespace
}  // namespace walkdown
