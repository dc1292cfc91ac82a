// What one server passes on to another, compressed with Snappy.
#include "report/json_values.h"
#include "server/cluster/peers.h"
#include "server/routes/route_groups.h"
#include "wire/compression.h"

namespace walkdown::inline server {
namespace {

// Written anew, a request may be larger than it came.
Result<std::string> PassedBody(const PeerRoutes& routes, const HttpCall& call) {
  return Decompress("snappy", call.body, 2 * routes.settings.Get()->limits.unpacked_body);
}

Result<HttpReply> PeerReply(const PeerRoutes& routes, const Result<Receipt>& written) {
  TRY_ASSIGN(const Receipt receipt, routes.replicator.TellFlags(written));
  return HttpReply{.body = Dump({{"refused", receipt.refused}, {"why", receipt.why}})};
}

}  // namespace

Result<HttpReply> PeerRoutes::PostPeerSamples(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(std::string body, PassedBody(*this, call));
  TRY_ASSIGN(const SampleBatch batch, DecodeRemoteWrite(std::move(body)));
  return PeerReply(*this, write_samples(batch));
}

Result<HttpReply> PeerRoutes::PostPeerLogs(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string body, PassedBody(*this, call));
  TRY_ASSIGN(std::vector<LogBatch> batches, DecodeOtlpLogs(body));
  return PeerReply(*this, records.WriteLogs(std::move(batches), now()));
}

Result<HttpReply> PeerRoutes::PostPeerDatagrams(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(const std::string body, PassedBody(*this, call));
  TRY(peers.ReceivePassed(body, now()));
  return HttpReply{.body = "{}"};
}

}  // namespace walkdown::inline server
