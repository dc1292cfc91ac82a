#include "sources/bundle.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/redact.h"
#include "base/text.h"
#include "formats/job/signature.h"
#include "formats/tree.h"
#include "sources/archive.h"

/// @formats A bundle
/// - Text in a known format, and each Prometheus answer, has its lines at their own numbers, redacted, in
///   UTF-8 and without colour codes.
/// - A file in no known format, or one that was refused, has only its name, in the manifest.
/// - A command in a transcript whose output is in no known format has its prompt, its name, and an empty line
///   for each line of output that is not a date.
/// - A packet capture has its sFlow, IPFIX and NetFlow packets. The others are empty.
/// - The last member, `walkdown-bundle.json` (`walkdown.bundle/1`), has the original paths, the problems met,
///   and the flags that decide the verdict.

namespace walkdown::inline sources {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kSchema = "walkdown.bundle/1";

// Safe to unpack anywhere. The file's own name stays last, since a rank or an interface may be read from it.
std::string MemberName(const SourceReport& source) {
  // What a walkdown server gives is in the observation stream's format.
  if (source.queried && source.formats == std::vector<std::string>{"server"})
    return MemberName({.path = source.path});
  if (source.queried)
    return fmt::format("prometheus/{}.json", source.path.substr(0, source.path.find_first_of("{[")));
  // The manifest is redacted, and must still name the member.
  const std::string path = Redact(source.path);
  std::vector<std::string> components;
  for (const std::string_view component : Split(path, '/')) {
    if (component.empty() || component == "." || component == "..") continue;
    std::ranges::replace_if(
        components.emplace_back(component), [](char c) { return c < ' ' || c > '~' || c == '\\'; }, '_');
  }
  return components.empty() ? "unnamed" : Join(components, "/");
}

Time TimeFrom(Value microseconds, Time otherwise) {
  const Time time(Duration(microseconds.Integer().value_or(otherwise.time_since_epoch().count())));
  return std::clamp(time, Interval{}.from, Interval{}.to);
}

void Adopt(Value manifest, Question& question) {
  const auto fill = [&](std::string& field, std::string_view key) {
    if (field.empty()) field = manifest[key].Text();
  };
  if (question.job.empty() && question.focus.empty()) {
    fill(question.job, "job");
    if (!question.attempt) question.attempt = ParseInt(manifest["attempt"].Text());
    fill(question.focus, "focus");
    question.asked = {TimeFrom(manifest["from_us"], question.asked.from),
                      TimeFrom(manifest["to_us"], question.asked.to)};
  }
  fill(question.host, "host");
  fill(question.timezone, "timezone");
  question.today = TimeFrom(manifest["today_us"], question.today);
  if (manifest["site_rules"].Integer() == 1 && SiteSignaturesInUse() == nullptr)
    question.notes.emplace_back("This bundle was made with a site's rules. Give the same file with --rules.");
  for (const Value note : manifest["notes"].Items()) {
    if (std::ranges::count(question.notes, note.Text()) == 0) question.notes.push_back(note.Text());
  }
}

// What went wrong around a source, such as a cut archive or a failed query, is not in its bytes.
void Restore(Value entry, Observations& source) {
  SourceReport& report = source.report;
  report.path = entry["path"].Text();
  report.queried = entry["queried"].Integer() == 1;
  report.is_text = report.is_text || entry["text"].Integer() == 1;
  report.cut_short = report.cut_short || entry["cut_short"].Integer() == 1;
  if (report.formats.empty() && entry["member"].Text().empty()) {
    for (const Value format : entry["formats"].Items()) report.formats.push_back(format.Text());
  }
  source.location = entry["location"].Text();
  for (const SourceStatus status :
       {SourceStatus::kPartial, SourceStatus::kUnrecognised, SourceStatus::kRefused}) {
    if (entry["status"].Text() != ToString(status)) continue;
    report.status = status;
    report.problems.clear();
    for (const Value problem : entry["problems"].Items())
      report.problems.push_back(
          {static_cast<std::uint32_t>(problem["line"].Integer().value_or(0)), problem["message"].Text()});
  }
}

Result<void> Open(const Observations& index, Case& read, std::vector<Observations>& baseline) {
  const std::string& path = index.report.path;
  const Result<Tree> manifest = ParseJson(index.bundle);
  if (!manifest) return Failure(ErrorKind::kMalformed, manifest.error().message, path);
  if (const std::string schema = manifest->Root()["schema"].Text(); schema != kSchema)
    return Failure(ErrorKind::kMalformed,
                   fmt::format("{} was written by a newer walkdown: upgrade to replay it", Excerpt(schema)),
                   path);
  Adopt(manifest->Root(), read.question);
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::multimap<std::string, Observations> unclaimed;
  for (Observations& source : std::exchange(read.sources, {})) {
    std::string key = source.report.path;
    unclaimed.emplace(std::move(key), std::move(source));
  }
  for (const Value entry : manifest->Root()["sources"].Items()) {
    auto member = unclaimed.extract(folder + entry["member"].Text());
    Observations source = member ? std::move(member.mapped()) : Refused({}, "it is missing from the bundle");
    Restore(entry, source);
    (entry["baseline"].Integer() == 1 ? baseline : read.sources).push_back(std::move(source));
  }
  for (auto& [name, source] : unclaimed) read.sources.push_back(std::move(source));
  return {};
}

}  // namespace

