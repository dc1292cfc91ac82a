#include "check/judging.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/host_fs.h"
#include "base/host_list.h"
#include "diagnose/localise/node_profile.h"
#include "formats/stream/splice.h"
#include "model/observations/jobs_output.h"
#include "sources/case.h"
#include "sources/files.h"

namespace walkdown::inline check {
namespace {

Observations AsPeer(Observations source, const std::set<std::string>& checked) {
  const auto of_checked = [&](const auto& record) {
    return checked.contains(ShortHostName(source.ref(record.subject).device));
  };
  std::erase_if(source.attributes, of_checked);
  std::erase_if(source.speeds, of_checked);
  // A rate is a setting, and any other series would be judged.
  std::erase_if(source.series, [&](const RawSeries& series) {
    return (series.signal != Signal::kLinkRate && series.signal != Signal::kNvlinkSpeed) ||
           of_checked(series);
  });
  Observations kept{.report = std::move(source.report),
                    .location = std::move(source.location),
                    .refs = std::move(source.refs),
                    .ref_lines = std::move(source.ref_lines),
                    .aliases = std::move(source.aliases),
                    .attributes = std::move(source.attributes),
                    .cables = std::move(source.cables),
                    .uplinks = std::move(source.uplinks),
                    .spec = std::move(source.spec)};
  kept.speeds = std::move(source.speeds);
  for (const RawSeries& series : source.series) {
    kept.series.push_back({series.subject, series.signal, series.variant});
    kept.series.back().Append({}, series.values.back(), LineOf(series.lines, series.values.size() - 1));
  }
  std::erase_if(kept.attributes,
                [&](const auto& one) { return kept.ref(one.subject).kind >= RefKind::kProcess; });
  DropUnusedRefs(kept);
  return kept;
}

}  // namespace

Result<std::vector<Observations>> ReadSpec(const std::string& path, const std::string& root) {
  const HostFs fs(root);
  std::vector<Observations> read;
  if (path.empty() && !fs.Exists(std::string(kUsualSpec))) return read;
  const std::vector paths{path.empty() ? fs.Path(kUsualSpec) : path};
  TRY(ReadPaths(paths, {.source = [&](Observations source) { read.push_back(std::move(source)); }}));
  for (const Observations& source : read) {
    if (!source.report.formats.empty() && !source.report.problems.empty()) {
      const auto& [line, message] = source.report.problems.front();
      return std::unexpected(Error{.source = source.report.path, .line = line, .message = message});
    }
    if (source.spec.empty())
      return Failure(ErrorKind::kMalformed, "it is not a spec; `walkdown check --write-spec` writes one",
                     source.report.path);
  }
  return read;
}

Result<Evidence> ResolveResults(const ResultFiles& files, std::vector<Observations> others, Time now) {
  Case read{.sources = ReadResults(files), .question = {.today = now}};
  std::set<std::string> checked;
  for (const auto& [path, bytes] : files) checked.insert(ShortHostName(HostOfResult(path)));
  for (Observations& source : others) {
    if (checked.contains(ShortHostName(HostOfResult(source.report.path))) || IsJobsOutput(source.report))
      continue;
    if (Observations peer = AsPeer(std::move(source), checked);
        HasRecords(peer) || !peer.report.problems.empty())
      read.sources.push_back(std::move(peer));
  }
  return ResolveCase(std::move(read));
}

std::string SpecOf(const Evidence& evidence, PartIndex host) {
  nlohmann::ordered_json spec{{"schema", kSpecSchema}};
  const NodeProfile profile = ProfilesOfNodes(evidence)[host];
  for (const auto& [key, entry] : profile) {
    const SpecKeyInfo& info = kSpecKeys.at(static_cast<std::size_t>(entry.key));
    nlohmann::ordered_json& field = spec[std::string(info.field)];
    nlohmann::ordered_json& value = info.has_names ? field[entry.name] : field;
    if (info.is_text) {
      value = entry.text;
    } else if (entry.number == std::floor(entry.number)) {
      value = static_cast<std::int64_t>(entry.number);
    } else {
      value = std::round(entry.number * 100) / 100;
    }
  }
  return spec.dump(2, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace walkdown::inline check
