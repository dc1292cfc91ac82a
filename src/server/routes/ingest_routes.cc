#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/ipfix.h"
#include "formats/stream/splice.h"
#include "live/fleet/fleet_views.h"
#include "live/intake/own_host.h"
#include "live/intake/series_meaning.h"
#include "model/observations/jobs_output.h"
#include "report/json_values.h"
#include "server/cluster/peers.h"
#include "server/routes/route_groups.h"
#include "server/uploads.h"
#include "wire/compression.h"

/// @limits What the server takes in
/// - An agent's batch with over {kMostRecords} records is refused.

namespace walkdown::inline server {
namespace {

std::string EncodingOf(const HttpCall& call, const std::string& usual = {}) {
  const std::string named = Lower(call.Header("content-encoding"));
  return named.empty() ? usual : named;
}

Result<std::string> Unpacked(const IngestRoutes& routes, const HttpCall& call, const std::string& encoding) {
  return Decompress(encoding, call.body, routes.settings.Get()->limits.unpacked_body);
}

bool IsJson(const HttpCall& call) { return call.Header("content-type").starts_with("application/json"); }

Result<std::string> OtlpRequest(const IngestRoutes& routes, const HttpCall& call, OtlpSignal signal) {
  const Result<std::string> body = Unpacked(routes, call, EncodingOf(call));
  // Parsed, JSON takes some twenty times its size.
  if (const std::uint64_t limit = routes.settings.Get()->limits.body;
      body && IsJson(call) && body->size() > limit)
    return Failure(ErrorKind::kTooLarge, fmt::format("the JSON unpacks to more than {} bytes", limit));
  return body && IsJson(call) ? OtlpFromJson(signal, *body) : body;
}

Result<HttpReply> OtlpReply(const HttpCall& call, const Result<Receipt>& receipt, const char* rejected) {
  TRY(receipt);
  if (!IsJson(call))
    return HttpReply{.content_type = "application/x-protobuf",
                     .body = OtlpResponse(receipt->refused, Printable(receipt->why))};
  if (receipt->refused == 0) return HttpReply{.body = "{}"};
  return HttpReply{
      .body = Dump({{"partialSuccess",
                     {{rejected, std::to_string(receipt->refused)}, {"errorMessage", receipt->why}}}})};
}

Result<HttpReply> PlainReply(const Result<Receipt>& receipt) {
  TRY(receipt);
  if (receipt->refused == 0) return HttpReply{.status = 204};
  return Failure(ErrorKind::kMalformed,
                 fmt::format("{}. Refused: {}; the rest is stored", receipt->why, receipt->refused));
}

Result<Receipt> WriteSamples(const IngestRoutes& routes, const HttpCall& call, Result<SampleBatch>& batch) {
  TRY(batch);
  const std::string host = routes.peers.CallerOf(call).host;
  const Receipt foreign =
      host.empty() ? Receipt()
                   : ConfineSamples(routes.fleet, host, *batch, routes.settings.Get()->aliases, routes.now());
  if (routes.before_samples) routes.before_samples(*batch);
  return Together(foreign, routes.peers.WriteSamples(*batch, routes.now()));
}

Result<Receipt> WriteRecords(const IngestRoutes& routes, StreamBatch batch, const Shipper& shipper) {
  return routes.replicator.TellFlags(routes.records.Write(std::move(batch), shipper, routes.now()));
}

// Drops the logs or spans of other hosts, and gives the rest the caller's.
template <typename Item>
Receipt KeepOwn(const std::string& host, std::vector<Item>& items) {
  Receipt receipt;
  if (host.empty()) return receipt;
  receipt.refused = std::erase_if(items, [&](const Item& item) {
    const bool foreign = !item.from.host.empty() && DeviceKey(item.from.host) != host;
    if (foreign) receipt.why = OnlyFor(host, item.from.host);
    return foreign;
  });
  for (Item& item : items) {
    if (item.from.host.empty()) item.from.host = host;
  }
  return receipt;
}

void KeepOnlyJobsLines(Observations& source) {
  const std::vector<std::string> formats = source.report.formats;
  KeepWhatAJobKnows(source);
  if (source.report.formats == formats) return;
  DropUnusedRefs(source);
  source.report.status = SourceStatus::kPartial;
  source.report.problems.push_back(
      {.message = "a job may have printed all of it, so only the job's own lines were kept; post a host's or "
                  "a scheduler's output as a file of its own"});
}

}  // namespace

Result<HttpReply> IngestRoutes::PostRemoteWrite(const HttpCall& call, std::string_view) const {
  const std::string encoding = EncodingOf(call, "snappy");
  TRY_ASSIGN(std::string body, Unpacked(*this, call, encoding));
  Result<SampleBatch> batch = DecodeRemoteWrite(std::move(body));
  if (batch && encoding == "snappy") batch->snappy = call.body;
  return PlainReply(WriteSamples(*this, call, batch));
}

Result<HttpReply> IngestRoutes::PostOtlpMetrics(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string request, OtlpRequest(*this, call, OtlpSignal::kMetrics));
  Result<SampleBatch> batch = DecodeOtlpMetrics(request);
  Result<Receipt> receipt = WriteSamples(*this, call, batch);
  if (receipt && batch->unsupported > 0) {
    receipt->refused += batch->unsupported;
    if (receipt->why.empty()) receipt->why = "delta temporality is not read: export cumulative sums";
  }
  return OtlpReply(call, receipt, "rejectedDataPoints");
}

