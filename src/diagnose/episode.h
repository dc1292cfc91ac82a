// Finding the stretch of a curve in which something was wrong.
#pragma once

#include <functional>
#include <optional>

#include "model/evidence/series.h"

namespace walkdown::inline diagnose {

struct Episode {
  Interval span;
  bool standing = false;  // It was already under way when the curve begins.
  std::size_t bad_points = 0;
  double level = 0;              // The mean over the span.
  std::optional<double> before;  // The mean before it.
  Origin origin;                 // Of its first point.
  Curve curve;                   // All of it.

  // Near its highest, which a fault that creeps reaches only at the end.
  double Peak() const;
  std::optional<Time> Onset() const { return standing ? std::nullopt : std::optional(span.from); }
};

// Three samples: fewer can be one burst that straddles a scrape, or a checkpoint.
inline constexpr std::size_t kSustainedPoints = 3;

// The stretch in which bad points most outweigh good ones. It bridges short gaps, and takes in all the spells
// of a fault that comes and goes.
std::optional<Episode> FindEpisode(const Curve& curve, const std::function<bool(const Point&)>& is_bad);

// An episode at or above `floor`. It has an onset only if it is `factor` times the curve's own past.
std::optional<Episode> FindRise(const Curve& curve, double floor, double factor);

// The points of `curve` from `first` to before `last`, as an episode.
Episode EpisodeOf(const Curve& curve, std::size_t first, std::size_t last);

std::optional<double> MeanWithin(const Curve& curve, const Interval& interval);
std::optional<double> MedianWithin(const Curve& curve, const Interval& interval);
// Each point counts for the time that it stands for, since a server and an agent keep fewer of the old ones.
std::optional<double> QuantileOverTime(const Curve& curve, double fraction);

}  // namespace walkdown::inline diagnose
