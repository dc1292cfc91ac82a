#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/text.h"
#include "cli/reference_pages.h"
#include "support/cluster.h"
#include "support/command_line.h"

namespace walkdown {
namespace {

const std::string kLostGpu = "root@n1:~# dmesg\n[9.0] NVRM: Xid (PCI:0000:10:00): 79, gone\n";

std::string Pack(const Files& files, int format, int filter) {
  std::string bytes(std::size_t{4} << 20U, '\0');
  std::size_t size = 0;
  archive* const writer = archive_write_new();
  archive_write_set_format(writer, format);
  archive_write_add_filter(writer, filter);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
  for (const auto& [path, content] : files) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, path.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, static_cast<la_int64_t>(content.size()));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, size);
}

TEST_F(CommandLine, TheDemoAnswersInFiveLinesAndSaysItIsSimulated) {
  EXPECT_EQ(Run({"demo"}), 0);
  const std::vector<std::string_view> lines = Split(out_, '\n');
  EXPECT_THAT(std::string(lines[0]), AllOf(StartsWith("FAULT   (Simulated) Job 4471 is 12% slower"),
                                           HasSubstr("is corrupting frames")));
  EXPECT_THAT(std::string(lines[1]), StartsWith("Part    link/"));
  EXPECT_THAT(std::string(lines[2]), StartsWith("Cause   link.errors (confirmed, since 2026-"));
  EXPECT_THAT(std::string(lines[3]), StartsWith("Drain   node"));
  EXPECT_THAT(std::string(lines[4]), StartsWith("Do      "));
  std::size_t position = 0;
  for (const std::string_view section :
       {"\n  symptom ", "\n  collective ", "\n  identity ", "\n  NIC ", "\n  switch port ", "\n  optic ",
        "\nVictims", "--exclude=node", "\nTo confirm", "\nRuled out"}) {
    position = out_.find(section, position);
    ASSERT_NE(position, std::string::npos) << section;
  }
  EXPECT_THAT(out_, Not(HasSubstr("Not read in full")));
}

TEST_F(CommandLine, ExitStatusTellsTheVerdict) {
  Cluster cluster;
  Save(cluster.files());
  EXPECT_EQ(Run({"explain", folder_}), 0);
  cluster.Die();
  Save(cluster.files());
  EXPECT_EQ(Run({"explain", folder_}), 3);
  cluster.Kernel(2, kOnset, Xid(0, 48));
  Save(cluster.files());
  EXPECT_EQ(Run({"explain", folder_, "--json"}), 1);
  const Json verdict = Json::parse(out_);
  EXPECT_EQ(verdict["schema"], "walkdown.verdict/1");
  EXPECT_EQ(verdict["job"], "job/7");
  EXPECT_EQ(verdict["drain"], Json({"n2"}));
  EXPECT_EQ(verdict["findings"][0]["onset"], "2026-03-02T12:15:00Z");
  EXPECT_EQ(verdict["findings"][0]["victims"], Json({"host/n1", "host/n3", "host/n4"}));
  EXPECT_EQ(verdict["findings"][0]["evidence"].back()["source"], "n2/dmesg:2");
  EXPECT_EQ(err_, "");
}

TEST_F(CommandLine, EveryArchiveGivesTheFoldersVerdict) {
  Cluster cluster;
  cluster.Hang({3});
  Files files = cluster.files();
  files["slurm-7.out.gz"] =
      Pack({{"data", files.extract("slurm-7.out").mapped()}}, ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
  Save(files);
  ASSERT_EQ(Run({"explain", folder_, "--json"}), 1);
  const std::string expected = out_;
  for (const auto& [format, filter] : {std::pair(ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_NONE),
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_GZIP},
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_XZ},
                                       {ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_ZSTD},
                                       {ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE}}) {
    Run({"explain", Save("packed", Pack(files, format, filter)), "--json"});
    EXPECT_EQ(out_, expected) << format << " " << filter;
  }
}

TEST_F(CommandLine, ATruncatedArchiveKeepsWhatCameBefore) {
  const std::string tar = Pack({{"a", kLostGpu}, {"b", Cluster().files()["metrics.txt"]}}, ARCHIVE_FORMAT_TAR,
                               ARCHIVE_FILTER_NONE);
  EXPECT_EQ(Run({"explain", Save("cut.tar", tar.substr(0, 150000))}), 1);
  EXPECT_THAT(out_, HasSubstr("b: the archive is damaged or cut short"));
}

TEST_F(CommandLine, DeepNestingPipesAndLoopsAreRefusedAndTheRestIsUsed) {
  std::string nested = kLostGpu;
  for (int depth = 0; depth < 9; ++depth)
    nested = Pack({{"x", nested}}, ARCHIVE_FORMAT_TAR, ARCHIVE_FILTER_NONE);
  Save({{"nested.tar", nested}, {"dmesg", kLostGpu}});
  ASSERT_EQ(mkfifo((folder_ + "/pipe").c_str(), 0600), 0);
  fs::create_directory_symlink(folder_, folder_ + "/loop");
  fs::create_symlink("nowhere", folder_ + "/dangling");
  EXPECT_EQ(Run({"explain", folder_}), 1);
  EXPECT_THAT(out_, AllOf(HasSubstr("nested more than 5 deep"), HasSubstr("pipe: a pipe"),
                          HasSubstr("loop: a link to a folder"), HasSubstr("dangling: No such file")));
}

