#include "diagnose/symptom/pace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "diagnose/episode.h"
#include "diagnose/symptom/shift.h"
#include "diagnose/triggers.h"

namespace walkdown::inline diagnose {
namespace {

// At each sample time of the longest curve, the median over all of them.
Curve MedianCurve(const std::vector<Curve>& curves) {
  if (curves.empty()) return {};
  Curve median = *std::ranges::max_element(curves, {}, &Curve::size);
  for (Point& point : median) {
    std::vector<double> values;
    for (const Curve& curve : curves) {
      if (const Point* const found = PointAt(curve, point.to)) values.push_back(found->value);
    }
    point.value = Median(std::move(values)).value_or(0);
  }
  return median;
}

// `rises_with_speed` tells throughput from latency.
void MeasureCurve(Curve curve, bool rises_with_speed, double smallest, std::string_view name,
                  Symptom& symptom) {
  curve = Within(std::move(curve), symptom.running);
  std::erase_if(curve, [](const Point& point) { return point.value <= 0; });
  if (symptom.slowdown || curve.size() < 2 * kLevelPoints) return;
  const auto cost = [&](double value) { return rises_with_speed ? 1 / value : value; };
  for (Point& point : curve) point.value = cost(point.value);
  symptom.pace_measured = true;
  symptom.resolution = (curve.back().to - curve.front().to) / static_cast<std::int64_t>(curve.size());
  const Levels found = FindLevels(Values(curve), {.least = smallest});
  symptom.smallest_detectable = found.Detectable(curve.size() / 2, curve.size() / 2);
  if (std::optional<Shift> change = FindSlowdown(curve, found)) {
    change->slowdown.fact.text = fmt::format("{} went from {} to {}", name, Figure(cost(change->baseline)),
                                             Figure(cost(change->worst)));
    symptom.slowdown = std::move(change->slowdown);
    symptom.costs = std::move(curve);
  }
}

}  // namespace

Curve MedianOverGpus(const Evidence& evidence, Signal signal) {
  std::vector<Curve> curves;
  for (const PartIndex gpu : WorkingGpus(evidence)) {
    const Curve utilisation = evidence.series.CurveOf(gpu, Signal::kGpuUtilisation);
    if (!utilisation.empty() && std::ranges::max(utilisation, {}, &Point::value).value < 0.5) continue;
    Curve curve = evidence.series.CurveOf(gpu, signal);
    // What its GPUs did before and after is another job's work.
    if (Curve own = evidence.job ? Within(curve, evidence.job->Lifetime()) : Curve(); !own.empty())
      curve = std::move(own);
    if (curve.size() > 1) curves.push_back(std::move(curve));
  }
  return MedianCurve(curves);
}

std::optional<Activity> FindActivity(const Evidence& evidence) {
  // A GPU that idles, or spins in a collective, draws well under half of its working power.
  constexpr double kQuietShare = 0.4;
  const Curve power = MedianOverGpus(evidence, Signal::kGpuPower);
  if (power.empty()) return std::nullopt;
  const double working = QuantileOverTime(power, 0.95).value_or(0);
  const Curve tensor = MedianOverGpus(evidence, Signal::kTensorActivity);
  const auto is_busy = [&](const Point& point) {
    const Point* const computing = PointAt(tensor, point.to);
    return point.value >= working * kQuietShare || (computing != nullptr && computing->value > 0.02);
  };
  const auto first = std::ranges::find_if(power, is_busy);
  const auto quiet = std::find_if(power.rbegin(), power.rend(), is_busy).base();
  if (first == power.end()) return std::nullopt;
  Activity activity{.busy = {first->to, std::prev(quiet)->to}};
  if (std::cmp_less(power.end() - quiet, kSustainedPoints)) return activity;

  const Interval just_after{quiet->to, (quiet + kSustainedPoints - 1)->to};
  const bool hung =
      MedianWithin(MedianOverGpus(evidence, Signal::kGpuUtilisation), just_after).value_or(0) >= 0.5;
  const std::string text =
      fmt::format("GPU power fell from {:.0f} W to {:.0f} W at {}{}", working,
                  MedianWithin(power, just_after).value_or(0), ClockTime(quiet->Middle()),
                  hung ? " while utilisation stayed high, as in a hang" : "");
  activity.stopped =
      Stop{.hung = hung, .onset = quiet->Middle(), .fact = {Layer::kSymptom, text, quiet->origin}};
  return activity;
}

void MeasureServing(const Evidence& evidence, Symptom& symptom) {
  std::vector<Curve> latencies;
  for (const PartIndex host : evidence.series.PartsWith(Signal::kRequestTime)) {
    latencies.push_back(Ratio(evidence.series.CurveOf(host, Signal::kRequestTime),
                              evidence.series.CurveOf(host, Signal::kRequests)));
  }
  // One slow replica is a symptom even while the others are fine, so each is measured apart.
  for (Curve& latency : latencies)
    MeasureCurve(std::move(latency), false, kSmallestServingSlowdown, "seconds a request", symptom);
  for (const PartIndex host : evidence.series.PartsWith(Signal::kServedWork)) {
    MeasureCurve(evidence.series.CurveOf(host, Signal::kServedWork), true, kSmallestServingSlowdown,
                 "inference throughput a second", symptom);
  }
}

void MeasureGpuWork(const Evidence& evidence, Symptom& symptom) {
  Symptom measured{.running = symptom.running};
  // A slowdown that the steps show needs only a date.
  const double smallest = symptom.slowdown
                              ? std::min(kSmallestActivitySlowdown, symptom.slowdown->fraction / 3)
                              : kSmallestActivitySlowdown;
  MeasureCurve(MedianOverGpus(evidence, Signal::kTensorActivity), true, smallest, "median tensor activity",
               measured);
  if (!measured.pace_measured) {
    MeasureCurve(MedianOverGpus(evidence, Signal::kGpuPower), true, smallest, "median GPU power in watts",
                 measured);
  }
  for (const PartIndex host :
       measured.pace_measured ? std::vector<PartIndex>() : evidence.series.PartsWith(Signal::kHostGpuBusy)) {
    // sFlow sums a host's GPUs, and an idle host must count as very slow and not as unmeasured.
    Curve busy = evidence.series.CurveOf(host, Signal::kHostGpuBusy);
    for (Point& point : busy) point.value = std::max(point.value, 0.01);
    MeasureCurve(std::move(busy), true, kSmallestServingSlowdown, "the busy share of a host's GPUs",
                 measured);
  }
  symptom.pace_measured = symptom.pace_measured || measured.pace_measured;
  symptom.resolution = std::max(symptom.resolution, measured.resolution);
  symptom.costs = std::move(measured.costs);
  if (!symptom.smallest_detectable) symptom.smallest_detectable = measured.smallest_detectable;
  if (!symptom.slowdown) {
    symptom.slowdown = std::move(measured.slowdown);
  } else if (measured.slowdown) {
    // Step lines without times say how much, and the GPUs say when.
    measured.slowdown->fraction = symptom.slowdown->fraction;
    measured.slowdown->fact = symptom.slowdown->fact;
    measured.slowdown->sizes.clear();
    symptom.slowdown = std::move(measured.slowdown);
  }
}

}  // namespace walkdown::inline diagnose
