#include "base/text.h"
#include "diagnose/catalogue.h"
#include "formats/job/signature.h"
#include "formats/log_stream.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "support/job_logs.h"

namespace walkdown {
namespace {

TEST(Signatures, EachExampleIsFoundByItsOwnRow) {
  const Signatures& table = JobSignatures();
  ASSERT_THAT(table.rows(), Not(IsEmpty()));
  for (const Signature& row : table.rows()) {
    const std::optional<SignatureMatch> match = table.Find(row.example);
    ASSERT_TRUE(match) << row.example;
    EXPECT_EQ(match->signature->match, row.match) << row.example;
    EXPECT_TRUE(row.means.cause.empty() || BuiltInCatalogue().Knows(row.means.cause)) << row.example;
  }
}

TEST(Signatures, AShapeMayMatchIfAnyDigitsWouldMakeIt) {
  const Signatures& table = JobSignatures();
  for (const Signature& row : table.rows()) {
    std::string other = row.example;
    std::ranges::replace_if(other, IsDigit, '7');
    EXPECT_TRUE(table.MayMatchWithOtherDigits(other)) << row.example;
  }
  EXPECT_FALSE(table.MayMatchWithOtherDigits("read 4803 samples in 71.1 ms"));
  EXPECT_TRUE(Signatures::Parse("- {class: echo, match: 'code [^0]', example: code 1}")
                  ->MayMatchWithOtherDigits("code 0"));
}

TEST(Signatures, ABadRowNamesItsLine) {
  const std::string good = "- {class: echo, match: a, example: a}\n";
  for (const auto& [row, complaint] : Files{{"- {class: odd, match: a, example: a}", "expected a class"},
                                            {"- {class: origin, match: a, example: a}", "needs a cause"},
                                            {"- {class: echo, match: '(', example: a}", "regular expression"},
                                            {"- {class: echo, match: a, sample: a}", "unknown key"}}) {
    const Result<Signatures> table = Signatures::Parse(good + row);
    ASSERT_FALSE(table) << row;
    EXPECT_EQ(table.error().line, 2U);
    EXPECT_THAT(table.error().message, HasSubstr(complaint));
  }
}

TEST(StepLines, EachTrainerGivesItsNumberPaceAndLoss) {
  for (const std::string line : {
           "step 5/40 loss 4.5 step_time 0.25s",
           " iteration 5/ 40 | elapsed time per iteration (ms): 250.0 | lm loss: 4.500000E+00 |",
           "Training epoch 0, iteration 5/39 | reduced_train_loss: 4.5 | train_step_timing in s: 0.25",
           "completed step: 5, seconds: 0.250, TFLOP/s/device: 100.1, loss: 4.500",
           "Epoch: [0][5/40] Time 0.250 (0.330) Loss 4.5 (4.6)",
           "iter 5: loss 4.5000, time 250.00ms, mfu 30.00%",
           "Epoch 0:  12%|#         | 5/40 [00:01<00:08,  4.00it/s, train_loss=4.5]",
           " 12%|#         | 5/40 [00:01<00:08,  4.00it/s]{'loss': 4.5, 'epoch': 0.1}",
       }) {
    const Evidence evidence = Read(line + "\n");
    ASSERT_EQ(evidence.steps.size(), 1U) << line;
    EXPECT_EQ(evidence.steps[0].number, 5) << line;
    EXPECT_EQ(evidence.steps[0].duration, 250ms) << line;
    EXPECT_EQ(evidence.steps[0].loss, 4.5) << line;
  }
}

TEST(StepLines, NumbersGoOnFromEpochToEpoch) {
  const Evidence evidence =
      Read("Epoch 0 step 2/2 loss 1.0\nEpoch 1 step 1/2 loss 1.0\nEpoch 1 step 1/2 loss 1.0\n");
  ASSERT_EQ(evidence.steps.size(), 2U);
  EXPECT_GT(evidence.steps[1].number, 2);
}

TEST(StepLines, DeepSpeedsCountServesUntilTheTrainerGivesFigures) {
  const auto count = [](int step) {
    return fmt::format("[2026-03-02 12:00:{:02},000] [INFO] [Rank 0] step={}, skipped=0, lr=[0.1]\n",
                       2 * step, step);
  };
  const Evidence alone = Read(count(0) + count(1) + count(2));
  ASSERT_EQ(alone.steps.size(), 2U);
  EXPECT_EQ(alone.steps[1].duration, 2s);
  const Evidence both = Read(count(0) + count(1) + "step 1/9 loss 4.5 step_time 0.25s\n" + count(2) +
                             "step 2/9 loss 3.5 step_time 0.25s\n");
  ASSERT_EQ(both.steps.size(), 2U);
  EXPECT_EQ(both.steps[0].loss, 4.5);
  EXPECT_EQ(both.steps[1].loss, 3.5);
  EXPECT_EQ(both.steps[1].duration, 250ms);
}

TEST(StepLines, OtherBarsAreNoSteps) {
  EXPECT_THAT(Read("Loading checkpoint shards:  50%|#####     | 1/2 [00:01<00:01,  1.00it/s]\n").steps,
              IsEmpty());
}

TEST(JobLog, ALineThatDiffersFromQuietOnesOnlyInItsDigitsIsStillRead) {
  std::string log = StepsOf(1, 1);
  for (const int step : {2, 2, 2, 3, 3})
    log += fmt::format("[rank0]: step {0}/9 loss 1.0\n[rank0]: Container a exited with code 0\n", step);
  for (int line = 0; line < 1100; ++line) log += "[rank0]: Container a exited with code 0\n";
  const Evidence evidence = Read(log + "[rank0]: Container a exited with code 1\n");
  EXPECT_EQ(evidence.steps.size(), 3U);
  EXPECT_THAT(Messages(evidence), ElementsAre(StartsWith("cleanup")));
}

TEST(JobLog, TheAliasOfAPodIsNoTornName) {
  const std::string init =
      "{}:7:7 [0] NCCL INFO comm 0x1 rank {} nranks 2 cudaDev 0 busId 17000 - Init COMPLETE\n";
  EXPECT_THAT(
      Ids(Read(fmt::format(fmt::runtime(init), "0-w", 0) + fmt::format(fmt::runtime(init), "10-w", 1)),
          PartKind::kHost),
      ElementsAre("host/0-w", "host/10-w"));
}

// The records as bytes, whatever the order in which their parts were first named.
std::string RecordsOf(Observations said) {
  // Only a file has an end.
  std::erase_if(said.events, [](const auto& event) { return event.detail.kind == EventKind::kLogEnd; });
  DropUnusedRefs(said);
  said.report = {};
  said.location.clear();
  said.ref_lines.assign(said.refs.size(), 0);
  return EncodeBatch({.sources = {said}});
}

TEST(LogStream, ALogSplitAtAnyLineSaysTheSame) {
  std::vector<std::string> logs{
      "n2:77:1 [1] NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_6:1/RoCE\n"
      "n2:77:1 [1] NCCL INFO Channel 00/0 : 1[1] -> 2[1] [send] via NET/IB/1/GDRDMA\n",
      "[titan] 2026-03-02 12:00:00,000 - root - INFO - step: 1  loss: 8.1\n[titan] 2026-03-02 12:00:02,000 - "
      "root - INFO - step: 2  loss: 8.0\n",
      "[1.0] NVRM: The NVIDIA GPU 0000:29:00.0\n  NVRM: fallen off the bus and is not responding\n[0.0] "
      "Linux version 6.1\n",
      "[Feb 27 2025 15:10:02] [ERROR] [tid 1] NVLink initialization failed\n[Feb 27 2025 15:11:02] [INFO] "
      "[tid 1] Successfully configured all\n"};
  for (const LoggedJob& job : LoggedJobs()) logs.push_back(job.log);
  for (const std::string& log : logs) {
    std::vector<LogEntry> lines;
    for (const std::string_view line : Split(log, '\n')) lines.push_back({std::string(line)});
    const std::string whole = RecordsOf(Observe("log", log));
    for (std::size_t cut = 1; cut < lines.size(); ++cut) {
      LogStream stream(ContainsAny(log, {"Linux version", "[tid 1]"}) ? Speaker::kHost : Speaker::kJob);
      Observations pieces = stream.Read("log", std::span(lines).first(cut), 1);
      Splice(stream.Read("log", std::span(lines).subspan(cut), static_cast<std::uint32_t>(cut) + 1), pieces);
      ASSERT_TRUE(RecordsOf(pieces) == whole) << "after line " << cut << " of\n" << log;
    }
  }
}

TEST(ObservationStream, KeepsEveryMessageOfAJob) {
  for (const LoggedJob& job : LoggedJobs()) {
    const std::string bytes = EncodeBatch({.sources = {Observe("log", job.log)}});
    EXPECT_TRUE(EncodeBatch(DecodeBatch(bytes).value()) == bytes) << job.name;
    EXPECT_EQ(Messages(Resolve({{"log", bytes}})), Messages(Resolve({{"log", job.log}}))) << job.name;
  }
}

TEST(ObservationStream, TheJobEventsOfVersionOneBecomeMessages) {
  Observations old{.report = {.path = "log", .formats = {"pytorch-log"}},
                   .refs = {{.kind = RefKind::kRank, .index = 3}},
                   .ref_lines = {1}};
  const auto add = [&](int kind, EventDetail event) {
    event.kind = static_cast<EventKind>(kind);
    old.events.push_back({std::move(event)});
  };
  add(10, {.text = "CUDA error: an illegal memory access was encountered"});
  add(11, {.code = 12,
           .peer = "10.1.0.3",
           .text = "NET/IB: Got completion from peer 10.0.0.3<41> with error 12"});
  add(12, {.text = "Connection closed by remote peer"});
  add(13, {.waited = 10min, .text = "ALLREDUCE"});
  add(14, {.text = "*** JOB 7 ON n1 CANCELLED AT 2026-03-02T12:15:09 DUE TO TIME LIMIT ***"});
  std::string bytes = EncodeBatch({.sources = {old}});
  bytes[bytes.find('\n') - 1] = '1';
  const Evidence evidence = Resolve({{"log", bytes}});
  EXPECT_THAT(evidence.events, IsEmpty());
  ASSERT_THAT(Messages(evidence),
              ElementsAre("origin job.gpu_error rank/unknown/3", "origin link.unreachable rank/unknown/3",
                          "echo rank/unknown/3", "echo rank/unknown/3", StartsWith("origin job.time_limit")));
  EXPECT_EQ(evidence.failures[1].comm()->peer, "10.1.0.3");
  EXPECT_EQ(evidence.failures[3].comm()->waited, 10min);
}

TEST(ObservationStream, SkipsAndCountsWhatANewerVersionAdded) {
  Observations said = Observe("log", "[1.0] Linux version 6.1\n[2.0] NVRM: Xid (PCI:0000:91:00): 79, gone\n");
  said.events[0].detail.kind = static_cast<EventKind>(200);
  const Observations read = DecodeBatch(EncodeBatch({.sources = {said}})).value().sources.at(0);
  ASSERT_EQ(read.events.size(), said.events.size() - 1);
  EXPECT_EQ(read.events[0].detail.code, 79);
  EXPECT_EQ(read.counts.unknown_records, 1U);
  EXPECT_EQ(read.report.status, SourceStatus::kPartial);
}

}  // namespace
}  // namespace walkdown
