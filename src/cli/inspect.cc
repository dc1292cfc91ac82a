#include "cli/commands.h"
#include "report/json.h"
#include "report/terminal.h"

namespace walkdown::inline cli {

ExitStatus RunInspect(const SourceArguments& arguments, bool json, const Console& console) {
  const std::optional<Inputs> inputs = ReadEvidence(arguments, {.may_be_empty = true}, console);
  if (!inputs) return ExitStatus::kCouldNotRun;
  return console.Answer(
      json ? InventoryJson(inputs->evidence) : InventoryText(inputs->evidence, console.colour),
      AnythingRead(inputs->evidence) ? ExitStatus::kOk : ExitStatus::kCouldNotRun);
}

}  // namespace walkdown::inline cli
