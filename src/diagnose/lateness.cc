#include "diagnose/lateness.h"

namespace walkdown {

Lateness Localise(const Evidence& evidence, const Symptom& symptom) {
  Lateness lateness;
  if (!evidence.job) return lateness;
  LocaliseByWork(evidence, lateness);
  if (!lateness.measured) LocaliseByCollectives(evidence, symptom, lateness);
  LocaliseByDuty(evidence, symptom, lateness);
  return lateness;
}

}  // namespace walkdown
