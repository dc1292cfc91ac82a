#include "resolve/timeline/timeline.h"

#include <fmt/format.h>

#include <algorithm>

#include "resolve/attempts/ending.h"
#include "resolve/timeline/event_ages.h"
#include "resolve/timeline/hearsay.h"
#include "resolve/topology/device_names.h"

namespace walkdown::inline resolve {
namespace {

class Placer {
 public:
  Placer(const PartTable& parts, const Clocks& clocks, const Evidence& evidence)
      : parts_(parts), clocks_(clocks), graph_(evidence.graph), job_(evidence.job) {
    // Megatron prints from the last rank, so a line that names no writer is on that host's clock.
    if (job_) last_rank_ = FindRank(graph_, *job_, static_cast<int>(job_->size) - 1);
  }

  template <typename Detail>
  void Place(const Source& source, const std::vector<Reported<Detail>>& records,
             std::vector<Placed<Detail>>& out) const {
    const Speaker usual = records.empty() ? Speaker::kHost : SpeakerOf(source.said);
    for (const auto& [detail, subject, stamp, line] : records) {
      const std::optional<PartIndex> part = parts_.Get(source, subject);
      if (!part) continue;
      const PartIndex writer = graph_[*part].kind == PartKind::kJob ? last_rank_.value_or(*part) : *part;
      const std::optional<Time> time = clocks_.Correct(stamp, graph_.HostOf(writer));
      out.push_back({detail,
                     parts_.Get(source, subject, time).value_or(*part),
                     time,
                     source.At(line),
                     {usual, graph_.HostOf(*part)}});
      if constexpr (std::is_same_v<Detail, EventDetail>)
        out.back().voice.speaker = SpeakerOf(source.said, detail);
      if constexpr (std::is_same_v<Detail, FailureDetail>)
        Narrow(source.said.ref(subject), stamp, out.back());
    }
  }

 private:
  void Narrow(const PartRef& subject, const Stamp& stamp, ProcessFailure& failure) const {
    if (!job_) return;
    const bool in_jobs_log = failure.voice.speaker == Speaker::kJob;
    const std::optional<PartIndex> rank = FindRank(graph_, *job_, failure.rank.value_or(-1));
    if (rank && subject.kind != RefKind::kNic) failure.part = *rank;
    // The scheduler speaks of the whole job, in whichever host's log.
    if (failure.speaker == Speaker::kScheduler && !HasDevice(subject.kind)) failure.part = job_->part;
    if (graph_[failure.part].kind == PartKind::kRank) {
      failure.rank = graph_[failure.part].number;
      if (graph_.HostOf(failure.part)) failure.voice.host = graph_.HostOf(failure.part);
    }
    failure.voice.speaker = failure.speaker;
    std::optional<PartIndex> clock = failure.voice.host;
    // Slurm's word in a job's log is written by the job's first host.
    const std::optional<PartIndex> first_rank = FindRank(graph_, *job_, 0);
    if (!clock && in_jobs_log && failure.speaker == Speaker::kScheduler && first_rank)
      clock = graph_.HostOf(*first_rank);
    failure.time = clocks_.Correct(stamp, failure.is_state ? std::nullopt : clock);
  }

