#include "base/host_list.h"
#include "cli/commands.h"
#include "report/json.h"
#include "report/terminal.h"
#include "survey/checkup.h"

namespace walkdown::inline cli {

ExitStatus RunDoctor(const SourceArguments& sources, const DoctorArguments& arguments, bool json,
                     const Console& console) {
  const Result<std::vector<std::string>> expected = ExpandHostList(arguments.expect);
  if (!expected)
    return console.Fail(
        {.kind = ErrorKind::kUsage, .source = "--expect", .message = expected.error().message});
  ReadOptions options{.whole_fleet = true};
  if (arguments.slurm) options.commands.push_back({"sinfo", "--Node", "--format=%n|%T|%G|%E"});
  if (arguments.kubernetes)
    options.commands.push_back(
        {"kubectl", "get", "nodes,daemonsets,pods", "--all-namespaces", "--output=json"});
  const std::optional<Inputs> inputs = ReadEvidence(sources, options, console);
  if (!inputs) return ExitStatus::kCouldNotRun;
  const Checkup checkup = Examine(inputs->evidence, *expected);
  return console.Answer(json ? CheckupJson(checkup) : CheckupText(checkup, console.colour));
}

}  // namespace walkdown::inline cli
