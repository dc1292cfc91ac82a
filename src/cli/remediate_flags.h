#pragma once

#include <CLI/CLI.hpp>

#include "cli/remediate_arguments.h"
#include "cli/source_flags.h"

// Only command_line.cc includes this, since CLI11 is slow to compile.
namespace walkdown::inline cli {

inline void AddRemediateFlags(CLI::App& command, RemediateArguments& remediate) {
  command.add_option("verb", remediate.verb, "One of those below")->capture_default_str();
  command.add_option("subject", remediate.subject, "The verb's stage, plan or trace");
  AddOrderFlags(command, remediate.server, remediate.owner, remediate.comment);
  command.add_option("--limit", remediate.limit, "The most ended plans or entries to list")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
  command.add_option("--from", remediate.from, "The start of a report; by default two weeks ago")
      ->type_name("TIME");
  command.add_flag("--armed", remediate.armed, "Report on what was done, and not on the dry run");
  command.add_option("--fleet", remediate.fleet, "For replay: the nodes of the trace's fleet")
      ->type_name("N")
      ->check(CLI::Range(1, 20000));
  command.add_option("--config", remediate.config, "For replay: a server's configuration, with the policy")
      ->type_name("FILE");
  command.footer(R"(Verbs:
  status          The stage, the breaker, the funnel and the open plans
  plans           The open plans, and those that ended last
  approvals       The plans that need a person
  history [PLAN]  The ledger
  report          What the dry run would have done
  arm STAGE       dry-run, cordon, drain or repair
  approve PLAN    Allow its next step
  retry PLAN      Test an escalated node again, or renew a plan that expired or was cancelled
  return PLAN     Put its node back in service, untested
  cancel PLAN     End it, and leave its node as it is
  reset-breaker   Allow new cordons
  replay TRACE    Rehearse the policy on a record of faults, with no server)");
}

}  // namespace walkdown::inline cli
