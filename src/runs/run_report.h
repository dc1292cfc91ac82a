#pragma once

#include <span>
#include <string>

#include "profile/stacks.h"
#include "report/json_values.h"
#include "runs/compare/compare.h"
#include "runs/compare/slos.h"
#include "runs/run_export.h"
#include "runs/run_folder.h"

namespace walkdown::inline runs {

// A comparison with what only the runs' files can add.
struct RunReport {
  Comparison comparison;
  Stacks profile;
  Stacks good_profile;
  std::vector<GrownFunction> functions;
  // Where each of the run's page, log, traces and profile can be had: a URL, or a path.
  std::map<std::string, std::string> links;
};

// `server` is its URL, or else `folder` holds the runs.
struct RunPlace {
  std::string server;
  std::string folder;
};

RunReport ReportOn(const TestRun& run, std::span<const TestRun> all, const RunFiles& files,
                   const RunPlace& place, const CompareOptions& options = {});
std::map<std::string, std::string> LinksOf(const TestRun& run, const RunPlace& place);

Json ComparisonJson(const RunReport& report);
// The runs with their links, the flaky GPUs and the SLOs.
Json RunListJson(const Runs& listed, std::span<const TestRun> all, const std::vector<Slo>& slos,
                 const RunPlace& place);

std::string ComparisonText(const RunReport& report, bool colour);
std::string ComparisonMarkdown(const RunReport& report);
std::string ComparisonJunit(const RunReport& report);
std::string RunListText(const Runs& listed, std::span<const TestRun> all, const std::vector<Slo>& slos,
                        const RunPlace& place, bool colour);

}  // namespace walkdown::inline runs
