#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/token.h"

// Only command_line.cc includes this, since CLI11 is slow to compile.
namespace walkdown::inline cli {

inline void AddCollectFlags(CLI::App& command, CollectArguments& collect) {
  command
      .add_option(
          "--out", collect.out,
          "The archive to write. %h is the host's name, a folder gets HOST.tar.gz, and - is standard output")
      ->type_name("FILE")
      ->required();
  command.add_option("--interval", collect.interval, "The time between the two snapshots of the counters")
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

inline void AddSimFlags(CLI::App& command, SimArguments& sim) {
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
  command.add_flag(
      "--rough", sim.rough,
      "Draw an untidy site from the seed, a fault that may creep or recur, and a harmless coincidence");
  command.add_option("--step-noise", scenario.step_noise, "How much the steps vary, such as 0.05");
  command.add_flag("!--no-look-alikes", scenario.look_alikes,
                   "Leave out the harmless oddities that a real fleet has");
}

inline void AddAgentFlags(CLI::App& command, AgentArguments& agent) {
  command
      .add_option("--listen", agent.listen, "The address of /metrics and /healthz; by default 127.0.0.1:9477")
      ->type_name("ADDR");
  command
      .add_option(
          "--push", agent.push,
          "A walkdown server, or remote_write=URL, otlp_http=URL or otlp_grpc=URL; repeat it for several")
      ->type_name("URL");
  command
      .add_option("--interval", agent.interval, "The time between samples while a job runs; by default 1s")
      ->type_name("DURATION");
  command
      .add_option("--idle-interval", agent.idle_interval,
                  "The time between samples on an idle node; by default 30s")
      ->type_name("DURATION");
  command.add_option("--root", agent.root, "The folder that holds proc, sys and dev, in place of /")
      ->type_name("DIR");
  command.add_option("--state", agent.state, "The folder of the spool; by default walkdown-spool")
      ->type_name("DIR");
  command.add_option("--host", agent.host, "This node's name, in place of the kernel's")->type_name("NAME");
  command.add_option("--config", agent.config, "A YAML file")->type_name("FILE");
  command.add_flag("--check", agent.check, "Check the configuration, and stop");
}

inline void AddServeFlags(CLI::App& command, ServeArguments& serve) {
  command.add_option("--data", serve.data, "The folder of the embedded store; by default walkdown-data")
      ->type_name("DIR");
  command.add_option("--listen", serve.listen, "The address of HTTP; by default 127.0.0.1:9476")
      ->type_name("ADDR");
  command.add_option("--sflow", serve.sflow, "The address of sFlow over UDP, such as :6343")
      ->type_name("ADDR");
  command.add_option("--ipfix", serve.ipfix, "The address of IPFIX and NetFlow v9 over UDP, such as :4739")
      ->type_name("ADDR");
  command.add_option("--otlp-grpc", serve.otlp_grpc, "The address of OTLP over gRPC, such as 127.0.0.1:4317")
      ->type_name("ADDR");
  command
      .add_option("--prometheus", serve.prometheus,
                  "Watch the samples of this Prometheus, VictoriaMetrics, Mimir or Thanos")
      ->type_name("URL");
  command
      .add_option("--kubeconfig", serve.kubeconfig,
                  "With --prometheus: learn jobs and their endings from this cluster")
      ->type_name("FILE");
  command.add_option("--advertise", serve.advertise, "Where the other servers of a cluster reach this one")
      ->type_name("URL");
  command.add_option("--config", serve.config, "A YAML file, which SIGHUP reads again")->type_name("FILE");
  command.add_flag("--no-tokens", serve.no_tokens, "Listen beyond loopback, and let anyone read and write");
  command.add_flag("--plain-text", serve.plain_text, "Listen beyond loopback without TLS");
  command.add_flag("--replay", serve.replay,
                   "Take the time from the samples, to play history back as if it were live");
  command.add_flag("--check", serve.check, "Check the configuration, and stop");
}

inline void AddTokenFlags(CLI::App& command, TokenArguments& token) {
  command.add_option("hosts", token.hosts, "A host, or a list such as node[001-128]")->required();
  command.add_option("--secret-file", token.secret_file, "The server's tokens.host_secret_file")
      ->type_name("FILE")
      ->required();
  command.add_option("--out", token.out, "Write each token to a file of its host's name in this folder")
      ->type_name("DIR");
}

inline void AddDemoFlags(CLI::App& command, DemoArguments& demo) {
  CLI::Option* const live =
      command.add_flag("--live", demo.live, "Serve a simulated fleet, and inject faults in turn");
  command.add_option("--listen", demo.listen, "The address of HTTP")
      ->type_name("ADDR")
      ->capture_default_str()
      ->needs(live);
  command.add_option("--speed", demo.speed, "Simulated seconds in a real one")
      ->check(CLI::Range(0.1, 100.0))
      ->capture_default_str()
      ->needs(live);
  command
      .add_option("--fault", demo.causes,
                  "A cause to inject, in place of the usual five; repeat it for several in turn")
      ->type_name("CAUSE")
      ->delimiter(',')
      ->needs(live);
  command
      .add_option("--remote-write", demo.remote_write,
                  "Send the fleet's metrics to a Prometheus too; needs --speed 1")
      ->type_name("URL")
      ->needs(live);
  command.add_option("--faults", demo.faults, "Stop after this many")
      ->type_name("N")
      ->check(CLI::PositiveNumber)
      ->needs(live);
}

}  // namespace walkdown::inline cli
