#pragma once

#include <map>
#include <set>
#include <string>

#include "store/periods.h"
#include "store/state_store.h"

// Samples that were dated ahead by a clock which then went back. They stay where they are stored, which may
// be a remote store, and are left out of every read: among the right ones they would look like a counter's
// reset, and make the device's peers look silent.
namespace walkdown::inline live {

// In milliseconds. The series of one scrape share their time, so these are kept by device.
using MisdatedTimes = std::set<std::int64_t>;

// Adds the times of the device's samples in `ahead`, and returns all.
Result<MisdatedTimes> NoteMisdated(StateStore& state, const std::string& device, const DeviceSeries& ahead);
// Of the devices that have some after the time.
Result<std::map<std::string, MisdatedTimes>> MisdatedAfter(StateStore& state, Time time);
Result<void> LeaveOutMisdated(StateStore& state, const std::string& device, DeviceSeries& series);
Result<void> ForgetMisdated(StateStore& state, Time before);

}  // namespace walkdown::inline live
