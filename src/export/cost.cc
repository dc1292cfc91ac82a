#include "export/cost.h"

#include <algorithm>

#include "model/catalogue/gpu_families.h"

/// @metrics The cost of GPUs
/// With `prices`, the agent gives these:
///
/// - `walkdown_gpu_spend_total` adds up each GPU's hours and energy, and `walkdown_gpu_idle_spend_total` the
///   part under 5% utilisation.
/// - `walkdown_inference_cost_per_token` and `walkdown_inference_energy_per_token_joules` divide all of the
///   host's GPUs among its generated tokens of the last five minutes.

namespace walkdown::inline exporting {
namespace {

constexpr Family kSpend{"walkdown_gpu_spend_total",
                        "Its hours and its energy since the agent started, at the configured prices"};
constexpr Family kIdleSpend{"walkdown_gpu_idle_spend_total", "The part of that in which it was idle"};
constexpr Family kTokenCost{"walkdown_inference_cost_per_token",
                            "The spend of the host's GPUs over its tokens, in the last five minutes"};
constexpr Family kTokenEnergy{"walkdown_inference_energy_per_token_joules",
                              "The energy of the host's GPUs for each token, in the last five minutes"};

constexpr Duration kWindow = 5min;
constexpr double kJoulesInAKilowattHour = 3.6e6;

}  // namespace

void CostMeter::Observe(const CollectorOutput& collected) {
  for (const Measurement& measurement : collected.measurements) {
    const std::optional<Signal> signal = measurement.family->signal;
    if (signal == Signal::kGpuUtilisation || signal == Signal::kGpuPower) {
      Gpu& gpu = gpus_[measurement.labels.part()];
      (signal == Signal::kGpuPower ? gpu.watts : gpu.utilisation) = measurement.value;
      gpu.read = collected.time;
    } else if (measurement.family == &kGeneratedTokens) {
      double& last = tokens_.try_emplace(measurement.labels.key(), measurement.value).first->second;
      totals_.tokens += measurement.value >= last ? measurement.value - last : measurement.value;
      last = measurement.value;
    }
  }
}

void CostMeter::AddTo(const NodeFacts& node, CollectorOutput& out) {
  // A step of the clock is no time that was paid for.
  const Duration elapsed = out.time - std::exchange(totals_.time, out.time);
  const double seconds = elapsed < 0s || elapsed > kWindow ? 0 : Seconds(elapsed);
  const bool priced = prices_.gpu_hour || prices_.kilowatt_hour;
  for (const LocalGpu& local : node.gpus) {
    Gpu& gpu = gpus_[local.ref];
    if (out.time - gpu.read > kWindow) gpu.utilisation = gpu.watts = std::nullopt;
    const double joules = gpu.watts.value_or(0) * seconds;
    const double spend = prices_.gpu_hour.value_or(0) * seconds / 3600 +
                         prices_.kilowatt_hour.value_or(0) * joules / kJoulesInAKilowattHour;
    gpu.spend += spend;
    if (gpu.utilisation && *gpu.utilisation < kIdleUtilisation) gpu.idle_spend += spend;
    totals_.spend += spend;
    totals_.joules += joules;
    if (!priced) continue;
    const LabelSet labels(local.ref);
    out.Add(kSpend, labels, gpu.spend);
    out.Add(kIdleSpend, labels, gpu.idle_spend);
  }
  if (tokens_.empty()) return;
  window_.push_back(totals_);
  while (std::chrono::abs(out.time - window_.front().time) > kWindow) window_.pop_front();
  const Totals& first = window_.front();
  const double tokens = totals_.tokens - first.tokens;
  if (tokens > 0 && totals_.spend > first.spend)
    out.Add(kTokenCost, LabelSet(), (totals_.spend - first.spend) / tokens);
  if (tokens > 0 && totals_.joules > first.joules)
    out.Add(kTokenEnergy, LabelSet(), (totals_.joules - first.joules) / tokens);
}

}  // namespace walkdown::inline exporting
