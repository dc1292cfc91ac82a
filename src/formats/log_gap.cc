#include "formats/log_gap.h"

#include "base/text.h"
#include "formats/job/job_line.h"
#include "formats/job/signature.h"
#include "formats/line_prefix.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

bool TellsOfError(std::string_view line) {
  // What the signatures leave to other parsers: exceptions, torchrun's table, NCCL's warnings and Xids.
  static const Pattern kOther(
      R"(Error|ERROR|error:|Exception|Traceback \(most|File ".*", line \d|what\(\):|NCCL WARN|NVRM: |FAILED|Root Cause|)"
      R"(\b(?:time|host|rank|exitcode) +: )");
  if (kOther.Find(line)) return true;
  const std::string plain = line.contains('\x1b') ? PlainText(line) : std::string();
  const std::optional<SignatureMatch> match =
      JobSignatures().Find(PeelPrefixes(0, plain.empty() ? line : plain).message);
  if (!match || match->signature->form == Signature::Form::kRoutine) return false;
  // A start parts two attempts, and a finish shows that an error did no harm.
  return match->signature->means.kind != MessageClass::kProgress;
}

}  // namespace walkdown::inline formats
