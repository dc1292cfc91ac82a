#pragma once

#include <nlohmann/json.hpp>

#include "live/incidents/incident.h"

// How ids and enums are stored, whatever words a page shows for them. A name that is not known reads as the
// first of its list, which claims the least.
namespace walkdown::inline live {

// NOLINTBEGIN(readability-identifier-naming): the library looks for these names.
inline void to_json(nlohmann::json& json, const CauseId& cause) { json = cause.name(); }
inline void from_json(const nlohmann::json& json, CauseId& cause) {
  cause = CauseId(json.get<std::string>());
}
inline void to_json(nlohmann::json& json, const PartId& part) { json = part.text(); }
inline void from_json(const nlohmann::json& json, PartId& part) { part = PartId(json.get<std::string>()); }
// NOLINTEND(readability-identifier-naming)

NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::kInconclusive, "inconclusive"},
                                       {Outcome::kHealthy, "healthy"},
                                       {Outcome::kFault, "fault"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::kWarning, "warning"},
                                    {Role::kRootCause, "root_cause"},
                                    {Role::kDismissed, "dismissed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Confidence, {{Confidence::kPossible, "possible"},
                                          {Confidence::kLikely, "likely"},
                                          {Confidence::kConfirmed, "confirmed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Layer, {{Layer::kSymptom, "symptom"},
                                     {Layer::kCollective, "collective"},
                                     {Layer::kRank, "rank"},
                                     {Layer::kIdentity, "identity"},
                                     {Layer::kHost, "host"},
                                     {Layer::kStorage, "storage"},
                                     {Layer::kGpu, "gpu"},
                                     {Layer::kNvlink, "nvlink"},
                                     {Layer::kPcie, "pcie"},
                                     {Layer::kNic, "nic"},
                                     {Layer::kPort, "port"},
                                     {Layer::kOptic, "optic"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ErrorRole, {{ErrorRole::kOther, "other"},
                                         {ErrorRole::kOrigin, "origin"},
                                         {ErrorRole::kEcho, "echo"},
                                         {ErrorRole::kCleanUp, "clean_up"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Aspect, {{Aspect::kTime, "time"},
                                      {Aspect::kMechanism, "mechanism"},
                                      {Aspect::kSize, "size"},
                                      {Aspect::kPlace, "place"},
                                      {Aspect::kCourse, "course"},
                                      {Aspect::kRivals, "rivals"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Basis, {{Basis::kInferred, "inferred"},
                                     {Basis::kDeclared, "declared"},
                                     {Basis::kObserved, "observed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Owner, {{Owner::kUnknown, "unknown"},
                                     {Owner::kHardware, "hardware"},
                                     {Owner::kNetwork, "network"},
                                     {Owner::kStorage, "storage"},
                                     {Owner::kPlatform, "platform"},
                                     {Owner::kJob, "job"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Rerun, {{Rerun::kMayHelp, "may_help"},
                                     {Rerun::kHelps, "helps"},
                                     {Rerun::kHelpsElsewhere, "helps_elsewhere"},
                                     {Rerun::kFailsAgain, "fails_again"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Telemetry, {{Telemetry::kJobLog, "job_log"},
                                         {Telemetry::kStepFigures, "step_figures"},
                                         {Telemetry::kNcclLog, "nccl_log"},
                                         {Telemetry::kRankTimings, "rank_timings"},
                                         {Telemetry::kKernelLog, "kernel_log"},
                                         {Telemetry::kGpuMetrics, "gpu_metrics"},
                                         {Telemetry::kHostMetrics, "host_metrics"},
                                         {Telemetry::kNetworkCounters, "network_counters"}})
NLOHMANN_JSON_SERIALIZE_ENUM(SourceStatus, {{SourceStatus::kRefused, "refused"},
                                            {SourceStatus::kUnrecognised, "unrecognised"},
                                            {SourceStatus::kPartial, "partial"},
                                            {SourceStatus::kRead, "read"}})
NLOHMANN_JSON_SERIALIZE_ENUM(IncidentChange, {{IncidentChange::kOther, "other"},
                                              {IncidentChange::kOpened, "opened"},
                                              {IncidentChange::kBack, "back"},
                                              {IncidentChange::kNowHurts, "now_hurts"},
                                              {IncidentChange::kRevised, "revised"},
                                              {IncidentChange::kSurer, "surer"},
                                              {IncidentChange::kMoreEvidence, "more_evidence"},
                                              {IncidentChange::kAlsoHurts, "also_hurts"},
                                              {IncidentChange::kCaughtUp, "caught_up"},
                                              {IncidentChange::kResolved, "resolved"},
                                              {IncidentChange::kResolvedByHand, "resolved_by_hand"},
                                              {IncidentChange::kAcknowledged, "acknowledged"},
                                              {IncidentChange::kSilenced, "silenced"},
                                              {IncidentChange::kFeedback, "feedback"},
                                              {IncidentChange::kReopened, "reopened"}})

}  // namespace walkdown::inline live
