#include "model/catalogue/traffic_class.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace walkdown::inline model {
namespace {

constexpr const char* kDscpMapProperty = "DSCP map";
constexpr const char* kQueueMapProperty = "priority queues";
constexpr const char* kLosslessProperty = "PFC priorities";

// "26:3 40:3", without the entries that `usual` gives anyway.
std::string QosDepartures(const std::map<int, int>& entries, int (*usual)(int)) {
  std::vector<std::string> changed;
  for (const auto& [key, value] : entries) {
    if (value != usual(key)) changed.push_back(fmt::format("{}:{}", key, value));
  }
  return changed.empty() ? "default" : Join(changed, " ");
}

std::optional<int> QosDeparture(std::string_view entries, int key) {
  for (const std::string_view entry : Words(entries)) {
    if (ParseInt(Before(entry, ":")) == key) return ParseInt(After(entry, ":"));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> PropertiesOf(const QosSettings& settings) {
  std::vector<std::pair<std::string, std::string>> properties;
  if (!settings.priorities.empty())
    properties.emplace_back(kDscpMapProperty, QosDepartures(settings.priorities, DefaultPriority));
  if (settings.queues.size() == kPriorities)
    properties.emplace_back(kQueueMapProperty,
                            QosDepartures(settings.queues, [](int priority) { return priority; }));
  if (settings.lossless)
    properties.emplace_back(kLosslessProperty, settings.lossless->empty()
                                                   ? "none"
                                                   : fmt::format("{}", fmt::join(*settings.lossless, ",")));
  return properties;
}

std::optional<TrafficClass> TrafficClassOf(const Part& nic, int dscp) {
  const auto priorities = nic.properties.find(kDscpMapProperty);
  if (priorities == nic.properties.end()) return std::nullopt;
  TrafficClass found{.priority = QosDeparture(priorities->second.value, dscp).value_or(DefaultPriority(dscp)),
                     .origin = priorities->second.origin};
  if (const auto queues = nic.properties.find(kQueueMapProperty); queues != nic.properties.end())
    found.queue = QosDeparture(queues->second.value, found.priority).value_or(found.priority);
  if (const auto pfc = nic.properties.find(kLosslessProperty); pfc != nic.properties.end()) {
    std::set<int>& lossless = found.lossless.emplace();
    for (const std::string_view word : Split(pfc->second.value, ',')) {
      if (const std::optional<int> priority = ParseInt(word)) lossless.insert(*priority);
    }
  }
  return found;
}

}  // namespace walkdown::inline model