  const PartTable& parts_;
  const Clocks& clocks_;
  const Graph& graph_;
  const std::optional<Job>& job_;
  std::optional<PartIndex> last_rank_;
};

// A step may stand in two copies of the log, or in two lines that give different figures.
std::vector<Step> MergeSteps(std::vector<Step> steps) {
  std::ranges::stable_sort(steps, {}, &Step::number);
  std::vector<Step> merged;
  for (const Step& step : steps) {
    if (merged.empty() || merged.back().number != step.number) {
      merged.push_back(step);
      continue;
    }
    Step& known = merged.back();
    // One that is logged again later was run again, after a restart that left no other trace.
    if (step.time && known.time && *step.time > *known.time + 1min) known = step;
    if (!known.time) known.time = step.time;
    if (known.duration == 0s) known.duration = step.duration;
    for (const auto figure : {&StepDetail::loss, &StepDetail::gradient_norm, &StepDetail::loss_scale}) {
      if (!(known.*figure) || step.*figure == kNotFinite) known.*figure = step.*figure;
    }
  }
  return merged;
}

// One incident prints the same Xid for every SM and channel.
void GroupRepeats(std::vector<Event>& events) {
  constexpr Duration kSameIncident = 1min;
  std::vector<Event> grouped;
  std::map<std::tuple<EventKind, PartIndex, std::optional<int>, FaultClass>, std::size_t> latest;
  for (Event& event : events) {
    if (event.kind == EventKind::kXid || event.kind == EventKind::kSxid) {
      const auto [entry, added] =
          latest.try_emplace({event.kind, event.part, event.code, event.fault}, grouped.size());
      if (!added && std::chrono::abs(Elapsed(grouped[entry->second], event).value_or(1h)) <= kSameIncident) {
        Event& first = grouped[entry->second];
        if (!first.pid) first.pid = event.pid;
        continue;
      }
      entry->second = grouped.size();
    }
    grouped.push_back(std::move(event));
  }
  events = std::move(grouped);
}

// A rank that dumped its flight recorder in a stall may have gone on. Only measured clocks can tell.
void DropOutlivedDumps(Evidence& evidence) {
  constexpr std::ptrdiff_t kStepsSince = 3;
  std::erase_if(evidence.recorders, [&](const Recorder& dump) {
    const std::optional<PartIndex> host = evidence.graph.HostOf(dump.part);
    return dump.time && host && evidence.clocks.contains(*host) &&
           std::ranges::count_if(evidence.steps, [&](const Step& step) { return step.time > dump.time; }) >=
               kStepsSince;
  });
}

// After 4.4.1, DCGM gives a GPU no Xid series until its first Xid. This is when the GPU was last read without
// one.
std::optional<Time> ReadBeforeFirstXid(const SeriesStore& series, PartIndex gpu, const Curve& codes) {
  const Time born = codes.front().to;
  // Series that are sampled at different paces begin up to one interval apart.
  const Duration spacing = codes.size() > 1 ? codes[1].to - born : 0s;
  for (const Signal signal : kGpuVitals) {
    const Curve earlier = Within(series.CurveOf(gpu, signal), {.to = born - 1s});
    if (earlier.size() < 2 || born - earlier.front().to <= spacing) continue;
    // A snapshot holds old Xids too, and the history in another file may just have left that metric out.
    if (codes.size() > kMostSnapshots || earlier.back().origin.source == codes.front().origin.source)
      return earlier.back().to;
  }
  return std::nullopt;
}

// Where a zero appears at the same moment, the field has just been switched on, and its codes may be old.
std::set<std::pair<std::optional<PartIndex>, Time>> XidFieldStarts(const Evidence& evidence) {
  std::set<std::pair<std::optional<PartIndex>, Time>> starts;
  for (const PartIndex gpu : evidence.series.PartsWith(Signal::kLastXid)) {
    for (const Series& series : evidence.series.Of(gpu, Signal::kLastXid)) {
      if (series.values.front() == 0) starts.emplace(evidence.graph.HostOf(gpu), series.times.front());
    }
  }
  return starts;
}

// DCGM holds the last Xid for ever, so only a change is news. The kernel's own line is preferred.
void AddXidsFromMetrics(Evidence& evidence) {
  std::set<std::pair<PartIndex, int>> logged;
  for (const Event& event : evidence.events) {
    const Part& part = evidence.graph[event.part];
    if (event.kind != EventKind::kXid || !event.time ||
        !evidence.window.value_or(Interval{}).Widened(1min).Contains(*event.time))
      continue;
    logged.emplace(part.kind == PartKind::kNvlink ? part.parent.value_or(event.part) : event.part,
                   event.code.value_or(0));
  }
  const auto starts = XidFieldStarts(evidence);
  for (const PartIndex gpu : evidence.series.PartsWith(Signal::kLastXid)) {
    Curve codes = evidence.series.CurveOf(gpu, Signal::kLastXid);
    if (codes.empty()) continue;
    const bool switched_on = starts.contains({evidence.graph.HostOf(gpu), codes.front().to});
    if (const std::optional<Time> clean =
            switched_on ? std::nullopt : ReadBeforeFirstXid(evidence.series, gpu, codes)) {
      codes.front().from = *clean;
      codes.insert(codes.begin(), {.from = *clean, .to = *clean});
    }
    for (std::size_t i = 1; i < codes.size(); ++i) {
      const int code = static_cast<int>(std::min(codes[i].value, 1e6));
      if (codes[i].value == codes[i - 1].value || code == 0 || logged.contains({gpu, code})) continue;
      const EventDetail detail{.kind = EventKind::kXid,
                               .code = code,
                               .fault = DescribeXid(code).fault,
                               .text = fmt::format("its last Xid changed to {}", code)};
      evidence.events.push_back({detail, gpu, codes[i].Middle(), codes[i].origin});
    }
  }
}

void PlaceTransfers(const Source& source, const PartTable& parts, std::vector<Transfer>& out) {
  for (const auto& [said, subject, stamp, line] : source.said.transfers) {
    const std::optional<PartIndex> sender = parts.Get(source, subject);
    const std::optional<PartIndex> receiver = parts.Get(source, said.receiver);
    if (!sender || !receiver) continue;
    out.push_back({*sender, *receiver, said.rdma, said.bytes_per_second, {}, source.At(line)});
    for (const RefIndex hop : said.hops) {
      if (const std::optional<PartIndex> router = parts.Get(source, hop)) out.back().hops.push_back(*router);
    }
  }
}

}  // namespace

void Cover(Evidence& evidence, Time time) { evidence.window = Including(evidence.window, time); }

void PlaceInTime(std::span<const Source> sources, const PartTable& parts, const Clocks& clocks,
                 Evidence& evidence) {
  std::size_t collectives = 0;
  for (const Source& source : sources)
    collectives += source.of_another_job ? 0 : source.said.collectives.size();
  evidence.collectives.reserve(collectives);
  const Placer placer(parts, clocks, evidence);
  for (const Source& source : sources) {
    ForEachPlacedKind(
        [&](KindOfRecord kind, const auto& said, auto& placed) {
          if (kind.validity == Validity::kStanding || !source.of_another_job)
            placer.Place(source, said, placed);
        },
        source.said, evidence);
    std::ranges::copy(source.said.daemon_sets, std::back_inserter(evidence.daemon_sets));
    for (const SpecEntry& entry : source.said.spec) evidence.spec.push_back({entry, source.At(entry.line)});
    PlaceTransfers(source, parts, evidence.transfers);
  }
  if (const auto ending = evidence.job ? EndingAsFailure(*evidence.job, evidence.job->part) : std::nullopt)
    evidence.failures.push_back(*ending);

  evidence.steps = MergeSteps(std::move(evidence.steps));
  std::set<std::int64_t> numbers;
  for (const Step& step : evidence.steps) {
    numbers.insert(step.number);
    if (step.time) Cover(evidence, *step.time);
  }
  for (const Work& work : evidence.work) numbers.insert(work.step);
  evidence.counts.steps = numbers.size();
  for (const Collective& collective : evidence.collectives) {
    if (collective.time) Cover(evidence, *collective.time);
  }

  for (const Source& source : sources) NoteKernelLogs(source, parts, clocks, evidence);
  MeasureEventAges(evidence.events);
  DropHearsay(evidence);
  DropOutlivedDumps(evidence);
  GroupRepeats(evidence.events);
  AddXidsFromMetrics(evidence);
  std::ranges::stable_sort(evidence.events, {}, &Event::time);
}

}  // namespace walkdown::inline resolve
