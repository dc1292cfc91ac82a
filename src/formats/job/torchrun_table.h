#pragma once

#include <optional>
#include <string>

#include "formats/job/job_line.h"

namespace walkdown::inline formats {

// The table with which torchrun ends. It ties each process that failed to its rank and host.
class TorchrunTable {
 public:
  struct Entry {
    std::optional<int> task;
    std::string host;
    std::optional<int> rank;
    std::optional<int> local_rank;
    std::optional<int> pid;
    std::optional<int> status;
    Stamp time;
    bool first_failure = false;  // Its "Root Cause", which is only the first exit that it saw.
  };

  enum class Row : std::uint8_t { kOther, kRead, kCompletesEntry };
  Row Feed(const JobLine& line);

  const Entry& entry() const { return entry_; }
  // Whether the line stands in the traceback of the last entry.
  bool InEntry(const JobLine& line) const {
    return entry_.status && line.indented && line.prefix.task == entry_.task;
  }

 private:
  Entry entry_;
  bool first_failure_ = false;
};

}  // namespace walkdown::inline formats
