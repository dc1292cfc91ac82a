// Turns a series of verdicts into incidents that open once, change in place and resolve late.
#include "live/incidents/incidents.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/catalogue.h"
#include "live/incidents/own_verdict.h"
#include "live/incidents/stored_verdict.h"
#include "live/schedule/scope.h"

/// @limits What the server keeps
/// - An incident keeps {kMostVerdicts} verdicts. Their bundles last for `store.full_resolution`, and the
///   oldest go once they take an eighth of `store.disk_cap`.
/// - The bundle of an incident's last verdict lasts as long as the incident, also at the cap. Those of
///   warnings take up to an eighth of the cap.

namespace walkdown::inline live {
namespace {

// For this long, new evidence may put another cause in the place of the first.
constexpr Duration kStillRevised = 15min;

// A link that is down turns out to flap, and a silent GPU to have a hung driver.
CauseId FamilyOf(const CauseId& cause) {
  const CauseId& other = CatalogueInUse()[cause].recovery.same_incident_as;
  return other.empty() ? cause : other;
}

bool Matches(const Incident& incident, const Sighting& sighting) {
  const PartId part = sighting.Part();
  return incident.repeats.empty() && FamilyOf(incident.cause) == FamilyOf(sighting.finding.cause) &&
         (incident.part == part || incident.aliases.contains(part) ||
          sighting.aliases.contains(incident.part));
}

// How long a finding must stand before anyone is told. In that time every exporter is heard once more, and
// one of them may show a deeper cause: the other links of a switch, or the heat of a slow rank's GPU.
Duration Patience(const Finding& finding, const Assessment& assessment) {
  // Most causes show within this time.
  if (finding.cause == kUnexplained) return 2min;
  const bool inferred =
      PartId(finding.part).Is(PartKind::kJob) || CatalogueInUse()[finding.cause].Is(CauseClass::kLastResort);
  // The peers of a host that has died report only that they lost it.
  if (inferred && assessment.host_fell_silent) return kSilenceShows;
  // Of a fault that began long ago, as in a sender's backlog, every exporter has told already.
  const bool told = finding.onset && assessment.newest - *finding.onset > 8min;
  const Duration one_round = told ? 1s : std::clamp<Duration>(assessment.interval, 2s, 30s);
  // A host is often busy for no harm. Whether its GPUs starve shows only after six samples.
  const bool shown = std::ranges::any_of(finding.grounds, [](const Ground& one) {
    return one.holds && one.aspect != Aspect::kTime && one.aspect != Aspect::kSize;
  });
  if (finding.role == Role::kRootCause && finding.timed && !shown &&
      finding.confidence != Confidence::kConfirmed &&
      CatalogueInUse()[finding.cause].slows == Mechanism::kStarvesInput)
    return 5 * one_round;
  return inferred ? std::max<Duration>(one_round, 6s) : one_round;
}

std::string CauseAndPart(const Incident& incident) {
  return fmt::format("{} on {}", incident.cause.name(), incident.part.text());
}

}  // namespace

class Incidents::Update {
 public:
  Update(Incidents& owner, const Assessment& assessment, Time now)
      : owner_(owner), assessment_(assessment), now_(now) {}

  Result<Applied> Run() {
    waited_ = std::exchange(owner_.waiting_[assessment_.scope], {});
    for (const Sighting& sighting : assessment_.sightings) Take(sighting);
    if (owner_.waiting_[assessment_.scope].empty()) owner_.waiting_.erase(assessment_.scope);
    for (auto& [id, incident] : owner_.recent_) {
      if (!incident.resolved && incident.repeats.empty() && incident.scope == assessment_.scope &&
          !changed_[id].resolved)
        Judge(incident);
    }
    std::vector<Incident> changed;
    for (auto& [id, incident] : changed_) {
      if (incident.id != 0) changed.push_back(std::move(incident));
    }
    const Applied applied{again_, !verdicts_.empty()};
    TRY(owner_.Save(changed, std::move(verdicts_)));
    return applied;
  }

 private:
  using enum IncidentChange;

  Incident& Edit(const Incident& incident) {
    Incident& copy = changed_[incident.id];
    if (copy.id == 0) copy = incident;
    return copy;
  }

