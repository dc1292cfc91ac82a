#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/disk.h"
#include "net/http_server.h"
#include "runs/record/run_context.h"

namespace walkdown::inline runs {

// Takes the spans that a command exports over OTLP and HTTP on loopback, into its run's file.
class SpanInbox {
 public:
  explicit SpanInbox(std::string path) : path_(std::move(path)) {}

  // The URL to export to.
  Result<std::string> Listen();
  // Adds the run's own span, and each name's time to the run.
  Result<void> Close(const RunContext& context, TestRun& run);

 private:
  struct Timed {
    std::string name;
    std::string id;
    std::string parent;
    double seconds = 0;
  };

  Result<void> Add(const std::string& request);
  Result<void> Write(const std::string& request);

  std::string path_;
  std::mutex mutex_;
  std::vector<Timed> spans_;
  std::size_t bytes_ = 0;
  bool full_ = false;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace walkdown::inline runs
