#pragma once

#include <optional>
#include <string>
#include <vector>

#include "live/incidents/incidents.h"
#include "live/schedule/scope.h"
#include "sources/case.h"

// What to read for a question that someone asks.
namespace walkdown::inline live {

// Names have no kind before them.
struct Inquiry {
  // What is to be shown. Less is read for the last two.
  enum class Shows : std::uint8_t { kVerdict, kJobCharts, kPart };

  std::string job;
  std::string host;
  std::string gpu;  // A UUID, or HOST/INDEX.
  std::string port;
  std::string upload;
  std::optional<std::int64_t> incident;
  std::optional<std::int64_t> verdict;  // Of that incident. By default, its last.
  std::optional<int> attempt;
  Interval window;  // Each end may be open.
  Shows shows = Shows::kVerdict;
};

struct PastIncident {
  Incident incident;
  Verdict verdict;
  std::string evidence;  // Its name among the DiagnosisBundles.
  Interval window;       // What that verdict had read.
};

// Any thread may call. No store is read while the fleet is held.
class ScopeChooser {
 public:
  ScopeChooser(const Fleet& fleet, StateStore& state, Incidents& incidents, const Settings& settings)
      : fleet_(fleet), state_(state), incidents_(incidents), settings_(settings) {}

  // These two complete the question. This one is empty when the live fleet has no such job.
  Result<std::optional<Scope>> OfInquiry(const Inquiry& inquiry, Question& question) const;
  // What its diagnosis read, and the device that is asked about besides.
  Result<Scope> OfIncident(const PastIncident& past, const Inquiry& inquiry, Question& question) const;
  // The whole fabric over a short window. Of a large fleet, the samples of the switches say enough about the
  // links.
  Result<Scope> OfFabric(const std::string& job, const std::string& host, const Interval& window) const;
  // With those that the store has not heard the latest of. The newest first.
  Result<std::vector<JobRun>> RunsOf(const std::string& job, Time since) const;

 private:
  const Fleet& fleet_;
  StateStore& state_;
  Incidents& incidents_;
  const Settings& settings_;
};

// The inventory of the hosts with NICs of those addresses, once with the start of each job that runs there.
std::vector<Scope> ScopesOfAddresses(const Fleet& fleet, const std::set<std::string>& addresses, Time now);

}  // namespace walkdown::inline live
