// gpu.corruption. Only a test that knows the right answer can show it, or has other GPUs' answers.
// Such a GPU is also connected with a job whose figures went wrong.
#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/fatal_event.h"
#include "diagnose/rules/likeness.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `gpu.corruption`
/// - A GPU is suspected when gpu-burn calls it faulty, or when its results in `check` differ from most
///   others'. That explains a loss that is NaN. When all GPUs of a host fail at once, none is suspected.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kGpuCorruption("gpu.corruption");

CauseSpec GpuCorruptionCause() {
  return {.id = kGpuCorruption,
          .texts = {.predicate = "computes wrong results",
                    .needs = "the output of gpu-burn, or of nccl-tests with its check of values",
                    .confirm = "Run gpu-burn or `dcgmi diag -r 3` on the idle host: the same GPU gives wrong "
                               "results, and its neighbours do not.",
                    .action = "Drain the host, and open a hardware ticket for the GPU. Distrust the "
                              "checkpoints of jobs that ran on it."},
          .owner = Owner::kHardware,
          .drain = Drain::kAlways,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kGpuMetrics,
          .locus = Locus::kGpu,
          .needs = {{kFilesGiven, "gpu_burn 120, on an idle host"}},
          .classes = {CauseClass::kKillsProcess, CauseClass::kFailedPart},
          .remedy = {.urgency = Urgency::kAtOnce},
          .recovery = {.when = EndsWhen::kPartWorks},
          .follows_from = {{Reach::kPart, {CauseClass::kGpuFailure}}},
          .explains = {{Reach::kWholeJob, {"job.numerics"_cause}}},
          .retest = Retest{CheckLevel::kQuick}};
}

// GPUs of one model under one driver give the same bits. Where most do not agree, the test is at fault.
void CompareResults(const RuleInput& input, const std::vector<PartIndex>& like_gpus, Judgements& out) {
  std::map<std::string_view, std::size_t> holders;
  for (const PartIndex gpu : like_gpus) ++holders[PropertyValue(input.graph[gpu], kResultDigests)];
  const auto [usual, agreeing] = *std::ranges::max_element(
      holders, {}, [](const auto& entry) { return entry.first.contains(',') ? 0 : entry.second; });
  const bool settled = !usual.contains(',') && 2 * agreeing >= like_gpus.size();
  for (const PartIndex gpu : like_gpus) {
    const Property& results = input.graph[gpu].properties.find(kResultDigests)->second;
    const bool unsteady = results.value.contains(',');
    const bool outvoted = 2 * agreeing > like_gpus.size();
    if (settled && results.value == usual && outvoted) out.checked[kGpuCorruption].insert(gpu);
    if (settled && results.value == usual) continue;
    const Fact fact{Layer::kGpu,
                    fmt::format("{} gave {} for one computation", Spoken(input.graph, gpu),
                                unsteady ? "different results from one run to the next"
                                         : "another result than " + Count(agreeing, "like GPU")),
                    results.origin};
    if (settled && (unsteady || outvoted)) {
      out.suspects.push_back({.cause = kGpuCorruption,
                              .part = gpu,
                              .effect = {.harm = Harm::kStops, .exposure = Exposure::kCertain},
                              .facts = {fact}});
    } else {
      out.doubts.push_back({kGpuCorruption, fact});
    }
  }
}

Judgements JudgeCorruption(const RuleInput& input) {
  Judgements out;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<PartIndex>> tested;
  for (const PartIndex gpu : input.graph.OfKind(PartKind::kGpu)) {
    const Part& part = input.graph[gpu];
    if (part.properties.contains(kResultDigests))
      tested[{part.model, PropertyValue(part, "driver")}].push_back(gpu);
  }
  for (const auto& [kind, like_gpus] : tested) CompareResults(input, like_gpus, out);
  const std::optional<Divergence>& divergence = input.symptom.divergence;
  if (!divergence) return out;
  std::set<PartIndex> raised;
  for (const Event& event : input.evidence.events) {
    const bool failed_test = event.kind == EventKind::kCondition && event.cause == kGpuCorruption &&
                             event.weight == Weight::kProof && event.voice.speaker == Speaker::kHost;
    if (!failed_test || !StillMatters(input, event) || input.path.Holds(event.part) != OnPath::kYes ||
        !raised.insert(event.part).second)
      continue;
    Suspect suspect{.cause = kGpuCorruption,
                    .part = event.part,
                    .sign = Sign::kReported,
                    .onset = divergence->onset,
                    .effect = {.harm = Harm::kCorrupts},
                    .facts = {{Layer::kGpu,
                               fmt::format("the job ran on {}, which failed a test of its results",
                                           Spoken(input.graph, event.part)),
                               event.origin}}};
    suspect.Corroborate(divergence->fact);
    out.suspects.push_back(std::move(suspect));
  }
  return out;
}

}  // namespace

Rule CorruptionRule() { return {{GpuCorruptionCause()}, JudgeCorruption}; }

}  // namespace walkdown::inline diagnose
