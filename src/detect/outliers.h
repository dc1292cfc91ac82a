#pragma once

#include <array>
#include <vector>

#include "detect/detectors.h"

// A diagnosis cannot read every series of a thousand hosts. Their running levels say which are worth reading,
// also where a fault was there from the start, or is too faint for a flag.
namespace walkdown::inline detect {

// For each signal, the extremes among one device's series.
class DeviceSummary {
 public:
  enum Figure : std::uint8_t { kRecent, kUsual, kChange, kFigures };
  struct Extremes {
    Signal signal{};
    float series = 0;
    std::array<float, kFigures> lowest{};
    std::array<float, kFigures> highest{};
  };

  void Add(Signal signal, SeriesLevel level);
  const std::vector<Extremes>& signals() const { return signals_; }

 private:
  std::vector<Extremes> signals_;
};

struct Oddness {
  // In robust deviations from the others, divided by its place among those that differ in the same way.
  float score = 0;
  bool stands_out =
      false;  // It has differed for a while, by far more than any other, in a way that can harm.
};

// One for each device.
std::vector<Oddness> CompareDevices(const std::vector<DeviceSummary>& devices);

}  // namespace walkdown::inline detect
