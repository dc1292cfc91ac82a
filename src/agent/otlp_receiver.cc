#include "agent/otlp_receiver.h"

#include <nlohmann/json.hpp>

#include <array>

#include "base/text.h"
#include "collect/fabric/tcp_sockets.h"
#include "collect/job/process_context.h"
#include "export/encode/otlp_packer.h"
#include "net/guard.h"
#include "wire/compression.h"
#include "wire/otlp.h"

namespace walkdown::inline agent {
namespace {

struct Service {
  std::string_view path;
  std::string_view method;
  OtlpSignal signal;
  BatchKind kind;
};

constexpr auto kServices = std::to_array<Service>({
    {"/v1/metrics", "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export", OtlpSignal::kMetrics,
     BatchKind::kRelayedMetrics},
    {"/v1/logs", "/opentelemetry.proto.collector.logs.v1.LogsService/Export", OtlpSignal::kLogs,
     BatchKind::kRelayedLogs},
    {"/v1/traces", "/opentelemetry.proto.collector.trace.v1.TraceService/Export", OtlpSignal::kTraces,
     BatchKind::kRelayedTraces},
});

const Service* ServiceOf(const HttpCall& call) {
  const auto* const found = std::ranges::find_if(kServices, [&](const Service& service) {
    return call.path == service.path || call.path == service.method;
  });
  return found == kServices.end() ? nullptr : found;
}

bool IsJson(const HttpCall& call) { return call.Header("content-type").starts_with("application/json"); }

HttpReply Refusal(const HttpCall& call, int status, const std::string& why) {
  if (IsJson(call)) return {.status = status, .body = nlohmann::json{{"message", Printable(why)}}.dump()};
  const bool grpc = call.Header("content-type").starts_with("application/grpc");
  return {.status = status,
          .content_type = "application/x-protobuf",
          .body = grpc ? Printable(why) : OtlpFailure(Printable(why))};
}

}  // namespace

// The process may be younger than the last look at /proc, so it is read now.
LabelList OtlpReceiver::ContextOf(std::uint16_t peer_port) const {
  const AgentConfig& config = agent_.machine().config;
  LabelList labels{{"host.name", config.hostname}};
  const std::optional<int> pid = CallerOf(agent_.machine(), peer_port, port_);
  if (!pid) return labels;
  HostFs fs(config.root);
  ProcessReading reading = ReadProcess(fs, *pid, config.environment);
  if (!reading.container_id.empty()) NameContainer(fs, reading.container_id, reading.process.context);
  const SharedEnricher enricher = agent_.enricher();
  const LocalProcess* const known = enricher->node().Process(*pid);
  const LabelSet context = LabelSet().With(known == nullptr ? reading.process.context : known->context);
  labels.insert(labels.end(), context.labels().begin(), context.labels().end());
  std::vector<std::string> gpus;
  for (const LocalGpu& gpu : enricher->node().gpus) {
    if (gpu.users && std::ranges::count(*gpu.users, GpuUser{*pid, true}) > 0) gpus.push_back(gpu.ref.name);
  }
  if (gpus.size() == 1) labels.emplace_back("gpu_uuid", gpus.front());
  return labels;
}

HttpReply OtlpReceiver::Answer(const HttpCall& call) {
  const Service& service = *ServiceOf(call);
  Result<std::string> request =
      Decompress(Lower(call.Header("content-encoding")), call.body, kLargestOtlpRequest);
  if (request && IsJson(call)) request = OtlpFromJson(service.signal, *request);
  LabelList context = ContextOf(call.peer_port);
  if (service.signal != OtlpSignal::kTraces) context.emplace_back(kOfUserAttribute, "true");
  const Result<EncodedBatch> encoded_batch =
      IfOk(request, [&] { return WithContext(service.kind, *request, context); });
  if (!encoded_batch)
    return Refusal(call, encoded_batch.error().kind == ErrorKind::kTooLarge ? 413 : 400,
                   ToString(encoded_batch.error()));
  if (agent_.outbox() == nullptr || !agent_.outbox()->Relay(*encoded_batch))
    return Refusal(call, 400, "no destination under `push` takes this: add walkdown, otlp_http or otlp_grpc");
  return IsJson(call) ? HttpReply{.body = "{}"} : HttpReply{.content_type = "application/x-protobuf"};
}

HttpHandler OtlpReceiver::Handler() {
  return {.admit = [this](const HttpCall& call) -> Admission {
            if (const std::optional<Denial> denial = DenyForeign(call, address_, ""))
              return {Refusal(call, denial->status, denial->why)};
            if (ServiceOf(call) == nullptr || call.method != "POST")
              return {Refusal(call, 404, "expected a POST to /v1/metrics, /v1/logs or /v1/traces")};
            return {.largest_body = kLargestOtlpRequest};
          },
          .answer = [this](const HttpCall& call) { return Answer(call); },
          .refuse = Refusal};
}

}  // namespace walkdown::inline agent
