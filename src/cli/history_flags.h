// Only command_line.cc includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/history_arguments.h"
#include "cli/source_flags.h"

namespace walkdown::inline cli {

inline void AddHistoryFlags(CLI::App& command, HistoryArguments& history) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type);
  };
  CLI::Option* const paths = command.add_option(
      "PATH", history.paths, "sacct's output, lists of pods and logs: files, folders, archives or -");
  CLI::Option* const slurm = command.add_flag("--slurm", history.slurm, "Run sacct, and find each job's log");
  CLI::Option* const kubeconfig = add("--kubeconfig", history.kubeconfig, "FILE",
                                      "List the pods with GPUs, and read the logs of those that failed");
  add("--namespace", history.space, "NAME", "List only this namespace's pods")->needs(kubeconfig);
  CLI::Option* const url =
      add("--prometheus", history.server.url, "URL", "Read jobs' metrics; alone, list jobs by their labels");
  CLI::Option* const walkdown = add("--server", history.server.walkdown, "URL", "Ask `walkdown serve`")
                                    ->excludes(paths, slurm, kubeconfig, url);
  add("--from", history.server.from, "TIME",
      "The start of the time to cover, such as -7d or 2026-03-01; by default all of the files, or else -1d");
  add("--to", history.server.to, "TIME", "The end of that time; by default now");
  add("--timezone", history.timezone, "ZONE", "The zone of times that name none: UTC, +05:30, Europe/Berlin");
  command.add_flag("--no-logs", history.no_logs,
                   "With --slurm or --kubeconfig, go by the scheduler's records alone");
  command.add_option("--by", history.by, "What to group the attempts by")
      ->check(CLI::IsMember({"cause", "owner", "user", "account", "partition", "host"}))
      ->capture_default_str();
  add("--user", history.user, "NAME", "Show only this user's jobs");
  add("--account", history.account, "NAME", "Show only this account's or namespace's jobs");
  add("--partition", history.partition, "NAME", "Show only this partition's jobs");
  add("--host", history.host, "HOSTLIST", "Show only the jobs that ran on any of these hosts");
  add("--cause", history.cause, "CAUSE", "Show only the attempts with this cause, or `unexplained`");
  add("--checkpoint-interval", history.checkpoint_interval, "DURATION",
      "The assumed time between checkpoints, for jobs whose logs show none")
      ->capture_default_str();
  add("--checkpoint-time", history.checkpoint_time, "DURATION", "How long a checkpoint takes to write")
      ->capture_default_str();
  add("--html", history.html, "FILE", "Write a self-contained page with charts");
  add("--csv", history.csv, "FILE", "Write a line for each attempt; - prints them in place of the report");
  AddAccessFlags(command, history.server, NeedsServer(url, walkdown), "--prometheus-user");
}

}  // namespace walkdown::inline cli
