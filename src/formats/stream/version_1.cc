#include "formats/stream/version_1.h"

#include <fmt/format.h>

#include "formats/job/message.h"

namespace walkdown::inline formats {
namespace {

// Their numbers in EventKind.
constexpr int kCudaError = 10;
constexpr int kWatchdogTimeout = 13;
constexpr int kJobCancelled = 14;

// Each kept its own words, which are classified as they would be in a log. A timeout kept only its operation.
FailureDetail FailureOf(const EventDetail& event, const PartRef& subject) {
  const std::string words =
      static_cast<int>(event.kind) == kWatchdogTimeout
          ? fmt::format("Watchdog caught collective operation timeout: {} ran for {} milliseconds",
                        event.text, event.waited / 1ms)
          : event.text;
  FailureDetail failure =
      ClassifyMessage(words).value_or(FailureDetail{.kind = MessageClass::kEcho, .text = words});
  if (event.code) failure.how = CommError{.status = event.code, .peer = event.peer};
  if (subject.kind == RefKind::kRank) failure.rank = subject.index;
  return failure;
}

}  // namespace

void UpgradeJobEvents(Observations& source) {
  std::erase_if(source.events, [&](const Reported<EventDetail>& event) {
    const int kind = static_cast<int>(event.detail.kind);
    if (kind < kCudaError || kind > kJobCancelled) return false;
    source.failures.push_back(
        {FailureOf(event.detail, source.ref(event.subject)), event.subject, event.stamp, event.line});
    return true;
  });
}

}  // namespace walkdown::inline formats
