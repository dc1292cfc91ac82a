#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/check_flags.h"
#include "cli/commands.h"
#include "cli/history_flags.h"
#include "cli/incident_flags.h"
#include "cli/manual.h"
#include "cli/reference_pages.h"
#include "cli/remediate_flags.h"
#include "cli/rules.h"
#include "cli/run_flags.h"
#include "cli/service_flags.h"
#include "cli/source_flags.h"
#include "report/reference.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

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

// CLI11 appends what it checks to the name, as in "N:INT in [1 - 64]". A name may hold a colon too.
std::string ValueName(std::string_view type) {
  for (const std::string_view checked : {":{", ":INT", ":FLOAT", ":POSITIVE"}) type = Before(type, checked);
  return std::string(type);
}

Manual ManualOf(CLI::App& app) {
  Manual manual{WALKDOWN_VERSION, app.get_description()};
  for (const CLI::App* const command : app.get_subcommands({})) {
    Manual::Command& entry = manual.commands.emplace_back(
        Manual::Command{command->get_name(), command->get_description(), command->get_footer()});
    for (const CLI::Option* const option : command->get_options()) {
      if (option->get_group().empty()) continue;
      const std::string type = option->get_items_expected_max() == 0 ? "" : option->get_type_name();
      Manual::Flag& flag = entry.flags.emplace_back(Manual::Flag{
          option->get_name(), ValueName(type), option->get_description(), option->get_default_str()});
      if (!type.contains(":{")) continue;
      for (const std::string_view word : Split(Before(After(type, ":{"), "}"), ','))
        flag.choices.emplace_back(word);
    }
  }
  return manual;
}

