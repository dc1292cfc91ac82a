// The only file that includes Beast. One thread does all the waiting, and two pools run the handlers.
#include "net/http_server.h"

#include <fmt/format.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <mutex>
#include <set>
#include <thread>

#include <array>
#include "base/text.h"
#include "net/socket_owner.h"

/// @limits The server's requests
/// - Headers take at most {kLongestHeaders bytes}. A request with more is refused.
/// - A client has {kFirstRequest} to begin its first request, two idle minutes between requests, and five
///   minutes for a body. Its connection is then closed.
/// - Bodies in flight take at most 256 MiB for uploads, and 256 MiB for the rest. Beyond that, a body that
///   has stalled for 0.5 s or taken 10 s is closed. If there is none, the new request gets 429. Orders have
///   room and threads of their own.
/// - At most {kMostSlowCalls} questions wait. More get 429.

namespace walkdown::inline net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using Failed = boost::system::error_code;
using Parser = http::request_parser<http::string_body>;

constexpr std::uint32_t kLongestHeaders = 16384;
constexpr std::size_t kMostSlowCalls = 16;

Result<std::shared_ptr<asio::ssl::context>> LoadCertificate(const TlsFiles& tls) {
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  Failed failed;
  if (context->use_certificate_chain_file(tls.certificate, failed))
    return Failure(ErrorKind::kUsage, "cannot be used as a certificate: " + failed.message(),
                   tls.certificate);
  if (context->use_private_key_file(tls.key, asio::ssl::context::pem, failed))
    return Failure(ErrorKind::kUsage, "cannot be used as that certificate's key: " + failed.message(),
                   tls.key);
  return context;
}

// A socket, with or without TLS, that is closed when its deadline passes.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, std::shared_ptr<asio::ssl::context> tls)
      : socket_(std::move(socket)), deadline_(socket_.get_executor()), context_(std::move(tls)) {
    if (context_) tls_.emplace(socket_, *context_);
    const auto address = [](const tcp::endpoint& end) {
      return ListenAddress{end.address().to_string(), end.port()};
    };
    Failed ignored;
    const ListenAddress peer = address(socket_.remote_endpoint(ignored));
    peer_port = peer.port;
    peer_user = UserOfPeer(peer, address(socket_.local_endpoint(ignored)));
  }

  void ExpireAfter(Duration patience) {
    deadline_.expires_after(patience);
    deadline_.async_wait([weak = weak_from_this()](Failed cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->Close();
    });
  }

  void Close() {
    Failed ignored;
    std::ignore = socket_.close(ignored);
  }

  awaitable<void> Greet() {
    if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
  }

  awaitable<void> Fill() {
    const asio::mutable_buffer space = buffer.prepare(busy ? 65536 : 4096);
    // g++ 12 evaluates both arms of a conditional inside a co_await, so it is made beforehand.
    awaitable<std::size_t> reading = tls_ ? tls_->async_read_some(space, asio::use_awaitable)
                                          : socket_.async_read_some(space, asio::use_awaitable);
    const std::size_t size = co_await std::move(reading);
    buffer.commit(size);
    heard = std::chrono::steady_clock::now();
  }

  awaitable<void> Write(std::string_view bytes) {
    const asio::const_buffer all(bytes.begin(), bytes.size());
    awaitable<std::size_t> writing = tls_ ? asio::async_write(*tls_, all, asio::use_awaitable)
                                          : asio::async_write(socket_, all, asio::use_awaitable);
    co_await std::move(writing);
  }

  boost::beast::flat_buffer buffer;
  bool busy = false;           // A request has begun.
  std::size_t body_bytes = 0;  // Its share of those in flight.
  bool slow = false;           // Whose those are.
  std::optional<std::chrono::steady_clock::time_point> receiving_since;
  std::chrono::steady_clock::time_point heard;
  std::uint16_t peer_port = 0;
  std::optional<std::uint32_t> peer_user;

 private:
  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::shared_ptr<asio::ssl::context> context_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
};

