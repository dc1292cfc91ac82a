// Only command_line.cc includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/incident_arguments.h"
#include "cli/source_flags.h"

namespace walkdown::inline cli {

inline void AddIncidentFlags(CLI::App& command, IncidentArguments& incidents) {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    return command.add_option(flag, value, help)->type_name(type);
  };
  command.add_option("verb", incidents.verb, "One of those below")->capture_default_str();
  command.add_option("subject", incidents.subject, "The verb's incident or hosts");
  AddOrderFlags(command, incidents.server, incidents.owner, incidents.comment);
  add("--for", incidents.lasts, "DURATION",
      "How long an acknowledgement, a silence or maintenance lasts; 0s takes it back")
      ->capture_default_str();
  add("--cause", incidents.cause, "CAUSE", "The true cause, `none` or `other`; for list, only that cause");
  add("--part", incidents.part, "ID", "The part that was truly at fault");
  add("--host", incidents.host, "NAME", "For list: only this host's");
  add("--job", incidents.job, "ID", "For list: only this job's");
  command.add_flag("--all", incidents.all, "For list: the resolved ones too");
  command.add_option("--limit", incidents.limit, "The most to list")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  command.add_flag("--leaving", incidents.leaving, "For maintenance: the hosts leave the fleet for good");
  add("--out", incidents.out, "FILE", "The file that export writes; by default incident-ID-case.tar.gz");
  command.footer(R"(Verbs:
  list                  The open incidents and warnings
  show ID               One of them, with its verdict and its history
  acknowledge ID        Record that you are working on it
  silence ID            Stop its alert, and its remediation
  resolve ID            End it; --cause and --part record the truth too
  reopen ID             Take back a resolve
  feedback ID           Record its true cause and part, at any time
  precision             How often each cause was right, by that feedback
  export ID             Write it as a test case, with that feedback as the answer
  maintenance HOSTLIST  Declare that these hosts will be away)");
}

}  // namespace walkdown::inline cli
