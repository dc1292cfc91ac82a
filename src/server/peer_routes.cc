// What one server passes on to another, compressed with Snappy.
#include "report/json_values.h"
#include "server/peers.h"
#include "server/services.h"
#include "wire/compression.h"

namespace walkdown {
namespace {

// Written anew, a request may be larger than it came.
Result<std::string> PassedBody(Services& services, const HttpCall& call) {
  return Decompress("snappy", call.body, 2 * services.monitor.settings.Get()->limits.unpacked_body);
}

Result<HttpReply> PeerReply(Services& services, const Result<Receipt>& written) {
  const Result<Receipt> receipt = services.monitor.newsroom.TellFlags(written);
  if (!receipt) return std::unexpected(receipt.error());
  return HttpReply{.body = Dump({{"refused", receipt->refused}, {"why", receipt->why}})};
}

}  // namespace

Result<HttpReply> PostPeerSamples(Services& services, const HttpCall& call, std::string_view) {
  Result<std::string> body = PassedBody(services, call);
  const Result<SampleBatch> batch =
      body ? DecodeRemoteWrite(std::move(*body)) : std::unexpected(body.error());
  if (!batch) return std::unexpected(batch.error());
  return PeerReply(services, services.monitor.WriteLabelled(*batch, services.now()));
}

Result<HttpReply> PostPeerLogs(Services& services, const HttpCall& call, std::string_view) {
  const Result<std::string> body = PassedBody(services, call);
  Result<std::vector<LogBatch>> batches = body ? DecodeOtlpLogs(*body) : std::unexpected(body.error());
  if (!batches) return std::unexpected(batches.error());
  return PeerReply(services, services.monitor.records.WriteLogs(std::move(*batches), services.now()));
}

Result<HttpReply> PostPeerDatagrams(Services& services, const HttpCall& call, std::string_view) {
  const Result<std::string> body = PassedBody(services, call);
  const Result<void> received =
      body ? services.peers.ReceivePassed(*body, services.now()) : std::unexpected(body.error());
  if (!received) return std::unexpected(received.error());
  return HttpReply{.body = "{}"};
}

}  // namespace walkdown
