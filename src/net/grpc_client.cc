#include "net/grpc_client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "base/disk.h"
#include "base/text.h"
#include "net/address.h"

namespace walkdown::inline net {
namespace {

// OTLP says after which codes to try again.
int StatusFor(grpc::StatusCode code) {
  switch (code) {
    case grpc::OK: return 200;
    case grpc::UNAUTHENTICATED: return 401;
    case grpc::PERMISSION_DENIED: return 403;
    case grpc::UNIMPLEMENTED: return 404;
    case grpc::RESOURCE_EXHAUSTED: return 413;
    case grpc::CANCELLED:
    case grpc::DEADLINE_EXCEEDED:
    case grpc::ABORTED:
    case grpc::OUT_OF_RANGE:
    case grpc::DATA_LOSS:
    case grpc::UNAVAILABLE: return 503;
    default: return 400;
  }
}

HttpResponse Call(grpc::GenericStub& stub, const HttpSettings& settings, const HttpRequest& request) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + settings.timeout);
  for (const std::string& header : settings.headers)
    context.AddMetadata(Lower(Before(header, ":")), std::string(Trim(After(header, ":"))));
  const grpc::Slice body(request.body);
  grpc::CompletionQueue queue;
  grpc::ByteBuffer answer;
  grpc::Status status;
  const auto call = stub.PrepareUnaryCall(&context, request.path, grpc::ByteBuffer(&body, 1), &queue);
  call->StartCall();
  call->Finish(&answer, &status, &status);
  void* tag = nullptr;
  bool finished = false;
  queue.Next(&tag, &finished);
  queue.Shutdown();
  queue.Next(&tag, &finished);

  HttpResponse response{.status = StatusFor(status.error_code()), .body = status.error_message()};
  if (std::vector<grpc::Slice> slices; status.ok() && answer.Dump(&slices).ok()) {
    for (const grpc::Slice& slice : slices) response.body.append(slice.begin(), slice.end());
  }
  return response;
}

}  // namespace

Result<HttpSend> MakeGrpcClient(const HttpSettings& settings) {
  constexpr int kLongestBackoffMilliseconds = 5000;
  TRY_ASSIGN(const std::string authority,
             settings.ca_file.empty() ? std::string() : ReadWholeFile(settings.ca_file));
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kLongestBackoffMilliseconds);
  const bool local = settings.url.starts_with("unix:");
  if (local || IsLoopbackHost(HostIn(settings.url))) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = std::make_shared<grpc::GenericStub>(grpc::CreateCustomChannel(
      local ? settings.url : std::string(Before(After(settings.url, "://"), "/")),
      settings.url.starts_with("https://") ? grpc::SslCredentials({.pem_root_certs = authority})
                                           : grpc::InsecureChannelCredentials(),
      arguments));
  return [stub, settings](const HttpRequest& request) { return Call(*stub, settings, request); };
}

}  // namespace walkdown::inline net
