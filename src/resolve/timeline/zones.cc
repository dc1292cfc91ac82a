#include "resolve/timeline/zones.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "resolve/timeline/zone_clues.h"

namespace walkdown::inline resolve {
namespace {

enum class ZoneBasis : std::uint8_t { kBoot, kWork, kOtherSources, kOneEndOfWork, kNothing };

struct LocalSource {
  Source* source = nullptr;
  WorkFits fits;
  Duration offset{};
  ZoneBasis basis = ZoneBasis::kNothing;

  void Take(std::optional<Duration> found, ZoneBasis how) {
    if (found && basis == ZoneBasis::kNothing) std::tie(offset, basis) = std::pair(*found, how);
  }
  bool Fits(std::optional<Duration> tried, WorkFit least) const {
    return tried && !fits.empty() && fits.at(*tried) >= least;
  }
  std::optional<Duration> OnlyOffsetThatFits(WorkFit least) const {
    const auto fitting = [&](const auto& fit) { return fit.second >= least; };
    if (std::ranges::count_if(fits, fitting) != 1) return std::nullopt;
    return std::ranges::find_if(fits, fitting)->first;
  }
};

// Calls `visit` with the base and the reading of each time.
void ForEachTime(Observations& said, const auto& visit) {
  const auto visit_stamp = [&](Stamp& stamp) { visit(stamp.base, std::span(&stamp.reading, 1)); };
  ForEachKind(
      [&](KindOfRecord, auto& records) {
        for (auto& record : records) visit_stamp(record.stamp);
      },
      said);
  for (auto& job : said.jobs) {
    visit_stamp(job.detail.end);
    for (auto& reason : job.detail.reasons) visit_stamp(reason.stamp);
  }
  visit_stamp(said.kernel_log_taken);
  for (RawSeries& series : said.series) visit(series.base, std::span(series.times));
}

std::optional<Duration> CommonestOffset(const std::vector<LocalSource>& locals, ZoneBasis basis) {
  std::map<Duration, std::size_t> votes;
  for (const LocalSource& local : locals) {
    if (local.basis == basis) ++votes[local.offset];
  }
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  return most == votes.end() ? std::nullopt : std::optional(most->first);
}

void ChooseOffsets(std::vector<LocalSource>& locals, ZoneClues& clues) {
  for (LocalSource& local : locals) {
    local.Take(clues.OffsetByBoot(*local.source), ZoneBasis::kBoot);
    local.fits = clues.FitsOfJob(local.source->said);
  }
  const std::optional<Duration> of_hosts = CommonestOffset(locals, ZoneBasis::kBoot);
  const auto take_if_it_fits = [](LocalSource& local, std::initializer_list<std::optional<Duration>> offsets,
                                  WorkFit least) {
    for (const std::optional<Duration> offset : offsets)
      local.Take(local.Fits(offset, least) ? offset : std::nullopt, ZoneBasis::kWork);
  };
  for (LocalSource& local : locals) {
    take_if_it_fits(local, {0s, of_hosts}, WorkFit::kBothEnds);
    // A clock that is a quarter of an hour wrong is no zone.
    const std::optional<Duration> only = local.OnlyOffsetThatFits(WorkFit::kBothEnds);
    if (only && (!of_hosts || std::chrono::abs(*only - *of_hosts) >= 1h)) local.Take(only, ZoneBasis::kWork);
  }
  const std::optional<Duration> of_job = CommonestOffset(locals, ZoneBasis::kWork);
  for (LocalSource& local : locals) {
    take_if_it_fits(local, {of_job, of_hosts, 0s}, WorkFit::kOneEnd);
    if (!of_hosts && local.OnlyOffsetThatFits(WorkFit::kOverlaps) == 0s) local.Take(0s, ZoneBasis::kWork);
  }
  const std::optional<Duration> of_work = CommonestOffset(locals, ZoneBasis::kWork);
  for (LocalSource& local : locals) {
    if (!local.fits.empty()) local.Take(of_work, ZoneBasis::kOtherSources);
    local.Take(of_hosts ? of_hosts : of_work, ZoneBasis::kOtherSources);
    if (!local.Fits(0s, WorkFit::kOverlaps))
      local.Take(local.OnlyOffsetThatFits(WorkFit::kOneEnd), ZoneBasis::kOneEndOfWork);
  }
}

std::string ZoneName(Duration offset) {
  const Duration size = std::chrono::abs(offset);
  return offset == 0s ? "UTC"
                      : fmt::format("UTC{}{:02}:{:02}", offset < 0s ? '-' : '+', size / 1h, size % 1h / 1min);
}

void NoteOffsets(const std::vector<LocalSource>& locals, std::vector<std::string>& notes) {
  constexpr auto kClues = std::to_array<std::string_view>(
      {"which the hosts' boot times imply", "which fits the time in which the GPUs worked",
       "as in the other files", "which fits only one end of the GPUs' work"});
  std::map<Duration, std::vector<const LocalSource*>> by_offset;
  for (const LocalSource& local : locals) {
    if (local.basis != ZoneBasis::kNothing) by_offset[local.offset].push_back(&local);
  }
  for (const auto& [offset, sources] : by_offset) {
    if (offset == 0s && by_offset.size() == 1) continue;
    const LocalSource& best = *std::ranges::min(sources, {}, &LocalSource::basis);
    std::string where = by_offset.size() > 1 ? " in " + best.source->said.report.path : "";
    if (by_offset.size() > 1 && sources.size() > 1)
      where += " and " + Count(sources.size() - 1, "other file");
    notes.push_back(fmt::format("Times without a zone{} are read as {}, {}. Give --timezone to override.",
                                where, ZoneName(offset), kClues.at(static_cast<std::size_t>(best.basis))));
  }
  if (std::ranges::count(locals, ZoneBasis::kNothing, &LocalSource::basis) > 0)
    notes.emplace_back(
        "Some times name no zone, and are read as UTC. Give --timezone if the hosts keep another.");
}

}  // namespace

void AlignZones(std::span<Source> sources, const PartTable& parts, const Clocks& clocks, Evidence& evidence) {
  std::vector<LocalSource> locals;
  bool any_in_utc = false;
  for (Source& source : sources) {
    bool is_local = false;
    ForEachTime(source.said, [&](ClockBase base, std::span<Time>) {
      is_local = is_local || IsLocal(base);
      any_in_utc = any_in_utc || base == ClockBase::kCollector || base == ClockBase::kHostUtc;
    });
    if (is_local) locals.push_back({&source});
  }
  if (locals.empty()) return;
  ZoneClues clues(sources, parts, clocks);
  ChooseOffsets(locals, clues);
  NoteOffsets(locals, evidence.notes);
  for (const LocalSource& local : locals) {
    evidence.zone_unknown = evidence.zone_unknown || (any_in_utc && local.basis >= ZoneBasis::kOneEndOfWork);
    if (local.offset == 0s) continue;
    ForEachTime(local.source->said, [&](ClockBase& base, std::span<Time> times) {
      if (!IsLocal(base)) return;
      for (Time& time : times) time = clocks.WithYear({base, time}) - local.offset;
      base = ClockBase::kHostUtc;
    });
  }
}

}  // namespace walkdown::inline resolve
