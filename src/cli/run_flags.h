#pragma once

#include <CLI/CLI.hpp>

#include "cli/run_arguments.h"

// Only command_line.cc includes this, since CLI11 is slow to compile.
namespace walkdown::inline cli {

inline void AddRunsFlags(CLI::App& command, RunsArguments& where) {
  command.add_option("--test", where.test, "The test's name, which its history shares")->type_name("NAME");
  command.add_option("--runs", where.folder, "The folder of runs; by default walkdown-runs")
      ->type_name("DIR");
  CLI::Option* const server =
      command.add_option("--server", where.server.walkdown, "A `walkdown serve` that holds the runs")
          ->type_name("URL");
  command
      .add_option("--token-file", where.server.token_file,
                  "A file with the server's token; or set WALKDOWN_TOKEN")
      ->type_name("FILE")
      ->needs(server);
  command.add_option("--ca-file", where.server.ca_file, "The certificate of a private authority, in PEM")
      ->type_name("FILE")
      ->needs(server);
  command.add_option("--timeout", where.server.timeout, "The longest that one request may take")
      ->type_name("DURATION")
      ->capture_default_str()
      ->needs(server);
}

inline void AddRunFlags(CLI::App& command, RunArguments& run) {
  command
      .add_option("--figures", run.figures,
                  "A JSON or JUnit file that the test writes; repeat it for several")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command.add_option("--commit", run.commit, "The commit under test; by default the CI system's")
      ->type_name("SHA");
  command.add_option("--branch", run.branch, "Its branch; by default the CI system's")->type_name("NAME");
  command.add_option("--host", run.host, "The name to record for this host")->type_name("NAME");
  command.add_option("--interval", run.interval, "The time between samples, from 100ms to 2s")
      ->type_name("DURATION")
      ->capture_default_str();
  command
      .add_option("--disk", run.disks,
                  "A pattern for the block devices to sample; by default all but loop and memory devices")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command
      .add_option("--keep-traces", run.keep_traces,
                  "The share of uneventful runs whose spans stay in the folder")
      ->check(CLI::Range(0.0, 1.0))
      ->capture_default_str();
  CLI::Option* const none = command.add_flag("--no-profile", run.no_profile, "Take no CPU profile");
  command
      .add_option(
          "--profiler", run.profiler,
          "One argument of an outside profiler, with {pid}, {seconds} or {output}; repeat it for each")
      ->type_name("ARG")
      ->allow_extra_args(false)
      ->excludes(none);
  command.footer("The command follows --. Exit status: the command's.");
}

inline void AddCompareFlags(CLI::App& command, CompareArguments& compare) {
  CLI::Option* const run =
      command.add_option("--run", compare.run, "The run to judge; by default the test's newest")
          ->type_name("ID");
  command.add_option("--commit", compare.commit, "Judge the newest run whose commit starts with this")
      ->type_name("SHA")
      ->excludes(run);
  command.add_flag("--accept", compare.accept,
                   "Make this run's figures the baseline of later runs; a server needs an admin token");
  command.add_option("--branch", compare.branch, "Take only this branch's runs as the history")
      ->type_name("NAME");
  command
      .add_option("--least-change", compare.least_change,
                  "A change of less than this share is never a regression")
      ->check(CLI::Range(0.001, 100.0))
      ->capture_default_str();
  command.add_option("--junit", compare.junit, "Also write JUnit")->type_name("FILE");
  command
      .add_option("--markdown", compare.markdown,
                  "Also write Markdown for a pull request; - for standard output")
      ->type_name("FILE");
  command.get_option("--runs")->excludes("--server");
  command.footer("Exit status: 0 same, 1 code or a failed test, 2 could not run, 3 any other verdict.");
}

inline void AddListFlags(CLI::App& command, ListArguments& list) {
  command.add_option("--ci-job", list.ci_job, "List only this CI job's runs")->type_name("ID");
  command.add_option("--commit", list.commit, "List only the runs whose commit starts with this")
      ->type_name("SHA");
  command.add_option("--limit", list.limit, "The most to list")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  command.add_option("--config", list.config, "A server's configuration, for its `slos`")
      ->type_name("FILE")
      ->excludes("--server");
  CLI::Option* const run = command.add_option("--run", list.run, "The run to export from")->type_name("ID");
  run->needs(command.add_option("--export", list.file, "Print that file of the run")
                 ->check(CLI::IsMember({"run.json", "output.log", "metrics.csv", "traces.otlp",
                                        "profile.folded", "profile.pb.gz", "profile.raw"}))
                 ->needs(run));
  command.get_option("--runs")->excludes("--server");
}

}  // namespace walkdown::inline cli
