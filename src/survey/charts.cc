#include "survey/charts.h"

#include <algorithm>
#include <cmath>

#include "base/statistics.h"
#include "diagnose/episode.h"
#include "diagnose/localise/job_path.h"
#include "diagnose/symptom/symptom.h"

namespace walkdown::inline survey {
namespace {

constexpr std::int64_t kMostPoints = 240;
constexpr std::size_t kChartsInGroup = 3;
constexpr std::size_t kFindingsCharted = 3;

std::string GroupOf(PartKind kind) {
  if (kind == PartKind::kGpu || kind == PartKind::kNvlink) return "gpu";
  if (kind == PartKind::kNic) return "nic";
  return kind == PartKind::kPort ? "switch" : "host";
}

// One such event matters, and as a rate it would show for a moment or not at all.
bool IsDrawnAsCount(Signal signal) {
  constexpr std::array kRare{Signal::kUncorrectableEcc, Signal::kUncorrectableRemaps, Signal::kHostGpuEcc,
                             Signal::kNvlinkRecoveries, Signal::kLinkDowns,           Signal::kOomKills};
  return std::ranges::count(kRare, signal) > 0;
}

std::string TitleOf(const SignalInfo& info) {
  return std::string(info.name) + (IsDrawnAsCount(info.signal) ? ", so far" : "");
}

std::string UnitOf(const SignalInfo& info) {
  if (info.type == SignalType::kGauge || IsDrawnAsCount(info.signal)) return std::string(info.unit);
  return info.unit == "s" ? "ratio" : std::string(info.unit) + "/s";
}

// Codes, dates and settings are no quantities.
bool CanBeDrawn(Signal signal) {
  constexpr std::array kCodes{Signal::kLastXid,
                              Signal::kThrottleReasons,
                              Signal::kFabricManagerStatus,
                              Signal::kBootTime,
                              Signal::kWallClock,
                              Signal::kRxPowerFloor,
                              Signal::kTxPowerFloor,
                              Signal::kClockLimit,
                              Signal::kSampleInterval,
                              Signal::kSlowdownTemperature,
                              Signal::kPcieMaxWidth};
  return std::ranges::count(kCodes, signal) == 0;
}

// Records that were written at one time become their mean, which holds since the time before.
Curve Merged(Curve records) {
  std::ranges::stable_sort(records, {}, &Point::to);
  Curve merged;
  for (auto first = records.begin(); first != records.end();) {
    const auto last = std::ranges::upper_bound(first, records.end(), first->to, {}, &Point::to);
    merged.push_back({merged.empty() ? first->to : merged.back().to, first->to,
                      Mean(Values({first, last})).value_or(0), first->origin});
    first = last;
  }
  return merged;
}

class Charter {
 public:
  Charter(const Evidence& evidence, const Interval& window)
      : evidence_(evidence),
        path_(evidence, {}),
        step_(std::max<Duration>(window.Length() / kMostPoints, 5s)) {
    for (Time time = window.from; time <= window.to; time += step_) set_.times.push_back(time);
  }

  ChartSet Take() { return std::move(set_); }

  void AddJob() {
    Curve steps;
    for (const Step& step : evidence_.steps) {
      if (step.time && step.duration > 0s)
        steps.push_back({*step.time - step.duration, *step.time, Seconds(step.duration), step.origin});
    }
    std::ranges::stable_sort(steps, {}, &Point::to);
    if (steps.size() > 1)
      set_.charts.push_back({.group = "job",
                             .title = "step time",
                             .unit = "s",
                             .subject = "the job",
                             .source = Cite(evidence_, steps.front().origin),
                             .values = Resample(steps)});
    for (const Signal signal :
         {Signal::kSmActivity, Signal::kTensorActivity, Signal::kGpuPower, Signal::kGpuUtilisation}) {
      Chart chart{.group = "job",
                  .title = std::string(Describe(signal).name),
                  .unit = UnitOf(Describe(signal)),
                  .subject = "the median GPU"};
      AddPeers(WorkingGpus(evidence_), signal, chart);
      if (chart.peers == 0) continue;
      chart.values = chart.peers_median;
      chart.peers_median.clear();
      set_.charts.push_back(std::move(chart));
      return;
    }
  }

  // Of the ranks on the chain, or else of all: a rank that is late spends less time waiting than its peers.
  void AddCollectives(const std::set<PartIndex>& parts) {
    std::map<PartIndex, Curve> by_rank;
    for (const Collective& one : evidence_.collectives) {
      if (one.time) by_rank[one.part].push_back({*one.time, *one.time, Seconds(one.duration), one.origin});
    }
    const auto own =
        std::ranges::find_if(by_rank, [&](const auto& rank) { return parts.contains(rank.first); });
    Chart chart{.group = "job", .title = "time in a collective", .unit = "s", .subject = "the median rank"};
    std::vector<Curve> peers;
    for (auto& [rank, curve] : by_rank) {
      curve = Merged(std::move(curve));
      if (own == by_rank.end() || rank != own->first) peers.push_back(curve);
    }
    AddBand(peers, chart);
    if (chart.peers == 0) return;
    if (own == by_rank.end()) {
      chart.values = std::exchange(chart.peers_median, {});
    } else {
      chart.subject = Spoken(evidence_.graph, own->first);
      chart.values = Resample(own->second);
    }
    set_.charts.push_back(std::move(chart));
  }

