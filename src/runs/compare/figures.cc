// Reads any of these:
//
//     {"step_seconds": 0.41, "tokens": {"value": 9100, "unit": "1/s", "higher_is_better": true}}
//     [{"name": "allreduce", "value": 3.1, "unit": "ms"}]
//     {"benchmarks": [{"name": "BM_Copy", "real_time": 81.2, "time_unit": "ns"}]}      Google Benchmark
//     {"benchmarks": [{"fullname": "test_a.py::test_copy", "stats": {"median": 0.2}}]}  pytest-benchmark
//     <testsuite><testcase classname="a" name="b" time="1.5"><failure/></testcase></testsuite>
#include "runs/compare/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "base/statistics.h"
#include "base/text.h"
#include "formats/tree.h"

namespace walkdown::inline runs {
namespace {

constexpr std::size_t kMostFigures = 2000;
// A test case's time holds its set-up, and whatever else the scheduler did.
constexpr double kCaseResolutionSeconds = 0.1;

std::optional<bool> HigherIsBetter(std::string_view name, std::string_view unit) {
  std::string words = Lower(fmt::format(" {} {} ", name, unit));
  std::ranges::replace_if(words, [](char c) { return !IsAlphanumeric(c) && c != '/'; }, ' ');
  if (ContainsAny(words, {"/s ", "/sec", " per s ", " per sec", "throughput", "bandwidth", "flops", "busbw",
                          " qps ", " tps ", " iops ", " gbps ", " mfu "}))
    return true;
  if (ContainsAny(words, {"time", "latency", "duration", "seconds", " s ", " sec ", " ms ", " us ", " ns ",
                          " ms/", " us/", " ns/"}))
    return false;
  return std::nullopt;
}

class FigureReader {
 public:
  explicit FigureReader(TestRun& run) : run_(run) {}

  void ReadJson(Value root) {
    if (root.Is(TreeNode::Type::kMap) && !root["benchmarks"].Is(TreeNode::Type::kList)) {
      for (const auto& [name, value] : root.Members()) Add(name, value);
      return;
    }
    for (const Value row : (root["benchmarks"] ? root["benchmarks"] : root).Items()) {
      if (row["run_type"].Text() == "aggregate") continue;
      const std::string name = row[row["fullname"] ? "fullname" : "name"].Text();
      if (row["real_time"])
        Add(name, row["real_time"].Number(), {.unit = row["time_unit"].Text(), .higher_is_better = false});
      if (row["stats"]) Add(name, row["stats"]["median"].Number(), {.unit = "s", .higher_is_better = false});
      if (row["value"]) Add(name, row);
    }
  }

  void ReadJunit(const pugi::xml_document& document) {
    for (const pugi::xpath_node& found : document.select_nodes("//testcase")) {
      const pugi::xml_node test = found.node();
      const std::string suite = test.attribute("classname").value();
      const std::string name = (suite.empty() ? "" : suite + ".") + test.attribute("name").value();
      const bool failed = !test.child("failure").empty() || !test.child("error").empty();
      if (failed && run_.failed_cases.size() < kMostFigures) run_.failed_cases.push_back(Excerpt(name, 200));
      found_ = true;
      if (failed || !test.child("skipped").empty()) continue;
      Add(name, ParseDouble(test.attribute("time").value()),
          {.unit = "s", .higher_is_better = false, .resolution = kCaseResolutionSeconds});
      for (const pugi::xml_node property : test.child("properties").children("property")) {
        const std::string own = property.attribute("name").value();
        Add(fmt::format("{}: {}", name, own), ParseDouble(property.attribute("value").value()),
            {.higher_is_better = HigherIsBetter(own, "")});
      }
    }
  }

  // Repetitions of one figure become their median.
  bool Finish() {
    for (const auto& [name, values] : values_) run_.figures[name].value = Median(values).value_or(0);
    if (left_out_ > 0)
      run_.notes.push_back(fmt::format("Only the first {} figures were kept.", kMostFigures));
    return found_;
  }

 private:
  void Add(const std::string& name, Value figure) {
    const Value value = figure.Is(TreeNode::Type::kMap) ? figure["value"] : figure;
    if (!value.Is(TreeNode::Type::kInteger) && !value.Is(TreeNode::Type::kReal)) return;
    const std::string unit = figure["unit"].Text();
    const std::optional<std::int64_t> stated = figure["higher_is_better"].Integer();
    Add(name, value.Number(),
        {.unit = unit, .higher_is_better = stated ? *stated != 0 : HigherIsBetter(name, unit)});
  }

  void Add(const std::string& name, std::optional<double> value, TestFigure figure) {
    if (!value || !std::isfinite(*value) || name.empty()) return;
    const std::string key = Excerpt(name, 200);
    found_ = true;
    if (run_.figures.size() >= kMostFigures && !run_.figures.contains(key)) {
      ++left_out_;
      return;
    }
    figure.unit = Excerpt(figure.unit);
    run_.figures[key] = std::move(figure);
    values_[key].push_back(*value);
  }

  TestRun& run_;
  std::map<std::string, std::vector<double>> values_;
  std::size_t left_out_ = 0;
  bool found_ = false;
};

}  // namespace

Result<void> ReadFigures(const std::string& path, const std::string& text, TestRun& into) {
  FigureReader reader(into);
  const std::string bare = WithoutPrefix(text, "\xEF\xBB\xBF");
  if (Trim(bare).starts_with('{') || Trim(bare).starts_with('[')) {
    const Result<Tree> tree = ParseJson(bare);
    if (!tree) return Failure(ErrorKind::kMalformed, tree.error().message, path);
    reader.ReadJson(tree->Root());
  } else {
    pugi::xml_document document;
    if (const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed)
      return std::unexpected(
          Error{.source = path,
                .line = 1 + static_cast<std::uint32_t>(std::ranges::count(
                                text.substr(0, static_cast<std::size_t>(parsed.offset)), '\n')),
                .message = fmt::format("expected JSON or JUnit: {}", parsed.description())});
    reader.ReadJunit(document);
  }
  if (!reader.Finish()) return Failure(ErrorKind::kMalformed, "it holds no figure and no test case", path);
  return {};
}

}  // namespace walkdown::inline runs
