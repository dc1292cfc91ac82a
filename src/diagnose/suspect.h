// What a rule says of one part. It never decides its own role or confidence: arbitration does.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/fact.h"
#include "model/catalogue/cause.h"
#include "model/evidence/series.h"

namespace walkdown::inline diagnose {

// How the fault is known.
enum class Sign : std::uint8_t {
  kInferred,  // From how other parts behave.
  kMeasured,  // From the part's own counters.
  kReported,  // The part, or its driver, says so itself.
  kHearsay,   // The job's output says so of its host, which has not said it.
};

// What it can do to a job.
enum class Harm : std::uint8_t { kNone, kStops, kSlows, kStopsOrSlows, kCorrupts };

enum class Exposure : std::uint8_t {
  kSpared,  // The job's own counters show that it was not touched.
  kPossible,
  kCertain,  // A job that runs on it cannot escape, so no symptom has to be seen.
};

enum class Nature : std::uint8_t {
  kFault,
  kNormal,  // Unless it hurts the job. It earns no warning.
  kLatent,  // It harms nothing yet, so it is a warning, with a job or without.
};

constexpr Exposure CertainIf(bool certain) { return certain ? Exposure::kCertain : Exposure::kPossible; }
constexpr Nature FaultIf(bool fault) { return fault ? Nature::kFault : Nature::kNormal; }

struct Effect {
  Harm harm = Harm::kNone;
  Exposure exposure = Exposure::kPossible;
  Nature nature = Nature::kFault;

  bool Stops() const { return harm == Harm::kStops || harm == Harm::kStopsOrSlows; }
  bool Slows() const { return harm == Harm::kSlows || harm == Harm::kStopsOrSlows; }
  bool IsCertain() const { return exposure == Exposure::kCertain; }
  bool IsFault() const { return nature == Nature::kFault; }
};

enum class Support : std::uint8_t {
  kSecondSignal,  // An independent signal agrees.
  kTiedToStop,    // Something other than its time connects it with the job's end.
  kEndedJob,      // The job's log or its scheduler gives it as the reason.
  kConclusive,    // That reason stands by itself, unless a part has failed under the job.
};

class Supports {
 public:
  Supports& Add(Support support, bool holds = true) {
    if (holds) bits_ |= Bit(support);
    return *this;
  }
  bool Has(Support support) const { return (bits_ & Bit(support)) != 0; }

 private:
  static unsigned Bit(Support support) { return 1U << static_cast<unsigned>(support); }

  unsigned bits_ = 0;
};

// The most that a fault can add to a step, as a fraction of the step.
struct Cost {
  double most = 0;
  std::string reason;  // "a clock at 70%"

  // For a fault that takes this share of the time.
  static Cost OfLostShare(double share, std::string reason) {
    return {share / std::max(1 - share, 0.01), std::move(reason)};
  }
};

struct Suspect {
  CauseId cause;
  PartIndex part{};
  Sign sign = Sign::kMeasured;
  std::optional<Time> onset;  // Empty when it predates the evidence, or has no date.
  std::optional<Time> until;  // When it was last seen.
  Effect effect;
  Supports supports;
  std::optional<Cost> cost;  // Empty when nothing bounds it.
  Curve severity;            // Higher is worse. Empty when it was not followed over time.

  std::vector<Fact> facts;
  std::string predicate;     // In place of its cause's.
  std::string action;        // The same.
  bool spares_host = false;  // Whatever its cause says, this case is no reason to drain.
  std::string quote;         // The error's own words.
  std::optional<PartIndex> suspect_end;
  std::optional<PartIndex> via;  // A NIC of the job whose traffic it harms.
  // It is a fallback, and is dropped when another rule has such a suspect, whatever that one's role.
  std::optional<Explanation> stands_down_for;
  // Its facts go to another rule's suspect of the same cause, on the same part or on one inside this host.
  bool joins_its_like = false;

  void Corroborate(Fact fact) {
    facts.push_back(std::move(fact));
    supports.Add(Support::kSecondSignal);
  }
};

}  // namespace walkdown::inline diagnose
