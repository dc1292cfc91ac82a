// Warns of a part that returns from repair and fails again.
#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "history/offenders.h"
#include "live/incidents/incidents.h"
#include "live/incidents/stored_verdict.h"

namespace walkdown::inline live {
namespace {

bool IsOfSamePart(const Incident& one, const Incident& other) {
  // A replaced GPU has its predecessor's slot, and so its other ids.
  const auto has_uuid = [](const PartId& part) { return part.name().starts_with("GPU-"); };
  return one.part == other.part || ((!has_uuid(one.part) || !has_uuid(other.part)) &&
                                    (one.aliases.contains(other.part) || other.aliases.contains(one.part)));
}

// `earlier` has the newest first.
Incident WarningOfRepeat(const Incident& again, const std::vector<Incident>& earlier, Time now) {
  const Incident& last = earlier.front();
  Incident warning{
      .cause = again.cause,
      .part = again.part,
      .aliases = again.aliases,
      .host = again.host,
      .summary = fmt::format("{} has failed again in incident {}, after it came back from incident {} on {}. "
                             "That is {} in {} days: replace it, if it was only reset or reseated.",
                             again.part.text(), again.id, last.id,
                             FormatTime("%Y-%m-%d", last.resolved.value_or(last.opened)),
                             Count(earlier.size() + 1, "fault"), kRepeatWithin / 24h),
      .confidence = again.confidence,
      .onset = again.onset,
      .opened = now,
      .back = now,
      .told = now,
      .evidence_to = again.evidence_to,
      .scope = again.scope,
      .devices = again.devices};
  for (const Incident& one : std::views::reverse(earlier)) warning.repeats.push_back(one.id);
  warning.repeats.push_back(again.id);
  Note(warning, {now, IncidentChange::kOpened});
  return warning;
}

}  // namespace

Result<std::vector<Incident>> Incidents::EarlierFaultsOf(const Incident& incident) {
  return List({.state = "resolved", .role = "root_cause", .before = incident.id, .limit = -1},
              [&](const Incident& one) {
                const bool was_wrong = one.feedback && one.feedback->mark != Feedback::Mark::kRight;
                return !one.drain.empty() && !was_wrong && IsOfSamePart(one, incident) &&
                       one.resolved < incident.opened && one.resolved > incident.opened - kRepeatWithin;
              });
}

Result<void> Incidents::WarnOfRepeats(Time now) {
  const std::vector<Incident> all = Recent();
  for (const Incident& again : all) {
    const auto warns_of_it = [&](const Incident& one) {
      return !one.repeats.empty() && one.repeats.back() == again.id;
    };
    if (!again.root_cause || again.drain.empty() || again.resolved ||
        held_against_past_.contains({again.id, again.part}) || std::ranges::any_of(all, warns_of_it))
      continue;
    // No diagnosis waits for this search.
    TRY_ASSIGN(const std::vector<Incident> earlier, EarlierFaultsOf(again));
    if (!earlier.empty()) {
      TRY_ASSIGN(const Verdict verdict, VerdictOf(again));
      Incident warning = WarningOfRepeat(again, earlier, now);
      warning.verdicts = {{1, warning.history.back(), warning.summary,
                           again.verdicts.empty() ? "" : again.verdicts.back().evidence}};
      const std::scoped_lock lock(mutex_);
      TRY(ReadChanges());
      warning.id = last_id_ + 1;
      const Result<void> saved = Save({warning}, {VerdictDocument(warning.id, 1, StoredVerdict(verdict))});
      if (recent_.contains(warning.id)) last_id_ = warning.id;
      TRY(saved);
    }
    held_against_past_.emplace(again.id, again.part);
  }
  const std::scoped_lock lock(mutex_);
  TRY(ReadChanges());
  std::erase_if(held_against_past_, [&](const auto& held) { return !recent_.contains(held.first); });
  std::vector<Incident> over;
  for (const auto& [id, warning] : recent_) {
    if (warning.repeats.empty() || warning.resolved) continue;
    const auto again = recent_.find(warning.repeats.back());
    if (again != recent_.end() && !again->second.resolved && IsOfSamePart(again->second, warning)) continue;
    over.push_back(warning);
    over.back().resolved = now;
    Note(over.back(), {now, IncidentChange::kResolved,
                       fmt::format("incident {} no longer names the part", warning.repeats.back())});
  }
  return over.empty() ? Result<void>() : Save(over, {});
}

}  // namespace walkdown::inline live