  const Sighting* SightingOf(const Incident& incident) const {
    const auto found = std::ranges::find_if(assessment_.sightings,
                                            [&](const Sighting& one) { return Matches(incident, one); });
    return found == assessment_.sightings.end() ? nullptr : &*found;
  }

  const Incident* Newest(const Sighting& sighting) const {
    const auto& all = owner_.recent_;
    const auto found = std::find_if(all.rbegin(), all.rend(),
                                    [&](const auto& entry) { return Matches(entry.second, sighting); });
    return found == all.rend() ? nullptr : &found->second;
  }

  bool HasStood(const Finding& finding) {
    const std::string key =
        fmt::format("{} {} {}", ToString(finding.role), finding.cause.name(), finding.part);
    // The clock may have gone back since.
    const Time first = std::min(waited_.try_emplace(key, now_).first->second, now_);
    const Time due = first + Patience(finding, assessment_);
    if (now_ >= due) return true;
    owner_.waiting_[assessment_.scope][key] = first;
    again_ = std::min(again_.value_or(due), due);
    return false;
  }

  // Whether a finding that began before its incident was resolved, and is not over, shows that to be wrong.
  bool OutlastsItsEnd(const Incident& resolved, const Finding& finding) const {
    const Recovery& recovery = CatalogueInUse()[finding.cause].recovery;
    // A failure that was mended stays in the look-back, and a part that is idle again does not bring it back.
    if (recovery.when == EndsWhen::kPartWorks) return !resolved.resolved_by_hand && !finding.onset;
    if (!resolved.resolved_by_hand) return true;
    const Duration signs_linger =
        std::max(owner_.settings_.Get()->resolve_after, recovery.quiet.value_or(0s));
    return !resolved.silenced.HoldsAt(now_) &&
           assessment_.newest - signs_linger - assessment_.interval > resolved.resolved;
  }

  void Take(const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    const bool root_cause = finding.role == Role::kRootCause;
    const Incident* const known = Newest(sighting);
    if (known != nullptr && !known->resolved) {
      if (root_cause && !known->root_cause) {
        if (sighting.may_open && HasStood(finding)) Adopt(Edit(*known), sighting, kNowHurts);
      } else if (root_cause == known->root_cause && known->scope == assessment_.scope) {
        Refresh(*known, sighting);
      } else if (!root_cause && known->scope == assessment_.scope) {
        WithdrawIfRefuted(*known, sighting);
      } else if (root_cause && sighting.may_open && !assessment_.job.empty() &&
                 !known->jobs.contains(assessment_.job)) {
        Edit(*known).jobs.insert(assessment_.job);
        Note(Edit(*known), {now_, kAlsoHurts, assessment_.job});
      }
      return;
    }
    const bool same_onset = known != nullptr && finding.onset <= known->resolved;
    // The look-back still holds it, but only the work that it hurt can say that it goes on.
    const bool bygone =
        same_onset && finding.onset && known->root_cause && (!root_cause || known->job != assessment_.job);
    const bool old_news = bygone || (same_onset && (sighting.over || !OutlastsItsEnd(*known, finding)));
    const bool passed_harmlessly = sighting.over && !root_cause && finding.cause != kUnexplained;
    if (!sighting.may_open || old_news || passed_harmlessly || !HasStood(finding)) return;
    if (known != nullptr && (known->IsFollowedAt(now_) || now_ - *known->resolved < kSameSpell) &&
        (root_cause || !known->root_cause)) {
      Adopt(Edit(*known), sighting, kBack);
      Edit(*known).back = now_;
    } else if (!root_cause || !Supersede(sighting)) {
      Adopt(Edit({.id = ++owner_.last_id_, .opened = now_, .back = now_}), sighting, kOpened);
    }
  }

  // A cause that only fails to be confirmed keeps its incident: its onset may have left the window.
  void WithdrawIfRefuted(const Incident& known, const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    const auto against = std::ranges::find(finding.grounds, false, &Ground::holds);
    if (against == finding.grounds.end() || sighting.over || changed_[known.id].id != 0 ||
        known.job != assessment_.job || now_ - known.opened > kStillRevised || !HasStood(finding))
      return;
    Edit(known).resolved = now_;
    Note(Edit(known), {now_, kResolved, "it is not the cause after all, since " + against->text});
  }

