// The kernel's log since the node's last repair. A reboot clears the log, and any other repair leaves a mark
// in /run, which a reboot clears too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "check/options.h"
#include "check/results.h"

namespace walkdown::inline check {

// The number of the newest message. Empty when the log cannot be read.
std::optional<std::int64_t> LastKernelMessage(const std::string& root);
// From now on, only later messages count.
Result<void> MarkRepaired(const std::string& root, std::int64_t last_message);

// `after` takes the place of the mark.
void CheckKernelLog(const CheckOptions& options, std::optional<std::int64_t> after, Results& results);

}  // namespace walkdown::inline check
