#include "runs/test_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace walkdown::inline runs {
namespace {

constexpr std::string_view kSchema = "walkdown.run/1";
constexpr auto kStates = std::to_array<std::string_view>({"unfinished", "passed", "failed"});

void EachPlainField(auto& run, const auto& field) {
  field("id", run.id);
  field("test", run.test);
  field("command_hash", run.command_hash);
  field("host", run.host);
  field("ci_job_id", run.ci_job_id);
  field("test_run_id", run.test_run_id);
  field("commit", run.commit);
  field("branch", run.branch);
  field("commit_url", run.commit_url);
  field("ci_url", run.ci_url);
  field("trace_id", run.trace_id);
  field("span_id", run.span_id);
  field("seconds", run.seconds);
  field("ending", run.ending);
  field("anomalous", run.anomalous);
  field("accepted", run.accepted);
  field("hardware", run.hardware);
  field("environment", run.environment);
  field("gpus", run.gpus);
  field("failed_cases", run.failed_cases);
  field("conditions", run.conditions);
  field("parts", run.parts);
  field("spans", run.spans);
  field("notes", run.notes);
  field("files", run.files);
}

Result<TestRun> RunFrom(const nlohmann::json& json, std::string& place) {
  if (json.at("schema") != kSchema)
    return Failure(ErrorKind::kMalformed,
                   fmt::format("expected {}, found {}", kSchema, Excerpt(json.at("schema").dump())), place);
  TestRun run;
  EachPlainField(run, [&](const char* name, auto& into) {
    place = name;
    if (json.contains(name)) json.at(name).get_to(into);
  });
  run.start = FromUnixSeconds(json.at(place = "start_unix").get<double>());
  const auto* const state = std::ranges::find(kStates, json.at(place = "state").get<std::string>());
  if (state == kStates.end())
    return Failure(ErrorKind::kMalformed, "expected unfinished, passed or failed", place);
  run.state = static_cast<RunState>(state - kStates.begin());
  for (const auto& [name, figure] : json.at(place = "figures").items()) {
    const nlohmann::json& higher = figure.at("higher_is_better");
    run.figures[name] = {figure.at("value"), figure.at("unit"),
                         higher.is_null() ? std::nullopt : std::optional(higher.get<bool>()),
                         figure.at("resolution")};
  }
  if (!IsRunId(run.id)) return Failure(ErrorKind::kMalformed, "expected letters, digits and dashes", "id");
  if (run.test.empty()) return Failure(ErrorKind::kMalformed, "expected a name", "test");
  // They become links.
  for (std::string* const url : {&run.commit_url, &run.ci_url}) {
    if (!url->starts_with("https://") && !url->starts_with("http://")) url->clear();
  }
  return run;
}

}  // namespace

std::string_view ToString(RunState state) { return kStates.at(static_cast<std::size_t>(state)); }

std::string condition::NvlinkAbove(int twentieths) {
  return fmt::format("nvlink_seconds_above_{}", 5 * twentieths);
}

std::optional<double> TestRun::Condition(const std::string& name) const {
  const auto found = conditions.find(name);
  return found == conditions.end() ? std::nullopt : std::optional(found->second);
}

Result<void> Accept(TestRun& run) {
  if (run.state != RunState::kPassed)
    return Failure(ErrorKind::kUsage, "it did not pass, so its figures cannot be a baseline",
                   "run " + run.id);
  run.accepted = true;
  return {};
}

bool IsRunId(std::string_view id) {
  return !id.empty() && id.size() <= 64 &&
         std::ranges::all_of(id, [](char c) { return IsAlphanumeric(c) || c == '-'; });
}

std::string ManifestOf(const TestRun& run) {
  nlohmann::json json{{"schema", kSchema},
                      {"start", Rfc3339(run.start)},
                      {"start_unix", Seconds(run.start.time_since_epoch())},
                      {"state", ToString(run.state)},
                      {"figures", nlohmann::json::object()}};
  EachPlainField(run, [&](const char* name, const auto& value) { json[name] = value; });
  for (const auto& [name, figure] : run.figures) {
    json["figures"][name] = {
        {"value", figure.value},
        {"unit", figure.unit},
        {"higher_is_better",
         figure.higher_is_better ? nlohmann::json(*figure.higher_is_better) : nlohmann::json()},
        {"resolution", figure.resolution}};
  }
  return json.dump(1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

Result<TestRun> ParseManifest(const std::string& json) {
  std::string place = "schema";
  try {
    return RunFrom(nlohmann::json::parse(json), place);
  } catch (const nlohmann::json::parse_error& failure) {
    return Failure(ErrorKind::kMalformed,
                   fmt::format("the JSON is cut short or invalid at byte {}", failure.byte));
  } catch (const nlohmann::json::exception& failure) {
    return Failure(ErrorKind::kMalformed, Excerpt(After(failure.what(), "] "), 200), place);
  }
}

}  // namespace walkdown::inline runs
