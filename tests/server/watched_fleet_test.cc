// A simulated fleet whose samples reach the server only through a stand-in for the query API.
#include <regex>

#include "base/text.h"
#include "server/watch/prometheus_watch.h"
#include "support/live.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

class QueryApi {
 public:
  void Store(const std::string& snappy) {
    const SampleBatch batch = DecodeRemoteWrite(Decompress("snappy", snappy, 1U << 30U).value()).value();
    for (const SampleBatch::Series& series : batch.series) {
      const std::string name(LabelsOf(series.key).value().Get({"__name__"}));
      std::ranges::copy(batch.Of(series), std::back_inserter(metrics_[name][std::string(series.key)]));
    }
  }

  Result<HttpResponse> Answer(const HttpRequest& request) {
    if (down) return HttpResponse{.status = 503};
    Json data = Json::array();
    if (!request.path.ends_with("/values")) {
      data = {{"result", Select(request.form.at(0).second, ParseDouble(request.form.at(1).second).value())}};
    } else {
      for (const auto& [name, series] : metrics_) data.push_back(name);
    }
    return HttpResponse{200, Json{{"status", "success"}, {"data", data}}.dump()};
  }

  bool down = false;
  std::set<std::string> of_every_host;  // The metrics that were asked for in each way.
  std::set<std::string> of_some_hosts;

 private:
  static std::string PatternOf(const std::string& query, const std::string& label) {
    const std::string_view quoted = Before(After(query, label + "=~\""), "\"");
    return Json::parse(fmt::format(R"("{}")", quoted));
  }

  Json Select(const std::string& query, double to) {
    const double from = to - Seconds(ParseDuration(Before(After(query, "}["), "]")).value());
    const std::string names = PatternOf(query, "__name__");
    const std::string targets = WithoutPrefix(PatternOf(query, "instance"), "(?i)");
    const std::regex wanted(targets);
    Json result = Json::array();
    for (const std::string_view name : Split(names, '|')) {
      (targets.empty() ? of_every_host : of_some_hosts).emplace(name);
      for (const auto& [key, samples] : metrics_[std::string(name)]) {
        const Labels labels = LabelsOf(key).value();
        if (!targets.empty() && !std::regex_match(std::string(labels.Get({"instance"})), wanted)) continue;
        Json& series = result.emplace_back(Json{{"values", Json::array()}});
        for (const auto& [label, value] : labels.pairs) series["metric"][std::string(label)] = value;
        for (const Sample& sample : samples) {
          if (const double second = Seconds(sample.time().time_since_epoch()); second > from && second <= to)
            series["values"].push_back({second, fmt::format("{}", sample.value)});
        }
      }
    }
    return result;
  }

  std::map<std::string, std::map<std::string, std::vector<Sample>>> metrics_;
};

class WatchedFleet : public Live {
 protected:
  static constexpr SimSeconds kOnset = 300;

  void Begin(const CauseId& cause) {
    Configure({});
    counters_.clear();
    api_ = {};
    fleet_.emplace(
        Scenario{.hosts = 2, .gpus_per_host = 2, .faults = {cause}, .onset = kOnset, .start = now() + 1s},
        LiveOptions{.scrape_seconds = 15}, counters_);
  }

  void Connect() {
    watch_.emplace(
        server_->monitor(),
        PrometheusApi{"prometheus", std::bind_front(&QueryApi::Answer, &api_), [](Duration) {}},
        [this](const SampleBatch& batch) { return server_->monitor().WriteLabelled(batch, now()); });
    server_->monitor().stores.watched = &*watch_;
  }

  void Watch(Duration length) {
    Time due;
    for (const Time end = now() + length; now() < end; server_->Tick()) {
      server_->now = fleet_->now();
      fleet_->Step([&](const LiveMessage& message) {
        if (message.target == "/api/v1/write") {
          api_.Store(message.body);
        } else if (!message.target.empty()) {
          server_->Post(message.target, message.body);
        }
      });
      while (now() >= due) due = now() + watch_->Poll(now());
    }
  }

  QueryApi api_;
  std::optional<PrometheusWatch> watch_;
};

TEST_F(WatchedFleet, OpensTheIncidentsOfRemoteWriteAcrossARestart) {
  for (const CauseId& cause : {"storage.slow"_cause, "gpu.thermal"_cause}) {
    Begin(cause);
    Play(8min);
    const std::vector<std::string> sent = Listed();
    ASSERT_THAT(sent, ElementsAre(HasSubstr(std::string(cause.name()))));

    Begin(cause);
    Connect();
    Watch(310s);
    server_->Crash();
    Connect();
    Watch(170s);

    EXPECT_EQ(Listed(), sent);
  }
}

TEST_F(WatchedFleet, ReadsWhatNoDetectorWatchesOnlyForADiagnosisAndSaysWhenItCannot) {
  Begin("gpu.thermal"_cause);
  Connect();
  Watch(280s);

  EXPECT_THAT(api_.of_some_hosts, Contains("node_disk_reads_completed_total"));
  EXPECT_THAT(api_.of_every_host, Not(Contains("node_disk_reads_completed_total")));
  EXPECT_EQ(Ask("/api/v1/explain?job=4471")["verdict"], "healthy");
  api_.down = true;
  const Json blind = Ask("/api/v1/explain?job=4471");
  EXPECT_EQ(blind["verdict"], "inconclusive");
  EXPECT_THAT(blind.dump(), HasSubstr("metrics were not read"));
}

}  // namespace
}  // namespace walkdown
