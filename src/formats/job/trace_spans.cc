#include "formats/job/trace_spans.h"

#include <algorithm>
#include <functional>
#include <optional>

#include "base/text.h"
#include "formats/bounds.h"

namespace walkdown::inline formats {
namespace {

using SpanList = std::deque<TraceSpan>;

Duration Microseconds(double length) { return FromSeconds(length / 1e6); }

// The time that at least one of some spans covers. They come in the order of their starts.
struct CoveredTime {
  double total = 0;
  double until = 0;

  void Add(const TraceSpan& span) {
    total += std::max(0.0, span.end() - std::max(until, span.start));
    until = std::max(until, span.end());
  }
};

struct StepSums {
  int number = 0;
  TraceSpan span;
  CoveredTime computing;
  CoveredTime loading;
  std::uint32_t kernels = 0;
  std::map<std::uint32_t, double> by_name;
  std::map<std::uint32_t, std::uint64_t> collectives;  // So far, by group.
};

class StepAdder {
 public:
  explicit StepAdder(TraceSpans spans) : spans_(std::move(spans)) {
    std::ranges::sort(spans_.launches);
    std::optional<TraceSpan> whole;
    for (SpanList* const list : {&spans_.kernels, &spans_.operators, &spans_.loading, &spans_.gpu_collectives,
                                 &spans_.host_collectives}) {
      std::ranges::sort(*list, {}, [](const TraceSpan& span) { return std::pair(span.start, -span.length); });
      for (const TraceSpan& span : *list) {
        const double end = std::max(whole.value_or(span).end(), span.end());
        whole = std::ranges::min(whole.value_or(span), span, {}, &TraceSpan::start);
        whole->length = static_cast<float>(end - whole->start);
      }
    }
    if (spans_.steps.empty() && whole) spans_.steps.emplace(0, *whole);
    for (const auto& [number, span] : spans_.steps) steps_.push_back({number, span});
    std::ranges::stable_sort(steps_, {}, [](const StepSums& step) { return step.span.start; });
  }

  TracedSteps Sum() {
    for (const TraceSpan& span : spans_.loading) {
      if (StepSums* const step = StepAt(span.start)) step->loading.Add(span);
    }
    if (spans_.kernels.empty()) AddOperators();
    for (const TraceSpan& kernel : spans_.kernels) {
      StepSums* const step = StepThatLaunched(kernel);
      if (step == nullptr) continue;
      step->computing.Add(kernel);
      step->by_name[kernel.name] += kernel.length;
      ++step->kernels;
    }
    for (const TraceSpan& span : spans_.gpu_collectives) AddCollective(StepThatLaunched(span), span);
    for (const TraceSpan& span : spans_.host_collectives) AddCollective(StepAt(span.start), span);
    for (const StepSums& step : steps_) AddWork(step);
    return std::move(out_);
  }

 private:
  StepSums* StepAt(double time) {
    const auto later =
        std::ranges::upper_bound(steps_, time, {}, [](const StepSums& step) { return step.span.start; });
    return later == steps_.begin() || time > std::prev(later)->span.end() ? nullptr : &*std::prev(later);
  }

  // A GPU runs behind its host, so a kernel may start in a later step than its own, or belong to one that was
  // not traced.
  StepSums* StepThatLaunched(const TraceSpan& kernel) {
    if (spans_.launches.empty()) return StepAt(kernel.start);
    const auto launch = std::ranges::lower_bound(spans_.launches, std::pair(kernel.key, 0.0));
    return launch == spans_.launches.end() || launch->first != kernel.key ? nullptr : StepAt(launch->second);
  }

  // An operator's own time leaves out those that it calls. Those of the data loader are no computation.
  void AddOperators() {
    std::map<std::uint32_t, std::vector<const TraceSpan*>> callers;  // By thread.
    for (const TraceSpan& span : spans_.operators) {
      const auto loader = std::ranges::upper_bound(spans_.loading, span.start, {}, &TraceSpan::start);
      StepSums* const step = StepAt(span.start);
      if (step == nullptr || (loader != spans_.loading.begin() && span.start < std::prev(loader)->end()))
        continue;
      std::vector<const TraceSpan*>& stack = callers[span.key];
      while (!stack.empty() && stack.back()->end() <= span.start) stack.pop_back();
      if (!stack.empty()) step->by_name[stack.back()->name] -= span.length;
      stack.push_back(&span);
      step->by_name[span.name] += span.length;
      step->computing.Add(span);
    }
  }

  void AddCollective(StepSums* step, const TraceSpan& span) {
    if (step == nullptr) return;
    const CollectiveDetail collective{
        .communicator = std::hash<std::string>()(spans_.names[span.name]),
        .operation = (static_cast<std::uint64_t>(step->number) << 32U) + step->collectives[span.name]++,
        .duration = Microseconds(span.length),
        .traced_step = step->number};
    out_.collectives.push_back({.detail = collective, .line = span.line});
  }

  void AddWork(const StepSums& step) {
    constexpr std::size_t kNamesKept = 12;
    WorkDetail work{.step = step.number,
                    .compute = Microseconds(step.computing.total),
                    .paused = Microseconds(step.loading.total),
                    .length = Microseconds(step.span.length),
                    .kernels = step.kernels};
    std::vector<std::pair<double, std::uint32_t>> longest;
    for (const auto& [name, length] : step.by_name) longest.emplace_back(length, name);
    std::ranges::sort(longest, std::greater());
    longest.resize(std::min(longest.size(), kNamesKept));
    for (const auto& [length, name] : longest) work.longest[spans_.names[name]] += Microseconds(length);
    if (work.IsTraced() && IsPossibleLength(work.length))
      out_.work.push_back({.detail = std::move(work), .line = step.span.line});
  }

  TraceSpans spans_;
  std::vector<StepSums> steps_;
  TracedSteps out_;
};

}  // namespace

TracedSteps SumSteps(TraceSpans spans) { return StepAdder(std::move(spans)).Sum(); }

}  // namespace walkdown::inline formats