Result<HttpReply> IngestRoutes::PostOtlpLogs(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string request, OtlpRequest(*this, call, OtlpSignal::kLogs));
  TRY_ASSIGN(std::vector<LogBatch> batches, DecodeOtlpLogs(request));
  const std::string host = peers.CallerOf(call).host;
  if (host.empty()) return OtlpReply(call, peers.WriteLogs(std::move(batches), now()), "rejectedLogRecords");
  if (std::optional<Result<HttpReply>> reply = peers.AskOwner(host, call)) return std::move(*reply);
  const Receipt foreign = KeepOwn(host, batches);
  const Result<Receipt> own =
      replicator.TellFlags(records.WriteLogs(std::move(batches), now(), SpeaksFor::kOwnHost));
  return OtlpReply(call, Together(foreign, own), "rejectedLogRecords");
}

Result<HttpReply> IngestRoutes::PostOtlpTraces(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string request, OtlpRequest(*this, call, OtlpSignal::kTraces));
  TRY_ASSIGN(std::vector<Span> spans, DecodeOtlpTraces(request));
  const Receipt foreign = KeepOwn(peers.CallerOf(call).host, spans);
  TRY(records.WriteSpans(std::move(spans), now()));
  return OtlpReply(call, foreign, "rejectedSpans");
}

Result<HttpReply> IngestRoutes::PostObservations(const HttpCall& call, std::string_view) const {
  constexpr std::size_t kMostRecords = 1'000'000;
  TRY_ASSIGN(const std::string body, Unpacked(*this, call, EncodingOf(call)));
  TRY_ASSIGN(StreamBatch batch, DecodeBatch(body, kMostRecords));
  if (batch.agent.empty() || batch.boot_id.empty())
    return Failure(ErrorKind::kMalformed, "the batch needs an agent and a boot id");
  const std::string host = batch.agent;
  // An agent keeps its batches after 403, so a token that was given to the wrong host loses nothing.
  if (const std::string own = peers.CallerOf(call).host; !own.empty() && own != DeviceKey(host))
    return Failure(ErrorKind::kDenied, OnlyFor(own, host));
  if (std::optional<Result<HttpReply>> reply = peers.AskOwner(DeviceKey(host), call))
    return std::move(*reply);
  const Result<HttpReply> reply =
      PlainReply(WriteRecords(*this, std::move(batch), {host, SpeaksFor::kOwnHost}));
  if (!reply || !IsDetailWanted(fleet, host, now())) return reply;
  return HttpReply{.body = Dump({{"schema", "walkdown.receipt/1"}, {"detail", true}})};
}

Result<HttpReply> IngestRoutes::PostFiles(const HttpCall& call, std::string_view) const {
  const std::string name = call.Query("name");
  TRY_ASSIGN(std::vector<Observations> sources,
             ReadPosted(call.body, name.empty() ? "posted" : name, settings.Get()->limits.unpacked_body));
  DecodeFlowExports(sources);
  std::vector<SourceReport> reports;
  for (Observations& source : sources) {
    if (!source.report.formats.empty() && IsJobsOutput(source.report)) KeepOnlyJobsLines(source);
    reports.push_back(source.report);
    if (call.query.contains("job")) source.job_id = call.Query("job");
    source.ci_run = call.Query("ci_run");
  }
  std::erase_if(sources, [](const Observations& source) { return source.report.formats.empty(); });
  const std::string own = peers.CallerOf(call).host;
  const Result<Receipt> receipt =
      WriteRecords(*this, {.sources = std::move(sources)},
                   own.empty() ? Shipper{call.Query("host")} : Shipper{own, SpeaksFor::kOwnHost});
  TRY(PlainReply(receipt));
  return HttpReply{.body = Dump({{"schema", "walkdown.files/1"}, {"sources", ArrayOf(reports, SourceJson)}})};
}

}  // namespace walkdown::inline server
