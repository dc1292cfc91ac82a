#include "base/text.h"
#include "cli/commands.h"
#include "report/graph_export.h"
#include "report/json.h"
#include "report/page.h"
#include "report/terminal.h"
#include "survey/topology.h"

namespace walkdown::inline cli {
namespace {

Result<std::string> Answer(const Evidence& evidence, const TopoArguments& arguments, std::optional<Time> at,
                           bool json, bool colour) {
  if (!arguments.part.empty()) {
    TRY_ASSIGN(const PartIndex part, FindPart(evidence.graph, arguments.part, "--part"));
    const PartTrace trace = TracePart(evidence, part, at);
    return json ? TraceJson(trace) : TraceText(trace, colour);
  }
  if (!arguments.flow.empty()) {
    if (!arguments.flow.contains(','))
      return Failure(ErrorKind::kUsage, "expected two ends with a comma between them", "--flow");
    const Result<PartIndex> from =
        FindPart(evidence.graph, std::string(Before(arguments.flow, ",")), "--flow");
    const Result<PartIndex> to = FindPart(evidence.graph, std::string(After(arguments.flow, ",")), "--flow");
    if (!from || !to) return std::unexpected(from ? to.error() : from.error());
    TRY_ASSIGN(const FlowPath path, TraceFlow(evidence, *from, *to, at));
    return json ? FlowPathJson(path) : FlowPathText(path, colour);
  }
  if (arguments.export_as == "dot") return GraphDot(evidence, at);
  if (arguments.export_as == "json") return GraphJson(evidence, at);
  if (arguments.export_as == "prometheus") return GraphSeries(evidence, at);
  const FabricSurvey survey = SurveyFabric(evidence, at);
  return json ? SurveyJson(survey) : SurveyText(survey, colour);
}

}  // namespace

ExitStatus RunTopo(const SourceArguments& sources, const TopoArguments& arguments, bool json,
                   const Console& console) {
  std::optional<Time> at;
  SourceArguments wanted = sources;
  if (!arguments.at.empty()) {
    const Result<Time> moment = ParseMoment("--at", arguments.at, console.now(), sources.timezone);
    if (!moment) return console.Fail(moment.error());
    at = *moment;
    if (wanted.server.from.empty() && wanted.server.to.empty()) wanted.server.to = Rfc3339(*at + 5min);
  }
  const std::optional<Inputs> inputs = ReadEvidence(wanted, {.whole_fleet = true}, console);
  if (!inputs) return ExitStatus::kCouldNotRun;
  // An export goes to a program, so what was left out of it is said apart.
  Page problems(false);
  for (const SourceReport& source : inputs->evidence.sources) problems.Problems(source);
  if (!problems.text().empty()) console.err << "walkdown: not read in full:\n" << problems.text();
  const Result<std::string> answer = Answer(inputs->evidence, arguments, at, json, console.colour);
  return answer ? console.Answer(*answer) : console.Fail(answer.error());
}

}  // namespace walkdown::inline cli
