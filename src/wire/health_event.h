#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

// NVSentinel's `datamodels.HealthEvents`, as far as it bears on a decision.
namespace walkdown::inline wire {

struct HealthEvent {
  std::string agent;
  std::string component;
  std::string check;
  bool fatal = false;
  bool healthy = false;
  std::string message;
  std::string action = "NONE";  // The name of its RecommendedAction.
  std::vector<std::string> codes;
  std::vector<std::pair<std::string, std::string>> entities;  // Type and value.
  std::optional<Time> generated;
  std::string node;
  bool skip_quarantine = false;
  bool skip_drain = false;
  bool store_only = false;
};

Result<std::vector<HealthEvent>> DecodeHealthEvents(std::string_view protobuf);
// Protobuf's JSON, of the list or of one event.
Result<std::vector<HealthEvent>> HealthEventsFromJson(const std::string& json);

}  // namespace walkdown::inline wire
