// `doctor`, for a terminal and as JSON.
#include <fmt/format.h>

#include <map>
#include <set>

#include "base/host_list.h"
#include "base/text.h"
#include "report/json.h"
#include "report/json_values.h"
#include "report/page.h"
#include "report/terminal.h"

/// @formats The JSON of `doctor`
/// Its schema is `walkdown.doctor/1`. `window`, `notes[]` and `unread[]` are as in a verdict.
///
/// - `coverage` has `expected`, `seen` (with GPU telemetry), `missing[]` (`host`, `why`), `unexpected[]` and
///   `layers[]` (`layer`, `seen`, `missing[]`). The layers are `gpu`, `nvlink`, `nvlink_traffic`,
///   `sm_activity`, `correctable_ecc`, `host`, `nic`, `rdma_sequence`, `link_rate`, `credit_wait`, `switch`,
///   `optic`, `storage`, `clock` and `kernel_log`.
/// - `series[]` has the devices that are `stale`, whose series end five minutes before the newest. It also
///   has those that are `frozen`, whose power reading or clock repeats for five minutes.
/// - `clocks` has `measured`, and in `off[]` the hosts that are a second from the scraper or 0.1 s from their
///   own source.
/// - `broken_hops[]` has each step from job to switch port that is unknown for some `parts`, with its `fix`.
/// - `not_checked[]` has each `cause` that cannot be detected, what it `needs`, and in `fixes[]` the `line`
///   to add and `where`.

namespace walkdown::inline report {
namespace {

constexpr std::size_t kMostListed = 20;

void WriteCoverage(Page& page, const Checkup& checkup) {
  const bool whole = checkup.missing.empty() && checkup.expected > 0;
  page.Line(fmt::format("{} of {} have GPU telemetry", checkup.seen(), Count(checkup.expected, "host")),
            whole ? Tone::kGood : Tone::kBad);
  page.Line(fmt::format("Counted against {}{}", checkup.expected_from,
                        checkup.window ? fmt::format(", from {} to {}", Rfc3339(checkup.window->from),
                                                     Rfc3339(checkup.window->to))
                                       : ""));
  page.Line(fmt::format(
      "{} of {} causes cannot be checked; {} in the identity chain; {} with stale or frozen series",
      checkup.not_checked.size(), checkup.causes, Count(checkup.hops.size(), "broken hop"),
      Count(checkup.series.size(), "device")));
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const MissingHost& missing : checkup.missing) by_reason[missing.why].push_back(missing.host);
  if (!by_reason.empty()) page.Heading("No GPU telemetry");
  for (const auto& [why, hosts] : by_reason) page.Line(fmt::format("  {}: {}", CompressHostList(hosts), why));
  if (!checkup.unexpected.empty()) {
    page.Heading("Seen, and not expected");
    page.Line("  " + CompressHostList(checkup.unexpected));
  }
  page.Heading("By layer");
  for (const LayerCoverage& layer : checkup.layers) {
    const bool some = !layer.missing.empty() && layer.missing.size() < checkup.expected;
    page.Line(fmt::format("  {:>5} of {} have {}{}", checkup.expected - layer.missing.size(),
                          checkup.expected, layer.what,
                          some ? "; not " + Excerpt(CompressHostList(layer.missing), 80) : ""));
  }
}

void WriteHealth(Page& page, const Checkup& checkup) {
  if (!checkup.series.empty()) page.Heading("Stale or frozen");
  for (const SuspectSeries& series :
       std::span(checkup.series).first(std::min(checkup.series.size(), kMostListed))) {
    page.Line(fmt::format("  {} is {}: {}", series.part, series.state, series.text));
    page.Line("    " + series.source, Tone::kFaint);
  }
  if (checkup.series.size() > kMostListed)
    page.Line(fmt::format("  and {} more, which --json lists", checkup.series.size() - kMostListed));
  page.Heading(fmt::format("Clocks: {} measured, {} off", checkup.clocks_measured, checkup.clocks.size()));
  for (const HostClock& clock : checkup.clocks)
    page.Line(fmt::format("  {} is {} {}", clock.host, FormatDuration(std::chrono::abs(clock.ahead)),
                          clock.ahead > 0s ? "ahead" : "behind"));
  if (!checkup.hops.empty()) page.Heading("Broken hops in the identity chain");
  for (const BrokenHop& hop : checkup.hops) {
    page.Line(fmt::format("  {}: unknown for {} of {}, such as {}", hop.hop, hop.parts.size(), hop.total,
                          hop.parts.front()));
    page.Line("    To mend it, " + hop.fix);
  }
}

void WriteFixes(Page& page, const Checkup& checkup) {
  std::map<std::string_view, std::map<std::string_view, std::vector<std::string>>>
      causes;  // By place and line.
  if (!checkup.not_checked.empty()) page.Heading("Cannot be detected here");
  for (const UndetectableCause& cause : checkup.not_checked) {
    page.Line(fmt::format("  {:<18}needs {}", cause.cause.name(), cause.needs));
    for (const Need& fix : cause.fixes) causes[fix.where][fix.line].emplace_back(cause.cause.name());
  }
  for (const auto& [where, lines] : causes) {
    page.Heading(fmt::format("Add to {}", where));
    for (const auto& [line, names] : lines) {
      page.Line("  # " + Join(names, ", "), Tone::kFaint);
      page.Line(fmt::format("  {}", line));
    }
  }
}

}  // namespace