  // Of each group, those that stand out most from their peers, or with `all` every one in that order.
  void AddParts(const std::set<PartIndex>& parts, bool all) {
    std::map<std::string, std::vector<std::pair<double, Chart>>> groups;
    for (const PartIndex part : parts) {
      for (const SignalInfo& info : AllSignals()) {
        const Curve curve = CurveOf(part, info.signal);
        if (curve.size() < kSustainedPoints) continue;
        const PartKind kind = evidence_.graph[part].kind;
        Chart chart{.group = GroupOf(kind),
                    .title = TitleOf(info),
                    .unit = UnitOf(info),
                    .subject = Spoken(evidence_.graph, part),
                    .source = Cite(evidence_, curve.front().origin),
                    .values = Resample(curve)};
        std::vector<PartIndex> peers = evidence_.series.PartsWith(info.signal);
        std::erase_if(peers, [&](PartIndex peer) {
          return peer == part || evidence_.graph[peer].kind != kind || path_.Holds(peer) == OnPath::kNo;
        });
        AddPeers(peers, info.signal, chart);
        groups[chart.group].emplace_back(Contrast(chart), std::move(chart));
      }
    }
    for (auto& [group, charts] : groups) {
      constexpr double kStandsOut = 0.05;
      std::ranges::stable_sort(charts, std::greater(), &std::pair<double, Chart>::first);
      for (std::size_t i = 0;
           i < charts.size() && (all || i == 0 || (i < kChartsInGroup && charts[i].first > kStandsOut)); ++i)
        set_.charts.push_back(std::move(charts[i].second));
    }
  }

  // Each counter of these ports as one sum, and how many of them are up.
  void AddTogether(const std::vector<PartIndex>& ports, const std::string& subject) {
    for (const SignalInfo& info : AllSignals()) {
      if (info.type != SignalType::kCounter && info.signal != Signal::kLinkUp) continue;
      Chart chart{.group = "switch",
                  .title = info.signal == Signal::kLinkUp ? "links that are up" : TitleOf(info),
                  .unit = UnitOf(info),
                  .subject = subject,
                  .values = Trace(set_.times.size())};
      for (const PartIndex port : ports) {
        const Curve curve = CurveOf(port, info.signal);
        if (curve.size() < kSustainedPoints) continue;
        chart.source = Cite(evidence_, curve.front().origin);
        const Trace trace = Resample(curve);
        for (std::size_t i = 0; i < trace.size(); ++i) {
          if (trace[i]) chart.values[i] = chart.values[i].value_or(0) + trace[i].value_or(0);
        }
      }
      if (!chart.source.empty()) set_.charts.push_back(std::move(chart));
    }
  }

 private:
  Curve CurveOf(PartIndex part, Signal signal) const {
    Curve curve = CanBeDrawn(signal) ? evidence_.series.CurveOf(part, signal) : Curve();
    if (!IsDrawnAsCount(signal) || curve.empty()) return curve;
    // It ends at the counter's last reading, unless the counter was reset on the way.
    const std::optional<Reading> last = evidence_.series.Latest(part, signal);
    double count = std::max(0.0, (last ? last->value : 0) - Total(curve));
    for (Point& point : curve) {
      count += Total({point});
      point.value = std::round(count);
    }
    return curve;
  }

  // A gap in the samples stays a gap in the line.
  Trace Resample(const Curve& curve) const {
    std::vector<double> lengths;
    for (const Point& point : curve) lengths.push_back(Seconds(point.to - point.from));
    const double usual = Median(lengths).value_or(0);
    // A server thins out the older samples, so a stretch is held against its neighbours too.
    const auto is_gap = [&](std::size_t i) {
      return lengths[i] >
             3 * std::max({usual, i > 0 ? lengths[i - 1] : 0, i + 1 < lengths.size() ? lengths[i + 1] : 0});
    };
    Trace trace;
    auto first = curve.begin();
    for (const Time time : set_.times) {
      const auto last = std::ranges::upper_bound(first, curve.end(), time, {}, &Point::to);
      std::optional<double> value = Mean(Values({first, last}));
      if (!value && last != curve.end() && last->from <= time &&
          !is_gap(static_cast<std::size_t>(last - curve.begin())))
        value = last->value;
      trace.push_back(value);
      first = last;
    }
    return trace;
  }