  // Gives the sighting the place of the young incidents that the verdict has dropped for it.
  bool Supersede(const Sighting& sighting) {
    std::int64_t heir = 0;
    for (const auto& [id, incident] : owner_.recent_) {
      const Sighting* const own = SightingOf(incident);
      if (incident.resolved || !incident.root_cause || incident.scope != assessment_.scope ||
          changed_[id].id != 0 || (own != nullptr && own->finding.role == Role::kRootCause) ||
          now_ - incident.opened > kStillRevised || !Coincide(incident.onset, sighting.finding.onset))
        continue;
      // What began after the incident was told of is another fault.
      if (sighting.finding.onset > incident.opened + std::max<Duration>(assessment_.interval, 5s)) continue;
      Incident& old = Edit(incident);
      if (heir == 0) {
        heir = id;
        old.aliases.clear();
        old.part = {};
        Adopt(old, sighting, kRevised, CauseAndPart(incident));
      } else {
        old.resolved = now_;
        Note(old, {now_, kResolved, fmt::format("it follows from incident {}", heir)});
      }
    }
    return heir != 0;
  }

  void Refresh(const Incident& known, const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    // Without the job, the same evidence gives a poorer verdict.
    if (!known.job.empty() && assessment_.job.empty()) return;
    // A flapping link is down now and then, and stays a flapping link.
    const Recovery& recovery = CatalogueInUse()[known.cause].recovery;
    if (recovery.never_revised_to_it && finding.cause == recovery.same_incident_as) return;
    const bool revised = known.cause != finding.cause || known.part != sighting.Part();
    const bool surer = finding.confidence > Confidence::kPossible &&
                       known.confidence != Confidence::kConfirmed && known.confidence != finding.confidence;
    if (!assessment_.evidence_held) {
      if (revised || surer) HasStood(finding);
    } else if (revised) {
      Adopt(Edit(known), sighting, kRevised, CauseAndPart(known));
    } else if (surer) {
      Adopt(Edit(known), sighting, kSurer, std::string(ToString(finding.confidence)));
    } else if (now_ - known.opened < kStillRevised && Coincide(known.onset, finding.onset) &&
               known.confidence == finding.confidence) {
      // Later, the onset slides out of the window, and the verdict only gets poorer.
      Incident& incident = Edit(known);
      const Verdict verdict = Fill(incident, sighting);
      if (std::string changes = WhatDiffers(known, incident, verdict); !changes.empty()) {
        AddVerdict(incident, verdict, {now_, kMoreEvidence, std::move(changes)});
      } else {
        // It says what its verdict does.
        std::tie(incident.summary, incident.onset) = std::tie(known.summary, known.onset);
      }
    }
  }

  // Returns the verdict that it should now show.
  Verdict Fill(Incident& incident, const Sighting& sighting) {
    const Finding& finding = sighting.finding;
    const Verdict& verdict = assessment_.verdict;
    incident.root_cause = finding.role == Role::kRootCause;
    if (!incident.part.empty()) incident.aliases.insert(incident.part);
    incident.aliases.insert(sighting.aliases.begin(), sighting.aliases.end());
    incident.aliases.erase(sighting.Part());
    incident.cause = finding.cause;
    incident.part = sighting.Part();
    incident.host = sighting.host;
    const bool of_job = incident.root_cause || incident.IsUnexplained();
    incident.job = of_job ? assessment_.job : "";
    incident.ci_run = of_job ? assessment_.ci_run : "";
    if (!incident.job.empty()) incident.jobs.insert(incident.job);
    const bool alone =
        incident.root_cause && std::ranges::count(verdict.findings, Role::kRootCause, &Finding::role) == 1;
    incident.summary = alone || incident.IsUnexplained() ? verdict.summary : finding.headline + ".";
    incident.confidence = finding.confidence;
    incident.drain = verdict.drain;
    std::erase_if(incident.drain,
                  [&](const std::string& host) { return !incident.root_cause || host != sighting.host; });
    incident.victims = finding.victims;
    if (finding.onset) incident.onset = finding.onset;
    incident.updated = now_;
    incident.evidence_to = assessment_.newest;
    incident.scope = assessment_.scope;
    incident.devices = sighting.devices;
    const bool is_of_whole = incident.IsUnexplained() || (incident.root_cause && (verdict.job || alone));
    return is_of_whole ? verdict : VerdictOnPart(verdict, sighting);
  }

