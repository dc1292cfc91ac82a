#include "server/watch/prometheus_watch.h"

#include "base/text.h"
#include "server/scraper.h"
#include "support/live.h"

namespace walkdown {
namespace {

// A server with one GPU's power, every five seconds from `first_`.
class Watching : public Live {
 protected:
  void SetUp() override { Restart(); }
  void Restart() {
    watch_.emplace(server_->monitor(),
                   PrometheusApi{"prometheus", std::bind_front(&Watching::Answer, this), [](Duration) {}},
                   [this](const SampleBatch& batch) -> Result<Receipt> {
                     for (const Sample& sample : batch.samples) ++written_[sample.time()];
                     return Receipt();
                   });
  }
  void Watch(Duration length) {
    for (const Time end = now() + length; now() < end;) server_->now += watch_->Poll(now());
  }
  void ExpectAllUpTo(Time last) {
    for (Time time = first_; time <= last; time += 5s) ASSERT_TRUE(written_.contains(time)) << Rfc3339(time);
  }

  Time first_ = std::chrono::floor<std::chrono::minutes>(now()) - 10min;
  bool down_ = false;
  Duration lag_{};
  Duration longest_range_ = 1h;
  std::map<Time, int> written_;

 private:
  Result<HttpResponse> Answer(const HttpRequest& request) {
    if (down_) return HttpResponse{.status = 503};
    if (request.path.ends_with("/values"))
      return HttpResponse{200,
                          R"({"status": "success", "data": ["DCGM_FI_DEV_POWER_USAGE", "go_goroutines"]})"};
    const std::string& query = request.form.at(0).second;
    EXPECT_THAT(query, Not(HasSubstr("go_goroutines")));
    const Duration range = ParseDuration(Before(After(query, "["), "]")).value();
    if (range > longest_range_) return HttpResponse{422, R"({"error": "would load too many samples"})"};
    const Time to = FromUnixSeconds(ParseDouble(request.form.at(1).second).value());
    Json values = Json::array();
    for (Time time = first_; time <= std::min(to, now() - lag_); time += 5s) {
      if (time > to - range) values.push_back({time.time_since_epoch() / 1s, "600"});
    }
    const Json series{{"metric", {{"__name__", "DCGM_FI_DEV_POWER_USAGE"}, {"gpu", "0"}}},
                      {"values", values}};
    return HttpResponse{200, Json{{"data", {{"result", Json::array({series})}}}}.dump()};
  }

  std::optional<PrometheusWatch> watch_;
};

TEST_F(Watching, WritesEachSampleOnceThroughAnOutage) {
  Watch(2min);
  down_ = true;
  Watch(17min);
  down_ = false;
  Watch(1min);

  ExpectAllUpTo(now() - 15s);
  EXPECT_THAT(written_, Each(::testing::Pair(::testing::_, 1)));
}

TEST_F(Watching, GoesOnFromItsWatermarkAfterALongStop) {
  Watch(2min);
  server_->now += 3h;
  server_->Crash();
  Restart();
  Watch(1min);

  ExpectAllUpTo(now() - 15s);
  EXPECT_EQ(written_.at(first_), 1);
}

TEST_F(Watching, LosesNothingOfAServerThatLagsOrLimitsItsQueries) {
  lag_ = 3min;
  longest_range_ = 1min;
  Watch(10min);

  ExpectAllUpTo(now() - lag_ - 15s);
}

TEST(Scraping, ASeriesOwnLabelsWinOnlyWhereTheyAreHonoured) {
  const auto key = [](bool honor) {
    return std::string(
        ReadScrapedPage(R"(up{instance="n1"} 1)", {{"instance", "p"}, {"job", "j"}}, Time(1h), honor)
            .value()
            .series.at(0)
            .key);
  };
  EXPECT_EQ(key(true), KeyOf({{{"__name__", "up"}, {"instance", "n1"}, {"job", "j"}}}));
  EXPECT_EQ(key(false),
            KeyOf({{{"__name__", "up"}, {"exported_instance", "n1"}, {"instance", "p"}, {"job", "j"}}}));
}

}  // namespace
}  // namespace walkdown
