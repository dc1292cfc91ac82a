#include "diagnose/rules/link_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "diagnose/rules/fatal_event.h"

namespace walkdown::inline diagnose {
namespace {

// Ports bounce while a host boots and configures them, and unused ones log "Link down" once.
constexpr Duration kSettlingTime = 10min;

struct View {
  std::size_t drops = 0;
  std::optional<Time> first_drop;
  std::optional<Time> last_drop;
  std::optional<bool> ends_down;
  bool brief = false;  // A few snapshots can show a drop, and cannot rule one out.
  Origin origin;

  void Drop(std::size_t count, std::optional<Time> time, Origin where) {
    if (drops == 0) {
      first_drop = time;
      origin = where;
    }
    drops += count;
    last_drop = time;
  }
};

View FromCounter(const Curve& rates) {
  View view{.brief = rates.size() < kMostSnapshots};
  for (const Point& point : rates) {
    if (point.value > 0)
      view.Drop(static_cast<std::size_t>(std::clamp(std::round(Total({point})), 1.0, 1e6)), point.Middle(),
                point.origin);
  }
  return view;
}

// A port that was down all along is unused, and has no drop.
View FromStates(const Curve& states) {
  View view{.brief = states.size() <= kMostSnapshots};
  for (std::size_t i = 1; i < states.size(); ++i) {
    if (states[i - 1].value > 0 && states[i].value == 0) view.Drop(1, states[i].Middle(), states[i].origin);
  }
  view.ends_down = states.back().value == 0;
  return view;
}

View FromKernel(const RuleInput& input, const std::vector<const Event*>& events, const Event* boot) {
  View view;
  const Event& start = boot == nullptr ? *events.front() : *boot;
  const Event* previous = nullptr;
  for (const Event* const event : events) {
    // Several logs, or several daemons, tell of the same change.
    if (previous != nullptr && previous->kind == event->kind) continue;
    previous = event;
    const std::optional<Duration> since_boot = event->uptime ? event->uptime : Elapsed(start, *event);
    // An excerpt with no boot in it can still be placed by the job.
    const bool during_job = boot == nullptr && input.evidence.job && event->time &&
                            input.symptom.running.Widened(kSameMoment).Contains(*event->time);
    const bool settled = during_job || since_boot.value_or(0s) > kSettlingTime;
    if (event->kind == EventKind::kLinkDown && settled && StillMatters(input, *event))
      view.Drop(1, event->time, event->origin);
    view.ends_down = event->kind == EventKind::kLinkDown;
  }
  return view;
}

// A port's readings belong to the cable that was in it at the time.
std::vector<Curve> ByCable(const RuleInput& input, PartIndex end, const Curve& curve) {
  std::vector<Curve> parts;
  std::optional<PartIndex> last;
  for (const Point& point : curve) {
    const PartIndex link = input.LinkAt(end, point.Middle());
    if (std::exchange(last, link) != link) parts.emplace_back();
    parts.back().push_back(point);
  }
  return parts;
}

void Combine(const RuleInput& input, PartIndex end, std::string_view witness, const View& view,
             std::map<PartIndex, LinkHistory>& histories) {
  if (view.drops == 0 && view.brief) return;
  LinkHistory& history = histories[input.LinkAt(end, view.first_drop)];
  if (view.drops == 0) return;
  const std::string text =
      fmt::format("{} of {} shows {}{}{}", witness, Spoken(input.graph, end), Count(view.drops, "drop"),
                  view.first_drop ? ", from " + ClockTime(*view.first_drop) : "",
                  view.ends_down == true ? ", and it is still down" : "");
  history.facts.push_back({LayerOfEnd(input.graph, end), text, view.origin});
  // Sampled states miss short drops, so the view that saw the most is nearest the truth.
  if (view.drops > history.drops || (view.drops == history.drops && !history.first_drop)) {
    history.first_drop = view.first_drop ? view.first_drop : history.first_drop;
    history.last_drop = view.last_drop ? view.last_drop : history.last_drop;
    history.drops = view.drops;
  }
  history.ends_down = history.ends_down || view.ends_down == true;
}

}  // namespace

std::map<PartIndex, LinkHistory> ReadLinkHistories(const RuleInput& input) {
  std::map<PartIndex, LinkHistory> histories;
  std::map<PartIndex, std::vector<const Event*>> changes;
  std::map<std::optional<PartIndex>, const Event*> boots;
  for (const Event& event : input.evidence.events) {
    if (event.kind == EventKind::kBoot && !event.before_reboot) boots[event.part] = &event;
    if (event.kind == EventKind::kLinkDown || event.kind == EventKind::kLinkUp)
      changes[event.part].push_back(&event);
  }
  for (const auto& [nic, events] : changes)
    Combine(input, nic, "the kernel log", FromKernel(input, events, boots[input.graph.HostOf(nic)]),
            histories);
  for (const PartIndex end : input.series.PartsWith(Signal::kLinkDowns)) {
    const Curve rates = input.series.CurveOf(end, Signal::kLinkDowns);
    for (const Curve& part : ByCable(input, end, rates))
      Combine(input, end, "the drop counter", FromCounter(part), histories);
  }
  for (const PartIndex end : input.series.PartsWith(Signal::kLinkUp)) {
    const Curve states = input.series.CurveOf(end, Signal::kLinkUp);
    const auto up = [](const Point& state) { return state.value > 0; };
    for (const Curve& part : ByCable(input, end, states)) {
      if (part.size() > 1 && std::ranges::any_of(part, up))
        Combine(input, end, "the state", FromStates(part), histories);
    }
    // NCCL picks only ports that are up, so one that it picked and that is down now has dropped since.
    const std::vector<Edge> senders = input.graph.To(end, EdgeKind::kSendsVia);
    const std::optional<Reading> now = input.series.Latest(end, Signal::kLinkUp);
    if (states.size() <= kMostSnapshots && now && now->value == 0 &&
        std::ranges::count(senders, Basis::kObserved, &Edge::basis) > 0)
      Combine(input, end, "the state", {.drops = 1, .ends_down = true, .origin = now->origin}, histories);
  }
  return histories;
}

}  // namespace walkdown::inline diagnose
