#include "model/catalogue/signal.h"

#include <algorithm>

#include "model/catalogue/signal_spec.h"

namespace walkdown::inline model {

const std::vector<signal_spec::SignalSpec>& signal_spec::All() {
  static const std::vector<SignalSpec> kSpecs = [] {
    std::vector<SignalSpec> specs;
    for (const auto list : {GpuSignals, FabricSignals, HostSignals})
      std::ranges::move(list(), std::back_inserter(specs));
    std::ranges::sort(specs, {}, [](const SignalSpec& spec) { return spec.info.signal; });
    return specs;
  }();
  return kSpecs;
}

std::span<const SignalInfo> AllSignals() {
  static const std::vector<SignalInfo> kInfos = [] {
    std::vector<SignalInfo> infos;
    for (const signal_spec::SignalSpec& spec : signal_spec::All()) infos.push_back(spec.info);
    return infos;
  }();
  return kInfos;
}

const SignalInfo& Describe(Signal signal) {
  return signal_spec::All().at(static_cast<std::size_t>(signal)).info;
}

Summary SummaryOf(Signal signal) {
  return Describe(signal).type == SignalType::kCounter ? Summary::kCounter : Describe(signal).summary;
}

}  // namespace walkdown::inline model
