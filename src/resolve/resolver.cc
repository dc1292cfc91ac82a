#include "resolve/resolver.h"

#include <algorithm>
#include <utility>

#include "model/observations/settle_events.h"
#include "resolve/attempts/ending.h"
#include "resolve/attempts/job.h"
#include "resolve/attempts/namespaces.h"
#include "resolve/attempts/slurm_ids.h"
#include "resolve/attempts/tenancy.h"
#include "resolve/timeline/clocks.h"
#include "resolve/timeline/timeline.h"
#include "resolve/timeline/zones.h"
#include "resolve/topology/attributes.h"
#include "resolve/topology/device_names.h"
#include "resolve/topology/identities.h"
#include "resolve/topology/torn_names.h"
#include "resolve/topology/wiring.h"

namespace walkdown::inline resolve {

Result<Evidence> ResolveSources(std::vector<Observations> observations, ResolveOptions options) {
  std::vector<Observations*> ordered;
  ordered.reserve(observations.size());
  for (Observations& source : observations) ordered.push_back(&source);
  std::ranges::stable_sort(ordered, {}, [](const Observations* source) {
    return std::tie(source->report.path, source->report.status);
  });

  Evidence evidence;
  std::vector<Source> sources;
  for (Observations* const said : ordered) {
    SettleEvents(*said);
    MendTornHostNames(*said);
    sources.push_back({.number = static_cast<std::uint32_t>(sources.size()), .said = *said});
    // There is one for each series, and the join reads none.
    std::vector<std::string> queries = std::exchange(said->report.queries, {});
    evidence.sources.emplace_back(said->report).queries = std::move(queries);
    evidence.counts += said->counts;
  }

  TRY_ASSIGN(options.job, QualifyJobs(sources, JoinSlurmIds(sources, options.job)));
  const DeviceNames names(sources, options.host, evidence.notes);
  PartTable parts = IdentifyParts(sources, names, evidence.graph, evidence.notes);
  ApplyAttributes(sources, parts, evidence.graph);
  const Clocks clocks(sources, parts, options, evidence.notes);
  evidence.clocks = clocks.offsets();
  if (!options.zone) AlignZones(sources, parts, clocks, evidence);
  ConnectCables(sources, parts, clocks, evidence.graph);
  PlaceTenancies(sources, parts, clocks, evidence);
  if (!options.focus.empty()) {
    TRY_ASSIGN(const PartIndex focus, FindPart(evidence.graph, options.focus, {}));
    evidence.focus = focus;
  }
  TRY(ResolveJob(sources, options, names, clocks, parts, evidence));
  ConnectNics(sources, parts, evidence);
  PlaceTraffic(sources, parts, clocks, evidence);
  std::vector<std::vector<RawSeries>> series;
  series.reserve(ordered.size());
  for (Observations* const said : ordered) {
    std::exchange(said->flows, {});
    series.push_back(std::move(said->series));
  }
  PlaceSeries(sources, std::move(series), parts, clocks, evidence);
  PlaceInTime(sources, parts, clocks, evidence);
  InferEnd(evidence);
  return evidence;
}

}  // namespace walkdown::inline resolve
