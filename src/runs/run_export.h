#pragma once

#include <span>
#include <string>

#include "runs/compare/history.h"
#include "runs/run_folder.h"

// Finding runs, and getting their data out.
namespace walkdown::inline runs {

// An empty field matches all.
struct RunFilter {
  std::string test;
  std::string ci_job;
  std::string commit;  // Its start.
};

// The newest first.
Runs SelectRuns(std::span<const TestRun> all, const RunFilter& filter, std::size_t limit);

// One of its files, or metrics.csv, traces.otlp or profile.pb.gz, which are made from them.
Result<std::string> ExportOf(const TestRun& run, const std::string& name, const RunFiles& files);

}  // namespace walkdown::inline runs