TEST_F(CommandLine, InspectListsSourcesPartsAndEvents) {
  Save({{"dmesg", kLostGpu}, {"notes", "hello\n"}});
  EXPECT_EQ(Run({"inspect", folder_, "--json"}), 0);
  const Json seen = Json::parse(out_);
  EXPECT_EQ(seen["sources"][0],
            Json::parse(R"({"path":"dmesg","formats":["kernel-log"],"status":"read","problems":[]})"));
  EXPECT_EQ(seen["sources"][1]["problems"][0]["line"], 1);
  EXPECT_EQ(seen["parts"][1],
            Json::parse(R"({"id":"gpu/n1/0000:10:00.0","host":"n1","pci":"0000:10:00.0"})"));
  EXPECT_EQ(seen["events"][0]["code"], 79);
  EXPECT_EQ(Run({"inspect", folder_ + "/notes"}), 2);
}

TEST_F(CommandLine, AnyTextIsAPossibleLog) {
  EXPECT_EQ(Run({"explain", Save("notes", "hello\n")}), 3);
  EXPECT_THAT(out_, AllOf(StartsWith("INCONCLUSIVE Nothing here is recognised"),
                          HasSubstr("notes:1: no known format")));
  EXPECT_EQ(Run({"explain", Save("empty", "")}), 2);
}

TEST_F(CommandLine, TheExampleIsAnErrorOfItsScript) {
  const Json verdict = RunJson({"explain", WALKDOWN_SOURCE_DIR "/examples/failed-job.log", "--attempt", "1"});
  EXPECT_EQ(verdict["findings"][0]["part"], "rank/unknown/1");
  EXPECT_EQ(verdict["findings"][0]["quote"], "IndexError: index out of range in self");
  EXPECT_EQ(verdict["drain"], Json::array());
}

TEST_F(CommandLine, MistakesGetTheirCauseAndStatusTwo) {
  const std::string job = Save("job", "JobId=7 NodeList=n1\n");
  const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
      {{"explian"}, "did you mean explain?"},
      {{"explain", job, "--jsno"}, "did you mean --json?"},
      {{"explain"}, "give a file"},
      {{"explain", folder_ + "/none"}, "none: No such file"},
      {{"explain", Save("blank", "")}, "the file is empty"},
      {{"explain", job, "--job", "8"}, "--job: no source names job 8; they name 7"},
      {{"explain", job, "--timezone", "Mars"}, "--timezone: expected a zone"},
      {{"sim", "--out", folder_}, "not a new or empty folder"},
      {{"sim", "--out", folder_ + "/s", "--fault", "link.error"}, "did you mean link.errors?"},
      {{"sim", "--out", folder_ + "/s", "--hosts", "1"}, "--hosts: expected 4"},
      {{"sim", "--out", job + "/s", "--hosts", "4"}, "Not a directory"}};
  for (const auto& [arguments, message] : mistakes) {
    EXPECT_EQ(Run(arguments), 2) << message;
    EXPECT_THAT(err_, HasSubstr(message));
    EXPECT_EQ(out_, "");
  }
}

TEST_F(CommandLine, AHostsNameStaysTextInTheExcludeList) {
  Save("m", "DCGM_FI_DEV_ROW_REMAP_FAILURE{Hostname=\"a;$(b)'\x07\",gpu=\"0\"} 1\n");
  EXPECT_EQ(Run({"explain", folder_}), 1);
  EXPECT_THAT(out_, HasSubstr(R"(--exclude='a;$(b)'\''\x07')"));
}

TEST_F(CommandLine, ColourAndProgressAreForTerminalsOnly) {
  Save("dmesg", kLostGpu);
  Run({"explain", folder_}, true);
  EXPECT_THAT(out_, StartsWith("\x1b[1;31mFAULT"));
  EXPECT_THAT(err_, HasSubstr("Reading 0 MB: dmesg"));
  Run({"explain", folder_});
  EXPECT_THAT(out_ + err_, Not(HasSubstr("\x1b")));
}

TEST_F(CommandLine, WhatSimWritesExplainReads) {
  ASSERT_EQ(Run({"sim", "--out", folder_, "--fault", "gpu.thermal", "--hosts", "4", "--gpus-per-host", "2",
                 "--json"}),
            0);
  const Json injected = Json::parse(out_)["injected"][0];
  EXPECT_EQ(Run({"explain", folder_, "--json"}), 1);
  EXPECT_EQ(Json::parse(out_)["findings"][0]["part"], injected["part"]);
}

TEST_F(CommandLine, TheReferenceInTheDocsIsCurrent) {
  for (const std::string_view name : kReferencePages) {
    Run({"reference", std::string(name)});
    std::ostringstream page;
    page << std::ifstream(WALKDOWN_SOURCE_DIR "/docs/reference/" + std::string(name) + ".md").rdbuf();
    EXPECT_EQ(page.str(), out_) << "Run: ./dev reference";
  }
}

TEST_F(CommandLine, TheReferenceTakesDefaultsAndNamesFromTheDefinitions) {
  Run({"reference", "configuration"});
  EXPECT_THAT(out_, HasSubstr("| `store.disk_cap` | 50GiB |"));
  EXPECT_THAT(out_, HasSubstr("| `scrape[].job` |"));
  // A key with no help of its own would stand there.
  EXPECT_THAT(out_, testing::Not(HasSubstr("Other keys")));
  Run({"reference", "commands"});
  EXPECT_THAT(out_, HasSubstr("`--port SWITCH:PORT`"));
  EXPECT_THAT(out_, HasSubstr("`--concurrency N` | `4` |"));
}

TEST_F(CommandLine, SaysThatAPathIsEmpty) {
  EXPECT_EQ(Run({"explain", ""}), 2);
  EXPECT_THAT(err_, HasSubstr("a path is empty"));
}

}  // namespace
}  // namespace walkdown
