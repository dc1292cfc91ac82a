#include "cli/console.h"

#include <ostream>

#include "base/redact.h"
#include "base/text.h"

namespace walkdown::inline cli {

ExitStatus Console::Fail(const Error& error) const {
  err << "walkdown: " << Printable(Redact(ToString(error))) << '\n';
  return ExitStatus::kCouldNotRun;
}

ExitStatus Console::Answer(std::string_view text, ExitStatus status) const {
  if (out << text << std::flush) return status;
  return Fail(
      {.kind = ErrorKind::kUnreadable, .message = "the answer could not be written to standard output"});
}

ExitStatus StatusOfOutcome(Outcome outcome) {
  if (outcome == Outcome::kFault) return ExitStatus::kFault;
  return outcome == Outcome::kHealthy ? ExitStatus::kOk : ExitStatus::kInconclusive;
}

}  // namespace walkdown::inline cli
