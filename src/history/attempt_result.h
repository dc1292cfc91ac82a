#pragma once

#include "diagnose/diagnose.h"
#include "history/attempt_rows.h"

namespace walkdown::inline history {

// Whether the evidence begins where the attempt did.
enum class Covers : std::uint8_t { kWholeAttempt, kItsEnd };

AttemptResult ResultOfDiagnosis(const Diagnosis& diagnosis, const Evidence& evidence, Covers covers);

// What a diagnosis says of an attempt that ended in this state, and of which nothing else is known.
class StateResults {
 public:
  std::shared_ptr<const AttemptResult> Of(std::string_view state, std::size_t hosts);

 private:
  absl::flat_hash_map<std::pair<std::string, bool>, std::shared_ptr<const AttemptResult>> known_;
};

}  // namespace walkdown::inline history
