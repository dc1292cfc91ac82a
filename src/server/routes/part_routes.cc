// One job, or one part, over time.
#include <algorithm>

#include "base/text.h"
#include "report/chart_json.h"
#include "server/evidence_reader.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"
#include "survey/charts.h"
#include "survey/lateness_map.h"
#include "survey/topology.h"

/// @limits The web pages
/// - Job shows the {kMostRanks} latest ranks.

namespace walkdown::inline server {
namespace {

// What fits a screen or two.
constexpr std::size_t kMostRanks = 128;

Json LatenessJson(const Evidence& evidence) {
  const Graph& graph = evidence.graph;
  const LatenessMap map = MapLateness(evidence, kMostRanks);
  const auto row_json = [&](const RankLateness& row) {
    const std::optional<PartIndex> host = graph.HostOf(row.rank);
    return Json{{"part", graph[row.rank].Id()},
                {"host", host ? Json(graph[*host].Id()) : Json()},
                {"seconds", TraceValue(row.seconds)}};
  };
  return {{"times", TimesValue(map.times)}, {"ranks", map.ranks}, {"rows", ArrayOf(map.rows, row_json)}};
}

// The inquiry that has this part among its evidence.
Inquiry InquiryAbout(const PartId& part, Inquiry inquiry) {
  const std::string_view name = part.name();
  const auto fill = [](std::string& field, std::string_view value) {
    if (field.empty()) field = value;
  };
  if (part.Is(PartKind::kRank)) {
    fill(inquiry.job, name.substr(0, name.rfind('/')));
    return inquiry;
  }
  if (inquiry.host.empty() && inquiry.gpu.empty() && inquiry.port.empty())
    inquiry.shows = Inquiry::Shows::kPart;
  if (const std::optional<PartId> gpu = part.Gpu()) {
    fill(inquiry.gpu, gpu->name());
  } else if (!part.Is(PartKind::kMount) && !part.Is(PartKind::kNvdomain)) {
    fill(inquiry.host, name.substr(0, name.find_first_of(":/")));
  }
  return inquiry;
}

// A NIC also goes by its interface's name.
Result<PartIndex> PartNamed(const Graph& graph, const std::string& id) {
  if (const std::optional<PartIndex> part = graph.Find(id)) return *part;
  const std::string name(After(id, "/"));
  const std::string spelled = Lower(name);
  for (std::size_t i = 0; i < graph.size(); ++i) {
    const Part& part = graph[static_cast<PartIndex>(i)];
    if (Lower(part.name) == spelled ||
        (part.parent && Lower(graph[*part.parent].name + "/" + part.netdev) == spelled))
      return static_cast<PartIndex>(i);
  }
  return Failure(ErrorKind::kNotFound, "no source of that time names " + Excerpt(id, 200));
}

Json OpticJson(const Evidence& evidence, PartIndex end) {
  const auto power = [&](Signal signal, Signal floor) {
    const std::optional<Reading> least = evidence.series.Latest(end, floor);
    return Json{{"lanes_dbm", ArrayOf(evidence.series.Of(end, signal),
                                      [](const Series& lane) { return Rounded(lane.values.back()); })},
                {"floor_dbm", least ? Rounded(least->value) : Json()}};
  };
  const Part& part = evidence.graph[end];
  const auto serial = part.properties.find(kSerialNumber);
  return {{"part", part.Id()},
          {"serial", serial == part.properties.end() ? Json() : Json(serial->second.value)},
          {"transmit", power(Signal::kTxPower, Signal::kTxPowerFloor)},
          {"receive", power(Signal::kRxPower, Signal::kRxPowerFloor)}};
}

Json OpticsJson(const Evidence& evidence, PartIndex part, std::optional<Time> at) {
  const PartKind kind = evidence.graph[part].kind;
  if (kind != PartKind::kLink && kind != PartKind::kNic && kind != PartKind::kPort) return Json::array();
  std::vector<PartIndex> ends = evidence.graph.Ends(part);
  if (const std::optional<PartIndex> far = evidence.graph.FarEnd(part, at)) ends.push_back(*far);
  return ArrayOf(ends, [&](PartIndex end) { return OpticJson(evidence, end); });
}

Json ChildrenJson(const Graph& graph, PartIndex part) {
  Json ids = Json::array();
  for (const PartKind kind : {PartKind::kGpu, PartKind::kNvlink, PartKind::kNvswitch, PartKind::kNic,
                              PartKind::kPort, PartKind::kDisk}) {
    for (const PartIndex child : graph.Children(part, kind)) ids.push_back(graph[child].Id());
  }
  return ids;
}

// Of the part, its ends and what is inside it. The newest first.
Json EventsJson(const Evidence& evidence, PartIndex part) {
  constexpr std::size_t kMostEvents = 100;
  const Graph& graph = evidence.graph;
  std::vector<PartIndex> own = graph.Ends(part);
  own.push_back(part);
  // An Xid is its GPU's, also where it names a link.
  if (graph[part].kind == PartKind::kNvlink) own.push_back(graph[part].parent.value_or(part));
  std::vector<const Event*> events;
  for (const Event& event : evidence.events) {
    const bool inside = graph[event.part].parent == part;
    if (!event.text.empty() && (inside || std::ranges::count(own, event.part) > 0)) events.push_back(&event);
  }
  std::ranges::stable_sort(events, std::greater(), [](const Event* event) { return event->time; });
  events.resize(std::min(events.size(), kMostEvents));
  return ArrayOf(events, [&](const Event* event) {
    return Json{{"time", TimeJson(event->time)},
                {"part", graph[event->part].Id()},
                {"text", event->text},
                {"source", Cite(evidence, event->origin)}};
  });
}

}  // namespace

Result<HttpReply> VerdictRoutes::GetJob(const HttpCall& call, std::string_view) const {
  if (call.Query("job").empty()) return Failure(ErrorKind::kUsage, "give a job's id", "job");
  TRY_ASSIGN(Inquiry inquiry, InquiryIn(call, now()));
  inquiry.shows = Inquiry::Shows::kJobCharts;
  TRY_ASSIGN(Evidence evidence, reader.Resolve(inquiry, ReadFor::kCharts));
  if (!evidence.job)
    return Failure(ErrorKind::kNotFound, "no source names job " + Excerpt(call.Query("job")));
  const Job& job = *evidence.job;
  // What its GPUs did before and after was other jobs' work.
  if (std::optional<Interval>& window = evidence.window; window && window->Overlaps(job.Lifetime()))
    window = Interval{std::max(window->from, job.Lifetime().from), std::min(window->to, job.Lifetime().to)};
  const Graph& graph = evidence.graph;
  Json json{{"schema", "walkdown.job/1"},
            {"part", graph[job.part].Id()},
            {"state", TextOrNull(job.state)},
            {"start", TimeJson(job.start)},
            {"end", TimeJson(job.end)},
            {"hosts", ArrayOf(job.hosts, [&](PartIndex host) { return graph[host].Id(); })},
            {"gpus", job.gpus.size()},
            {"lateness", LatenessJson(evidence)}};
  json.update(ChartsValue(ChartsFor(evidence, {})));
  return CompactJson(call, json);
}

Result<HttpReply> VerdictRoutes::GetPart(const HttpCall& call, std::string_view) const {
  const std::string id = call.Query("part");
  if (!id.contains('/'))
    return Failure(ErrorKind::kUsage, "give a part's id, such as nic/node06/mlx5_6", "part");
  TRY_ASSIGN(const Inquiry inquiry, InquiryIn(call, now()));
  TRY_ASSIGN(const std::optional<PastIncident> known, reader.IncidentOf(inquiry));
  TRY_ASSIGN(const Evidence evidence,
             reader.Resolve(InquiryAbout(PartId(id), inquiry), ReadFor::kCharts, Focus::kNone));
  TRY_ASSIGN(const PartIndex part, PartNamed(evidence.graph, id));

  // An incident is shown with the wiring of its time.
  const std::optional<Time> at = known ? std::optional(known->incident.opened) : std::nullopt;
  const PartTrace trace = TracePart(evidence, part, at);
  Json json{{"schema", "walkdown.part/1"},
            {"part", trace.part},
            {"name", Spoken(evidence.graph, part)},
            {"identity", PartJson(evidence.graph, part)},
            {"chain", ArrayOf(trace.chain, HopJson)},
            {"ranks", ArrayOf(trace.ranks, HopJson)},
            {"jobs", ArrayOf(trace.jobs, HopJson)},
            {"evidence", ArrayOf(trace.evidence, CitationJson)},
            {"children", ChildrenJson(evidence.graph, part)},
            {"optics", OpticsJson(evidence, part, at)},
            {"events", EventsJson(evidence, part)},
            {"window", WindowJson(evidence.window)},
            {"at", TimeJson(at)}};
  json.update(ChartsValue(ChartsOfPart(evidence, part, Neighbours::kWith)));
  return CompactJson(call, json);
}

}  // namespace walkdown::inline server
