#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/observations/node_facts.h"
#include "runs/test_run.h"

namespace walkdown::inline runs {

using Variables = std::map<std::string, std::string>;
Variables OwnVariables();

// The CI job and the commit that this process's environment names.
JobContext OwnJobContext();

struct RunContext {
  TestRun run;
  std::string parent_span;  // Of a TRACEPARENT that the wrapper was given.
};

// A run that is about to begin: its ids, its CI job and commit, its CPUs, and the variables that affect
// speed.
RunContext BeginRun(const std::string& test, const std::vector<std::string>& command,
                    const Variables& variables, Time now);

}  // namespace walkdown::inline runs