  void AddPeers(const std::vector<PartIndex>& peers, Signal signal, Chart& chart) const {
    std::vector<Curve> curves;
    for (const PartIndex peer : peers) curves.push_back(CurveOf(peer, signal));
    AddBand(curves, chart);
  }

  void AddBand(const std::vector<Curve>& peers, Chart& chart) const {
    std::vector<std::vector<double>> by_time(set_.times.size());
    for (const Curve& curve : peers) {
      if (curve.size() < kSustainedPoints) continue;
      ++chart.peers;
      if (chart.source.empty()) chart.source = Cite(evidence_, curve.front().origin);
      const Trace trace = Resample(curve);
      for (std::size_t i = 0; i < trace.size(); ++i) {
        if (const std::optional<double> value = trace[i]) by_time[i].push_back(*value);
      }
    }
    for (const std::vector<double>& values : chart.peers == 0 ? std::span<std::vector<double>>() : by_time) {
      chart.peers_median.push_back(Median(values));
      chart.peers_low.push_back(Quantile(values, 0.1));
      chart.peers_high.push_back(Quantile(values, 0.9));
    }
  }

  // How far the part lies outside its peers' band, as a share of their size.
  static double Contrast(const Chart& chart) {
    double outside = 0;
    double size = 0;
    for (std::size_t i = 0; i < chart.peers_low.size(); ++i) {
      const std::optional<double> value = chart.values[i];
      if (!value || !chart.peers_low[i]) continue;
      const double nearest =
          std::clamp(*value, chart.peers_low[i].value_or(0), chart.peers_high[i].value_or(0));
      outside += std::abs(*value - nearest);
      size += std::max(std::abs(*value), std::abs(nearest));
    }
    return size > 0 ? outside / size : 0;
  }

  const Evidence& evidence_;
  JobPath path_;
  Duration step_;
  ChartSet set_;
};

}  // namespace

ChartSet ChartsFor(const Evidence& evidence, const Verdict& verdict) {
  if (!evidence.window) return {};
  const Graph& graph = evidence.graph;
  std::set<PartIndex> parts;
  for (const Finding& finding :
       std::span(verdict.findings).first(std::min(verdict.findings.size(), kFindingsCharted))) {
    if (finding.role != verdict.findings.front().role) break;
    for (const Hop& hop : finding.chain) {
      const std::optional<PartIndex> part = graph.Find(hop.part);
      if (!part) continue;
      std::vector<PartIndex> shown = graph.Ends(*part);
      // A host's fault shows on its GPUs, and a switch's on its ports. One stands for them all.
      for (const PartKind kind : {PartKind::kGpu, PartKind::kPort}) {
        if (const std::vector<PartIndex> inside = graph.Children(*part, kind); !inside.empty())
          shown.push_back(inside.front());
      }
      for (const PartIndex gpu : std::vector(shown)) {
        if (const std::vector<Edge> nics = graph.From(gpu, EdgeKind::kSendsVia); !nics.empty())
          shown.push_back(nics.front().to);
      }
      for (const PartIndex end : shown) parts.insert({end, graph.FarEnd(end, finding.onset).value_or(end)});
    }
  }
  Charter charter(evidence, *evidence.window);
  charter.AddJob();
  charter.AddCollectives(parts);
  charter.AddParts(parts, false);
  return charter.Take();
}

ChartSet ChartsOfPart(const Evidence& evidence, PartIndex part, Neighbours neighbours) {
  if (!evidence.window) return {};
  const Graph& graph = evidence.graph;
  const PartKind kind = graph[part].kind;
  const auto set_of = [](const std::vector<PartIndex>& parts) {
    return std::set(parts.begin(), parts.end());
  };
  Charter charter(evidence, *evidence.window);
  if (kind == PartKind::kRank) charter.AddCollectives({part});
  charter.AddParts(set_of(graph.Ends(part)), true);
  if (neighbours == Neighbours::kWithout) return charter.Take();
  const PartIndex holder = graph[part].parent.value_or(part);
  if (kind == PartKind::kNvlink) charter.AddParts({holder}, true);
  if (kind == PartKind::kHost || kind == PartKind::kNvswitch)
    charter.AddParts(set_of(graph.Children(holder, PartKind::kGpu)), false);
  if (kind == PartKind::kSwitch) {
    const std::vector<PartIndex> ports = graph.Children(part, PartKind::kPort);
    std::vector<PartIndex> far_ends;
    for (const PartIndex port : ports) {
      if (const std::optional<PartIndex> far = graph.FarEnd(port, evidence.window->to))
        far_ends.push_back(*far);
    }
    charter.AddTogether(ports, "its ports together");
    charter.AddTogether(far_ends, "the far ends of its links together");
  }
  return charter.Take();
}

}  // namespace walkdown::inline survey
