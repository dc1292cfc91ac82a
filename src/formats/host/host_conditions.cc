#include "formats/host/host_conditions.h"

#include "base/text.h"

namespace walkdown::inline formats {
namespace {

// The lines of one APEI record or one AER report, which the kernel prints at once.
constexpr std::uint32_t kLinesOfAContext = 40;
// Messages that are further apart are separate events, and do not add up.
constexpr Duration kSameTrouble = 10min;
// A flood is told once in this time, which keeps its incident open.
constexpr Duration kRetoldAfter = 1min;
// A bound for a log that is followed for ever, or made up.
constexpr std::size_t kMostSubjects = 4096;

// Zero when the two cannot be compared.
Duration Apart(const Stamp& one, const Stamp& other) {
  return one.base == other.base ? std::chrono::abs(one.reading - other.reading) : Duration();
}

// The host, where the message does not say which of its parts it is about.
PartRef SubjectOfMatch(const SignatureMatch& match, const SystemLine& line) {
  const RefKind kind =
      match.signature->form == Signature::Form::kXid ? RefKind::kGpu : match.signature->condition.part;
  const std::string_view named = match.Field("host");
  PartRef subject{.kind = kind,
                  .device = std::string(named.empty() ? line.host : named),
                  .name = kind == RefKind::kDisk
                              ? DiskNamed(match.Field("name"))
                              : std::string(match.Field(kind == RefKind::kGpu ? "uuid" : "name")),
                  .pci = ParsePciAddress(match.Field("pci"))};
  if (subject.name.empty() && !subject.pci) subject.kind = RefKind::kHost;
  return subject;
}

}  // namespace

void AddEventOfLine(Sink& sink, const SystemLine& line, PartRef subject, EventDetail event) {
  if (subject.device.empty()) subject.device = line.host;
  event.uptime = line.uptime;
  event.text = Excerpt(line.message, 500);
  sink.Add<EventDetail>(
      {std::move(event), sink.Ref(std::move(subject), line.number), line.stamp, line.number});
}

std::string DiskNamed(std::string_view name) {
  return std::string(name) + (name.starts_with("nvme") && !name.substr(4).contains('n') ? "n1" : "");
}

bool HostConditions::Holds(const Signature& row, const SystemLine& line, const PartRef& subject) {
  if (!row.condition.after.empty()) {
    const auto found = contexts_.find(line.host);
    if (found == contexts_.end()) return false;
    const auto& [name, pci, set] = found->second;
    if (name != row.condition.after || line.number > set.line + kLinesOfAContext ||
        Apart(line.stamp, set.stamp) > kSameTrouble || (pci && subject.pci && pci != subject.pci))
      return false;
  }
  if (row.condition.times <= 1) return true;
  Repeats& repeats = repeats_[{&row, subject}];
  repeats.count = Apart(line.stamp, repeats.last.stamp) > kSameTrouble
                      ? 1
                      : std::min(repeats.count + 1, row.condition.times);
  repeats.last = {line.number, line.stamp};
  return repeats.count == row.condition.times;
}

void HostConditions::Tell(const SignatureMatch& match, const SystemLine& line, PartRef subject) {
  const Signature& row = *match.signature;
  if (row.form == Signature::Form::kXid) {
    const std::optional<int> code = ParseInt(match.Field("xid"));
    AddEventOfLine(sink_, line, std::move(subject),
                   {.kind = EventKind::kXid, .code = code, .fault = DescribeXid(code.value_or(0)).fault});
    return;
  }
  const std::string target(match.Field("target"));
  Told& told = told_[{row.means.cause, subject, target}];
  // The lines of one report say different things, and each is worth quoting.
  const bool same_report = line.number <= told.when.line + 8 && line.number > told.when.line;
  if (told.row == &row && !same_report && Apart(line.stamp, told.when.stamp) < kRetoldAfter) return;
  if (told.row != &row || !same_report) told = {&row, {line.number, line.stamp}};
  AddEventOfLine(sink_, line, std::move(subject),
                 {.kind = EventKind::kCondition,
                  .peer = target,
                  .cause = row.means.cause,
                  .weight = row.condition.weight,
                  .predicate = row.means.predicate});
}

bool HostConditions::Read(const SystemLine& line) {
  const std::vector<SignatureMatch> matches = HostSignatures().FindAll(line.message);
  if (contexts_.size() > kMostSubjects) contexts_.clear();
  if (repeats_.size() > kMostSubjects) repeats_.clear();
  if (told_.size() > kMostSubjects) told_.clear();
  for (const SignatureMatch& match : matches) {
    const Signature& row = *match.signature;
    PartRef subject = SubjectOfMatch(match, line);
    sink_.NoteRule(row.rule, line.number);
    if (!Holds(row, line, subject)) continue;
    if (!row.condition.sets.empty())
      contexts_[std::string(line.host)] = {row.condition.sets, subject.pci, {line.number, line.stamp}};
    if (row.form != Signature::Form::kRoutine) Tell(match, line, std::move(subject));
    // One message may end several causes.
    if (row.condition.weight != Weight::kOver) break;
  }
  return !matches.empty();
}

}  // namespace walkdown::inline formats
