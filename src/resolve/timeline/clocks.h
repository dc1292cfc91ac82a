#pragma once

#include <map>
#include <optional>
#include <span>

#include "model/evidence/evidence.h"
#include "resolve/resolver.h"
#include "resolve/source.h"

namespace walkdown::inline resolve {

// Puts every time on the scraper's clock, in UTC.
class Clocks {
 public:
  Clocks(std::span<const Source> sources, const PartTable& parts, const ResolveOptions& options,
         std::vector<std::string>& notes);

  // `host` is the one whose clock wrote the stamp. Empty for an uptime whose boot time is unknown.
  std::optional<Time> Correct(const Stamp& stamp, std::optional<PartIndex> host) const;
  // The stamp's reading with a year, and otherwise as written.
  Time WithYear(const Stamp& stamp) const;
  const std::map<PartIndex, ClockOffset>& offsets() const { return offsets_; }

 private:
  void MeasureHosts(const Source& source, const PartTable& parts);

  std::map<PartIndex, ClockOffset> offsets_;
  std::map<PartIndex, Time> boots_;  // On the host's own clock.
  TimeZone zone_;
  Time newest_;
};

}  // namespace walkdown::inline resolve
