#pragma once

#include <map>
#include <set>
#include <string>

#include "store/periods.h"

namespace walkdown::inline live {

// Samples that another server holds. Those that the detectors watch are copied as they come. The rest stay
// there until a diagnosis or a question needs them.
class SampleSource {
 public:
  virtual ~SampleSource() = default;

  // Copies what has come since the last call, which may have been before a restart. Returns how long to rest.
  // One thread calls it.
  virtual Duration Poll(Time now) = 0;
  // The series that Poll leaves, by the devices' keys. Any thread may call.
  virtual Result<std::map<std::string, DeviceSeries>> Read(const std::set<std::string>& devices,
                                                           const Interval& window) = 0;
};

}  // namespace walkdown::inline live
