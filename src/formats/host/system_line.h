#pragma once

#include <optional>
#include <string_view>

#include "formats/parser.h"

namespace walkdown::inline formats {

// One line of a kernel's or a service's log. The views borrow from the line.
struct SystemLine {
  std::uint32_t number = 0;
  std::string_view message;
  std::string_view host;     // Empty unless syslog names it.
  std::string_view program;  // The same.
  std::string_view file;     // As grep prints it.
  Stamp stamp;
  std::optional<Duration> uptime;
  std::optional<Duration> since_last;  // `dmesg -H` dates most lines from the one before.
  bool dressed = false;                // Only a system's log has such a prefix.

  bool IsOfKernel() const { return program.empty() || program == "kernel"; }
};

// Takes off what dmesg, syslog, the journal, grep, an editor and a mail put before a message.
SystemLine Undress(const Line& line);

// False for nearly all lines of a job's log, and far quicker than Undress.
bool MayBeDressed(std::string_view text);

}  // namespace walkdown::inline formats
