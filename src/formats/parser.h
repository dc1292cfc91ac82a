// What every text format implements, and where it puts what it finds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/result.h"
#include "model/observations/observations.h"

namespace walkdown::inline formats {

struct Line {
  std::uint32_t number = 0;
  std::string_view text;    // Without its line end, colour codes or launcher prefix.
  std::optional<int> task;  // From `srun --label` or `mpirun --tag-output`.

  // `found` is a slice of `text`, from which the column is derived.
  std::unexpected<Error> Malformed(std::string_view found, std::string_view expected) const;
};

// Takes, piece by piece, a file that gives the same observations and holds nothing that was not read.
using KeepBytes = std::function<void(std::string_view)>;

// Takes the first records of a long table of jobs, as a source of their own, while the rest is being read.
using TakeJobs = std::function<void(Observations)>;

// Collects the observations of one file.
class Sink {
 public:
  explicit Sink(Observations& out, KeepBytes keep = {}, TakeJobs take_jobs = {})
      : out_(out), keep_(std::move(keep)), take_jobs_(std::move(take_jobs)) {}

  bool keeps() const { return keep_ != nullptr; }
  void Keep(std::string_view bytes) const {
    if (keep_) keep_(bytes);
  }

  const std::string& path() const { return out_.report.path; }
  // The command whose output is being read, and where it ran. Each is empty when the file does not say.
  void SetCommand(std::string_view command) { command_ = command; }
  void SetDevice(std::string_view device) { device_ = device; }
  const std::string& device() const { return device_; }
  // Moves what was said of one device to another.
  void RenameDevice(const std::string& from, const std::string& to);
  const std::string& command() const { return command_; }
  // When the commands that follow were run, if the transcript says.
  void SetClock(Stamp now) { now_ = now; }
  Stamp now() const { return now_; }
  // Whose word the events that follow are, if that is known.
  void SetSpeaker(std::optional<Speaker> speaker) { speaker_ = speaker; }
  std::optional<Speaker> speaker() const { return speaker_; }
  void NoteKernelLogTaken() { out_.kernel_log_taken = now_; }

  // A reference with no device takes the prompt's.
  RefIndex Ref(PartRef ref, std::uint32_t line);
  const PartRef& ref(RefIndex index) const { return out_.ref(index); }
  std::size_t refs() const { return out_.refs.size(); }

  // Returns its position among the records of its kind.
  template <typename Detail>
  std::size_t Add(Reported<Detail> record) {
    std::vector<Reported<Detail>>& records = ListOf<Detail>();
    if constexpr (std::is_same_v<Detail, EventDetail>) record.detail.said_by = speaker_;
    records.push_back(std::move(record));
    return records.size() - 1;
  }
  // For a record that sums what a document goes on to say. A log's parser amends nothing, since its earlier
  // records may have been sent already.
  template <typename Detail>
  Reported<Detail>& Amend(std::size_t position) {
    return ListOf<Detail>()[position];
  }
  // A repeat of the last one adds nothing.
  void AddAlias(std::string_view address, std::string_view name, bool from_device);
  void AddDaemonSet(DaemonSet set) { out_.daemon_sets.push_back(std::move(set)); }
  void AddSpecEntry(SpecEntry entry) { out_.spec.push_back(std::move(entry)); }
  void AddFlowExport(FlowExport message) { out_.flow_exports.push_back(std::move(message)); }
  bool HasFlowExports() const { return !out_.flow_exports.empty(); }
  // Observations that were parsed elsewhere.
  void AddPiece(Observations piece);
  std::size_t AddSeries(RawSeries series);
  RawSeries& series(std::size_t position) { return out_.series[position]; }
  Counts& counts() { return out_.counts; }
  // The job that this is a log of, or that a `bystander` only saw running.
  void SetJob(std::string_view id, bool bystander = false);
  void SetBundleManifest(const std::string& text) { out_.bundle = text; }
  // For a server's answer, whose lines are its series. AddQuery returns the line.
  void SetQueried() { out_.report.queried = true; }
  bool queried() const { return out_.report.queried; }
  std::uint32_t AddQuery(std::string query);

