#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "model/observations/observations.h"

namespace walkdown::inline formats {

// A line of a log, or several that a shipper joined.
struct LogEntry {
  std::string text;
  std::optional<Time> time;      // When it happened, if the shipper knows.
  std::optional<Time> observed;  // When the shipper read it.
};

// Reads a log that arrives a few lines at a time, with the parsers of files. A job's log is read for a job's
// lines alone, so nothing that it prints passes for a kernel's, a tool's or a scheduler's record.
class LogStream {
 public:
  LogStream() = default;
  explicit LogStream(Speaker writer) : of_host_(writer == Speaker::kHost) {}

  // The entries' lines are numbered from `first_line`. The shipper's time wins over a line's own, which often
  // lacks its zone or year. The time of reading dates only what has no other.
  Observations Read(const std::string& path, std::span<const LogEntry> entries, std::uint32_t first_line);

 private:
  struct Parsers;
  bool of_host_ = false;
  std::shared_ptr<Parsers> parsers_;
};

}  // namespace walkdown::inline formats