void BundleWriter::Add(const Observations& source, std::string_view bytes, bool of_baseline) {
  if (bytes.empty()) {
    entries_.push_back({"", source.location, source.report, of_baseline});
    return;
  }
  const std::string_view folder = of_baseline ? "baseline" : "sources";
  std::string member = fmt::format("{}/{}", folder, MemberName(source.report));
  if (!members_.insert(member).second)
    member = fmt::format("{}-{}/{}", folder, entries_.size(), MemberName(source.report));
  archive_.Add(member, bytes);
  entries_.push_back({member, source.location, source.report, of_baseline});
}

Result<std::string> BundleWriter::Finish(const Question& question) {
  Json sources = Json::array();
  for (const Entry& entry : entries_) {
    Json problems = Json::array();
    for (const Problem& problem : entry.report.problems)
      problems.push_back({{"line", problem.line}, {"message", problem.message}});
    sources.push_back({{"member", entry.member},
                       {"path", entry.report.path},
                       {"location", entry.location},
                       {"baseline", entry.of_baseline},
                       {"queried", entry.report.queried},
                       {"text", entry.report.is_text},
                       {"cut_short", entry.report.cut_short},
                       {"formats", entry.report.formats},
                       {"status", ToString(entry.report.status)},
                       {"problems", problems}});
  }
  const Json manifest{{"schema", kSchema},
                      {"job", question.job},
                      {"attempt", question.attempt ? Json(*question.attempt) : Json()},
                      {"host", question.host},
                      {"focus", question.focus},
                      {"timezone", question.timezone},
                      {"from_us", question.asked.from.time_since_epoch().count()},
                      {"to_us", question.asked.to.time_since_epoch().count()},
                      {"today_us", question.today.time_since_epoch().count()},
                      {"notes", question.notes},
                      {"site_rules", SiteSignaturesInUse() != nullptr},
                      {"sources", sources}};
  archive_.Add("walkdown-bundle.json",
               Redact(manifest.dump(2, ' ', true, Json::error_handler_t::replace)) + "\n");
  return archive_.Finish();
}

Result<std::vector<Observations>> OpenBundles(Case& read) {
  std::vector<Observations> baseline;
  // A bundle may have been made from a bundle. The outer one has the shorter path.
  const auto outermost = [](const Observations& source) {
    return std::pair(source.bundle.empty(), source.report.path.size());
  };
  while (!read.sources.empty()) {
    const auto found = std::ranges::min_element(read.sources, {}, outermost);
    if (found->bundle.empty()) break;
    const Observations index = std::move(*found);
    read.sources.erase(found);
    TRY(Open(index, read, baseline));
  }
  return baseline;
}

}  // namespace walkdown::inline sources
