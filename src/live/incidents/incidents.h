#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "history/attempt_rows.h"
#include "live/incidents/incident.h"
#include "live/stores.h"

namespace walkdown::inline live {

// A finding, with what the server knows around it.
struct Sighting {
  Finding finding;
  std::set<PartId> aliases;
  std::string host;
  std::set<std::string> devices;
  bool over = false;
  bool may_open = true;

  PartId Part() const { return PartId(finding.part); }
};

// One diagnosis.
struct Assessment {
  std::string scope;
  std::string job;
  std::string ci_run;
  Verdict verdict;
  std::vector<Sighting> sightings;
  // Why an open incident of this scope is over, given its sighting if there is one. Empty while it is not.
  std::function<std::string(const Incident&, const Sighting*)> why_over;
  Time newest;
  Duration interval{};
  bool host_fell_silent = false;  // One of the job's, too lately to say that it is down.
  AttemptResult result;
  std::string evidence;       // The name that a bundle of what it read will have.
  bool evidence_held = true;  // Else no bundle can be made, and a new verdict waits for the next diagnosis.
};

struct Applied {
  std::optional<Time> again;    // When to look again, if a finding waits to be seen a second time.
  bool cites_evidence = false;  // An incident has a new verdict.
};

struct IncidentQuery {
  std::string state;  // open or resolved. Each of these three may be empty.
  std::string role;   // root_cause or warning.
  std::string job;
  std::optional<std::int64_t> before;  // An id.
  std::int64_t limit = 0;
};

// Any thread may call.
class Incidents {
 public:
  Incidents(StateStore& state, const Settings& settings, Log log)
      : state_(state),
        settings_(settings),
        log_(std::move(log)),
        shared_(settings.Get()->cluster.has_value()) {}

  Result<void> Load();
  // Reads what other servers have changed.
  Result<void> CatchUp();

  // Whether the scope's next assessment is likely to give an incident a new verdict.
  bool ExpectsVerdict(const std::string& scope, Time now);
  Result<Applied> Apply(const Assessment& assessment, Time now);
  // From now on, no job's diagnosis decides the incident.
  void Orphan(std::int64_t id);
  // orders.cc. `action` is one of a person's four. A claim that has lapsed takes back the last one. An order
  // that is in force already changes nothing.
  Result<Incident> Act(std::int64_t id, IncidentChange action, const Claim& claim,
                       std::string_view credential, Time now);

  // feedback.cc. It takes the actual cause and part, the owner and the comment from `said`, in place of any
  // before. No receiver hears of it.
  Result<Incident> TakeFeedback(std::int64_t id, Feedback said, std::string_view credential, Time now);
  // It outlives the incidents.
  Result<std::vector<Feedback>> AllFeedback();

  // repeats.cc. Opens a warning for each part that is to be drained again after its return, and resolves it
  // with that incident.
  Result<void> WarnOfRepeats(Time now);

  // The open ones, and those resolved in the last day.
  std::vector<Incident> Recent();
  Result<std::vector<Incident>> List(const IncidentQuery& query);
  // Those that also pass the filter.
  Result<std::vector<Incident>> List(IncidentQuery query, const std::function<bool(const Incident&)>& passes);
  Result<Incident> Get(std::int64_t id);
  // By default, the last that named its cause.
  Result<Verdict> VerdictOf(const Incident& incident, std::optional<std::int64_t> number = {});
  // Drops from memory those that are long resolved, and from the store those resolved before the time.
  void Forget(Time now);
  Result<void> Age(Time before);

 private:
  class Update;

  // Without a number, that of an incident that was stored before its revisions were kept.
  static Document VerdictDocument(std::int64_t id, std::optional<std::int64_t> number, std::string body = {});

  Result<std::vector<Incident>> EarlierFaultsOf(const Incident& incident);
  Result<void> ReadChanges();
  // Of servers that share the store, only one that has read all changes may make the next. So two that both
  // take a job for theirs still open one incident.
  Result<void> Put(const std::vector<Incident>& changed, std::vector<Document> documents);
  Result<void> Save(const std::vector<Incident>& changed, std::vector<Document> verdicts);

  StateStore& state_;
  const Settings& settings_;
  Log log_;
  bool shared_;
  std::mutex mutex_;
  std::int64_t changes_ = 0;  // That have been read or made.
  std::map<std::int64_t, Incident> recent_;
  std::vector<Document> unsaved_verdicts_;  // Of incidents that went on while the disk was full.
  std::int64_t last_id_ = 0;
  std::set<std::pair<std::int64_t, PartId>> held_against_past_;
  std::map<std::string, std::map<std::string, Time>>
      waiting_;  // By scope and finding: when it was first seen.
};

}  // namespace walkdown::inline live
