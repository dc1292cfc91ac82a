#include "live/fleet/stored_attempts.h"

#include <algorithm>

#include "history/attempt_result.h"
#include "live/fleet/fleet_fields.h"
#include "live/incidents/stored_names.h"
#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

constexpr const char* kResultKind = "attempt result";
// A run is ranked by when it was last heard of, and may go on for this long after that.
constexpr Duration kLongestUnheard = 25h;

auto ResultFields(auto& result) {
  return [&](const auto& field) {
    field("cause", result.cause);
    field("owner", result.owner);
    field("rerun", result.rerun);
    field("confidence", result.confidence);
    field("part", result.part);
    field("host", result.host);
    field("quote", result.quote);
    field("source", result.source);
    field("troubled", result.troubled);
    field("died", result.died);
    field("gpus", result.gpus);
    field("hang", result.lost.hang);
    field("slowdown", result.lost.slowdown);
    field("start_up", result.lost.start_up);
    field("since_checkpoint", result.lost.since_checkpoint);
  };
}

AttemptResult JoinedResult(const AttemptResult& before, const AttemptResult& latest) {
  // What slowed a job earlier is not why it died. One that went on had not died.
  const bool replaces = !latest.cause.empty() || latest.died != before.died;
  AttemptResult joined = replaces ? latest : before;
  joined.troubled = joined.troubled || before.troubled;
  joined.gpus = std::max(before.gpus, latest.gpus);
  joined.lost = {std::max(before.lost.hang, latest.lost.hang),
                 std::max(before.lost.slowdown, latest.lost.slowdown),
                 std::max(before.lost.start_up, latest.lost.start_up),
                 latest.died ? latest.lost.since_checkpoint : std::nullopt};
  return joined;
}

AttemptRow RowOfRun(const JobRun& run, Time now, JobHistory& history) {
  const Accounting& accounting = run.accounting;
  const bool running = !run.end && run.RunsAt(now);
  AttemptRow row{.job = run.id,
                 .name = history.Name(accounting.name),
                 .user = history.Name(accounting.user),
                 .account = history.Name(accounting.account.empty() ? run.space : accounting.account),
                 .partition = history.Name(accounting.partition),
                 .state = history.Name(run.state),
                 .start = run.start,
                 .elapsed = std::max<Duration>(
                     run.end.value_or(running && run.scheduled_start ? now : run.last_seen) - run.start, 0s),
                 .gpus = accounting.gpus,
                 .ending = EndingNamed(run.state),
                 .running = running};
  for (const std::string& host : run.HostsToRead()) row.hosts.push_back(history.Host(host));
  std::ranges::sort(row.hosts);
  return row;
}

}  // namespace

Result<void> StoreResult(StateStore& state, const JobRun& run, AttemptResult result, Time now) {
  const std::string key = StoredKeyOf(run);
  TRY_ASSIGN(const std::optional<Document> stored, state.Get(kResultKind, key));
  AttemptResult before;
  if (stored) TRY(FromDocument(stored->body, ResultFields(before)));
  result = JoinedResult(before, result);
  std::string body = ToDocument(ResultFields(result));
  if (stored && stored->body == body && now - Time(Duration(stored->rank)) < 1h) return {};
  return state.Put(
      {.kind = kResultKind, .key = key, .rank = now.time_since_epoch().count(), .body = std::move(body)});
}

Result<void> DropResultsBefore(StateStore& state, Time time) {
  return state.DropBelow(kResultKind, time.time_since_epoch().count());
}

Result<JobHistory> StoredHistory(StateStore& state, const Interval& window, Time now) {
  TRY_ASSIGN(std::vector<JobRun> runs, StoredRuns(state, {}, window.from - kLongestUnheard));
  // One that had no name, and was given one, ended before it began.
  std::erase_if(runs, [](const JobRun& run) { return run.end && *run.end < run.start; });
  Time oldest = now;
  for (const JobRun& run : runs) oldest = std::min(oldest, run.first_seen);
  TRY_ASSIGN(const std::vector<Document> documents,
             state.List({.kind = kResultKind, .from = oldest.time_since_epoch().count()}));
  absl::flat_hash_map<std::string, const std::string*> results;
  for (const Document& document : documents) results[document.key] = &document.body;
  std::ranges::sort(runs, {}, [](const JobRun& run) {
    return std::tuple(run.id.size(), std::string_view(run.id), run.first_seen);
  });
  JobHistory history;
  StateResults by_state;
  for (const JobRun& run : runs) {
    AttemptRow row = RowOfRun(run, now, history);
    AttemptResult own;
    const auto stored = results.find(StoredKeyOf(run));
    if (stored != results.end()) TRY(FromDocument(*stored->second, ResultFields(own)));
    if (!row.gpus) row.gpus = own.gpus;
    // A hung job has not ended.
    own.died = own.died && !row.running;
    const bool saw_its_end = stored != results.end() && (own.died || row.ending <= Ending::kCompleted);
    row.result = saw_its_end ? std::make_shared<const AttemptResult>(std::move(own))
                             : by_state.Of(row.state, row.hosts.size());
    if (const AttemptRow* const before = history.rows.empty() ? nullptr : &history.rows.back();
        before != nullptr && before->job == row.job && before->ending != Ending::kCompleted)
      row.number = before->number + 1;
    history.rows.push_back(std::move(row));
  }
  KeepWindow(history, window);
  return history;
}

}  // namespace walkdown::inline live
