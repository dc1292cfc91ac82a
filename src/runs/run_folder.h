#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/evidence/evidence.h"
#include "runs/test_run.h"
#include "wire/otlp.h"

// Runs on disk: a folder for each, so that the artifacts of several jobs can be unpacked together.
namespace walkdown::inline runs {

struct RunList {
  std::vector<TestRun> runs;       // The oldest first.
  std::vector<std::string> notes;  // On those that could not be read.
};

RunList ListRuns(const std::string& folder);
void SortRuns(std::vector<TestRun>& runs);
// A crash leaves the old manifest or the new one.
Result<void> SaveManifest(const std::string& folder, const TestRun& run);

// Reads one of a run's files, wherever the runs are.
using RunFiles = std::function<Result<std::string>(const TestRun& run, const std::string& name)>;
RunFiles FilesIn(const std::string& folder);

// The evidence and the traces are the agent's spool frames. What a kill cut short is passed over.
Result<Evidence> EvidenceOf(const TestRun& run, const RunFiles& files);
Result<std::vector<Span>> SpansIn(std::string_view frames);
std::string SpanFrame(std::string_view otlp_request);

// A whole run as one request body: the line "walkdown.run-files/1", and then protobuf, compressed with zstd:
//
//     files = 1 { name = 1, bytes = 2 }
using PackedFiles = std::map<std::string, std::string>;
std::string PackRun(const TestRun& run, const RunFiles& files);
Result<PackedFiles> UnpackRun(std::string_view body, std::size_t limit);

}  // namespace walkdown::inline runs
