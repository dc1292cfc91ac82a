#include "diagnose/symptom/error_index.h"

namespace walkdown::inline diagnose {
namespace {

template <typename Key>
const ProcessFailure* ErrorAt(const std::map<Key, const ProcessFailure*>& errors, const Key& key) {
  const auto found = errors.find(key);
  return found == errors.end() ? nullptr : found->second;
}

}  // namespace

ErrorIndex::ErrorIndex(const Evidence& evidence, const FatalErrors& fatal) : graph_(evidence.graph) {
  for (const ProcessFailure* const error : fatal.all) {
    if (error->kind != MessageClass::kOrigin) continue;
    const std::vector<Edge> runs_on = graph_.From(error->part, EdgeKind::kRunsOn);
    by_cause_.try_emplace(error->cause, error);
    by_place_.try_emplace({error->cause, runs_on.empty() ? error->voice.host : runs_on.front().to}, error);
  }
  for (const ProcessFailure& error : evidence.failures) {
    if (error.comm() == nullptr || !error.comm()->status) continue;
    by_sender_.try_emplace(error.part, &error);
    if (!error.comm()->peer.empty()) by_address_.try_emplace(error.comm()->peer, &error);
  }
}

const ProcessFailure* ErrorIndex::OnGpu(const CauseId& cause, std::optional<PartIndex> gpu) const {
  const std::optional<PartIndex> host = gpu ? graph_.HostOf(*gpu) : std::nullopt;
  for (const std::optional<PartIndex> place : {gpu, host, std::optional<PartIndex>()}) {
    if (const ProcessFailure* const error = ErrorAt(by_place_, {cause, place})) return error;
  }
  return host && !graph_[*host].unnamed ? nullptr : ErrorAt(by_cause_, cause);
}

const ProcessFailure* ErrorIndex::TransferVia(PartIndex nic) const {
  const ProcessFailure* error = ErrorAt(by_sender_, nic);
  for (const std::string& address : graph_[nic].ip_addresses)
    error = error == nullptr ? TransferTo(address) : error;
  return error;
}

const ProcessFailure* ErrorIndex::TransferTo(const std::string& address) const {
  return ErrorAt(by_address_, address);
}

}  // namespace walkdown::inline diagnose
