#include "support/command_line.h"

namespace walkdown {
namespace {

class CardinalityCommand : public CommandLine {
 protected:
  // Two GPUs with three NVLinks each.
  std::string SavePage() const {
    std::string page;
    for (int gpu = 0; gpu < 2; ++gpu) {
      const std::string labels = fmt::format(R"(hostname="n1",gpu="{0}",gpu_uuid="GPU-{0}")", gpu);
      page += fmt::format("walkdown_gpu_power_watts{{{}}} 300\n", labels);
      for (int link = 0; link < 3; ++link)
        page += fmt::format("walkdown_nvlink_bytes_total{{{},nvlink_id=\"{}\"}} 1\n", labels, link);
    }
    return Save("page.txt", page);
  }
  std::string Complaint(const std::string& settings) {
    EXPECT_EQ(Run({"cardinality", SavePage(), "--config", Save("c.yml", "cardinality: " + settings)}), 2);
    return err_;
  }
};

TEST_F(CardinalityCommand, CountsMetricsLabelsAndWhatEachPresetLeaves) {
  const Json costs =
      RunJson({"cardinality", SavePage(), "--config", Save("c.yml", "cardinality: {budget: 5}")});
  EXPECT_EQ(costs["series"], 8);
  EXPECT_EQ(costs["gpus"], 2);
  EXPECT_EQ(costs["preset"], "none");
  EXPECT_EQ(costs["metrics"][0], (Json{{"name", "walkdown_nvlink_bytes_total"}, {"series", 6}}));
  EXPECT_EQ(costs["labels"][0],
            (Json{{"name", "nvlink_id"}, {"values", 3}, {"series", 6}, {"saved_if_dropped", 4}}));
  EXPECT_EQ(costs["labels"][1]["saved_if_dropped"], 0);
  std::vector<std::string> presets;
  for (const Json& one : costs["presets"])
    presets.push_back(fmt::format("{} {} {:.0f}", one["name"].get<std::string>(), one["series"].get<int>(),
                                  one["samples_per_second"].get<double>() * 60));
  EXPECT_THAT(presets, ElementsAre("none 8 32", "30s 8 16", "60s 8 8", "60s-pruned 6 6", "configured 5 20"));
  EXPECT_EQ(costs["presets"][4]["shed"],
            Json::parse(R"([{"name": "walkdown_nvlink_bytes_total", "series": 3}])"));
}

TEST_F(CardinalityCommand, TheFleetsSizeChoosesAPreset) {
  for (const auto& [gpus, preset] :
       std::map<int, std::size_t>{{99, 0}, {100, 1}, {1000, 1}, {1001, 2}, {10000, 2}, {10001, 3}}) {
    const Json presets = RunJson({"cardinality", SavePage(), "--config",
                                  Save("c.yml", fmt::format("cardinality: {{gpus: {}}}", gpus))})["presets"];
    EXPECT_EQ(presets.back()["samples_per_second"], presets[preset]["samples_per_second"]) << gpus;
  }
}

TEST_F(CardinalityCommand, PrintsTheHashOfAValue) {
  const std::string config = Save("c.yml", "cardinality: {hash: {commit: 65536}}");
  EXPECT_EQ(RunJson({"cardinality", "--config", config, "--hash", "commit="})["hash"], "h94c2");
  EXPECT_EQ(Run({"cardinality", "--config", config, "--hash", "branch=main"}), 2);
  EXPECT_THAT(err_, HasSubstr("a label under cardinality.hash"));
}

TEST_F(CardinalityCommand, NamesABadSettingOrPage) {
  EXPECT_THAT(Complaint("{drop: [le]}"), HasSubstr("c.yml:1:22: series that differ in le cannot be merged"));
  EXPECT_THAT(Complaint("{drop: [rank], info: [rank]}"), HasSubstr("rank has a rule already"));
  EXPECT_THAT(Complaint("{interval: 10m}"), HasSubstr("from 1s to 4m"));
  EXPECT_THAT(Complaint("{preset: 45s}"), HasSubstr("expected one of none, 30s, 60s, 60s-pruned"));
  EXPECT_THAT(Complaint("{keep: {load: median}}"), HasSubstr("expected one of mean"));
  EXPECT_THAT(Complaint("{hash: {commit: 0}}"), HasSubstr("c.yml:1:30"));
  EXPECT_EQ(Run({"cardinality", Save("bad.txt", "load 1\nload{a=\"b} 2\n")}), 2);
  EXPECT_THAT(err_, HasSubstr("bad.txt:2"));
  EXPECT_EQ(Run({"cardinality", Save("empty.txt", "")}), 2);
  EXPECT_THAT(err_, HasSubstr("no series"));
}

}  // namespace
}  // namespace walkdown
