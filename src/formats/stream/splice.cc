#include "formats/stream/splice.h"

#include <algorithm>
#include <iterator>

#include "formats/stream/fields.h"

namespace walkdown::inline formats {
namespace {

template <typename T>
void VisitRefs(T& value, const std::function<void(RefIndex&)>& visit) {
  if constexpr (std::is_same_v<T, RefIndex>) {
    visit(value);
  } else if constexpr (kIsA<T, std::optional>) {
    if (value) VisitRefs(*value, visit);
  } else if constexpr (kIsA<T, std::vector>) {
    for (auto& item : value) VisitRefs(item, visit);
  } else if constexpr (requires { VisitFields(value, visit); }) {
    VisitFields(value, [&](std::uint32_t, auto& field) { VisitRefs(field, visit); });
  }
}

template <typename T>
void MoveTo(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

Observations FrameOf(const Observations& source) {
  return {.report = source.report,
          .location = source.location,
          .job_id = source.job_id,
          .bystander = source.bystander,
          .ci_run = source.ci_run,
          .kernel_log_taken = source.kernel_log_taken,
          .refs = source.refs,
          .ref_lines = source.ref_lines};
}

Observations TakeKinds(Observations& source, Validity validity) {
  Observations taken = FrameOf(source);
  ForEachKind(
      [&](KindOfRecord kind, auto& from, auto& to) {
        if (kind.validity == validity) to.swap(from);
      },
      source, taken);
  return taken;
}

void SpliceReport(SourceReport& piece, SourceReport& whole) {
  constexpr std::size_t kProblemsKept = 20;
  for (std::string& format : piece.formats) {
    if (std::ranges::find(whole.formats, format) == whole.formats.end())
      whole.formats.push_back(std::move(format));
  }
  if (whole.problems.size() < kProblemsKept) MoveTo(piece.problems, whole.problems);
  for (RuleUse& rule : piece.rules) {
    if (std::ranges::count(whole.rules, rule.name, &RuleUse::name) == 0)
      whole.rules.push_back(std::move(rule));
  }
  if (whole.queries.empty()) whole.queries = std::move(piece.queries);
  whole.cut_short = whole.cut_short || piece.cut_short;
  whole.status = whole.problems.empty() ? SourceStatus::kRead : SourceStatus::kPartial;
}

}  // namespace

void ForEachRef(Observations& source, const std::function<void(RefIndex&)>& visit) {
  for (RawSeries& series : source.series) visit(series.subject);
  ForEachKind([&](KindOfRecord, auto& records) { VisitRefs(records, visit); }, source);
}

void ForEachStamp(Observations& source, const std::function<void(Stamp&, std::uint32_t& line)>& visit) {
  ForEachKind(
      [&](KindOfRecord, auto& records) {
        for (auto& record : records) visit(record.stamp, record.line);
      },
      source);
}

void Splice(Observations piece, Observations& whole) {
  // The pieces of one log name the same few parts again and again, mostly in the same order.
  constexpr std::size_t kSearched = 2048;
  const std::size_t known = std::min(whole.refs.size(), kSearched);
  std::vector<RefIndex> renumbered;
  std::size_t next = 0;
  for (std::size_t i = 0; i < piece.refs.size(); ++i) {
    std::size_t tried = 0;
    while (tried < known && whole.refs[(next + tried) % known] != piece.refs[i]) ++tried;
    if (tried < known) next = (next + tried) % known;
    renumbered.push_back(static_cast<RefIndex>(tried < known ? next : whole.refs.size()));
    if (tried < known) continue;
    whole.refs.push_back(std::move(piece.refs[i]));
    whole.ref_lines.push_back(piece.ref_lines[i]);
  }
  ForEachRef(piece, [&](RefIndex& ref) { ref = renumbered[static_cast<std::size_t>(ref)]; });
  ForEachKind([](KindOfRecord, auto& from, auto& to) { MoveTo(from, to); }, piece, whole);
  MoveTo(piece.aliases, whole.aliases);
  MoveTo(piece.daemon_sets, whole.daemon_sets);
  MoveTo(piece.spec, whole.spec);
  MoveTo(piece.series, whole.series);
  SpliceReport(piece.report, whole.report);
  whole.counts += piece.counts;
  whole.bystander = piece.bystander;
  if (!piece.job_id.empty()) whole.job_id = std::move(piece.job_id);
}

Observations SourceOfJob(const Observations& listed, Reported<JobDetail> job) {
  Observations own{.report = {.path = listed.report.path,
                              .formats = listed.report.formats,
                              .status = SourceStatus::kRead}};
  own.jobs.push_back(std::move(job));
  ForEachRef(own, [&](RefIndex& ref) {
    own.refs.push_back(listed.ref(ref));
    own.ref_lines.push_back(own.jobs.front().line);
    ref = static_cast<RefIndex>(own.refs.size() - 1);
  });
  return own;
}

Observations TakeTimed(Observations& source) {
  Observations timed = TakeKinds(source, Validity::kMoment);
  const auto dated = std::ranges::stable_partition(
      source.series, [](const RawSeries& series) { return series.base == ClockBase::kNone; });
  std::ranges::move(dated, std::back_inserter(timed.series));
  source.series.erase(dated.begin(), dated.end());
  timed.counts = std::exchange(source.counts, {});
  return timed;
}

Observations TakeJobSetup(Observations& source) { return TakeKinds(source, Validity::kJobSetup); }

std::size_t DropParts(Observations& source, const std::set<RefIndex>& parts) {
  const auto names_one = [&](auto& record) {
    bool named = false;
    VisitRefs(record, [&](RefIndex& ref) { named = named || parts.contains(ref); });
    return named;
  };
  std::size_t dropped =
      std::erase_if(source.series, [&](const RawSeries& one) { return parts.contains(one.subject); });
  ForEachKind([&](KindOfRecord, auto& records) { dropped += std::erase_if(records, names_one); }, source);
  // The references keep their positions, and these now say nothing.
  for (const RefIndex part : parts)
    source.refs.at(static_cast<std::size_t>(part)) = {.kind = RefKind::kPciDevice};
  return dropped;
}

void DropUnusedRefs(Observations& source) {
  const std::vector<PartRef> refs = std::exchange(source.refs, {});
  const std::vector<std::uint32_t> lines = std::exchange(source.ref_lines, {});
  std::map<RefIndex, RefIndex> renumbered;
  ForEachRef(source, [&](RefIndex& ref) {
    const auto [entry, added] = renumbered.try_emplace(ref, static_cast<RefIndex>(source.refs.size()));
    if (added) {
      source.refs.push_back(refs[static_cast<std::size_t>(ref)]);
      source.ref_lines.push_back(lines[static_cast<std::size_t>(ref)]);
    }
    ref = entry->second;
  });
}

bool HasRecords(const Observations& source) {
  bool any = !source.series.empty() || !source.aliases.empty() || !source.daemon_sets.empty() ||
             !source.spec.empty();
  ForEachKind([&](KindOfRecord, const auto& records) { any = any || !records.empty(); }, source);
  return any;
}

void Clip(Observations& source, const Interval& window) {
  const auto outside = [&](const Stamp& stamp) {
    // A time without a zone may be half a day off, and one without a year or a date is unknown.
    const bool dated = stamp.base == ClockBase::kCollector || stamp.base == ClockBase::kHostUtc;
    return (dated && !window.Contains(stamp.reading)) ||
           (stamp.base == ClockBase::kHostLocal && !window.Widened(14h).Contains(stamp.reading));
  };
  ForEachKind(
      [&](KindOfRecord kind, auto& records) {
        if (kind.validity == Validity::kMoment)
          std::erase_if(records, [&](const auto& record) { return outside(record.stamp); });
      },
      source);
  for (RawSeries& series : source.series) {
    RawSeries kept{series.subject, series.signal, series.variant, series.width, series.base};
    for (std::size_t i = 0; i < series.times.size(); ++i) {
      if (!outside({series.base, series.times[i]}))
        kept.Append(series.times[i], series.values[i], LineOf(series.lines, i));
    }
    series = std::move(kept);
  }
  std::erase_if(source.series, [](const RawSeries& series) { return series.times.empty(); });
}

}  // namespace walkdown::inline formats
