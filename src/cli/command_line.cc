#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "report/reference.h"

namespace walkdown {
namespace {

void AddServerFlags(CLI::App& command, ServerArguments& server) {
  CLI::Option* const url = command
                               .add_option("--prometheus", server.url,
                                           "Read metrics from Prometheus, VictoriaMetrics, Thanos or Mimir")
                               ->type_name("URL");
  CLI::Option* const walkdown = command.add_option("--server", server.walkdown, "Read from `walkdown serve`")
                                    ->type_name("URL")
                                    ->excludes(url);
  command.add_option("--upload", server.upload, "With --server, read this upload and not the fleet")
      ->type_name("ID")
      ->needs(walkdown);
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    const auto needs_server = [url, walkdown](const std::string&) -> std::string {
      return *url || *walkdown ? "" : "requires --prometheus or --server";
    };
    return command.add_option(flag, value, help)->type_name(type)->check(CLI::Validator(needs_server, ""));
  };
  add("--from", server.from, "TIME",
      "Such as -2h or 2026-03-02T13:50:00Z; by default the job's start, or an hour ago");
  add("--to", server.to, "TIME", "By default the job's end, or now");
  add("--tenant", server.tenant, "ID", "The tenant in Mimir, Cortex or Thanos");
  add("--token-file", server.token_file, "FILE",
      "Holds a bearer token; or set WALKDOWN_PROMETHEUS_TOKEN, or for --server WALKDOWN_TOKEN");
  add("--user", server.user, "NAME", "For basic authentication")->excludes("--token-file");
  add("--password-file", server.password_file, "FILE",
      "Holds that user's password; or set WALKDOWN_PROMETHEUS_PASSWORD")
      ->needs("--user");
  add("--header", server.headers, "'NAME: VALUE'", "Any other header; repeat it for several")
      ->allow_extra_args(false);
  add("--ca-file", server.ca_file, "FILE", "The certificate of a private authority, in PEM");
  add("--concurrency", server.concurrency, "N", "Queries at a time")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  add("--timeout", server.timeout, "DURATION", "For each query")->capture_default_str();
}

void AddSourceFlags(CLI::App& command, SourceArguments& sources) {
  command.add_option("PATH", sources.paths,
                     "Files, folders, archives, or - for standard input (the default in a pipe)");
  command.add_option("--job", sources.job, "Which job to ask about")->type_name("ID");
  command
      .add_option("--host", sources.host,
                  "The host of files that do not name theirs; with a server, the host to ask about")
      ->type_name("NAME");
  command
      .add_option("--timezone", sources.timezone,
                  "The zone of times that name none: UTC, +05:30, Europe/Berlin")
      ->type_name("ZONE");
  CLI::Option* const pod = command.add_option("--pod", sources.pod, "Ask about the job of this pod")
                               ->type_name("NAME")
                               ->excludes("--job");
  CLI::Option* const gpu = command.add_option("--gpu", sources.gpu, "Ask about a GPU, and the job on it")
                               ->type_name("UUID")
                               ->excludes(pod);
  command.add_option("--port", sources.port, "Ask about a switch port, and the job behind it")
      ->type_name("SWITCH:PORT")
      ->excludes(pod, gpu);
  AddServerFlags(command, sources.server);
}

void AddReportFlags(CLI::App& command, ExplainArguments& explain) {
  command
      .add_option("--baseline", explain.baseline,
                  "The files or the bundle of a good run, to show what changed")
      ->type_name("PATH")
      ->allow_extra_args(false);
  command.add_option("--html", explain.html, "Write a self-contained page with charts")->type_name("FILE");
  command
      .add_option("--ticket", explain.ticket,
                  "Write Markdown for a repair ticket; - prints it in place of the report")
      ->type_name("FILE");
  command.add_option("--bundle", explain.bundle, "Write an archive that replays offline to the same verdict")
      ->type_name("FILE");
}

void AddDoctorFlags(CLI::App& command, DoctorArguments& doctor) {
  command.add_option("--expect", doctor.expect, "The hosts that should be seen, such as node[001-130]")
      ->type_name("HOSTLIST");
  command.add_flag("--slurm", doctor.slurm, "Ask sinfo which hosts there are");
  command.add_flag("--kubernetes", doctor.kubernetes,
                   "Ask kubectl which nodes there are, and why one has no exporter");
}

void AddTopoFlags(CLI::App& command, TopoArguments& topo) {
  CLI::Option* const part =
      command.add_option("--part", topo.part, "Its whole chain, and the ranks and jobs that cross it")
          ->type_name("ID");
  CLI::Option* const flow =
      command.add_option("--flow", topo.flow, "The path between two NICs, addresses, ranks or GPUs")
          ->type_name("FROM,TO")
          ->excludes(part);
  command.add_option("--export", topo.export_as, "Print the whole graph")
      ->check(CLI::IsMember({"dot", "json", "prometheus"}))
      ->excludes(part, flow);
  command.add_option("--at", topo.at, "As things were at this time; by default the latest state")
      ->type_name("TIME");
}

void AddCollectFlags(CLI::App& command, CollectArguments& collect) {
  command
      .add_option("--out", collect.out, "The archive to write. %h is the host's name, and - standard output")
      ->type_name("FILE")
      ->required();
  command.add_option("--interval", collect.interval, "Between the two snapshots of the counters")
      ->type_name("DURATION")
      ->capture_default_str();
  command.add_option("--deadline", collect.deadline, "How long one probe may take")
      ->type_name("DURATION")
      ->capture_default_str();
  command.add_option("--host", collect.host, "The name to give this host, if not its own")->type_name("NAME");
  command.add_option("--root", collect.root, "Where proc and sys are, as in a container")
      ->type_name("DIR")
      ->capture_default_str();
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

void AddServeFlags(CLI::App& command, ServeArguments& serve) {
  command.add_option("--data", serve.data, "The folder of the embedded store; by default walkdown-data")
      ->type_name("DIR");
  command.add_option("--listen", serve.listen, "For HTTP; by default 127.0.0.1:9476")->type_name("ADDR");
  command.add_option("--sflow", serve.sflow, "For sFlow over UDP, such as :6343")->type_name("ADDR");
  command.add_option("--ipfix", serve.ipfix, "For IPFIX and NetFlow v9 over UDP, such as :4739")
      ->type_name("ADDR");
  command.add_option("--otlp-grpc", serve.otlp_grpc, "For OTLP over gRPC, such as 127.0.0.1:4317")
      ->type_name("ADDR");
  command.add_option("--config", serve.config, "A YAML file, which SIGHUP reads again")->type_name("FILE");
  command.add_flag("--no-tokens", serve.no_tokens, "Listen beyond loopback, and let anyone read and write");
  command.add_flag("--replay", serve.replay,
                   "Take the time from the samples, to play history back as if it were live");
  command.add_flag("--check", serve.check, "Check the configuration, and stop");
}

void AddDemoFlags(CLI::App& command, DemoArguments& demo) {
  CLI::Option* const live =
      command.add_flag("--live", demo.live, "Serve a simulated fleet, and inject faults in turn");
  command.add_option("--listen", demo.listen, "For HTTP")
      ->type_name("ADDR")
      ->capture_default_str()
      ->needs(live);
  command.add_option("--speed", demo.speed, "Simulated seconds in a real one")
      ->check(CLI::Range(0.1, 100.0))
      ->capture_default_str()
      ->needs(live);
  command.add_option("--faults", demo.faults, "Stop after this many")
      ->type_name("N")
      ->check(CLI::PositiveNumber)
      ->needs(live);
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
  CLI::App* const explain = app.add_subcommand("explain", "Diagnose an incident from its files and metrics");
  CLI::App* const doctor =
      app.add_subcommand("doctor", "Measure what the telemetry covers, and say how to close the gaps");
  CLI::App* const topo =
      app.add_subcommand("topo", "Follow a part or a flow through the fabric, and check the cabling");
  CLI::App* const collect =
      app.add_subcommand("collect", "Write an archive of this node's state, changing nothing");
  CLI::App* const serve =
      app.add_subcommand("serve", "Watch a fleet live, and open an incident for each cause");
  CLI::App* const inspect =
      app.add_subcommand("inspect", "Show what was read from the files, without judging it");
  CLI::App* const demo = app.add_subcommand("demo", "Explain a simulated incident");
  CLI::App* const sim = app.add_subcommand("sim", "Write the files of a simulated incident");
  CLI::App* const reference =
      app.add_subcommand("reference", "Print the causes, metric names and Xids, as Markdown");
  explain->footer("Exit status: 0 healthy, 1 fault, 2 could not run, 3 inconclusive.");
  SourceArguments sources;
  SimArguments simulation;
  ExplainArguments reports;
  DoctorArguments expectations;
  TopoArguments question;
  CollectArguments collection;
  ServeArguments serving;
  DemoArguments showing;
  bool json = false;
  for (CLI::App* const command : {explain, doctor, topo, inspect}) AddSourceFlags(*command, sources);
  AddReportFlags(*explain, reports);
  AddDoctorFlags(*doctor, expectations);
  AddTopoFlags(*topo, question);
  AddCollectFlags(*collect, collection);
  AddSimFlags(*sim, simulation);
  AddServeFlags(*serve, serving);
  AddDemoFlags(*demo, showing);
  for (CLI::App* const command : {explain, doctor, topo, collect, serve, inspect, demo, sim})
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
  if (explain->parsed()) return RunExplain(sources, reports, json, console);
  if (doctor->parsed()) return RunDoctor(sources, expectations, json, console);
  if (topo->parsed()) return RunTopo(sources, question, json, console);
  if (collect->parsed()) return RunCollect(collection, json, console);
  if (inspect->parsed()) return RunInspect(sources, json, console);
  if (serve->parsed()) return RunServe(serving, json, console);
  if (demo->parsed()) return showing.live ? RunLiveDemo(showing, json, console) : RunDemo(json, console);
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
