#pragma once

#include "base/redact.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

// Redacts the words that the records quote. Text is redacted before it is parsed, so this is for records that
// were parsed elsewhere: by an older agent, or before they were stored.
void RedactRecords(Observations& source);

}  // namespace walkdown::inline formats
