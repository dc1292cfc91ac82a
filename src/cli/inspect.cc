#include "cli/commands.h"
#include "report/json.h"
#include "report/terminal.h"

namespace walkdown {

ExitStatus RunInspect(const SourceArguments& arguments, bool json, const Console& console) {
  const Result<Evidence> evidence = ReadEvidence(arguments, console);
  if (!evidence) return console.Fail(evidence.error());
  return console.Answer(json ? InventoryJson(*evidence) : InventoryText(*evidence, console.colour),
                        AnythingRead(*evidence) ? ExitStatus::kOk : ExitStatus::kCouldNotRun);
}

}  // namespace walkdown
