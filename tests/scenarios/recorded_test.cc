// Bundles of real faults, each under lab/recorded with its line in expected.tsv.
#include "base/disk.h"
#include "base/text.h"
#include "diagnose/diagnose.h"
#include "formats/stream/splice.h"
#include "server/uploads.h"
#include "sources/case.h"
#include "support/files.h"

namespace walkdown {
namespace {

constexpr std::string_view kFolder = WALKDOWN_SOURCE_DIR "/lab/recorded/";

Verdict Recorded(std::string_view name, const std::function<void(Observations&)>& change = {}) {
  const std::string archive = ReadWholeFile(fmt::format("{}{}.tar.gz", kFolder, name)).value();
  Case read{.sources = ReadPosted(archive, "bundle.tar.gz", 1U << 28U).value(),
            .question = {.job = "4471", .today = At("2027-01-01T00:00:00Z")}};
  std::erase_if(read.sources, [](const Observations& source) { return !source.bundle.empty(); });
  if (change) std::ranges::for_each(read.sources, change);
  return Diagnose(ResolveCase(std::move(read)).value());
}

void Forget(Observations& source, Signal signal) {
  std::erase_if(source.series, [&](const RawSeries& series) { return series.signal == signal; });
}

TEST(RecordedFaults, EachKeepsItsVerdict) {
  const std::string table = ReadWholeFile(std::string(kFolder) + "expected.tsv").value();
  const std::vector<std::string_view> rows = Split(Trim(table), '\n');
  ASSERT_EQ(rows.size() + 1, NamesIn(std::string(kFolder)).size());
  for (const std::string_view row : rows) {
    const std::vector<std::string_view> cells = Split(row, '\t');
    const Verdict verdict = Recorded(cells.at(0));
    EXPECT_EQ(ToString(verdict.outcome), cells.at(1)) << row;
    EXPECT_THAT(RootCauses(verdict), testing::UnorderedElementsAreArray(cells.begin() + 2, cells.end()))
        << row;
  }
}

TEST(RecordedFaults, TwoLinksThatCarryTheSameLossyFlowsAreBothSparedWithoutPacketCounts) {
  const Verdict verdict =
      Recorded("silent-loss", [](Observations& source) { Forget(source, Signal::kRxPackets); });
  EXPECT_EQ(verdict.outcome, Outcome::kInconclusive);
  EXPECT_THAT(verdict.notes, Contains(HasSubstr("nothing tells which loses their packets")));
}

// A lost segment ends one member's collective 200 ms after the others', who all seem to have come late.
TEST(RecordedFaults, ARankThatIsNoLaterThanMostIsNeverTheOneWaitedFor) {
  for (Time to = At("2027-01-01T03:54:48Z"); to < At("2027-01-01T03:55:05Z"); to += 1s) {
    const Verdict verdict = Recorded("coincidence", [&](Observations& source) { Clip(source, {.to = to}); });
    EXPECT_THAT(RootCauses(verdict), Not(Contains("host.cpu host/node02"))) << Rfc3339(to);
  }
}

TEST(RecordedFaults, ASmallFallInUtilisationDoesNotShowThatABusyHostMadeALargeSlowdown) {
  for (Time to = At("2027-01-01T05:10:31Z"); to < At("2027-01-01T05:10:45Z"); to += 1s) {
    const Verdict verdict =
        Recorded("coincidence-in-noise", [&](Observations& source) { Clip(source, {.to = to}); });
    EXPECT_THAT(RootCauses(verdict), Not(Contains("host.cpu host/node02"))) << Rfc3339(to);
  }
}

TEST(RecordedFaults, AQueuesDropsAreNotTakenForALossyCable) {
  const Verdict verdict =
      Recorded("congestion", [](Observations& source) { Forget(source, Signal::kTxDiscards); });
  EXPECT_THAT(RootCauses(verdict), IsEmpty());
}

TEST(RecordedFaults, AQuickDiskIsAccusedOnlyWhileItsHostWaitsForIt) {
  const Verdict verdict =
      Recorded("throttled-disk", [](Observations& source) { Forget(source, Signal::kIoPressure); });
  EXPECT_THAT(RootCauses(verdict), Each(StartsWith("rank.slow")));
}

TEST(RecordedFaults, AHostWhoseAgentStoppedIsBlindAndAWrongClockIsAWarning) {
  EXPECT_EQ(Recorded("stopped-agent").blind.size(), 1U);
  EXPECT_THAT(Warnings(Recorded("skewed-clock")), ElementsAre(StartsWith("host.clock")));
}

TEST(RecordedFaults, AJobThatWentOnAfterItsDumpsIsNotHung) {
  const auto dumped_early = [](Observations& source) {
    if (source.steps.empty()) return;
    source.refs.push_back({.kind = RefKind::kRank, .index = 0});
    source.ref_lines.push_back(0);
    source.recorders.push_back({{.groups = {{"0", {.ranks = {0, 1}, .pending = 7}}}},
                                static_cast<RefIndex>(source.refs.size() - 1),
                                {ClockBase::kHostUtc, source.steps.front().stamp.reading}});
  };
  EXPECT_EQ(Recorded("no-fault", dumped_early).outcome, Outcome::kHealthy);
}

}  // namespace
}  // namespace walkdown