// Gives the parser what is buffered. False when it needs more.
bool Feed(Parser& parser, Connection& connection, Failed& failed) {
  if (connection.buffer.size() == 0) return false;
  connection.buffer.consume(parser.put(connection.buffer.data(), failed));
  if (failed != http::error::need_more) return true;
  failed = {};
  return false;
}

HttpCall CallOf(const Parser& parser) {
  const auto& request = parser.get();
  HttpCall call = CallTo(request.method_string(), std::string(request.target()));
  for (const auto& field : request) call.headers[Lower(std::string(field.name_string()))] = field.value();
  return call;
}

std::string HeadOf(const HttpReply& reply, bool keep_alive) {
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\nX-Content-Type-Options: nosniff\r\nConnection: {}\r\n", reply.status,
                  std::string(http::obsolete_reason(static_cast<http::status>(reply.status))),
                  keep_alive ? "keep-alive" : "close");
  head += FormatTime("Date: %a, %d %b %Y %H:%M:%S GMT\r\n",
                     std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  if (reply.status != 204)
    head += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", reply.content_type, reply.body.size());
  for (const auto& [name, value] : reply.headers) head += fmt::format("{}: {}\r\n", name, Printable(value));
  return head + "\r\n";
}

class BeastServer : public HttpServer {
 public:
  BeastServer(const HttpLimits& limits, HttpHandler handler)
      : limits_(limits), handler_(std::move(handler)) {}

  ~BeastServer() override {
    try {
      Drain();
    } catch (const std::exception&) {
      // Its threads still run, and would use what is being destroyed.
      std::abort();
    }
  }

  void Drain() {
    constexpr Duration kLongestDrain = 10s;
    asio::post(io_, [this, kLongestDrain] {
      Failed ignored;
      std::ignore = acceptor_.close(ignored);
      for (Connection* const connection : connections_)
        connection->busy ? connection->ExpireAfter(kLongestDrain) : connection->Close();
    });
    if (thread_.joinable()) thread_.join();
    if (quick_) quick_->join();
    if (slow_) slow_->join();
    if (relayed_) relayed_->join();
    if (orders_) orders_->join();
  }

  Result<void> Listen(const ListenAddress& address) {
    try {
      acceptor_ = tcp::acceptor(io_, tcp::endpoint(asio::ip::make_address(address.ip), address.port));
      address_ = {address.ip, acceptor_.local_endpoint().port()};
    } catch (const boost::system::system_error& failure) {
      return Failure(ErrorKind::kUnreadable, "cannot listen: " + failure.code().message(), ToString(address));
    }
    quick_.emplace(4);
    slow_.emplace(2);
    asio::co_spawn(io_, Accept(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
    return {};
  }

  ListenAddress address() const override { return address_; }

  Result<void> UseCertificate(const TlsFiles& tls) override {
    TRY_ASSIGN(auto context, LoadCertificate(tls));
    const std::scoped_lock lock(tls_mutex_);
    tls_ = std::move(context);
    return {};
  }

 private:
  std::shared_ptr<asio::ssl::context> Certificate() {
    const std::scoped_lock lock(tls_mutex_);
    return tls_;
  }

  awaitable<void> Accept() {
    // Those just over the limit are told so. A flood is not worth an answer.
    constexpr std::size_t kRefusedAtOnce = 64;
    while (acceptor_.is_open()) {
      Failed failed;
      tcp::socket socket(io_);
      co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, failed));
      if (failed) {
        asio::steady_timer pause(io_, 20ms);  // Out of descriptors, most likely.
        co_await pause.async_wait(asio::use_awaitable);
      } else if (connections_.size() < limits_.connections + kRefusedAtOnce && acceptor_.is_open()) {
        std::ignore = socket.set_option(tcp::no_delay(true), failed);
        auto connection = std::make_shared<Connection>(std::move(socket), Certificate());
        connections_.insert(connection.get());
        asio::co_spawn(io_, Serve(*connection), [this, connection](const std::exception_ptr&) {
          Release(*connection);
          connections_.erase(connection.get());
        });
      }
    }
  }

