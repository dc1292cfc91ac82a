#include <ostream>

#include "cli/commands.h"
#include "diagnose/diagnose.h"
#include "report/json.h"
#include "report/page.h"
#include "report/terminal.h"

namespace walkdown {

ExitStatus RunExplain(const SourceArguments& arguments, bool json, const Console& console) {
  const Result<Evidence> evidence = ReadEvidence(arguments, console);
  if (!evidence) return console.Fail(evidence.error());
  if (!AnythingRead(*evidence)) {
    Page problems(false);
    for (const SourceReport& source : evidence->sources) problems.Problems(source);
    const ExitStatus status = console.Fail(
        {.message = evidence->sources.empty() ? "there are no files to read" : "no file could be read"});
    console.err << problems.text();
    return status;
  }
  const Verdict verdict = Diagnose(*evidence);
  ExitStatus status = ExitStatus::kInconclusive;
  if (verdict.outcome == Outcome::kFault) status = ExitStatus::kFault;
  if (verdict.outcome == Outcome::kHealthy) status = ExitStatus::kOk;
  return console.Answer(json ? VerdictJson(verdict) : VerdictText(verdict, console.colour), status);
}

}  // namespace walkdown
