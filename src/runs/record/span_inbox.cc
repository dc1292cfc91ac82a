#include "runs/record/span_inbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/stream/protobuf.h"
#include "net/guard.h"
#include "runs/run_folder.h"
#include "wire/compression.h"
#include "wire/otlp_redact.h"

/// @limits `run`
/// - A run keeps {kMostBytes bytes} of spans, from requests of up to {kLargestRequest bytes}.
/// - It keeps {kMostFigures} figures, and notes it if there are more. A profile's stacks are cut at
///   {kDeepestStack} frames.

namespace walkdown::inline runs {
namespace {

constexpr std::size_t kLargestRequest = std::size_t{8} << 20U;
constexpr std::size_t kMostBytes = std::size_t{32} << 20U;
constexpr std::size_t kMostNames = 200;

Result<std::string> OwnSpan(const RunContext& context, const TestRun& run) {
  using nlohmann::json;
  json attributes = json::array();
  for (const auto& [key, value] : std::map<std::string, std::string>{{"service.name", "walkdown"},
                                                                     {"host.name", run.host},
                                                                     {"test.suite.name", run.test},
                                                                     {"ci.job.id", run.ci_job_id},
                                                                     {"test.run.id", run.test_run_id},
                                                                     {"vcs.ref.head.revision", run.commit},
                                                                     {"vcs.ref.head.name", run.branch}}) {
    if (!value.empty()) attributes.push_back({{"key", key}, {"value", {{"stringValue", value}}}});
  }
  const auto nanoseconds = [](Time time) { return std::to_string(time.time_since_epoch() / 1ns); };
  const json span{{"traceId", run.trace_id},
                  {"spanId", run.span_id},
                  {"parentSpanId", context.parent_span},
                  {"name", run.test},
                  {"startTimeUnixNano", nanoseconds(run.start)},
                  {"endTimeUnixNano", nanoseconds(run.start + FromSeconds(run.seconds))},
                  {"status", {{"code", run.state == RunState::kPassed ? 1 : 2}}}};
  json request;
  request["resourceSpans"][0]["resource"]["attributes"] = attributes;
  request["resourceSpans"][0]["scopeSpans"][0]["spans"][0] = span;
  return OtlpFromJson(OtlpSignal::kTraces, request.dump(-1, ' ', true, json::error_handler_t::replace));
}

HttpReply Refusal(const HttpCall&, int status, const std::string& why) {
  return {.status = status, .content_type = "application/x-protobuf", .body = OtlpFailure(Printable(why))};
}

}  // namespace

Result<std::string> SpanInbox::Listen() {
  const ListenAddress loopback{"127.0.0.1"};
  const HttpHandler handler{
      .admit = [loopback](const HttpCall& call) -> Admission {
        if (const std::optional<Denial> denial = DenyForeign(call, loopback, ""))
          return {Refusal(call, denial->status, denial->why)};
        if (call.method != "POST" || call.path != "/v1/traces")
          return {Refusal(call, 404, "expected a POST to /v1/traces")};
        return {.largest_body = kLargestRequest};
      },
      .answer =
          [this](const HttpCall& call) {
            const bool json = call.Header("content-type").starts_with("application/json");
            Result<std::string> request =
                Decompress(Lower(call.Header("content-encoding")), call.body, kLargestRequest);
            if (request && json) request = OtlpFromJson(OtlpSignal::kTraces, *request);
            if (const Result<void> added = IfOk(request, [&] { return Add(*request); }); !added)
              return Refusal(call, 400, ToString(added.error()));
            return json ? HttpReply{.body = "{}"} : HttpReply{.content_type = "application/x-protobuf"};
          },
      .refuse = Refusal};
  TRY_ASSIGN(std::unique_ptr<HttpServer> server,
             HttpServer::Start(loopback, std::nullopt,
                               {.connections = 256, .bytes_in_flight = 2 * kLargestRequest}, handler));
  server_ = std::move(server);
  return fmt::format("http://{}/v1/traces", ToString(server_->address()));
}

Result<void> SpanInbox::Write(const std::string& request) {
  TRY_ASSIGN(File file, File::OpenForAppending(path_));
  std::string redacted;
  TRY(ReadProtobuf(request, [&](protozero::pbf_reader in) { redacted = RedactedTraces(in); }));
  return file.Append(SpanFrame(redacted));
}

// What cannot be kept is still taken, or the command's exporter would try again and again.
Result<void> SpanInbox::Add(const std::string& request) {
  TRY_ASSIGN(const std::vector<Span> spans, DecodeOtlpTraces(request));
  const std::scoped_lock lock(mutex_);
  full_ = full_ || (bytes_ += request.size()) > kMostBytes || !Write(request);
  for (const Span& span : full_ ? std::span<const Span>() : spans)
    spans_.push_back(
        {Excerpt(span.name, 200), span.span_id, span.parent_id, std::max(Seconds(span.time.Length()), 0.0)});
  return {};
}

Result<void> SpanInbox::Close(const RunContext& context, TestRun& run) {
  const std::scoped_lock lock(mutex_);
  if (full_)
    run.notes.emplace_back("Some of its spans were not kept: there were over 32 MiB, or the disk was full.");
  std::map<std::string, double> in_children;
  for (const Timed& span : spans_) in_children[span.parent] += span.seconds;
  std::map<std::string, double> by_name;
  for (const Timed& span : spans_) by_name[span.name] += std::max(span.seconds - in_children[span.id], 0.0);
  std::vector<std::pair<std::string, double>> longest(by_name.begin(), by_name.end());
  std::ranges::stable_sort(longest, std::greater(), &std::pair<std::string, double>::second);
  longest.resize(std::min(longest.size(), kMostNames));
  run.spans = {longest.begin(), longest.end()};
  TRY_ASSIGN(const std::string own, OwnSpan(context, run));
  return Write(own);
}

}  // namespace walkdown::inline runs
