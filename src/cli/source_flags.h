#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.h"

// Only command_line.cc includes this, since CLI11 is slow to compile.
namespace walkdown::inline cli {

inline CLI::Validator NeedsServer(const CLI::Option* url, const CLI::Option* walkdown) {
  return {[url, walkdown](const std::string&) -> std::string {
            return *url || *walkdown ? "" : "requires --prometheus or --server";
          },
          ""};
}

inline void AddAccessFlags(CLI::App& command, ServerArguments& server, const CLI::Validator& needs_server,
                           const char* user_flag = "--user") {
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->check(needs_server);
  };
  add("--tenant", server.tenant, "ID",
      "The tenant in Mimir, Cortex or Thanos, sent as X-Scope-OrgID and THANOS-TENANT");
  add("--token-file", server.token_file, "FILE",
      "A file with a bearer token; or set WALKDOWN_PROMETHEUS_TOKEN, or for --server WALKDOWN_TOKEN");
  add(user_flag, server.user, "NAME", "The user name for basic authentication")->excludes("--token-file");
  add("--password-file", server.password_file, "FILE",
      "A file with that user's password; or set WALKDOWN_PROMETHEUS_PASSWORD")
      ->needs(user_flag);
  add("--header", server.headers, "'NAME: VALUE'", "Any other header; repeat it for several")
      ->allow_extra_args(false);
  add("--ca-file", server.ca_file, "FILE", "The certificate of a private authority, in PEM");
  add("--timeout", server.timeout, "DURATION", "The longest that one query may take")->capture_default_str();
}

// Of a command that gives orders to a server.
inline void AddOrderFlags(CLI::App& command, ServerArguments& server, std::string& owner,
                          std::string& comment) {
  command.add_option("--server", server.walkdown, "The `walkdown serve` to ask")
      ->type_name("URL")
      ->capture_default_str();
  command
      .add_option("--token-file", server.token_file, "A file with the server's token; or set WALKDOWN_TOKEN")
      ->type_name("FILE");
  command.add_option("--ca-file", server.ca_file, "The certificate of a private authority, in PEM")
      ->type_name("FILE");
  command.add_option("--owner", owner, "Who gives an order, for the record; by default $USER")
      ->type_name("NAME");
  command.add_option("--comment", comment, "A comment to record with the order")->type_name("TEXT");
}

inline void AddServerFlags(CLI::App& command, ServerArguments& server) {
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
  const CLI::Validator needs_server = NeedsServer(url, walkdown);
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type)->check(needs_server);
  };
  add("--from", server.from, "TIME",
      "The start of the time to read, such as -2h or 2026-03-02T13:50:00Z; by default the job's start, or an "
      "hour ago");
  add("--to", server.to, "TIME", "The end of that time; by default the job's end, or now");
  AddAccessFlags(command, server, needs_server);
  add("--concurrency", server.concurrency, "N", "How many queries to send at a time")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
}

inline void AddSourceFlags(CLI::App& command, SourceArguments& sources) {
  command.add_option("PATH", sources.paths,
                     "Files, folders, archives, or - for standard input (the default in a pipe)");
  command
      .add_option("--job", sources.job,
                  "Which job to ask about; by default the newest that has a log, else the newest that a "
                  "scheduler lists, else the only one in hpc_job labels")
      ->type_name("ID");
  command
      .add_option("--attempt", sources.attempt,
                  "Which attempt of a job that was requeued or restarted, from 1; by default the last")
      ->type_name("N");
  command
      .add_option("--host", sources.host,
                  "The host of files that do not name theirs; with a server, the host to ask about")
      ->type_name("NAME");
  command
      .add_option("--timezone", sources.timezone,
                  "The zone of times that name none: UTC, +05:30, Europe/Berlin")
      ->type_name("ZONE");
  CLI::Option* const pod =
      command
          .add_option(
              "--pod", sources.pod,
              "Ask about the job of this pod; where two namespaces have the name, give NAMESPACE/NAME")
          ->type_name("NAME")
          ->excludes("--job");
  CLI::Option* const gpu = command
                               .add_option("--gpu", sources.gpu,
                                           "Ask about a GPU, by its UUID or id, and about the last job on it")
                               ->type_name("UUID")
                               ->excludes(pod);
  command.add_option("--port", sources.port, "Ask about a switch port, and about the last job behind it")
      ->type_name("SWITCH:PORT")
      ->excludes(pod, gpu);
  AddServerFlags(command, sources.server);
}

inline void AddReportFlags(CLI::App& command, ExplainArguments& explain) {
  command
      .add_option("--baseline", explain.baseline,
                  "The files or the bundle of a good run, to show what changed")
      ->type_name("PATH")
      ->allow_extra_args(false);
  command.add_flag("--all", explain.all, "List each cause that could not be checked, with what it needs");
  command.add_option("--html", explain.html, "Write a self-contained page with charts")->type_name("FILE");
  command
      .add_option("--ticket", explain.ticket,
                  "Write Markdown for a repair ticket; - prints it in place of the report")
      ->type_name("FILE");
  command.add_option("--bundle", explain.bundle, "Write an archive that replays offline to the same verdict")
      ->type_name("FILE");
}

inline void AddDoctorFlags(CLI::App& command, DoctorArguments& doctor) {
  command.add_option("--expect", doctor.expect, "The hosts that should be seen, such as node[001-130]")
      ->type_name("HOSTLIST");
  command.add_flag("--slurm", doctor.slurm, "Ask sinfo which hosts there are");
  command.add_flag("--kubernetes", doctor.kubernetes,
                   "Ask kubectl which nodes there are, and why one has no exporter");
}

inline void AddTopoFlags(CLI::App& command, TopoArguments& topo) {
  CLI::Option* const part =
      command
          .add_option("--part", topo.part,
                      "Show this part's chain from rank to cable, and the ranks and jobs that use it")
          ->type_name("ID");
  CLI::Option* const flow =
      command.add_option("--flow", topo.flow, "Show the path between two NICs, addresses, ranks or GPUs")
          ->type_name("FROM,TO")
          ->excludes(part);
  command.add_option("--export", topo.export_as, "Print the whole graph")
      ->check(CLI::IsMember({"dot", "json", "prometheus"}))
      ->excludes(part, flow);
  command.add_option("--at", topo.at, "Show the wiring at this time; by default the latest state")
      ->type_name("TIME");
}

inline void AddCardinalityFlags(CLI::App& command, CardinalityArguments& cardinality) {
  command.add_option("PAGE", cardinality.pages,
                     "Metrics in the text format: files, URLs, or - for standard input");
  CLI::Option* const url =
      command.add_option("--prometheus", cardinality.server.url, "Count the series that this server has now")
          ->type_name("URL");
  command.add_option("--match", cardinality.match, "Which of its series to count")
      ->type_name("SELECTOR")
      ->capture_default_str()
      ->needs(url);
  AddAccessFlags(
      command, cardinality.server,
      CLI::Validator([url](const std::string&) -> std::string { return *url ? "" : "requires --prometheus"; },
                     ""));
  command.add_option("--interval", cardinality.interval, "The time between samples before any reduction")
      ->type_name("DURATION")
      ->capture_default_str();
  CLI::Option* const config = command
                                  .add_option("--config", cardinality.config,
                                              "An agent's or a server's file, to count its `cardinality` too")
                                  ->type_name("FILE");
  command.add_option("--hash", cardinality.hash, "Print what that file makes of this value, and stop")
      ->type_name("LABEL=VALUE")
      ->needs(config);
  command.add_option("--limit", cardinality.limit, "The most metrics and labels to list")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
}

}  // namespace walkdown::inline cli