  void AddVerdict(Incident& incident, const Verdict& verdict, IncidentEvent why) {
    constexpr std::size_t kMostVerdicts = 20;
    std::vector<VerdictRevision>& kept = incident.verdicts;
    const std::int64_t number = kept.empty() ? 1 : kept.back().number + 1;
    if (kept.size() >= kMostVerdicts) {
      // Those that receivers were told of stay the longest.
      const auto quiet = std::ranges::find(kept, kMoreEvidence, [](const auto& one) { return one.why.kind; });
      const auto dropped = quiet == kept.end() ? kept.begin() + 1 : quiet;
      verdicts_.push_back(VerdictDocument(incident.id, dropped->number));
      kept.erase(dropped);
    }
    kept.push_back({number, std::move(why), incident.summary, assessment_.evidence, FindingsIn(verdict)});
    verdicts_.push_back(VerdictDocument(incident.id, number, StoredVerdict(verdict)));
  }

  void Adopt(Incident& incident, const Sighting& sighting, IncidentChange change, std::string detail = {}) {
    incident.resolved.reset();
    incident.resolved_by_hand = false;
    incident.told = now_;
    incident.clear_since.reset();
    const IncidentEvent event{now_, change, std::move(detail)};
    AddVerdict(incident, Fill(incident, sighting), event);
    Note(incident, event);
  }

  // The wait is measured in data, so that an incident never resolves because its telemetry stopped.
  void Judge(Incident& stored) {
    Incident& incident = changed_[stored.id].id == 0 ? stored : changed_[stored.id];
    const std::string why = assessment_.why_over(incident, SightingOf(incident));
    if (why.empty()) {
      incident.clear_since.reset();
      if (incident.IsFromOldData() && now_ - assessment_.newest < kOldestNews) {
        Edit(incident).evidence_to = assessment_.newest;
        Note(Edit(incident), {now_, kCaughtUp});
      }
      return;
    }
    if (!incident.clear_since) incident.clear_since = assessment_.newest;
    // A fault that hurts nothing is often at the edge of what can be seen.
    const Duration wait = std::max(owner_.settings_.Get()->resolve_after,
                                   incident.root_cause || incident.IsUnexplained() ? 0s : kSameSpell);
    if (assessment_.newest - *incident.clear_since < wait) return;
    Edit(incident).resolved = now_;
    Note(Edit(incident), {now_, kResolved, why});
  }

  Incidents& owner_;
  const Assessment& assessment_;
  Time now_;
  std::map<std::string, Time> waited_;
  std::map<std::int64_t, Incident> changed_;  // An id of 0 is unchanged.
  std::vector<Document> verdicts_;
  std::optional<Time> again_;
};

bool Incidents::ExpectsVerdict(const std::string& scope, Time now) {
  const std::scoped_lock lock(mutex_);
  return waiting_.contains(scope) || std::ranges::any_of(recent_, [&](const auto& entry) {
           const Incident& incident = entry.second;
           return !incident.resolved && incident.scope == scope &&
                  (incident.root_cause || now - incident.opened < kStillRevised);
         });
}

Result<Applied> Incidents::Apply(const Assessment& assessment, Time now) {
  const std::scoped_lock lock(mutex_);
  if (!shared_) return Update(*this, assessment, now).Run();
  constexpr int kTries = 3;
  Result<Applied> again;
  for (int tries = 0; tries < kTries; ++tries) {
    TRY(ReadChanges());
    const auto before = std::pair(last_id_, waiting_);
    again = Update(*this, assessment, now).Run();
    if (again) break;
    std::tie(last_id_, waiting_) = before;
  }
  return again;
}

}  // namespace walkdown::inline live
