// Lists of jobs and nodes: `sacct -P`, `squeue` and `sinfo` with bars between the columns, and the JSON of
// slurmrestd or --json.
//
//     JobID|State|Start|End|NodeList                  HOSTNAMES|STATE|GRES|REASON
//     4471|FAILED|2026-03-02T13:50:00|...|node[01-08]  node06|drain*|gpu:h100:8|replace
#include <fmt/format.h>

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include "base/host_list.h"
#include "base/text.h"
#include "formats/job/slurm_accounting.h"
#include "formats/job/slurm_job_id.h"
#include "formats/job/slurm_rows.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/table.h"
#include "formats/timestamps.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

std::vector<RefIndex> Hosts(std::string_view list, std::uint32_t line, Sink& sink) {
  std::vector<RefIndex> hosts;
  if (list.starts_with("None") || list.starts_with('(')) return hosts;
  Result<std::vector<std::string>> names = ExpandHostList(list);
  if (!names) {
    sink.Report(line, names.error().message);
    return hosts;
  }
  hosts.reserve(names->size());
  for (std::string& name : *names) hosts.push_back(sink.Ref({.device = std::move(name)}, line));
  return hosts;
}

void AddJob(const SlurmJobId& id, JobDetail job, Stamp start, std::string_view hosts,
            std::string_view failed_node, std::uint32_t line, Sink& sink) {
  job.id = id.Job();
  for (const RefIndex host : Hosts(hosts, line, sink)) job.allocations.push_back({.host = host});
  if (!failed_node.empty() && EndingNamed(job.state) == Ending::kNodeFailure)
    job.reasons.push_back(
        {FailureOfNode(failed_node), sink.Ref({.device = std::string(failed_node)}, line), job.end, line});
  const RefIndex subject = sink.Ref({.kind = RefKind::kJob, .name = id.OwnName()}, line);
  sink.Add<JobDetail>({std::move(job), subject, start, line});
}

NodeDetail NodeWith(const std::string& state, std::string_view reason,
                    std::optional<std::string_view> resources) {
  NodeDetail node;
  // A node that has not answered since the controller started shows no resources, whatever it has.
  const bool heard = !ContainsAny(Lower(state), {"unk", "down", "not_responding", "*", "~"});
  if (resources && (heard || resources->contains("gpu"))) node.has_gpus = resources->contains("gpu");
  // A star marks a node that does not answer, and a tilde one that is powered off.
  if (!heard || ContainsAny(Lower(state), {"drain", "drng", "fail", "maint", "reboot", "power"}))
    node.state = fmt::format("Slurm has it as {}{}", state,
                             reason.empty() || reason == "none" ? "" : fmt::format(" ({})", reason));
  return node;
}

bool IsInState(char c) { return IsLetter(c) || std::string_view("_+*~#!%$@^-").contains(c); }

// The position of each column that is read.
struct SlurmFields {
  using Column = std::optional<std::size_t>;

  explicit SlurmFields(const TableHeader& header)
      : id(header.AnyColumn({"jobid", "jobidraw"})),
        raw_id(header.Column("jobidraw")),
        hosts(header.AnyColumn({"hostnames", "nodelist"})),
        state(header.Column("state")),
        start(header.AnyColumn({"start", "start_time"})),
        end(header.AnyColumn({"end", "end_time"})),
        reason(header.Column("reason")),
        gres(header.Column("gres")),
        name(header.AnyColumn({"jobname", "name"})),
        user(header.AnyColumn({"user", "uid"})),
        account(header.Column("account")),
        partition(header.Column("partition")),
        resources(header.AnyColumn({"alloctres", "tres_alloc", "allocgres", "reqtres"})),
        elapsed(header.Column("elapsed")),
        log(header.Column("stdout")),
        failed_node(header.Column("failednode")) {}

  Column id, raw_id, hosts, state, start, end, reason, gres, name, user, account, partition, resources,
      elapsed, log, failed_node;
};

class SlurmTableParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    if (IsBlankRow(line.text) || line.text == header_text_) return true;
    if (!header_) {
      header_.emplace(header_text_ = line.text);
      columns_.emplace(line.text);
      fields_.emplace(*header_);
      return true;
    }
    if (!columns_->HasFreeText()) return ReadRow(line);
    // A field that holds a line end goes on in the next line.
    if (!columns_->IsShort(line.text) || unfinished_lines_ == kMostLinesInARow) Finish();
    if (unfinished_lines_++ == 0) unfinished_from_ = line.number;
    unfinished_.append(line.text).push_back(' ');
    // With bars of its own too, it may have enough of them before its end.
    const std::optional<std::vector<std::string_view>> cells = columns_->Cells(unfinished_);
    if (!cells) return true;
    Result<bool> read = ReadCells({.number = unfinished_from_, .text = unfinished_}, *cells);
    unfinished_lines_ = 0;
    unfinished_.clear();
    return read;
  }

  void Finish() override {
    if (std::exchange(unfinished_lines_, 0) == 0) return;
    const std::string row = std::exchange(unfinished_, {});
    if (const Result<bool> read = ReadRow({.number = unfinished_from_, .text = row}); !read)
      sink().Report(read.error());
  }

 private:
  // A batch script given with --wrap is seldom longer.
  static constexpr int kMostLinesInARow = 200;

  Result<std::vector<std::string_view>> CellsOf(const Line& line) const {
    if (!columns_->HasFreeText() || columns_->IsShort(line.text)) return header_->Cells(line);
    if (std::optional<std::vector<std::string_view>> cells = columns_->Cells(line.text))
      return *std::move(cells);
    return line.Malformed(line.text, fmt::format("no bar inside a field; `{} JOB` prints none", kSacctOfJob));
  }

  Result<bool> ReadRow(const Line& line) {
    TRY_ASSIGN(const std::vector<std::string_view> cells, CellsOf(line));
    return ReadCells(line, cells);
  }

  // A job's own row comes before those of its steps, such as 4471.batch, and mostly right before.
  bool IsStepOfListedJob(std::string_view id) {
    const std::string_view job = Before(id, ".");
    if (id.contains('.') && (unindexed_.empty() || unindexed_.back() != job)) {
      for (std::string& listed : std::exchange(unindexed_, {})) listed_.insert(std::move(listed));
      return !listed_.emplace(job).second;
    }
    if (!id.contains('.')) unindexed_.emplace_back(job);
    return id.contains('.');
  }

  Result<bool> ReadCells(const Line& line, const std::vector<std::string_view>& cells) {
    const SlurmFields& fields = *fields_;
    const auto cell = [&](SlurmFields::Column column) {
      return column && *column < cells.size() ? cells[*column] : std::string_view();
    };
    const std::string state(Before(cell(fields.state), " "));
    const std::string_view id = cell(fields.id);
    if (fields.id ? !IsDigit(id.empty() ? ' ' : id.front()) : !std::ranges::all_of(state, IsInState))
      return line.Malformed(line.text, fields.id ? "a job's id" : "a node's state");
    if (!fields.id) {
      const auto resources = fields.gres ? std::optional(cell(fields.gres)) : std::nullopt;
      for (const RefIndex host : Hosts(cell(fields.hosts), line.number, sink()))
        sink().Add<NodeDetail>({NodeWith(state, cell(fields.reason), resources), host, {}, line.number});
      return true;
    }
    if (IsStepOfListedJob(id)) return true;
    // The components of a heterogeneous job stay together.
    if (!id.contains('+') || id.ends_with("+0")) sink().OfferJobs();
    std::string_view start = cell(fields.start);
    std::string_view end = cell(fields.end);
    AddJob(SlurmJobId::Shown(Before(id, "."), Before(cell(fields.raw_id), ".")),
           {.state = state,
            .end = TakeIsoTime(end).value_or(Stamp{}),
            .accounting = {.name = std::string(cell(fields.name)),
                           .user = std::string(cell(fields.user)),
                           .account = std::string(cell(fields.account)),
                           .partition = std::string(cell(fields.partition)),
                           .gpus = GpusInResources(cell(fields.resources)),
                           .elapsed = ParseSlurmLength(cell(fields.elapsed)),
                           .log = std::string(cell(fields.log))}},
           TakeIsoTime(start).value_or(Stamp{}), cell(fields.hosts), cell(fields.failed_node), line.number,
           sink());
    return true;
  }

  std::string header_text_;
  std::optional<TableHeader> header_;
  std::optional<SlurmColumns> columns_;
  std::optional<SlurmFields> fields_;
  std::string unfinished_;
  int unfinished_lines_ = 0;
  std::uint32_t unfinished_from_ = 0;
  absl::flat_hash_set<std::string> listed_;
  std::vector<std::string> unindexed_;
};

class SlurmRestParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    for (const Value job : root["jobs"].Items()) {
      const std::string id = job["job_id"].Text();
      if (id.empty()) continue;
      // slurmdbd spells these differently from slurmctld.
      const bool accounting = static_cast<bool>(job["time"]);
      const Value state = accounting ? job["state"]["current"] : job["job_state"];
      AddJob({.number = id,
              .array = Digits(accounting ? job["array"]["job_id"] : job["array_job_id"]),
              .task = Digits(accounting ? job["array"]["task_id"] : job["array_task_id"]),
              .leader = Digits(accounting ? job["het"]["job_id"] : job["het_job_id"])},
             {.state = state.First().Text(),
              .end = When(accounting ? job["time"]["end"] : job["end_time"]),
              .accounting = AccountingOf(job)},
             When(accounting ? job["time"]["start"] : job["start_time"]), job["nodes"].Text(),
             job["failed_node"].Text(), LineWith(fmt::format("\"job_id\": {}", id)), sink());
    }
    for (const Value node : root["nodes"].Items()) {
      const std::string name = node["name"].Text();
      if (name.empty()) continue;
      std::vector<std::string> states;
      for (const std::string_view key : {"state", "state_flags"}) {
        for (const Value state : node[key].Items()) states.push_back(state.Text());
      }
      const std::uint32_t line = LineWith(fmt::format("\"{}\"", name));
      sink().Add<NodeDetail>({NodeWith(Join(states, "+"), node["reason"].Text(), node["gres"].Text()),
                              sink().Ref({.device = name}, line),
                              {},
                              line});
    }
  }

 private:
  static Accounting AccountingOf(Value job) {
    Accounting accounting{.name = job["name"].Text(),
                          .user = job[job["user"] ? "user" : "user_name"].Text(),
                          .account = job["account"].Text(),
                          .partition = job["partition"].Text(),
                          .gpus = GpusInResources(job["tres_alloc_str"].Text())};
    for (const Value resource : job["tres"]["allocated"].Items()) {
      const bool of_gpus = resource["type"].Text() == "gres" && resource["name"].Text() == "gpu";
      accounting.gpus = AddGpus(accounting.gpus, of_gpus ? ParseInt(resource["count"].Text()) : 0);
    }
    return accounting;
  }

  // A number, or from version 0.0.39 an object that says whether it is set.
  static std::string Digits(Value number) {
    if (!number["number"]) return number.Text();
    return number["set"].Integer() == 0 ? "" : number["number"].Text();
  }

  // Seconds, or from version 0.0.40 an object that holds them. Zero is no time.
  static Stamp When(Value time) {
    const double seconds = (time["number"] ? time["number"] : time).Number().value_or(0);
    return seconds > 0 ? Stamp{ClockBase::kHostUtc, FromUnixSeconds(seconds)} : Stamp{};
  }
};

bool ClaimsSlurmTable(std::string_view head) {
  const TableHeader header(Before(head, "\n"));
  return header.AnyColumn({"nodelist", "hostnames"}) && header.AnyColumn({"jobid", "jobidraw", "state"});
}

bool ClaimsSlurmRest(std::string_view head) {
  static const Pattern kStart(
      R"re(^\s*\{\s*"(?:meta"\s*:\s*\{\s*"plugins?"|(?:jobs|nodes)"\s*:\s*\[\s*\{\s*"(?:account|architecture)"))re");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kSlurmTable{"slurm-table", ClaimsSlurmTable, MakeParser<SlurmTableParser>};
const TextFormat kSlurmRest{"slurm-json", ClaimsSlurmRest, MakeParser<SlurmRestParser>};

}  // namespace walkdown::inline formats
