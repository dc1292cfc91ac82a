#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

enum class LogLevel : std::uint8_t { kNone, kInfo, kWarning, kError };

// What the prefixes of a line say of its writer. The views borrow from the line.
struct LinePrefix {
  std::optional<int> task;  // Of srun or mpirun.
  bool mpi_task = false;
  std::optional<int> rank;  // The global one.
  bool torch_tag = false;   // It came as PyTorch's own "[rank3]:".
  std::optional<int> local_rank;
  std::optional<int> pid;
  std::string_view host;
  std::string_view time;  // And all that follows it.
  LogLevel level = LogLevel::kNone;

  bool NamesWriter() const { return rank || local_rank || pid; }
  // Parsed only when asked for, since few lines matter.
  Stamp When() const;
};

// One line of a job's log, or one of several messages that share a line.
struct JobLine {
  std::uint32_t number = 0;
  LinePrefix prefix;
  std::string_view message;
  bool prefixed = false;  // Something was taken off its front.
  bool indented = false;
};

// Peels the prefixes of collectors, launchers and loggers off `text`, in any order. What they say is added to
// `known`.
JobLine PeelPrefixes(std::uint32_t number, std::string_view text, const LinePrefix& known = {});

// The srun task that wrote the line, or else the job.
PartRef WriterOf(const LinePrefix& prefix);

}  // namespace walkdown::inline formats
