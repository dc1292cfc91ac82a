// How far the clock is from its source, by chrony, by ptp4l and by the kernel. A positive offset is ahead.
#include <sys/timex.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/text.h"
#include "collect/programs.h"
#include "collect/registry.h"

/// @collectors `clock`
/// Every 15 s it compares chrony, ptp4l and `adjtimex` with `clock_limit`. Reading ptp4l through `pmc` needs
/// root. It is tested on the kernel against node_exporter, on a real chronyd, and on made-up output of `pmc`.

namespace walkdown::inline collect {
namespace {

constexpr Family kSourceOffset{"walkdown_clock_source_offset_seconds", "The offset that one source reports"};
constexpr Family kSourceSynced{"walkdown_clock_source_synchronized", "Whether that source is locked"};
constexpr Family kWithinLimit{"walkdown_clock_within_limit",
                              "Whether the clock is synchronised, and its offset within clock_limit"};

struct ClockView {
  std::string_view source;
  double offset_seconds = 0;
  bool synced = false;
};

// It reads, and changes nothing.
Result<ClockView> AskKernel() {
  timex state{};
  if (::adjtimex(&state) < 0) return KernelFailure(errno, "adjtimex");
  // The kernel gives the correction that is still to be made.
  const double offset = -static_cast<double>(state.offset) / ((state.status & STA_NANO) != 0 ? 1e9 : 1e6);
  return ClockView{"kernel", offset + 0.0, (state.status & STA_UNSYNC) == 0};
}

class ClockCollector : public Collector {
 public:
  explicit ClockCollector(const CollectorSetup& setup) : Collector(setup), programs_(setup) {}

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    std::vector<ClockView> views;
    for (const Result<ClockView>& view : {AskChrony(), AskPtp(), AskKernel()}) {
      if (out.Checked(view)) views.push_back(*view);
    }
    if (views.empty()) return Absent("no source of the clock's state answers");
    for (const ClockView& view : views) {
      out.Add(kSourceOffset, host_.With("source", view.source), view.offset_seconds);
      out.Add(kSourceSynced, host_.With("source", view.source), view.synced ? 1 : 0);
    }
    // A daemon that is locked knows best. Not all of them tell the kernel.
    const ClockView& best = *std::ranges::max_element(views, {}, &ClockView::synced);
    const double limit = Seconds(config().clock_limit);
    if (best.synced) out.Add(Signal::kClockOffset, host_, best.offset_seconds);
    out.Add(Signal::kClockSynced, host_, best.synced ? 1 : 0);
    out.Add(Signal::kClockLimit, host_, limit);
    out.Add(kWithinLimit, host_, best.synced && std::abs(best.offset_seconds) <= limit ? 1 : 0);
    return {};
  }

 private:
  Result<ClockView> AskChrony() {
    const Result<Observations> said = programs_.Read({"chronyc", "-n", "tracking"});
    if (!said && said.error().message.contains("Cannot talk to daemon")) return Absent("");
    TRY(said);
    ClockView view{"chrony"};
    for (const RawSeries& series : said->series) {
      if (series.signal == Signal::kClockOffset) view.offset_seconds = series.values.back();
      if (series.signal == Signal::kClockSynced) view.synced = series.values.back() > 0;
    }
    if (said->series.size() < 2) return Failure(ErrorKind::kMalformed, "`chronyc tracking` gave no offset");
    return view;
  }

  // With no daemon, pmc prints its question and no answer.
  Result<ClockView> AskPtp() {
    TRY_ASSIGN(const std::string answer, programs_.Run({"pmc", "-u", "-b", "0", "GET TIME_STATUS_NP"}));
    const std::optional<double> nanoseconds = NumberAfter(answer, "master_offset ");
    if (!nanoseconds) return Absent("");
    return ClockView{"ptp4l", *nanoseconds / 1e9, Trim(After(answer, "gmPresent")).starts_with("true")};
  }

  Programs programs_;
  LabelSet host_;
};

}  // namespace

constexpr CollectorInfo kClockCollector{
    .name = "clock", .make = MakeCollector<ClockCollector>, .period = 15s};

}  // namespace walkdown::inline collect
