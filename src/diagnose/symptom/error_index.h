#pragma once

#include <map>

#include "diagnose/symptom/fatal_errors.h"

namespace walkdown::inline diagnose {

// Finds the job's error that goes with a part's fault, however many there are of both. Each look-up gives the
// first, or null.
class ErrorIndex {
 public:
  ErrorIndex(const Evidence& evidence, const FatalErrors& fatal);

  // An origin with this cause, of the rank on that GPU or of one that may be on it. With no GPU, of any rank.
  const ProcessFailure* OnGpu(const CauseId& cause, std::optional<PartIndex> gpu) const;
  // A transfer that failed from or to the NIC.
  const ProcessFailure* TransferVia(PartIndex nic) const;
  const ProcessFailure* TransferTo(const std::string& address) const;
  bool AnyTransfer() const { return !by_sender_.empty(); }

 private:
  const Graph& graph_;
  std::map<CauseId, const ProcessFailure*> by_cause_;
  // By the GPU, else the host, else neither.
  std::map<std::pair<CauseId, std::optional<PartIndex>>, const ProcessFailure*> by_place_;
  std::map<PartIndex, const ProcessFailure*> by_sender_;
  std::map<std::string, const ProcessFailure*> by_address_;
};

}  // namespace walkdown::inline diagnose
