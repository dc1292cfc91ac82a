#include "formats/parser.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <absl/hash/hash.h>
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/stream/splice.h"
#include "model/evidence/graph.h"

/// @limits Files
/// - The first {kProblemsListed} problems of a file are listed, and the rest are counted.
/// - JSON that is over 1,024 levels deep is refused.

namespace walkdown::inline formats {
namespace {

// Enough to show what is wrong with a file; a corrupt one would otherwise list every line.
constexpr std::size_t kProblemsListed = 20;

void SpellAsNvidia(std::string& uuid) {
  constexpr std::string_view kPrefix = "GPU-";
  if (!absl::StartsWithIgnoreCase(uuid, "GPU-")) return;
  absl::AsciiStrToLower(&uuid);
  std::ranges::copy(kPrefix, uuid.begin());
}

}  // namespace

std::unexpected<Error> Line::Malformed(std::string_view found, std::string_view expected) const {
  const std::less<> before;
  const bool inside = !before(found.data(), text.data()) && !before(text.data() + text.size(), found.data());
  return std::unexpected(
      Error{.line = number,
            .column = inside ? static_cast<std::uint32_t>(found.data() - text.data()) + 1 : 0,
            .message = found.empty() ? fmt::format("expected {}, found nothing", expected)
                                     : fmt::format(R"(expected {}, found "{}")", expected, Excerpt(found))});
}

std::size_t Sink::HashOfRef::operator()(const PartRef& ref) const {
  const auto keys = std::tuple(ref.kind, std::string_view(ref.device), std::string_view(ref.name),
                               std::string_view(ref.netdev), ref.index.value_or(-1), ref.link.value_or(-1),
                               ref.pid.value_or(-1));
  return absl::HashOf(keys, ref.pci ? ToString(*ref.pci) : std::string());
}

RefIndex Sink::Ref(PartRef ref, std::uint32_t line) {
  if (ref.kind == RefKind::kRank && !IsRank(ref.index.value_or(0))) {
    Report(line, fmt::format("no job has a rank {}", ref.index.value_or(0)));
    ref = {.kind = RefKind::kJob};
  }
  if (ref.device.empty()) ref.device = device_;
  const bool is_gpu = ref.kind == RefKind::kGpu || ref.kind == RefKind::kNvlink;
  if (is_gpu) SpellAsNvidia(ref.name);
  // Most lines and series are of the same part as the one before.
  if (const auto last = static_cast<std::size_t>(last_ref_);
      last < out_.refs.size() && out_.refs[last] == ref)
    return last_ref_;
  const auto [entry, added] = refs_.try_emplace(ref, static_cast<RefIndex>(out_.refs.size()));
  if (added) {
    out_.refs.push_back(std::move(ref));
    out_.ref_lines.push_back(line);
  }
  return last_ref_ = entry->second;
}

void Sink::RenameDevice(const std::string& from, const std::string& to) {
  std::erase_if(refs_, [&](const auto& entry) { return entry.first.device == from; });
  for (PartRef& ref : out_.refs) {
    if (ref.device == from) ref.device = to;
  }
}

void Sink::AddAlias(std::string_view address, std::string_view name, bool from_device) {
  std::vector<DeviceAlias>& aliases = out_.aliases;
  if (name.empty() || (!aliases.empty() && aliases.back().address == address && aliases.back().name == name))
    return;
  aliases.push_back({.address = std::string(address), .name = std::string(name), .from_device = from_device});
}

void Sink::AddPiece(Observations piece) { Splice(std::move(piece), out_); }

std::size_t Sink::AddSeries(RawSeries series) {
  out_.series.push_back(std::move(series));
  return out_.series.size() - 1;
}

void Sink::SetJob(std::string_view id, bool bystander) {
  out_.job_id = id;
  out_.bystander = bystander;
}

std::uint32_t Sink::AddQuery(std::string query) {
  out_.report.queries.push_back(std::move(query));
  return static_cast<std::uint32_t>(out_.report.queries.size());
}

void Sink::Sample(RefIndex subject, Signal signal, double value, std::uint32_t line,
                  const std::string& variant, Stamp stamp, CounterWidth width) {
  const auto [entry, added] = series_.try_emplace({subject, signal, variant, stamp.base}, out_.series.size());
  if (added) {
    out_.series.push_back(
        {.subject = subject, .signal = signal, .variant = variant, .width = width, .base = stamp.base});
  }
  out_.series[entry->second].Append(stamp.reading, value, line);
}

void Sink::Snapshot(RefIndex subject, Signal signal, std::optional<double> value, std::uint32_t line,
                    std::string_view variant, CounterWidth width) {
  if (value && std::isfinite(*value))
    Sample(subject, signal, *value, line, std::string(variant), now_, width);
}

void Sink::Condition(RefIndex subject, CauseId cause, Weight weight, std::string_view words,
                     std::uint32_t line, std::string predicate) {
  Add<EventDetail>({{.kind = EventKind::kCondition,
                     .text = Excerpt(Trim(words), 500),
                     .cause = cause,
                     .weight = weight,
                     .predicate = std::move(predicate)},
                    subject,
                    now_,
                    line});
}

void Sink::Property(RefIndex subject, std::string_view name, std::string_view value, std::uint32_t line) {
  value = Trim(value);
  const bool masked = name == kSerialNumber && value.find_first_not_of('0') == std::string_view::npos;
  if (value.empty() || value == "N/A" || value == "[N/A]" || masked) return;
  out_.attributes.push_back({{Trait::kProperty, std::string(value), std::string(name)}, subject, {}, line});
}

void Sink::Recognised(std::string_view format) {
  std::vector<std::string>& formats = out_.report.formats;
  if (std::ranges::find(formats, format) == formats.end()) formats.emplace_back(format);
}

void Sink::NoteRule(std::string_view name, std::uint32_t line) {
  std::vector<RuleUse>& rules = out_.report.rules;
  if (!name.empty() && std::ranges::count(rules, name, &RuleUse::name) == 0)
    rules.push_back({std::string(name), line});
}

void Sink::OfferJobs() {
  // A table of few references is quick to search.
  constexpr std::size_t kJobsInAPiece = 512;
  if (!take_jobs_ || out_.jobs.size() < kJobsInAPiece || out_.report.formats.size() != 1) return;
  refs_.clear();
  Observations piece{
      .report = {.path = path(), .formats = out_.report.formats, .status = SourceStatus::kRead},
      .refs = std::exchange(out_.refs, {}),
      .ref_lines = std::exchange(out_.ref_lines, {}),
      .jobs = std::exchange(out_.jobs, {})};
  take_jobs_(std::move(piece));
}

void Sink::Report(const Error& error) {
  Report(error.line,
         error.column > 1 ? fmt::format("{} (column {})", error.message, error.column) : error.message);
}

void Sink::Report(std::uint32_t line, std::string message) {
  if (++problems_ <= kProblemsListed)
    out_.report.problems.push_back({.line = line, .message = std::move(message)});
}

void Sink::SortEventsByLine() { std::ranges::stable_sort(out_.events, {}, &Reported<EventDetail>::line); }

Observations Sink::TakePiece() {
  Finish();
  refs_.clear();
  series_.clear();
  problems_ = 0;
  return std::exchange(out_, {.report = {.path = out_.report.path}, .location = out_.location});
}

void Sink::Finish() {
  std::erase_if(out_.memberships, [&](const Reported<Membership>& one) {
    if (IsRank(one.detail.rank, one.detail.size)) return false;
    Report(one.line, fmt::format("no job has a rank {} of {}", one.detail.rank, one.detail.size));
    return true;
  });
  SourceReport& report = out_.report;
  if (problems_ > kProblemsListed) {
    report.problems.push_back({.message = fmt::format("and {} more problems", problems_ - kProblemsListed)});
  }
  if (report.status == SourceStatus::kRefused) return;
  if (report.formats.empty()) {
    report.status = SourceStatus::kUnrecognised;
  } else {
    report.status = problems_ == 0 ? SourceStatus::kRead : SourceStatus::kPartial;
  }
}

}  // namespace walkdown::inline formats
