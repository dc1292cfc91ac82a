#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/verdict/verdict.h"

// The answers of `topo`. Parts are ids.
namespace walkdown::inline model {

struct PartTrace {
  std::string part;
  std::optional<Time> at;
  std::vector<Hop> chain;
  std::vector<Citation> evidence;
  std::vector<Hop> ranks;  // Whose work goes through the part.
  std::vector<Hop> jobs;
};

// The ports by which a flow leaves one tier of switches.
struct PathStep {
  std::vector<std::string> ports;
  Basis basis{};  // Inferred when these are only candidates.
  std::string source;
};

struct FlowPath {
  std::string from;
  std::string to;
  std::vector<PathStep> steps;
};

// Equal-cost ports over which flows are spread less evenly than chance allows.
struct Polarisation {
  std::string device;
  std::vector<std::pair<std::string, std::size_t>> flows;  // By port.
};

struct CableDifference {
  std::string state;  // miscabled, missing or unplanned.
  std::string found;
  std::string planned;
  std::string source;
};

struct FabricSurvey {
  std::size_t hosts = 0;
  std::size_t switches = 0;
  std::size_t found = 0;
  std::size_t planned = 0;
  std::size_t as_planned = 0;
  std::size_t unverified = 0;  // Planned between devices that reported no neighbour at all.
  std::vector<CableDifference> differences;
  std::size_t groups_tested = 0;
  std::vector<Polarisation> polarised;
};

}  // namespace walkdown::inline model
