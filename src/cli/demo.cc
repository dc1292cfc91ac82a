// The simulated files go through the same parsers as a user's, and are never written to disk.
#include "cli/commands.h"
#include "diagnose/diagnose.h"
#include "formats/read_source.h"
#include "report/json.h"
#include "report/terminal.h"
#include "resolve/resolver.h"

namespace walkdown::inline cli {

ExitStatus RunDemo(bool json, const Console& console) {
  std::map<std::string, std::string> files;
  const Scenario scenario{.faults = {"link.errors"_cause}, .slowdown = 0.12, .transcripts = true};
  const auto injected =
      Simulate(scenario, [&](const std::string& path, std::string_view bytes) { files[path] += bytes; });
  if (!injected) return console.Fail(injected.error());
  std::vector<Observations> sources;
  for (const auto& [path, bytes] : files) {
    ByteStream stream = ByteStream::Of(bytes);
    sources.push_back(ReadSource(path, stream));
  }
  const Result<Evidence> evidence = ResolveSources(std::move(sources), {.today = console.now()});
  if (!evidence) return console.Fail(evidence.error());
  Verdict verdict = Diagnose(*evidence);
  verdict.summary.insert(0, "(Simulated) ");
  verdict.notes.emplace_back(
      "This incident is simulated. `walkdown sim --out DIR --fault link.errors --slowdown 0.12 "
      "--transcripts` writes its files.");
  return console.Answer(json ? VerdictJson(verdict) : VerdictText(verdict, console.colour));
}

}  // namespace walkdown::inline cli
