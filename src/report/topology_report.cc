// The answers of `topo`, for a terminal and as JSON.
#include <fmt/format.h>

#include "base/text.h"
#include "report/json.h"
#include "report/json_values.h"
#include "report/page.h"
#include "report/terminal.h"

/// @formats The JSON of `topo`
/// - `--part` gives `walkdown.topo/1`, with `evidence[]`, and with `chain[]`, `ranks[]` and `jobs[]`, each of
///   which has `part` and `basis`. A chain ends in its NIC's queue, `queue/HOST/DEVICE/N`, when sFlow or
///   IPFIX gives the DSCP of the NIC's RoCE traffic, and the agent or `mlnx_qos -i` gives its map. A queue is
///   no part, so `--part` does not take one.
/// - `--flow` gives `walkdown.flow/1`, whose `path[]` has `ports[]`, `basis` and `source`.
/// - With neither, it gives `walkdown.fabric/1`, with `cabling` and `hashing`. A cable is `miscabled` when
///   the plan has another in one of its ports, and `unplanned` when the plan has neither port. A planned one
///   is `missing` when it was not found, though one of its devices reported other neighbours.
/// - Equal-cost ports are polarised when one has under half or over one and a half times its share of the
///   sampled flows, and fair hashing would do that in under one survey in a thousand.
/// - `--export json` gives `walkdown.graph/1`, with `parts[]` and `edges[]`.

namespace walkdown::inline report {
namespace {

std::string Told(const std::vector<Hop>& hops, std::string_view separator) {
  return hops.empty() ? "none that the sources show" : HopsText(hops, separator);
}

}  // namespace

std::string TraceText(const PartTrace& trace, bool colour) {
  Page page(colour);
  page.Write("Chain   ", Tone::kStrong).Line(Told(trace.chain, " > "));
  page.Write("Jobs    ", Tone::kStrong).Line(Told(trace.jobs, ", "));
  page.Write("Ranks   ", Tone::kStrong).Line(Told(trace.ranks, ", "));
  if (!trace.evidence.empty())
    page.Heading(trace.at ? "As it was at " + Rfc3339(*trace.at) : "How it is known");
  for (const Citation& citation : trace.evidence) {
    page.Line("  " + citation.text);
    page.Line("    " + citation.source, Tone::kFaint);
  }
  return page.text();
}

std::string TraceJson(const PartTrace& trace) {
  return Dump({{"schema", "walkdown.topo/1"},
               {"part", trace.part},
               {"at", TimeJson(trace.at)},
               {"chain", ArrayOf(trace.chain, HopJson)},
               {"ranks", ArrayOf(trace.ranks, HopJson)},
               {"jobs", ArrayOf(trace.jobs, HopJson)},
               {"evidence", ArrayOf(trace.evidence, CitationJson)}});
}

std::string FlowPathText(const FlowPath& path, bool colour) {
  Page page(colour);
  page.Line(fmt::format("From {} to {}", path.from, path.to), Tone::kStrong);
  if (path.steps.empty())
    page.Line(
        "  No sample shows this flow, and the known cables do not join the two. Add LLDP output or an sFlow "
        "capture.");
  for (const PathStep& step : path.steps) {
    const std::string_view unseen = step.ports.size() == 1 ? "only way" : "one of";
    page.Write(fmt::format("  {:<10}{}", step.basis == Basis::kObserved ? "observed" : unseen,
                           Join(step.ports, ", ")))
        .Line(step.source.empty() ? "" : "  " + step.source, Tone::kFaint);
  }
  return page.text();
}

std::string FlowPathJson(const FlowPath& path) {
  const auto step = [](const PathStep& one) {
    return Json{{"ports", one.ports}, {"basis", ToString(one.basis)}, {"source", TextOrNull(one.source)}};
  };
  return Dump({{"schema", "walkdown.flow/1"},
               {"from", path.from},
               {"to", path.to},
               {"path", ArrayOf(path.steps, step)}});
}

std::string SurveyText(const FabricSurvey& survey, bool colour) {
  Page page(colour);
  page.Write("Fabric   ", Tone::kStrong)
      .Line(fmt::format("{}, {} {}, {} found", Count(survey.hosts, "host"), survey.switches,
                        survey.switches == 1 ? "switch" : "switches", Count(survey.found, "cable")));
  page.Write("Cabling  ", Tone::kStrong)
      .Line(survey.planned == 0
                ? "not checked: give a plan as DOT, containerlab or CSV"
                : fmt::format(
                      "{} of {} planned are as planned; {}; {} not checked, because they have no LLDP output",
                      survey.as_planned, survey.planned, Count(survey.differences.size(), "difference"),
                      survey.unverified));
  page.Write("Hashing  ", Tone::kStrong)
      .Line(survey.groups_tested == 0
                ? "not checked: needs sampled flows, the NICs' addresses, and the cables"
                : fmt::format("polarised in {} of {} of equal-cost ports", survey.polarised.size(),
                              Count(survey.groups_tested, "group")));
  if (!survey.differences.empty()) page.Heading("Differences from the plan");
  for (const CableDifference& cable : survey.differences) {
    const bool both = !cable.found.empty() && !cable.planned.empty();
    page.Line(fmt::format("  {:<11}{}{}{}", cable.state, cable.found, both ? "; the plan has " : "",
                          cable.planned));
    page.Line(fmt::format("  {:<11}{}", "", cable.source), Tone::kFaint);
  }
  for (const Polarisation& group : survey.polarised) {
    page.Heading(fmt::format("{} spreads flows less evenly than chance allows", group.device));
    for (const auto& [port, flows] : group.flows) page.Line(fmt::format("  {:>6}  {}", flows, port));
    page.Line(
        "  Give each tier of switches its own hash seed, and check that the hash covers the UDP source "
        "port.");
  }
  return page.text();
}

std::string SurveyJson(const FabricSurvey& survey) {
  const auto difference = [](const CableDifference& one) {
    return Json{{"state", one.state},
                {"found", TextOrNull(one.found)},
                {"planned", TextOrNull(one.planned)},
                {"source", one.source}};
  };
  const auto port = [](const std::pair<std::string, std::size_t>& one) {
    return Json{{"part", one.first}, {"flows", one.second}};
  };
  const auto group = [&](const Polarisation& one) {
    return Json{{"switch", one.device}, {"ports", ArrayOf(one.flows, port)}};
  };
  return Dump({{"schema", "walkdown.fabric/1"},
               {"hosts", survey.hosts},
               {"switches", survey.switches},
               {"cabling",
                {{"found", survey.found},
                 {"planned", survey.planned},
                 {"as_planned", survey.as_planned},
                 {"unverified", survey.unverified},
                 {"differences", ArrayOf(survey.differences, difference)}}},
               {"hashing",
                {{"groups_tested", survey.groups_tested}, {"polarised", ArrayOf(survey.polarised, group)}}}});
}

}  // namespace walkdown::inline report
