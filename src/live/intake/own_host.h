#pragma once

#include <string>

#include "live/fleet/fleet.h"
#include "live/intake/sample_intake.h"
#include "live/intake/series_meaning.h"

// Holds a sender to the one host that it speaks for. docs/trust.md has the whole model.
namespace walkdown::inline live {

class OwnHost {
 public:
  OwnHost(std::string_view host, FleetIndex& fleet, Time now)
      : key_(DeviceKey(host)), fleet_(fleet), now_(now) {}

  // Each drops what concerns another device. A cable may still name its far end.
  Receipt Confine(Observations& source) const;
  Receipt Confine(SampleBatch& batch, const MetricAliases& aliases) const;

 private:
  bool Is(std::string_view name) const;
  // An address is free unless another host goes by it. One that has long been silent gives it up here.
  bool Takes(const DeviceAlias& alias) const;
  // The first other device that the series names, or empty.
  std::string OtherIn(const Labels& labels, const MetricAliases& aliases) const;

  std::string key_;
  FleetIndex& fleet_;
  Time now_;
};

// Drops the series of other devices.
Receipt ConfineSamples(Fleet& fleet, std::string_view host, SampleBatch& batch, const MetricAliases& aliases,
                       Time now);
// Why a sender was refused.
std::string OnlyFor(std::string_view own, std::string_view other);
Result<Receipt> Together(Receipt first, const Result<Receipt>& second);

}  // namespace walkdown::inline live
