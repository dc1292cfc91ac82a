// Finds where a measure of cost moved from one level to another, or began to creep, by more than its own
// noise explains.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace walkdown::inline diagnose {

// A level needs this many points on each side of a change.
inline constexpr std::size_t kLevelPoints = 5;

struct Level {
  std::size_t first = 0;
  std::size_t last = 0;
  double value = 0;

  std::size_t size() const { return last - first; }
};

// Flat up to `first`, and then a straight line to the end.
struct Creep {
  std::size_t first = 0;
  double from = 0;
  double to = 0;
};

struct Levels {
  std::vector<Level> levels;
  std::optional<Creep> creep;  // Set when it rises, and describes the costs as well as the levels do.
  double noise = 0;            // As a fraction. The mean of n points is off by this over the root of n.
  double score = 0;            // The standard errors that a change must reach.
  double least = 0;

  // The smallest change, as a fraction, that shows between levels of these lengths.
  double Detectable(std::size_t one, std::size_t other) const;
  bool IsAbove(const Level& level, const Level& other) const {
    return level.value >= other.value * (1 + Detectable(level.size(), other.size()));
  }
};

struct LevelSearch {
  double least = 0;       // For a measure that also moves for other reasons than the one that is sought.
  std::size_t parts = 1;  // How many such series are searched. They share one false-alarm rate.
};

// `costs` are positive, and not empty.
Levels FindLevels(const std::vector<double>& costs, LevelSearch search = {});

}  // namespace walkdown::inline diagnose