  // Adds one sample. Without a stamp it is a snapshot of unknown time.
  void Sample(RefIndex subject, Signal signal, double value, std::uint32_t line,
              const std::string& variant = {}, Stamp stamp = {}, CounterWidth width = {});

  // Adds a sample of a command's output, dated by the last `date` above it. An absent value adds nothing.
  void Snapshot(RefIndex subject, Signal signal, std::optional<double> value, std::uint32_t line,
                std::string_view variant = {}, CounterWidth width = {});
  // Adds what a command's output says of a part's state, dated like a snapshot. `words` are the tool's own.
  void Condition(RefIndex subject, CauseId cause, Weight weight, std::string_view words, std::uint32_t line,
                 std::string predicate = {});
  // Adds a version, a setting or a serial number, unless the value is blank.
  void Property(RefIndex subject, std::string_view name, std::string_view value, std::uint32_t line);
  void Recognised(std::string_view format);
  // An empty name is that of a built-in rule.
  void NoteRule(std::string_view name, std::uint32_t line);
  // Between the rows of a table that is the whole file so far. Every RefIndex may become invalid.
  void OfferJobs();
  void Report(const Error& error);
  void Report(std::uint32_t line, std::string message);
  void Refuse() { out_.report.status = SourceStatus::kRefused; }
  bool IsSilent() const { return out_.report.formats.empty() && out_.report.problems.empty(); }
  void MarkCutShort() { out_.report.cut_short = true; }
  void MarkText() { out_.report.is_text = true; }
  // The lines of several hosts or tasks are read apart, each some way behind the file.
  void SortEventsByLine();
  // Settles the file's status.
  void Finish();
  // Finishes and takes what a log has said so far. Every RefIndex becomes invalid.
  Observations TakePiece();

 private:
  template <typename Detail>
  std::vector<Reported<Detail>>& ListOf() {
    std::vector<Reported<Detail>>* found = nullptr;
    ForEachKind(
        [&]<typename Record>(KindOfRecord, std::vector<Record>& records) {
          if constexpr (std::is_same_v<Record, Reported<Detail>>) found = &records;
        },
        out_);
    return *found;
  }

  Observations& out_;
  KeepBytes keep_;
  TakeJobs take_jobs_;
  std::string device_;
  std::string command_;
  Stamp now_;
  std::optional<Speaker> speaker_;
  std::size_t problems_ = 0;
  struct HashOfRef {
    std::size_t operator()(const PartRef& ref) const;
  };
  std::unordered_map<PartRef, RefIndex, HashOfRef> refs_;
  RefIndex last_ref_{};
  std::map<std::tuple<RefIndex, Signal, std::string, ClockBase>, std::size_t> series_;
};

class Parser {
 public:
  explicit Parser(Sink& sink) : sink_(sink) {}
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  virtual ~Parser() = default;

  // Whether the line is this format's. An error means that it is, and is damaged.
  virtual Result<bool> Feed(const Line& line) = 0;
  virtual void Finish() {}

 protected:
  Sink& sink() { return sink_; }

 private:
  Sink& sink_;
};

struct TextFormat {
  std::string_view name;
  // Set for a document, which is recognised by its first lines and then is offered every line first. A format
  // without it can share a file with others, and is offered each line in turn.
  bool (*claims)(std::string_view head) = nullptr;
  std::unique_ptr<Parser> (*make)(Sink& sink) = nullptr;
  // Its parser lives on from one piece of a log to the next, so it keeps no RefIndex and holds nothing back.
  bool is_log = false;
};

template <typename Implementation>
std::unique_ptr<Parser> MakeParser(Sink& sink) {
  return std::make_unique<Implementation>(sink);
}

}  // namespace walkdown::inline formats