ExitStatus Dispatch(std::vector<std::string> arguments, const Console& console) {
  CLI::App app("Says why a GPU job died, hung or slowed down, and names the part at fault.", "walkdown");
  app.set_version_flag("--version", "walkdown " WALKDOWN_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  CLI::App* const explain = app.add_subcommand("explain", "Diagnose an incident from its files and metrics");
  CLI::App* const history =
      app.add_subcommand("history", "Triage many jobs: their causes, the lemon nodes and the GPU-hours lost");
  CLI::App* const doctor =
      app.add_subcommand("doctor", "Measure what the telemetry covers, and say how to close the gaps");
  CLI::App* const topo =
      app.add_subcommand("topo", "Follow a part or a flow through the fabric, and check the cabling");
  CLI::App* const collect =
      app.add_subcommand("collect", "Write an archive of this node's state, changing nothing");
  CLI::App* const check =
      app.add_subcommand("check", "Test this node now, or several nodes and the fabric between them");
  CLI::App* const hook =
      app.add_subcommand("hook", "Run as a Slurm or Kubernetes hook, or reset a GPU or reboot a node");
  CLI::App* const serve =
      app.add_subcommand("serve", "Watch a fleet live, and open an incident for each cause");
  CLI::App* const incidents = app.add_subcommand(
      "incidents", "List, acknowledge and resolve a server's incidents, and record their true causes");
  CLI::App* const agent = app.add_subcommand(
      "agent", "Sample this node's GPUs, network, storage and jobs, and export them with common labels");
  CLI::App* const token = app.add_subcommand(
      "token", "Make each host's token, with which its agent may send only that host's data");
  CLI::App* const run = app.add_subcommand("run", "Run a test, and record what its machine did meanwhile");
  CLI::App* const compare = app.add_subcommand(
      "compare",
      "Compare a test run with earlier ones, and say whether the commit or the machine made it worse");
  CLI::App* const runs =
      app.add_subcommand("runs", "List runs, SLOs and flaky GPUs, and export a run's data");
  CLI::App* const remediate = app.add_subcommand(
      "remediate", "Show and control how the server drains, repairs and returns faulty nodes");
  CLI::App* const cardinality = app.add_subcommand(
      "cardinality", "Show which metrics and labels cost what, and what a preset would save");
  CLI::App* const rules = app.add_subcommand("rules", "Test a site's own rules on their examples");
  CLI::App* const inspect =
      app.add_subcommand("inspect", "Show what was read from the files, without judging it");
  CLI::App* const demo = app.add_subcommand("demo", "Explain a simulated incident");
  CLI::App* const sim = app.add_subcommand("sim", "Write the files of a simulated incident");
  CLI::App* const reference = app.add_subcommand("reference", "Print a page of the reference");
  explain->footer("Exit status: 0 healthy, 1 fault, 2 could not run, 3 inconclusive.");
  SourceArguments sources;
  SimArguments simulation;
  ExplainArguments reports;
  DoctorArguments expectations;
  TopoArguments question;
  CollectArguments collection;
  CheckArguments checking;
  HookArguments hooking;
  ServeArguments serving;
  AgentArguments sampling;
  TokenArguments signing;
  DemoArguments showing;
  RunsArguments run_store;
  RunArguments wrapping;
  CompareArguments comparing;
  ListArguments listing;
  RemediateArguments remedies;
  CardinalityArguments counting;
  HistoryArguments past;
  IncidentArguments on_call;
  std::string rules_file;
  std::string page(kReferencePages.front());
  std::string format = "markdown";
  bool json = false;
  for (CLI::App* const command : {explain, doctor, topo, inspect}) AddSourceFlags(*command, sources);
  AddReportFlags(*explain, reports);
  AddDoctorFlags(*doctor, expectations);
  AddTopoFlags(*topo, question);
  AddCollectFlags(*collect, collection);
  AddCheckFlags(*check, checking);
  AddHookFlags(*hook, hooking);
  AddSimFlags(*sim, simulation);
  AddServeFlags(*serve, serving);
  AddAgentFlags(*agent, sampling);
  AddTokenFlags(*token, signing);
  AddDemoFlags(*demo, showing);
  for (CLI::App* const command : {run, compare, runs}) AddRunsFlags(*command, run_store);
  AddRunFlags(*run, wrapping);
  AddCompareFlags(*compare, comparing);
  AddListFlags(*runs, listing);
  AddRemediateFlags(*remediate, remedies);
  AddCardinalityFlags(*cardinality, counting);
  AddHistoryFlags(*history, past);
  AddIncidentFlags(*incidents, on_call);
  rules->add_option("verb")->description("What to do")->check(CLI::IsMember({"test"}))->required();
  rules->add_option("FILE", rules_file, "By default WALKDOWN_RULES, or /etc/walkdown/rules.yaml");
  rules->footer("Exit status: 0 every example passed, 1 some did not, 2 the file has a mistake.");
  const std::array follow_rules{explain, history, doctor,  topo,        inspect, serve,
                                agent,   run,     compare, cardinality, check,   hook};
  for (CLI::App* const command : follow_rules)
    command
        ->add_option("--rules", rules_file,
                     "The site's rules; by default WALKDOWN_RULES, or /etc/walkdown/rules.yaml")
        ->type_name("FILE");
  reference->add_option("page", page, "Which page to print")
      ->check(CLI::IsMember(std::vector<std::string>(kReferencePages.begin(), kReferencePages.end())))
      ->capture_default_str();
  reference
      ->add_option(
          "--format", format,
          "In place of Markdown, print the metric names as JSON, the manual page, or a shell's completions")
      ->check(CLI::IsMember({"markdown", "signals", "man", "bash", "zsh", "fish"}))
      ->capture_default_str();
  for (CLI::App* const command :
       {explain, doctor, topo, collect, serve, agent, token, compare, runs, remediate, cardinality, inspect,
        demo, sim, history, incidents, rules, check})
    command->add_flag("--json", json, "Print JSON");

  // What follows is the test's, whatever it looks like.
  if (const auto end = std::ranges::find(arguments, "--");
      end != arguments.end() && arguments.front() == "run") {
    wrapping.command.assign(end + 1, arguments.end());
    arguments.erase(end, arguments.end());
  }
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request, console.out, console.err);
    return ExitStatus::kOk;
  } catch (const CLI::ParseError& error) {
    return console.Fail({.kind = ErrorKind::kUsage, .message = fmt::format("{}; see --help", error.what())});
  }
  if (run->parsed() && wrapping.command.empty())
    return console.Fail({.kind = ErrorKind::kUsage,
                         .message = "give the command after --, as in: walkdown run --test NAME -- pytest"});
  if (app.remaining_size(true) > 0) return console.Fail(Unexpected(app));
  if (rules->parsed()) return RunRulesTest(PathOfSiteRules(rules_file), json, console);
  Result<std::unique_ptr<SiteRules>> site_rules;
  if (const std::string path = PathOfSiteRules(rules_file);
      !path.empty() && std::ranges::any_of(follow_rules, &CLI::App::parsed))
    site_rules = SiteRules::Use(path, ReadSmallFile);
  if (!site_rules) console.Fail(site_rules.error());
  // A mistake in the rules must not drain a node or stop a pod, so a hook goes on without them.
  if (hook->parsed()) return RunHook(hooking, console);
  if (!site_rules) return ExitStatus::kCouldNotRun;
  if (check->parsed()) return RunCheck(checking, json, console);
  if (history->parsed()) return RunHistory(past, json, console);
  if (incidents->parsed()) return RunIncidents(on_call, json, console);
  if (run->parsed()) RunWrapped(run_store, wrapping, console);
  if (compare->parsed()) return RunCompare(run_store, comparing, json, console);
  if (runs->parsed()) return RunListing(run_store, listing, json, console);
  if (remediate->parsed()) return RunRemediate(remedies, json, console);
  if (cardinality->parsed()) return RunCardinality(counting, json, console);
  if (explain->parsed()) return RunExplain(sources, reports, json, console);
  if (doctor->parsed()) return RunDoctor(sources, expectations, json, console);
  if (topo->parsed()) return RunTopo(sources, question, json, console);
  if (collect->parsed()) return RunCollect(collection, json, console);
  if (inspect->parsed()) return RunInspect(sources, json, console);
  if (serve->parsed()) return RunServe(serving, json, console);
  if (agent->parsed()) return RunAgent(sampling, json, console);
  if (token->parsed()) return RunToken(signing, json, console);
  if (demo->parsed()) return showing.live ? RunLiveDemo(showing, json, console) : RunDemo(json, console);
  if (sim->parsed()) return RunSim(simulation, json, console);
  if (reference->parsed() && format == "signals") return console.Answer(SignalsJson());
  if (reference->parsed())
    return console.Answer(format == "markdown" ? ReferencePage(page, ManualOf(app))
                                               : RenderManual(ManualOf(app), format));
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

}  // namespace walkdown::inline cli
