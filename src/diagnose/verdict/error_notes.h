#pragma once

#include <vector>

#include "diagnose/symptom/fatal_errors.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline diagnose {

// The first few wordings of each role. Errors that differ only in their numbers have one wording.
std::vector<ErrorNote> NoteErrors(const Evidence& evidence, const FatalErrors& fatal);

}  // namespace walkdown::inline diagnose
