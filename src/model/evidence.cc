#include "model/evidence.h"

#include <fmt/format.h>

namespace walkdown {

std::optional<Duration> Elapsed(const Event& from, const Event& to) {
  if (from.time && to.time) return *to.time - *from.time;
  if (from.uptime && to.uptime && from.origin.source == to.origin.source &&
      from.before_reboot == to.before_reboot) {
    return *to.uptime - *from.uptime;
  }
  return std::nullopt;
}

std::string Cite(const Evidence& evidence, Origin origin) {
  const std::string& path = evidence.sources.at(origin.source).path;
  return origin.line == 0 ? path : fmt::format("{}:{}", path, origin.line);
}

}  // namespace walkdown