std::string CheckupText(const Checkup& checkup, bool colour) {
  Page page(colour);
  WriteCoverage(page, checkup);
  WriteHealth(page, checkup);
  WriteFixes(page, checkup);
  page.Footnotes(checkup.unread, checkup.notes);
  return page.text();
}

std::string CheckupJson(const Checkup& checkup) {
  const auto missing = [](const MissingHost& host) { return Json{{"host", host.host}, {"why", host.why}}; };
  const auto layer = [&](const LayerCoverage& one) {
    return Json{
        {"layer", one.layer}, {"seen", checkup.expected - one.missing.size()}, {"missing", one.missing}};
  };
  const auto series = [](const SuspectSeries& one) {
    return Json{{"part", one.part}, {"state", one.state}, {"text", one.text}, {"source", one.source}};
  };
  const auto clock = [](const HostClock& one) {
    return Json{{"host", one.host}, {"ahead_seconds", Seconds(one.ahead)}, {"source", one.source}};
  };
  const auto hop = [](const BrokenHop& one) {
    return Json{{"hop", one.hop}, {"total", one.total}, {"parts", one.parts}, {"fix", one.fix}};
  };
  const auto fix = [](const Need& one) { return Json{{"where", one.where}, {"line", one.line}}; };
  const auto cause = [&](const UndetectableCause& one) {
    return Json{{"cause", one.cause.name()}, {"needs", one.needs}, {"fixes", ArrayOf(one.fixes, fix)}};
  };
  return Dump({{"schema", "walkdown.doctor/1"},
               {"window", WindowJson(checkup.window)},
               {"coverage",
                {{"expected", checkup.expected},
                 {"seen", checkup.seen()},
                 {"missing", ArrayOf(checkup.missing, missing)},
                 {"unexpected", checkup.unexpected},
                 {"layers", ArrayOf(checkup.layers, layer)}}},
               {"series", ArrayOf(checkup.series, series)},
               {"clocks", {{"measured", checkup.clocks_measured}, {"off", ArrayOf(checkup.clocks, clock)}}},
               {"broken_hops", ArrayOf(checkup.hops, hop)},
               {"not_checked", ArrayOf(checkup.not_checked, cause)},
               {"notes", checkup.notes},
               {"unread", ArrayOf(checkup.unread, SourceJson)}});
}

}  // namespace walkdown::inline report
