#pragma once

#include <span>
#include <string>

#include "formats/log_stream.h"

namespace walkdown::inline collect {

// Parses only the error lines of a stretch of a log, and reports that the others were not read.
class SkimmedLog {
 public:
  SkimmedLog(std::string name, LogStream& reader)
      : said_{.report = {.path = std::move(name)}}, reader_(reader) {}

  void Add(std::span<const LogEntry> entries, std::uint32_t first_line);
  Observations Take();

  std::int64_t parsed_bytes() const { return parsed_bytes_; }
  std::int64_t skipped_bytes() const { return skipped_bytes_; }

 private:
  Observations said_;
  LogStream& reader_;
  int lines_of_error_ = 0;  // That may still follow the last one.
  std::uint32_t first_skipped_ = 0;
  std::uint32_t last_skipped_ = 0;
  std::int64_t parsed_bytes_ = 0;
  std::int64_t skipped_bytes_ = 0;
};

}  // namespace walkdown::inline collect