  awaitable<void> Serve(Connection& connection) {
    constexpr Duration kFirstRequest = 10s;
    connection.ExpireAfter(kFirstRequest);
    co_await connection.Greet();
    while (true) {
      Parser parser;
      HttpCall call;
      HttpReply reply;
      co_await Receive(connection, parser, call, reply);
      Release(connection);
      const bool keep_alive = parser.is_done() && parser.get().keep_alive() && acceptor_.is_open() &&
                              connections_.size() <= limits_.connections;
      connection.ExpireAfter(acceptor_.is_open() ? limits_.body : kFirstRequest);
      const std::string head = HeadOf(reply, keep_alive);
      co_await connection.Write(head);
      if (call.method != "HEAD") co_await connection.Write(reply.body);
      connection.busy = false;
      if (!parser.is_done()) co_await Linger(connection);
      if (!keep_alive || !acceptor_.is_open()) co_return;
      connection.buffer.shrink_to_fit();
      connection.ExpireAfter(limits_.idle);
    }
  }

  // Closing with the body unread would reset the connection, and the client might never see why it was
  // refused.
  static awaitable<void> Linger(Connection& connection) {
    connection.ExpireAfter(2s);
    while (true) {
      connection.buffer.clear();
      co_await connection.Fill();
    }
  }

  awaitable<void> Receive(Connection& connection, Parser& parser, HttpCall& call, HttpReply& reply) {
    parser.header_limit(kLongestHeaders);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    Failed failed;
    while (!parser.is_header_done() && !failed) {
      if (!Feed(parser, connection, failed)) co_await connection.Fill();
    }
    Admission admission;
    if (!failed) {
      connection.busy = true;
      call = CallOf(parser);
      call.peer_port = connection.peer_port;
      call.peer_user = connection.peer_user;
      admission = handler_.admit(call);
      connection.slow = admission.slow;
      connection.receiving_since = std::chrono::steady_clock::now();
      connection.ExpireAfter(limits_.body);
    }
    std::optional<HttpReply>& refusal = admission.refusal;
    if (!failed && !refusal) refusal = RefuseByHead(call, admission, parser.content_length().value_or(0));
    if (!failed && !refusal && call.Header("expect") == "100-continue")
      co_await connection.Write("HTTP/1.1 100 Continue\r\n\r\n");
    while (!parser.is_done() && !failed && !refusal) {
      if (!Feed(parser, connection, failed)) co_await connection.Fill();
      refusal = Reserve(connection, call, admission,
                        parser.get().body().size() + (parser.chunked() ? connection.buffer.size() : 0));
    }
    connection.receiving_since.reset();
    if (failed)
      refusal = handler_.refuse(call, failed == http::error::header_limit ? 431 : 400,
                                "not valid HTTP: " + failed.message());
    if (!refusal && admission.slow && slow_calls_ >= kMostSlowCalls)
      refusal = handler_.refuse(call, 429, "too many questions are waiting");
    if (refusal) {
      reply = std::move(*refusal);
      co_return;
    }
    call.body = std::move(parser.get().body());
    slow_calls_ += admission.slow ? 1 : 0;
    asio::thread_pool& pool = PoolFor(admission);
    co_await asio::co_spawn(pool, Answer(call, reply), asio::use_awaitable);
    slow_calls_ -= admission.slow ? 1 : 0;
  }

  asio::thread_pool& PoolFor(const Admission& admission) {
    if (admission.order) return orders_ ? *orders_ : orders_.emplace(4);
    if (admission.slow || !admission.relayed) return admission.slow ? *slow_ : *quick_;
    return relayed_ ? *relayed_ : relayed_.emplace(4);
  }

