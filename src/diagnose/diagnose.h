#pragma once

#include "diagnose/catalogue.h"
#include "model/evidence/evidence.h"
#include "model/verdict/verdict.h"

namespace walkdown::inline diagnose {

// Pure and deterministic: symptom, localise, rules, arbitrate.
// `baseline` is a good run of the same work, or null.
Verdict Diagnose(const Evidence& evidence, const Evidence* baseline = nullptr,
                 const Catalogue& catalogue = CatalogueInUse());

// The same, with the symptom from which it began.
struct Diagnosis {
  Verdict verdict;
  Symptom symptom;
};
Diagnosis DiagnoseInFull(const Evidence& evidence, const Evidence* baseline = nullptr,
                         const Catalogue& catalogue = CatalogueInUse());

}  // namespace walkdown::inline diagnose
