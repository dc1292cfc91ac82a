// What the embedded and the distributed stores must do alike.
#include "support/stores.h"

namespace walkdown {
namespace {

using ::testing::Pair;
using namespace std::string_literals;

std::string Awkward() { return "it's \"a\" \\ $1 ? \xff\0 end"s; }

std::vector<std::string> Keys(const Result<std::vector<Document>>& documents) {
  std::vector<std::string> keys;
  for (const Document& document : documents.value()) keys.push_back(document.key);
  return keys;
}

Record Said(RecordKind kind, Time time, const std::string& path, const std::string& slot = "") {
  return {kind, time, slot, {"device a", Awkward()}, {.report = {.path = path}}};
}

std::vector<std::string> Paths(RecordStore& records, RecordKind kind, const Interval& window) {
  std::vector<std::string> paths;
  EXPECT_TRUE(records.Read(kind, {Awkward()}, window,
                           [&](Time, const Observations& said) { paths.push_back(said.report.path); }));
  return paths;
}

Span SpanOf(const std::string& trace, const std::string& id, Time time, bool failed = false) {
  return {{.host = "a", .job = "7", .ci_run = "ci-" + trace},
          trace,
          id,
          "",
          Awkward(),
          {time, time + 1s},
          failed};
}

TEST_F(StoreContract, DocumentsKeepAnyBytesAndAreListedByRankGroupAndPrefix) {
  ASSERT_TRUE(state().Put(std::array{Document{"k", "a1", "open root_cause", -5, "old"},
                                     Document{"k", "a1", "open root_cause", -5, Awkward()},
                                     Document{"k", Awkward(), "open root-cause", 3, "{}"},
                                     Document{"k", "a2", "shut 100%", std::int64_t{1} << 62U, "{}"},
                                     Document{"other", "a3", "", 4, "{}"}}));
  Reopen();

  EXPECT_EQ(state().Get("k", "a1").value().value().body, Awkward());
  EXPECT_EQ(state().Get("k", "a1").value().value().rank, -5);
  EXPECT_FALSE(state().Get("k", "A1").value());
  EXPECT_THAT(Keys(state().List({"k"})), ElementsAre("a2", Awkward(), "a1"));
  EXPECT_THAT(Keys(state().List({.kind = "k", .from = 3, .before = 4})), ElementsAre(Awkward()));
  EXPECT_THAT(Keys(state().List({.kind = "k", .limit = 1})), ElementsAre("a2"));
  EXPECT_THAT(Keys(state().List({"k", "* root_cause"})), ElementsAre("a1"));
  EXPECT_THAT(Keys(state().List({"k", "*%"})), ElementsAre("a2"));
  EXPECT_THAT(Keys(state().Starting("k", "a")), ElementsAre("a2", "a1"));

  ASSERT_TRUE(state().DropBelow("k", 3));
  ASSERT_TRUE(state().Put({.kind = "k", .key = "a2"}));
  EXPECT_THAT(Keys(state().List({"k"})), ElementsAre(Awkward()));
}

TEST_F(StoreContract, OfTwoWritersOnlyTheOneWhoseTurnItIsWrites) {
  StateStore other;
  Attach(other, "state");

  EXPECT_EQ(state().PutIf({"c", 0, 1}, std::array{Document{"k", "first", "", 0, "{}"}}), true);
  EXPECT_EQ(other.PutIf({"c", 0, 1}, std::array{Document{"k", "second", "", 0, "{}"}}), false);
  EXPECT_EQ(other.Counted("c"), 1);
  EXPECT_THAT(Keys(other.List({"k"})), ElementsAre("first"));

  ASSERT_TRUE(state().Append({.kind = "log", .key = "z", .body = "{}"}));
  ASSERT_TRUE(other.Append({.kind = "log", .key = "y", .body = "{}"}));
  EXPECT_THAT(Keys(state().List({.kind = "log", .from = 2})), ElementsAre("y"));
}

TEST_F(StoreContract, AStandingRecordHoldsUntilTheNextThatDiffers) {
  using enum RecordKind;
  for (const auto& [after, path] : {std::pair(0min, "old"), std::pair(5min, "old"), std::pair(10min, "new")})
    ASSERT_TRUE(records().Put({.records = {Said(kStanding, now_ + after, path, "lldp")}}, now_));
  ASSERT_TRUE(records().Put({.records = {Said(kEvents, now_, "event"), Said(kBulk, now_, "steps")}}, now_));
  Reopen();

  EXPECT_THAT(Paths(records(), kStanding, {now_ - 2h, now_ - 1h}), ElementsAre("old"));
  EXPECT_THAT(Paths(records(), kStanding, {now_, now_ + 1h}), ElementsAre("old", "new"));
  EXPECT_THAT(Paths(records(), kStanding, {now_ + 11min, now_ + 1h}), ElementsAre("new"));
  EXPECT_THAT(Paths(records(), kEvents, {now_ + 1s, now_ + 1h}), IsEmpty());
  EXPECT_EQ(records().Oldest(), now_);

  ASSERT_TRUE(records().Drop(now_ + 1h, now_));
  EXPECT_THAT(Paths(records(), kBulk, {}), IsEmpty());
  EXPECT_THAT(Paths(records(), kEvents, {}), ElementsAre("event"));
  EXPECT_EQ(records().Oldest(), std::nullopt);
}

TEST_F(StoreContract, ABatchThatTwoServersWereGivenIsStoredOnce) {
  RecordStore other;
  Attach(other, "records");
  const RecordBatch batch{.records = {Said(RecordKind::kEvents, now_, "xid")},
                          .position = StreamPosition{"a", "boot", 7}};

  ASSERT_TRUE(records().Put(batch, now_));
  ASSERT_TRUE(other.Put(batch, now_));

  EXPECT_THAT(Paths(records(), RecordKind::kEvents, {}), ElementsAre("xid"));
  EXPECT_EQ(other.Sequence("a", "boot").value(), 7U);
  EXPECT_EQ(other.Sequence("a", "next boot").value(), std::nullopt);
}

TEST_F(StoreContract, LogsAreNumberedFoundAndForwardedOnce) {
  ASSERT_TRUE(
      records().Put({.logs = {{{.host = "a", .job = "7"}, "a/log", now_, 1, "one\n" + Awkward() + "\n"},
                              {{.host = "b"}, "b/log", now_, 1, "two\n"}},
                     .forward_logs = true},
                    now_));

  EXPECT_EQ(records().NextLine("a/log"), 3U);
  EXPECT_EQ(records().NextLine("none"), 1U);
  EXPECT_EQ(records().Logs({.limit = 10}).value().size(), 2U);
  EXPECT_EQ(records().Logs({.from = {.job = "7"}, .limit = 10}).value().at(0).text,
            "one\n" + Awkward() + "\n");
  const Unforwarded first = records().UnforwardedLogs(1).value();
  ASSERT_TRUE(records().LogsForwarded(first));
  EXPECT_THAT(first.request, HasSubstr("one"));
  EXPECT_THAT(records().UnforwardedLogs(1000).value().request,
              AllOf(HasSubstr("two"), Not(HasSubstr("one"))));
}

TEST_F(StoreContract, AKeptTraceMovesToTheColdStoreAndIsStillFound) {
  const RecordBatch batch{.spans = {SpanOf("kept", "1", now_), SpanOf("kept", "2", now_ + 1s, true),
                                    SpanOf("dropped", "3", now_), SpanOf("waiting", "4", now_)}};
  ASSERT_TRUE(records().Put(batch, now_));
  ASSERT_TRUE(records().Put(batch, now_));
  const std::vector<PendingTrace> due = records().DueTraces(now_, 100).value();
  ASSERT_EQ(due.size(), 3U);
  const PendingTrace& failed = *std::ranges::find(due, true, &PendingTrace::failed);
  EXPECT_EQ(failed.ci_run, "ci-kept");
  ASSERT_TRUE(records().HastenTraces("kept", ""));
  ASSERT_TRUE(records().Decide(std::array{TraceFate{"kept", true}, TraceFate{"dropped"}}));
  const Unforwarded forwarded = records().UnforwardedSpans(1000).value();
  EXPECT_EQ(forwarded.rows.size(), 2U);
  ASSERT_TRUE(records().SpansForwarded(forwarded));
  EXPECT_THAT(records().UnforwardedSpans(1000).value().rows, IsEmpty());

  EXPECT_EQ(cold().TakeSpans(records(), now_), false);
  EXPECT_EQ(cold().TakeSpans(records(), now_ + 1s), true);

  EXPECT_EQ(records().Spans({.limit = 10}).value().size(), 1U);
  const std::vector<Span> found = stores_->ReadSpans({.from = {.ci_run = "ci-kept"}, .limit = 10}).value();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(std::tie(found[1].name, found[1].time.from, found[1].failed),
            std::tuple(Awkward(), now_ + 1s, true));
  EXPECT_EQ(stores_->ReadSpans({.from = {.job = "7"}, .limit = 10}).value().size(), 3U);
  ASSERT_TRUE(cold().Expire(now_ + 1h, [] { return true; }));
  EXPECT_THAT(stores_->ReadSpans({.id = "kept", .limit = 10}).value(), IsEmpty());
}

TEST_F(StoreContract, SamplesComeBackByDeviceAndWindowUnderTheirOwnLabels) {
  const std::string key = KeyOf({{{"__name__", "walkdown:signal"}, {"Hostname", "a\"\\é"}, {"gpu", "0"}}});
  const std::int64_t first = Milliseconds(now_ - 10min) + 123;
  const std::array samples{Sample{first, -0.25}, Sample{first + 1000, 123456789012},
                           Sample{first + 2000, 600.5}};
  for (const std::string& device : {"a\".*"s, "b"s}) {
    if (std::string request; stores_->remote) {
      stores_->remote->Append(device, key, samples, request);
      ASSERT_TRUE(stores_->remote->Write(request));
    } else if (device != "b") {
      const SeriesId id = stores_->samples.Add(key, device);
      for (const Sample& sample : samples)
        ASSERT_TRUE(stores_->samples.Append(std::array{SampleRow{id, sample}}));
    }
  }
  Reopen();
  const auto read = [&](const std::string& device, const Interval& window) {
    std::vector<std::pair<std::int64_t, double>> points;
    DeviceSeries all = stores_->ReadSamples(device, window).value();
    for (const Sample& sample : all[key].samples)
      points.emplace_back(sample.milliseconds - first, sample.value);
    return points;
  };
  // A remote store shows a write only after a while.
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (stores_->remote && read("a\".*", {.from = now_ - 1h}).empty() &&
         std::chrono::steady_clock::now() < deadline)
    continue;

  EXPECT_THAT(read("a\".*", {.from = now_ - 1h}),
              ElementsAre(Pair(0, -0.25), Pair(1000, 123456789012), Pair(2000, 600.5)));
  EXPECT_THAT(read("a\".*", {samples[0].time(), samples[1].time()}),
              ElementsAre(Pair(0, -0.25), Pair(1000, 123456789012)));
  EXPECT_THAT(read("a\".*", {samples[0].time() + 1ms, samples[1].time() - 1ms}), IsEmpty());
  EXPECT_THAT(read("a", {.from = now_ - 1h}), IsEmpty());
}

TEST_F(StoreContract, RollupsAreReadOnceTheirDayIsClosedAndJoinLateOnes) {
  const Time day = std::chrono::floor<std::chrono::days>(now_) - 240h;
  const auto add = [&](Duration after, double value) {
    const std::int64_t time = Milliseconds(day + after);
    return cold().AddRollups(day, "../a",
                             {{"key", {.rollups = RolledUp({{time, value}, {time + 1, value + 2}}, 5min)}}});
  };
  const auto means = [&](const Interval& window) {
    std::vector<double> values;
    DeviceSeries all = stores_->ReadSamples("../a", window).value();
    for (const Sample& sample : all["key"].rollups.mean) values.push_back(sample.value);
    return values;
  };
  ASSERT_TRUE(add(2h, 20));
  EXPECT_THAT(means({day, day + 24h}), IsEmpty());
  ASSERT_TRUE(cold().CloseDay(day, {"../a"}));
  ASSERT_TRUE(add(1h, 10));

  EXPECT_THAT(means({day, day + 24h}), ElementsAre(11, 21));
  EXPECT_THAT(means({day + 90min, day + 48h}), ElementsAre(21));
  EXPECT_THAT(stores_->ReadSamples("silent", {day, day + 24h}).value(), IsEmpty());
  EXPECT_EQ(cold().NewestDay().value(), day);
  ASSERT_TRUE(cold().Expire(day + 25h, [] { return true; }));
  EXPECT_THAT(means({day, day + 24h}), IsEmpty());
}

TEST_F(StoreContract, AFileReadsTheSameBeforeAndAfterItIsRetiredUntilItExpires) {
  const std::string bytes = Awkward() + std::string(3 << 20, 'x');
  ASSERT_TRUE(stores_->PutFile("runs/r/output.log", bytes, now_));
  ASSERT_TRUE(stores_->PutFile("runs/r/empty", "", now_ + 2h));
  EXPECT_TRUE(stores_->ReadFile("runs/r/output.log") == bytes);

  ASSERT_TRUE(stores_->RetireFile("runs/r/output.log", now_));
  EXPECT_FALSE(std::filesystem::exists(config_.data + "/runs/r/output.log"));
  EXPECT_TRUE(stores_->ReadFile("runs/r/output.log") == bytes);

  ASSERT_TRUE(cold().Expire(now_ + 1h, [] { return true; }));
  EXPECT_EQ(stores_->ReadFile("runs/r/output.log").error().kind, ErrorKind::kNotFound);
  EXPECT_EQ(stores_->ReadFile("runs/r/empty"), "");
  ASSERT_TRUE(stores_->DeleteFile("runs/r/empty"));
  EXPECT_EQ(stores_->ReadFile("runs/r/empty").error().kind, ErrorKind::kNotFound);
}

}  // namespace
}  // namespace walkdown