  std::optional<HttpReply> RefuseBySize(const HttpCall& call, const Admission& admission,
                                        std::size_t bytes) const {
    if (bytes <= admission.largest_body) return std::nullopt;
    return handler_.refuse(call, 413,
                           fmt::format("the body is larger than {} bytes", admission.largest_body));
  }

  std::optional<HttpReply> RefuseByHead(const HttpCall& call, const Admission& admission,
                                        std::size_t declared) const {
    if (connections_.size() <= limits_.connections || admission.order)
      return RefuseBySize(call, admission, declared);
    return handler_.refuse(call, 503, fmt::format("there are more than {} connections", limits_.connections));
  }

  std::size_t& InFlight(const Connection& connection) { return in_flight_.at(connection.slow ? 1 : 0); }

  void Release(Connection& connection) { InFlight(connection) -= std::exchange(connection.body_bytes, 0); }

  // Closes the stalled connection that holds the most of the same room. False when there is none.
  bool CloseStalled(const Connection& wanting) {
    const auto now = std::chrono::steady_clock::now();
    Connection* largest = nullptr;
    for (Connection* const other : connections_) {
      if (other == &wanting || other->slow != wanting.slow || !other->receiving_since) continue;
      const bool stalled =
          now - other->heard >= limits_.stall || now - *other->receiving_since >= 20 * limits_.stall;
      if (stalled && other->body_bytes > (largest == nullptr ? 0 : largest->body_bytes)) largest = other;
    }
    if (largest == nullptr) return false;
    largest->Close();
    Release(*largest);
    return true;
  }

  // Raises the connection's share of memory to the bytes that have come, or says why not. What a request only
  // declares takes no room.
  std::optional<HttpReply> Reserve(Connection& connection, const HttpCall& call, const Admission& admission,
                                   std::size_t bytes) {
    if (bytes > admission.largest_body) return RefuseBySize(call, admission, bytes);
    if (admission.order || bytes <= connection.body_bytes) return std::nullopt;
    const auto others = [&] { return InFlight(connection) - connection.body_bytes; };
    while (others() > 0 && others() + bytes > limits_.bytes_in_flight) {
      if (!CloseStalled(connection)) return handler_.refuse(call, 429, "too much is being received at once");
    }
    InFlight(connection) = others() + bytes;
    connection.body_bytes = bytes;
    return std::nullopt;
  }

  awaitable<void> Answer(const HttpCall& call, HttpReply& reply) const {
    try {
      reply = handler_.answer(call);
    } catch (const std::bad_alloc&) {
      reply = handler_.refuse(call, 503, "the server is out of memory");
    } catch (const std::exception& failure) {
      reply = handler_.refuse(call, 500, fmt::format("a bug in walkdown: {}", failure.what()));
    }
    co_return;
  }

  HttpLimits limits_;
  HttpHandler handler_;
  ListenAddress address_;
  std::mutex tls_mutex_;
  std::shared_ptr<asio::ssl::context> tls_;
  // Only the waiting thread touches these three.
  std::set<Connection*> connections_;
  std::array<std::size_t, 2> in_flight_{};  // Of quick requests, and of slow ones.
  std::size_t slow_calls_ = 0;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  std::optional<asio::thread_pool> quick_;
  std::optional<asio::thread_pool> slow_;
  std::optional<asio::thread_pool> relayed_;  // Most servers never need these two.
  std::optional<asio::thread_pool> orders_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::Start(const ListenAddress& address,
                                                      const std::optional<TlsFiles>& tls,
                                                      const HttpLimits& limits, HttpHandler handler) {
  auto server = std::make_unique<BeastServer>(limits, std::move(handler));
  Result<void> started = tls ? server->UseCertificate(*tls) : Result<void>();
  if (started) started = server->Listen(address);
  TRY(started);
  return server;
}

}  // namespace walkdown::inline net
