#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "report/reference.h"

namespace walkdown {
namespace {

void AddSourceFlags(CLI::App& command, SourceArguments& sources) {
  command.add_option("PATH", sources.paths,
                     "Files, folders, archives, or - for standard input (the default in a pipe)");
  command.add_option("--job", sources.job, "Which job, when the files hold several")->type_name("ID");
  command.add_option("--host", sources.host, "The host of files that do not name theirs")->type_name("NAME");
  command
      .add_option("--timezone", sources.timezone,
                  "The zone of times that name none: UTC, +05:30, Europe/Berlin")
      ->type_name("ZONE");
}

void AddSimFlags(CLI::App& command, SimArguments& sim) {
  Scenario& scenario = sim.scenario;
  const std::map<std::string, MetricsEncoding> encodings{{"openmetrics", MetricsEncoding::kOpenMetrics},
                                                         {"query", MetricsEncoding::kQuery},
                                                         {"export", MetricsEncoding::kExport}};
  command.add_option("--out", sim.folder, "A new or empty folder to write to")->type_name("DIR")->required();
  command.add_option("--fault", sim.faults, "A cause to inject, such as link.errors; repeat it for several")
      ->type_name("CAUSE")
      ->delimiter(',');
  command.add_option("--seed", scenario.seed, "The same seed and flags give the same files")
      ->capture_default_str();
  command.add_option("--hosts", scenario.hosts, "Hosts in the job")->capture_default_str();
  command.add_option("--gpus-per-host", scenario.gpus_per_host, "2, 4 or 8")->capture_default_str();
  command.add_option("--minutes", scenario.minutes, "How long the metrics span")->capture_default_str();
  command.add_option("--slowdown", scenario.slowdown,
                     "How much a fault slows the job, such as 0.12; by default drawn from the seed");
  command
      .add_option_function<std::string>(
          "--metrics",
          [&scenario, encodings](const std::string& name) { scenario.encoding = encodings.at(name); },
          "How to encode the metrics; by default export")
      ->check(CLI::IsMember(encodings));
  command.add_flag("--transcripts", scenario.transcripts,
                   "Write one terminal transcript for each device, not one file for each command");
  command.add_flag("!--no-look-alikes", scenario.look_alikes,
                   "Leave out the harmless oddities that a real fleet has");
}

// Names the first argument that nothing took, with what was probably meant.
Error Unexpected(CLI::App& app) {
  const std::string typed = app.remaining(true).front();
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  std::vector<std::string> candidates;
  if (chosen.empty()) {
    for (const CLI::App* const command : app.get_subcommands({})) candidates.push_back(command->get_name());
  } else {
    for (const CLI::Option* const option : chosen.front()->get_options())
      candidates.push_back(option->get_name());
  }
  const std::optional<std::string> meant = ClosestMatch(typed, candidates);
  return {.kind = ErrorKind::kUsage,
          .message = fmt::format(R"(unknown {} "{}"; {})",
                                 chosen.empty() && !typed.starts_with('-') ? "command" : "argument", typed,
                                 meant ? fmt::format("did you mean {}?", *meant) : "see --help")};
}

ExitStatus Dispatch(std::vector<std::string> arguments, const Console& console) {
  CLI::App app("Says why a GPU job died, hung or slowed down, and names the part at fault.", "walkdown");
  app.set_version_flag("--version", "walkdown " WALKDOWN_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  CLI::App* const explain = app.add_subcommand("explain", "Diagnose an incident from its files");
  CLI::App* const inspect =
      app.add_subcommand("inspect", "Show what was read from the files, without judging it");
  CLI::App* const demo = app.add_subcommand("demo", "Explain a simulated incident");
  CLI::App* const sim = app.add_subcommand("sim", "Write the files of a simulated incident");
  CLI::App* const reference =
      app.add_subcommand("reference", "Print the causes, metric names and Xids, as Markdown");
  explain->footer("Exit status: 0 healthy, 1 fault, 2 could not run, 3 inconclusive.");
  SourceArguments sources;
  SimArguments simulation;
  bool json = false;
  AddSourceFlags(*explain, sources);
  AddSourceFlags(*inspect, sources);
  AddSimFlags(*sim, simulation);
  for (CLI::App* const command : {explain, inspect, demo, sim})
    command->add_flag("--json", json, "Print JSON");

  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request, console.out, console.err);
    return ExitStatus::kOk;
  } catch (const CLI::ParseError& error) {
    return console.Fail({.kind = ErrorKind::kUsage, .message = fmt::format("{}; see --help", error.what())});
  }
  if (app.remaining_size(true) > 0) return console.Fail(Unexpected(app));
  if (explain->parsed()) return RunExplain(sources, json, console);
  if (inspect->parsed()) return RunInspect(sources, json, console);
  if (demo->parsed()) return RunDemo(json, console);
  if (sim->parsed()) return RunSim(simulation, json, console);
  if (reference->parsed()) return console.Answer(ReferenceMarkdown());
  console.err << app.help();
  return ExitStatus::kCouldNotRun;
}

}  // namespace

ExitStatus RunCommandLine(std::vector<std::string> arguments, const Console& console) {
  try {
    return Dispatch(std::move(arguments), console);
  } catch (const std::bad_alloc&) {
    return console.Fail({.kind = ErrorKind::kUnreadable,
                         .message = "out of memory; give fewer files or a shorter time range"});
  }
}

}  // namespace walkdown
