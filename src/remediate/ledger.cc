#include "remediate/ledger.h"

#include "base/text.h"
#include "store/stored_json.h"

namespace walkdown::inline remediate {
// NOLINTBEGIN(misc-use-anonymous-namespace): they are found by their argument.
static void EachField(RecordOf<NodeFault> auto& fault, const auto& field) {
  field("key", fault.key);
  field("source", fault.source);
  field("incident", fault.incident);
  field("host", fault.host);
  field("part", fault.part);
  field("gpu", fault.gpu);
  field("cause", fault.cause);
  field("class", fault.fault_class);
  field("summary", fault.summary);
  field("spared", fault.spared);
  field("remedy", fault.remedy);
  field("fatal", fault.fatal);
  field("posted", fault.posted);
  field("onset", fault.onset);
  field("told", fault.told);
  field("detected", fault.detected);
}

static void EachField(RecordOf<Plan> auto& plan, const auto& field) {
  field("id", plan.id);
  field("rehearsal", plan.dry_run);
  field("faults", plan.faults);
  field("opened", plan.opened);
  field("reached", plan.reached);
  field("phase", plan.phase);
  field("since", plan.since);
  field("waiting", plan.waiting);
  field("evicting", plan.evicting);
  field("outcome", plan.outcome);
  field("node", plan.node);
  field("identity", plan.identity);
  field("boot", plan.boot);
  field("awaits", plan.awaits);
  field("approved_until", plan.approved_until);
  field("renewed", plan.renewed);
  field("held_by_others", plan.held_by_others);
  field("not_before", plan.not_before);
  field("cordoned", plan.cordoned);
  field("mended", plan.mended);
  field("clear_since", plan.clear_since);
  field("back", plan.back);
  field("actions", plan.actions);
  field("failure", plan.failure);
  field("evidence", plan.evidence);
  field("returned_by", plan.returned_by);
}

static void EachField(RecordOf<Deed> auto& deed, const auto& field) {
  field("plan", deed.plan);
  field("host", deed.host);
  field("time", deed.time);
}

static void EachField(RecordOf<RepairTimes> auto& times, const auto& field) {
  field("count", times.count);
  field("seconds", times.seconds);
}

static void EachField(RecordOf<Book> auto& book, const auto& field) {
  field("tripped", book.tripped);
  field("tripped_why", book.tripped_why);
  field("trips", book.trips);
  field("cordons", book.cordons);
  field("repairs", book.repairs);
  field("returns", book.returns);
  field("funnel", book.funnel);
  field("repair_times", book.repair_times);
  field("outcomes", book.outcomes);
}

static void EachField(RecordOf<LedgerEntry> auto& entry, const auto& field) {
  field("time", entry.time);
  field("plan", entry.plan);
  field("rehearsal", entry.dry_run);
  field("host", entry.host);
  field("what", entry.what);
  field("why", entry.why);
  field("owner", entry.owner);
  field("credential", entry.credential);
  field("trips_breaker", entry.trips_breaker);
}

static void EachField(RecordOf<Arming> auto& arming, const auto& field) {
  field("stage", arming.stage);
  field("owner", arming.owner);
  field("since", arming.since);
}

static void EachField(RecordOf<HealthReport> auto& report, const auto& field) {
  field("fault", report.fault);
  field("entities", report.entities);
  field("healthy", report.healthy);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

// After a person's decision, a monitor that repeats itself must not start a fight.
constexpr Duration kPersonsWordHolds = 24h;

std::int64_t RankOf(Time time) { return time.time_since_epoch().count(); }
std::string BookName(bool dry_run) { return dry_run ? "dry-run" : "armed"; }

std::string TaskKey(const Plan& plan) {
  return std::to_string(plan.id) + " " + std::to_string(plan.actions.size());
}

std::unexpected<Error> Replaced() {
  return Failure(ErrorKind::kUnavailable, "another server has taken remediation over");
}

std::string BodyOf(const auto& record) { return ToDocument(FieldsOf(record)); }

template <typename T>
Result<T> RecordIn(const std::string& body) {
  T record;
  TRY(FromDocument(body, FieldsOf(record)));
  return record;
}

template <typename T>
Result<T> OneRecord(const Result<std::optional<Document>>& found) {
  TRY(found);
  return *found ? RecordIn<T>((*found)->body) : T();
}

template <typename T>
Result<std::vector<T>> AllRecords(const Result<std::vector<Document>>& found) {
  TRY(found);
  std::vector<T> records;
  for (const Document& document : *found) {
    TRY_ASSIGN(T record, RecordIn<T>(document.body));
    records.push_back(std::move(record));
  }
  return records;
}

void AddPlan(const Plan& plan, std::vector<Document>& documents) {
  const std::string id = std::to_string(plan.id);
  const bool ended = plan.phase == Phase::kEnded;
  documents.push_back({"open plan", id, "", plan.id, ended ? "" : BodyOf(plan)});
  documents.push_back({"ended plan", id, "", RankOf(plan.since), ended ? BodyOf(plan) : ""});
  if (!ended) return;
  const bool by_person = plan.outcome == "cancelled" || plan.outcome == "returned_by_hand";
  for (const NodeFault& fault : plan.faults)
    documents.push_back({"dealt with", BookName(plan.dry_run) + " " + fault.key, "",
                         RankOf(plan.since + (by_person ? kPersonsWordHolds : 0s)), id});
}

}  // namespace

Result<void> Ledger::Open(const std::string& path, bool fsync) {
  const Result<void> opened = store_.Open(path, fsync);
  return opened ? ReadCounters() : opened;
}

Result<void> Ledger::Connect(const PostgresPlace& place) {
  term_ = -1;
  return store_.Connect(place);
}

Result<void> Ledger::Claim(std::int64_t term) {
  TRY_ASSIGN(const std::int64_t last, store_.Counted("term"));
  TRY_ASSIGN(const bool taken, last > term ? false : store_.PutIf({"term", last, term}, {}));
  if (!taken) return Replaced();
  term_ = term;
  return ReadCounters();
}

Result<void> Ledger::Put(std::span<const Document> documents) {
  const std::int64_t term = term_;
  if (term == 0) return store_.Put(documents);
  TRY_ASSIGN(const bool put, store_.PutIf({"term", term, term}, documents));
  return put ? Result<void>() : Replaced();
}

Result<void> Ledger::ReadCounters() {
  const std::scoped_lock lock(commit_mutex_);
  TRY_ASSIGN(const std::vector<Document> counters, store_.List({"counter"}));
  for (const Document& counter : counters) {
    if (counter.key == "plan") last_plan_ = counter.rank;
    if (counter.key == "entry") last_entry_ = Time(Duration(counter.rank));
  }
  return {};
}

Result<void> Ledger::Commit(const LedgerChange& change) {
  const std::scoped_lock lock(commit_mutex_);
  std::vector<Document> documents;
  for (const LedgerEntry& entry : change.entries) {
    // They keep their order when the clock stands still or goes back.
    last_entry_ = std::max(entry.time, last_entry_ + 1us);
    documents.push_back({"entry", std::to_string(RankOf(last_entry_)), std::to_string(entry.plan),
                         RankOf(last_entry_), BodyOf(entry)});
  }
  for (const Plan* const plan : change.plans) AddPlan(*plan, documents);
  if (change.book != nullptr)
    documents.push_back({"book", BookName(change.dry_run), "", 0, BodyOf(*change.book)});
  if (change.arming) documents.push_back({"arming", "", "", 0, BodyOf(*change.arming)});
  documents.push_back({"counter", "plan", "", last_plan_, "{}"});
  documents.push_back({"counter", "entry", "", RankOf(last_entry_), "{}"});
  return Put(documents);
}

Result<void> Ledger::Age(Time before) {
  Result<void> done;
  for (const char* const kind : {"entry", "ended plan", "dealt with", "started"}) {
    if (done) done = store_.DropBelow(kind, RankOf(before));
  }
  return done;
}

Result<Arming> Ledger::ReadArming() { return OneRecord<Arming>(store_.Get("arming", "")); }

Result<Book> Ledger::ReadBook(bool dry_run) { return OneRecord<Book>(store_.Get("book", BookName(dry_run))); }

Result<std::vector<Plan>> Ledger::OpenPlans() { return AllRecords<Plan>(store_.List({"open plan"})); }

Result<std::vector<Plan>> Ledger::EndedPlans(Time since, std::int64_t limit) {
  return AllRecords<Plan>(store_.List({.kind = "ended plan", .from = RankOf(since), .limit = limit}));
}

Result<Plan> Ledger::ReadPlan(std::int64_t id) {
  for (const char* const kind : {"open plan", "ended plan"}) {
    Result<Plan> plan = OneRecord<Plan>(store_.Get(kind, std::to_string(id)));
    if (!plan || plan->id != 0) return plan;
  }
  return Failure(ErrorKind::kNotFound, "there is no plan " + std::to_string(id));
}

Result<std::vector<LedgerEntry>> Ledger::History(std::optional<std::int64_t> plan, Time since,
                                                 std::int64_t limit) {
  TRY_ASSIGN(std::vector<LedgerEntry> entries,
             AllRecords<LedgerEntry>(store_.List({.kind = "entry",
                                                  .group = plan ? std::to_string(*plan) : "",
                                                  .from = RankOf(since),
                                                  .limit = limit})));
  // The first form of an entry said so only in these words.
  for (LedgerEntry& entry : entries)
    entry.trips_breaker = entry.trips_breaker || entry.what == "breaker tripped";
  return entries;
}

Result<std::optional<Dealing>> Ledger::DealtWith(const std::string& fault, bool dry_run) {
  TRY_ASSIGN(const std::optional<Document> found, store_.Get("dealt with", BookName(dry_run) + " " + fault));
  if (!found) return std::nullopt;
  return Dealing{ParseInt64(found->body).value_or(0), Time(Duration(found->rank))};
}

Result<void> Ledger::NoteStart(const Plan& plan, std::optional<Time> deadline) {
  return Put(std::array{
      Document{"started", TaskKey(plan), "", RankOf(deadline.value_or(Time())), deadline ? "{}" : ""}});
}

Result<std::optional<Time>> Ledger::DeadlineOf(const Plan& plan) {
  TRY_ASSIGN(const std::optional<Document> found, store_.Get("started", TaskKey(plan)));
  return found ? std::optional(Time(Duration(found->rank))) : std::nullopt;
}

Result<std::map<std::string, HealthReport>> Ledger::Reports() {
  const Result<std::vector<Document>> found = store_.List({"report"});
  TRY_ASSIGN(const std::vector<HealthReport> records, AllRecords<HealthReport>(found));
  std::map<std::string, HealthReport> reports;
  for (std::size_t i = 0; i < records.size(); ++i) reports[(*found)[i].key] = records[i];
  return reports;
}

Result<void> Ledger::KeepReports(const std::map<std::string, std::optional<HealthReport>>& reports) {
  std::vector<Document> documents;
  for (const auto& [key, report] : reports)
    documents.push_back({"report", key, "", 0, report ? BodyOf(*report) : ""});
  return Put(documents);
}

}  // namespace walkdown::inline remediate
