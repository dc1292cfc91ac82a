// Only this file and grpc_client.cc include grpc++. Messages stay bytes, so nothing is generated.
#include "net/grpc_server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include "base/text.h"
#include "net/socket_owner.h"

namespace walkdown::inline net {
namespace {

// Senders try again after UNAVAILABLE, and after none of the others.
grpc::StatusCode CodeFor(int status) {
  switch (status) {
    case 401: return grpc::UNAUTHENTICATED;
    case 403: return grpc::PERMISSION_DENIED;
    case 404: return grpc::UNIMPLEMENTED;
    case 413: return grpc::RESOURCE_EXHAUSTED;
    case 429:
    case 503: return grpc::UNAVAILABLE;
    default: return grpc::INVALID_ARGUMENT;
  }
}

class UnaryCall : public grpc::ServerGenericBidiReactor {
 public:
  UnaryCall(const grpc::GenericCallbackServerContext& context, const HttpHandler& handler,
            const ListenAddress& own)
      : handler_(handler), call_{.method = "POST", .path = context.method()} {
    for (const auto& [name, value] : context.client_metadata())
      call_.headers[{name.begin(), name.end()}].assign(value.begin(), value.end());
    call_.headers["content-type"] = "application/grpc";
    const std::string peer = context.peer();
    call_.peer_port = static_cast<std::uint16_t>(ParseInt(peer.substr(peer.rfind(':') + 1)).value_or(0));
    // "ipv4:127.0.0.1:5555", or "ipv6:" and an address in brackets, which may be escaped.
    const bool own_six = ContainsAny(peer, {"[::1]", "%5B::1%5D"});
    call_.peer_user =
        UserOfPeer({own_six ? "::1" : std::string(Before(After(peer, "ipv4:"), ":")), call_.peer_port}, own);
    if (const std::optional<HttpReply> refusal = handler_.admit(call_).refusal) {
      Finish({CodeFor(refusal->status), refusal->body});
    } else {
      StartRead(&request_);
    }
  }

  void OnReadDone(bool ok) override {
    std::vector<grpc::Slice> slices;
    if (!ok || !request_.Dump(&slices).ok()) {
      Finish({grpc::INVALID_ARGUMENT, "the call has no message, or one over the limit"});
      return;
    }
    for (const grpc::Slice& slice : slices) call_.body.append(slice.begin(), slice.end());
    const HttpReply reply = handler_.answer(call_);
    if (reply.status >= 300) {
      Finish({CodeFor(reply.status), reply.body});
      return;
    }
    const grpc::Slice body(reply.body);
    response_ = grpc::ByteBuffer(&body, 1);
    StartWriteAndFinish(&response_, {}, grpc::Status::OK);
  }

  void OnDone() override { delete this; }

 private:
  const HttpHandler& handler_;
  HttpCall call_;
  grpc::ByteBuffer request_;
  grpc::ByteBuffer response_;
};

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

class Service : public grpc::CallbackGenericService {
 public:
  Service(HttpHandler handler, const ListenAddress& address)
      : handler_(std::move(handler)), ip_(address.ip), port_(address.port) {}

  void Bound(std::uint16_t port) { port_ = port; }

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    return new UnaryCall(*context, handler_, {ip_, port_});
  }

 private:
  HttpHandler handler_;
  std::string ip_;
  std::atomic<std::uint16_t> port_;
};

class RunningServer : public GrpcServer {
 public:
  RunningServer(HttpHandler handler, const ListenAddress& address) : service_(std::move(handler), address) {}

  ~RunningServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + 10s);
  }

  bool Listen(const ListenAddress& address, const std::optional<TlsFiles>& tls, std::size_t largest_message) {
    grpc::SslServerCredentialsOptions secure;
    if (tls) secure.pem_key_cert_pairs.push_back({Contents(tls->key), Contents(tls->certificate)});
    int port = 0;
    grpc::ServerBuilder builder;
    builder.AddListeningPort(ToString(address),
                             tls ? grpc::SslServerCredentials(secure) : grpc::InsecureServerCredentials(),
                             &port);
    // Else a second server would take the same port without a word.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(static_cast<int>(largest_message));
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(HttpLimits{}.bytes_in_flight));
    builder.RegisterCallbackGenericService(&service_);
    server_ = builder.BuildAndStart();
    address_ = {address.ip, static_cast<std::uint16_t>(port)};
    service_.Bound(address_.port);
    return server_ && port != 0;
  }

  ListenAddress address() const override { return address_; }

 private:
  Service service_;
  ListenAddress address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<GrpcServer>> GrpcServer::Start(const ListenAddress& address,
                                                      const std::optional<TlsFiles>& tls,
                                                      std::size_t largest_message, HttpHandler handler) {
  auto server = std::make_unique<RunningServer>(std::move(handler), address);
  if (!server->Listen(address, tls, largest_message))
    return Failure(ErrorKind::kUnreadable,
                   "cannot listen for gRPC: the address is in use, or not this host's", ToString(address));
  return server;
}

}  // namespace walkdown::inline net
