// Each kind of data that commit 8b70914 wrote, with what its own binary answered about it.
// write_released.py made the archive, which is never written again.
#include <absl/strings/str_replace.h>
#include <xxhash.h>

#include "export/spool/sender.h"
#include "formats/stream/stream.h"
#include "process/command.h"
#include "support/command_line.h"
#include "support/live.h"

namespace walkdown {
namespace {

Json Rewritten(const Json& json, const std::string& from, const std::string& to) {
  return Json::parse(absl::StrReplaceAll(json.dump(), {{from, to}}));
}

// Each value of `old` is in `now`, at the same place. Fields may have been added.
void ExpectAllOf(const Json& old, const Json& now, const std::string& what) {
  const Json values = now.flatten();
  const Json wanted = old.flatten();
  for (const auto& [place, value] : wanted.items()) {
    EXPECT_EQ(values.value(place, Json()), value) << what << " " << place;
  }
}

// What a verdict accuses. Its wording, and the causes that it checks, have moved on.
Json Accusations(const Json& verdict) {
  Json accused{verdict["verdict"], verdict["job"], verdict["drain"]};
  for (const Json& finding : verdict["findings"])
    accused.push_back(
        {finding["role"], finding["cause"], finding["part"], finding["onset"], finding["chain"]});
  return accused;
}

// Their order has no meaning.
Json WithPartsById(Json inspected) {
  Json parts;
  for (const Json& part : inspected["parts"]) parts[part["id"].get<std::string>()] = part;
  inspected["parts"] = parts;
  return inspected;
}

// Every sample, and the place of every record.
std::multiset<std::string> ContentOf(const std::string& stream) {
  std::multiset<std::string> content;
  const StreamBatch batch = DecodeBatch(stream).value();
  for (const Observations& source : batch.sources) {
    if (source.report.path == kQuestionSource) continue;
    for (const RawSeries& series : source.series) {
      for (std::size_t i = 0; i < series.times.size(); ++i)
        content.insert(fmt::format("{} signal {} at {}: {}", source.ref(series.subject).device,
                                   static_cast<int>(series.signal), Milliseconds(series.times[i]),
                                   series.values[i]));
    }
    ForEachKind(
        [&](KindOfRecord kind, const auto& records) {
          for (const auto& record : records)
            content.insert(fmt::format("{}:{} kind {}", source.report.path, record.line, kind.field));
        },
        source);
  }
  return content;
}

class WrittenEarlier : public CommandLine {
 protected:
  void SetUp() override {
    CommandLine::SetUp();
    ASSERT_EQ(RunCommand({"tar", "-xf", std::string(WALKDOWN_SOURCE_DIR) + "/tests/store/8b70914.tar.gz",
                          "-C", folder_},
                         1min)
                  .probe.status,
              ProbeStatus::kOk);
    noted_ = Json::parse(Load("answers.json"));
    server_.now = At(noted_["time"].get<std::string>());
  }

  Json Ask(const std::string& target) { return Json::parse(server_.Get(target).body); }

  void ExpectObservations(const std::string& name, const std::string& query) {
    const std::multiset<std::string> old = ContentOf(Load(name + ".observations"));
    EXPECT_THAT(old, Not(IsEmpty())) << name;
    EXPECT_THAT(ContentOf(server_.Get("/api/v1/observations?" + query).body), ::testing::ContainerEq(old))
        << name;
  }

  Json noted_;
  BenchServer server_;
};

TEST_F(WrittenEarlier, ADataFolderOpensWholeAndAgainOnceItIsMigrated) {
  const Json& old = noted_["server"];
  for (const std::string& name : NamesIn(server_.folder())) Remove(server_.folder() + "/" + name);
  fs::copy(folder_ + "/data", server_.folder(), fs::copy_options::recursive);

  for (int start = 0; start < 2; ++start) {
    server_.Crash();

    for (const auto& [target, answer] : old["answers"].items())
      ExpectAllOf(Rewritten(answer, old["url"].get<std::string>(), "http://server"), Ask(target), target);
    for (const auto& [target, verdict] : old["verdicts"].items())
      EXPECT_EQ(Accusations(Ask(target)), Accusations(verdict)) << target;
    for (const auto& [name, query] : old["streams"].items()) ExpectObservations(name, query);
    EXPECT_THAT(server_.Get("/metrics").body, HasSubstr("\nwalkdown_store_damage_total 0\n"));
  }
}

TEST_F(WrittenEarlier, ASpoolIsSentOnFromWhereEachDestinationWas) {
  const Json& old = noted_["spool"];
  const auto reader = [](const std::string& url) {
    return Spool::Reader{fmt::format("walkdown-{:016x}", XXH3_64bits(url.data(), url.size())),
                         [](BatchKind kind) { return Takes(Protocol::kWalkdown, kind); }};
  };
  const std::unique_ptr<Spool> spool =
      Spool::Open(folder_ + "/spool", 1 << 24, {reader(old["away"]), reader(old["prompt"])}).value();
  const HttpSend send = [&](const HttpRequest& request) {
    HttpCall call = CallTo("POST", request.path, request.body);
    call.headers["content-encoding"] = "zstd";
    const HttpReply reply = server_.Call(call);
    EXPECT_LT(reply.status, 300) << reply.body;
    return HttpResponse{.status = reply.status};
  };
  Sender sender(
      Protocol::kWalkdown, "server", send, *spool, 0, [&] { return server_.now; }, [](const std::string&) {});

  EXPECT_THAT(spool->Next(1), IsEmpty());
  while (sender.SendNext() == 0s) continue;

  EXPECT_EQ(spool->status().damaged_bytes, 0);
  EXPECT_THAT(spool->checkpoints(), Not(IsEmpty()));
  ExpectObservations("spooled", old["query"]);
  EXPECT_EQ(Accusations(Ask("/api/v1/explain?" + old["query"].get<std::string>())),
            Accusations(old["verdict"]));
  EXPECT_THAT(server_.Get("/api/v1/explain?job=7").body, HasSubstr("unspecified launch failure"));
}

TEST_F(WrittenEarlier, ABundleACollectedArchiveAndARankFileOpenWhole) {
  for (const auto& [name, verdict] : noted_["files"]["verdicts"].items())
    EXPECT_EQ(Accusations(RunJson({"explain", folder_ + "/" + name})), Accusations(verdict)) << name;
  for (const auto& [name, old] : noted_["files"]["inspected"].items()) {
    const Json now = Rewritten(RunJson({"inspect", folder_ + "/" + name}), folder_ + "/", "");
    ExpectAllOf(WithPartsById(Rewritten(old, "megatron-log", "job-log")), WithPartsById(now), name);
  }
}

TEST_F(WrittenEarlier, TestRunsAreComparedAsBefore) {
  const Json now = RunJson({"compare", "--test", "allreduce", "--runs", folder_ + "/runs"});

  for (const char* const field : {"verdict", "run", "baseline_runs", "figures", "notes"})
    ExpectAllOf(noted_["files"]["compared"][field], Rewritten(now[field], folder_ + "/", ""), field);
}

}  // namespace
}  // namespace walkdown
