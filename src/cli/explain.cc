#include "cli/commands.h"
#include "cli/outputs.h"
#include "diagnose/diagnose.h"
#include "report/html.h"
#include "report/json.h"
#include "report/terminal.h"
#include "report/ticket.h"
#include "sources/files.h"
#include "survey/charts.h"

namespace walkdown::inline cli {
namespace {

Result<void> CheckOutputs(const SourceArguments& sources, const ExplainArguments& arguments) {
  std::vector<std::string> taken = sources.paths;
  taken.insert(taken.end(), arguments.baseline.begin(), arguments.baseline.end());
  TRY(CheckNothingIsOverwritten(taken, {arguments.html, arguments.ticket, arguments.bundle}));
  if (arguments.html == "-" || arguments.bundle == "-")
    return Failure(ErrorKind::kUsage, "only --ticket can go to standard output");
  return {};
}

}  // namespace

ExitStatus RunExplain(const SourceArguments& sources, const ExplainArguments& arguments, bool json,
                      const Console& console) {
  if (const Result<void> safe = CheckOutputs(sources, arguments); !safe) return console.Fail(safe.error());
  if (json && arguments.ticket == "-")
    return console.Fail({.message = "--json and --ticket - cannot both write to standard output"});
  // Left for the end of the process to reclaim: freeing it piece by piece takes a twentieth of a large run.
  static std::optional<Inputs>& inputs = *new std::optional<Inputs>;
  inputs = ReadEvidence(
      sources, {.baseline = arguments.baseline, .bundle_name = arguments.bundle, .any_text = true}, console);
  if (!inputs) return ExitStatus::kCouldNotRun;
  const Evidence& evidence = inputs->evidence;
  const Verdict verdict = Diagnose(evidence, inputs->baseline ? &*inputs->baseline : nullptr);
  ExitStatus status = StatusOfOutcome(verdict.outcome);

  // A report that cannot be written must not cost the answer, or the other reports.
  const auto write = [&](const std::string& path, std::string_view bytes, Readers readers = Readers::kUsual) {
    if (const Result<void> written = WriteFile(path, bytes, readers); !written)
      status = console.Fail(written.error());
  };
  if (!arguments.html.empty()) write(arguments.html, ReportHtml(verdict, ChartsFor(evidence, verdict)));
  if (!arguments.bundle.empty()) write(arguments.bundle, inputs->bundle, Readers::kOwner);
  if (arguments.ticket == "-") return console.Answer(TicketMarkdown(verdict, evidence), status);
  if (!arguments.ticket.empty()) write(arguments.ticket, TicketMarkdown(verdict, evidence));
  return console.Answer(
      json ? VerdictJson(verdict)
           : VerdictText(verdict, console.colour, arguments.all ? Needs::kEach : Needs::kFolded),
      status);
}

}  // namespace walkdown::inline cli
