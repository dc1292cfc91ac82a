#include "server/tail_sampler.h"

#include <fmt/format.h>

#include "base/text.h"
#include "export/encode/split_batch.h"
#include "runs/keeping.h"
#include "wire/compression.h"

namespace walkdown::inline server {
namespace {

constexpr std::int64_t kSpansAtOnce = 5000;
// Under the 4 MiB that receivers usually take.
constexpr std::size_t kRequestBytes = std::size_t{1} << 20U;
// An idle caller calls once a second.
constexpr int kMostCallsToWait = 10;

}  // namespace

bool TailSampler::Went(const Result<void>& result, std::string& last_complaint) {
  const std::string complaint = result ? "" : ToString(result.error());
  if (!result && std::exchange(last_complaint, complaint) != complaint)
    log_("traces and logs will have to wait: " + complaint);
  return result.has_value();
}

bool TailSampler::Decide(Time now) {
  Result<std::vector<PendingTrace>> traces = monitor_.stores.records.DueTraces(now, kSpansAtOnce);
  if (!traces) return Went(StatusOf(traces), last_complaint_);
  std::erase_if(*traces, [&](const PendingTrace& trace) { return !monitor_.stores.Owns(trace.id); });
  if (traces->empty()) return false;
  const TraceSettings settings = monitor_.settings.Get()->traces;
  std::set<std::string> reported;
  std::set<std::string> eventful;  // Traces, CI jobs and jobs, each after its kind.
  for (const RunStore::Snapshot runs = run_store_.runs(); const TestRun& run : *runs) {
    if (now - run.start > std::chrono::days(7)) continue;
    reported.insert(run.trace_id);
    if (run.Eventful()) eventful.insert({"trace " + run.trace_id, "ci " + run.ci_job_id});
  }
  for (const Incident& incident : monitor_.incidents.Recent()) {
    if (!incident.root_cause) continue;
    eventful.insert("ci " + incident.ci_run);
    for (const std::string& job : incident.jobs) eventful.insert("job " + job);
  }
  for (const char* const unnamed : {"ci ", "job "}) eventful.erase(unnamed);

  std::vector<TraceFate> fates;
  for (const PendingTrace& trace : *traces) {
    const bool keep = trace.failed || trace.kept || IsSampled(trace.id, settings.keep) ||
                      eventful.contains("trace " + trace.id) || eventful.contains("ci " + trace.ci_run) ||
                      eventful.contains("job " + trace.job);
    // The runs of one CI job may share a trace, or have ones of their own that no run reports.
    const Time whole =
        trace.last + (trace.ci_run.empty() || reported.contains(trace.id) ? settings.wait : settings.ci_wait);
    const bool waits = !keep && now < whole;
    fates.push_back(
        {trace.id, keep, waits ? std::optional(std::min(whole, now + settings.wait)) : std::nullopt});
    counters_.kept += keep && !trace.kept ? 1U : 0U;
    counters_.dropped += !keep && !waits ? 1U : 0U;
  }
  return Went(monitor_.stores.records.Decide(fates), last_complaint_);
}

Result<void> TailSampler::Send(const HttpSend& send, const char* path, const EncodedBatch& encoded_batch) {
  const Result<HttpResponse> answer =
      send({.path = path,
            .post = true,
            .body = encoded_batch.body,
            .headers = {"Content-Type: application/x-protobuf", "Content-Encoding: gzip", "Expect:"}});
  if (answer && answer->status < 300) return {};
  if (const auto halves = answer && answer->status == 413 ? SplitBatch(encoded_batch) : std::nullopt) {
    TRY(Send(send, path, halves->first));
    return Send(send, path, halves->second);
  }
  // These would fail again, and hold up all that follows.
  if (answer && (answer->status == 400 || answer->status == 413)) {
    ++counters_.forward_refusals;
    return {};
  }
  ++counters_.forward_failures;
  return Failure(ErrorKind::kUnavailable,
                 answer ? fmt::format("it answered {}", answer->status) : answer.error().message,
                 std::string("forward to ") + path);
}

bool TailSampler::ForwardOne(Queue& queue, const Connect& connect) {
  if (queue.calls_to_wait > 0) {
    --queue.calls_to_wait;
    return false;
  }
  RecordStore& records = monitor_.stores.records;
  const bool traces = queue.kind == BatchKind::kRelayedTraces;
  const Result<Unforwarded> batch =
      traces ? records.UnforwardedSpans(kRequestBytes) : records.UnforwardedLogs(kRequestBytes);
  if (batch && batch->rows.empty()) return false;
  const Result<void> done = IfOk(batch, [&]() -> Result<void> {
    if (const HttpSettings to = monitor_.settings.Get()->forward;
        !to.url.empty() && !batch->request.empty()) {
      TRY_ASSIGN(const HttpSend send, connect(to));
      TRY(Send(send, traces ? "/v1/traces" : "/v1/logs", {queue.kind, Gzip(batch->request)}));
    }
    return traces ? records.SpansForwarded(*batch) : records.LogsForwarded(*batch);
  });
  queue.calls_to_wait = queue.failures = done ? 0 : std::min(queue.failures + 1, kMostCallsToWait);
  return Went(done, queue.last_complaint);
}

// A store of traces alone has no route for logs, which must not hold the traces up.
bool TailSampler::Forward(const Connect& connect) {
  if (!monitor_.stores.Term()) return false;
  const bool more_traces = ForwardOne(traces_, connect);
  return ForwardOne(logs_, connect) || more_traces;
}

void TailSampler::AddMetrics(std::vector<Metric>& metrics) const {
  for (const auto& [fate, count] :
       {std::pair("kept", &counters_.kept), std::pair("dropped", &counters_.dropped)})
    metrics.push_back(
        {"walkdown_traces_total", "Traces that were decided", static_cast<double>(*count), {{"fate", fate}}});
  metrics.push_back({"walkdown_forward_failures_total", "Requests that will be tried again",
                     static_cast<double>(counters_.forward_failures)});
  metrics.push_back({"walkdown_forward_refusals_total", "Requests that the receiver would not take",
                     static_cast<double>(counters_.forward_refusals)});
}

}  // namespace walkdown::inline server
