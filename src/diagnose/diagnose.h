#pragma once

#include "model/evidence.h"
#include "model/verdict.h"

namespace walkdown {

// Pure and deterministic: symptom, localise, rules, arbitrate.
Verdict Diagnose(const Evidence& evidence);

}  // namespace walkdown
