#include "agent/write_receiver.h"

#include "base/text.h"
#include "export/labels/remote_write_labels.h"
#include "net/guard.h"
#include "wire/compression.h"

/// @limits The agent
/// - It takes 256 connections, and answers 503 to more.
/// - An OTLP request takes at most {kLargestOtlpRequest bytes}. A remote write takes
///   {kLargestRemoteWrite bytes}, and {kLargestUnpacked bytes} unpacked. A larger one gets 413, and a series
///   with over {kMostLabels} labels gets 400.

namespace walkdown::inline agent {
namespace {

HttpReply WriteRefusal(const HttpCall&, int status, const std::string& why) {
  return {.status = status, .content_type = "text/plain; charset=utf-8", .body = Printable(why) + "\n"};
}

Admission AdmitWrite(const ListenAddress& address, const std::vector<std::string>& tokens,
                     const HttpCall& call) {
  if (const std::optional<Denial> denial = DenyForeign(call, address, ""))
    return {WriteRefusal(call, denial->status, denial->why)};
  if (call.path != "/api/v1/write" || call.method != "POST")
    return {WriteRefusal(call, 404, "expected a POST to /api/v1/write")};
  // Any user of the node could otherwise make up its readings.
  if (!IsOfOwnUser(call) && !IsAmong(TokenOf(call), tokens))
    return {WriteRefusal(call, 401,
                         "a sender that is not root needs a token from receive.remote_write_token_file")};
  // The answer by which a sender knows to fall back to version 1.0.
  if (call.Header("content-type").contains("io.prometheus.write.v2"))
    return {WriteRefusal(call, 415, "send remote write 1.0: prometheus.WriteRequest")};
  return {.largest_body = kLargestRemoteWrite};
}

HttpReply PassWriteOn(Agent& agent, const HttpCall& call) {
  // Twice vmagent's largest block.
  constexpr std::size_t kLargestUnpacked = std::size_t{16} << 20U;
  const std::string encoding = Lower(call.Header("content-encoding"));
  const Result<std::string> request =
      Decompress(encoding.empty() ? "snappy" : encoding, call.body, kLargestUnpacked);
  const Result<std::vector<EncodedBatch>> encoded_batches =
      IfOk(request, [&] { return WithNodeLabels(*request, *agent.enricher()); });
  if (!encoded_batches)
    return WriteRefusal(call, encoded_batches.error().kind == ErrorKind::kTooLarge ? 413 : 400,
                        ToString(encoded_batches.error()));
  for (const EncodedBatch& encoded_batch : *encoded_batches) agent.outbox()->Relay(encoded_batch);
  return {.status = 204};
}

}  // namespace

HttpHandler WriteReceiver(Agent& agent, const ListenAddress& address) {
  return {.admit = std::bind_front(AdmitWrite, address, agent.machine().config.write_tokens),
          .answer = std::bind_front(PassWriteOn, std::ref(agent)),
          .refuse = WriteRefusal};
}

}  // namespace walkdown::inline agent
