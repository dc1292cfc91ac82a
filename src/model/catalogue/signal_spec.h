// All that is known of one signal: its unit, and its name in each exporter and in the agent. The agent's
// metrics that are no signal stand in their collectors.
#pragma once

#include <vector>

#include "model/catalogue/exported_metric.h"

namespace walkdown::inline model::signal_spec {

using enum Signal;
using enum SignalType;
using enum LabelScheme;

// A metric that takes its signal from the SignalSpec that lists it.
struct SignalName {
  ExportedMetric metric;

  SignalName Width(CounterWidth width) const {
    SignalName named = *this;
    named.metric.width = width;
    return named;
  }
  SignalName TrueWhen(double code) const {
    SignalName named = *this;
    named.metric.true_when = code;
    return named;
  }
  SignalName Only(std::string_view label, std::string_view values) const {
    SignalName named = *this;
    named.metric.only_label = label;
    named.metric.only_values = values;
    return named;
  }
};

inline SignalName Named(std::string_view name, LabelScheme scheme, double scale = 1) {
  return {{.name = name, .signal = {}, .scheme = scheme, .scale = scale}};
}
inline SignalName Dcgm(std::string_view name, double scale = 1) { return Named(name, kDcgm, scale); }
inline SignalName OtherGpu(std::string_view name, double scale = 1) { return Named(name, kOtherGpu, scale); }
// A signal has at most one of these.
inline SignalName Agent(std::string_view name, double scale = 1) { return Named(name, kAgent, scale); }

struct SignalSpec {
  SignalInfo info;
  std::vector<SignalName> names;
};

std::vector<SignalSpec> GpuSignals();
std::vector<SignalSpec> FabricSignals();
std::vector<SignalSpec> HostSignals();
// All three, in the order of their numbers.
const std::vector<SignalSpec>& All();

}  // namespace walkdown::inline model::signal_spec
