#pragma once

#include <string>
#include <vector>

#include "config/agent_config.h"
#include "net/http_client.h"
#include "runs/record/run_context.h"
#include "runs/record/supervisor.h"

namespace walkdown::inline runs {

struct Recording {
  RunContext context;
  std::string folder;  // Of all runs. This run's own is in it already.
  bool temporary = false;
  AgentConfig sampling;
  std::vector<std::string> figure_files;
  bool profile = true;
  std::vector<std::string> profiler;  // In place of perf events.
  double keep_traces = 0;
  std::function<Result<HttpSend>()> server;  // May be empty.
  Clock now;
};

// Samples the host until the command has ended, and then closes its run and delivers it.
void RecordRun(Recording recording, RecorderLine line);

}  // namespace walkdown::inline runs
