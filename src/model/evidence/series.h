#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/catalogue/signal.h"
#include "model/evidence/graph.h"

namespace walkdown::inline model {

// A gauge's reading at `to`, or a counter's rate per second since the sample at `from`.
struct Point {
  Time from;
  Time to;
  double value = 0;
  Origin origin;

  // The best guess at when a change first seen in this point happened.
  Time Middle() const { return from + (to - from) / 2; }
};
using Curve = std::vector<Point>;

// Samples in canonical units on the corrected clock. Blank readings are absent, never zero.
struct Series {
  PartIndex part{};
  Signal signal{};
  std::string variant;
  std::optional<PartIndex> reporter;  // The device that measured it: for a mount, the client.
  CounterWidth width;
  bool dated = true;  // False for a snapshot of unknown time, whose `times` mean nothing.
  std::vector<Time> times;
  std::vector<double> values;
  std::vector<Origin> origins;  // One for each sample, or one for them all.

  Origin OriginOf(std::size_t sample) const { return origins[origins.size() == 1 ? 0 : sample]; }
};

// A series with no more samples than this is a command that was run two or three times. It gives a rate, and
// no history.
inline constexpr std::size_t kMostSnapshots = 3;

// A gauge's readings, or a counter's rates. Resets, wraps, saturation and missed scrapes are dealt with
// here, so that no rule sees them. A single sample of a counter gives no point.
Curve ToCurve(const Series& series);

struct Reading {
  double value = 0;
  Origin origin;
  std::optional<Time> time;
};

class SeriesStore {
 public:
  void Add(Series series);
  std::span<const Series> Of(PartIndex part, Signal signal) const;
  // The parts that have this signal, in the graph's order.
  std::vector<PartIndex> PartsWith(Signal signal) const;

  // One curve for the part: of its dated variants, the one with the largest sum.
  Curve CurveOf(PartIndex part, Signal signal) const;
  // The newest raw value, dated or not; of several variants, the largest.
  std::optional<Reading> Latest(PartIndex part, Signal signal) const;

 private:
  std::span<const Series> With(Signal signal) const;

  std::vector<std::vector<Series>> series_;  // By signal, and then in the order of their parts.
};

// The points that end inside `interval`.
Curve Within(Curve curve, const Interval& interval);
std::vector<double> Values(const Curve& curve);
// How much a counter rose over these points.
double Total(const Curve& rates);
// The point that covers `time`.
const Point* PointAt(const Curve& curve, Time time);
// Rate over rate, such as seconds a read, where the denominator moved.
Curve Ratio(const Curve& numerator, const Curve& denominator);

}  // namespace walkdown::inline model
