#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>

#include "base/result.h"
#include "base/time.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline cli {

enum class ExitStatus : std::uint8_t {
  kOk = 0,
  kFault = 1,
  kCouldNotRun = 2,
  kInconclusive = 3,
  // Advice on a failed job. They are clear of a shell's, of signals' and of Python's own.
  kRetry = 75,
  kRetryElsewhere = 76,
  kStop = 77,
};

ExitStatus StatusOfOutcome(Outcome outcome);

// What a command may touch of its surroundings.
struct Console {
  std::ostream& out;
  std::ostream& err;
  bool colour = false;
  bool show_progress = false;
  bool input_is_terminal = false;
  std::function<Time()> now;

  ExitStatus Fail(const Error& error) const;
  // Returns `status`, unless the answer could not be written.
  ExitStatus Answer(std::string_view text, ExitStatus status = ExitStatus::kOk) const;
};

}  // namespace walkdown::inline cli
