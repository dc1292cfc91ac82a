#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "net/address.h"

namespace walkdown::inline net {

struct HttpCall {
  std::string method;
  std::string path;  // Decoded, as is the query.
  std::map<std::string, std::string, std::less<>> query;
  std::map<std::string, std::string, std::less<>> headers;  // Named in lower case.
  std::string body;
  std::uint16_t peer_port = 0;
  std::optional<std::uint32_t> peer_user;  // Known for a caller on loopback.

  // Each is empty when absent.
  std::string Query(std::string_view name) const;
  std::string Header(std::string_view name) const;
};

// Fills in the path and the query.
HttpCall CallTo(std::string method, std::string_view target, std::string body = {});

struct HttpReply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

// What is decided from the headers, before any of the body is read.
struct Admission {
  std::optional<HttpReply> refusal;
  std::size_t largest_body = 0;
  bool slow = false;  // It may take seconds, and so waits in a short queue of its own.
  // Another server waits for it. It has threads of its own, or two servers could each wait for the other.
  bool relayed = false;
  // A person's order, which no other request may crowd out. Its body must be small.
  bool order = false;
};

// Any thread may call these.
struct HttpHandler {
  std::function<Admission(const HttpCall&)> admit;
  std::function<HttpReply(const HttpCall&)> answer;
  // For the server's own refusals.
  std::function<HttpReply(const HttpCall&, int status, const std::string& why)> refuse;
};

struct TlsFiles {
  std::string certificate;  // PEM, with its chain.
  std::string key;
};

struct HttpLimits {
  std::size_t connections = 4096;
  // For the slow requests, and again for the others. One body may be larger, while it is the only one.
  std::size_t bytes_in_flight = std::size_t{256} << 20U;
  // A body that has sent nothing for this long, or has taken twenty times that, gives up its room to another.
  Duration stall = 500ms;
  Duration idle = 2min;
  Duration body = 5min;
};

class HttpServer {
 public:
  // Binds, and starts its threads.
  static Result<std::unique_ptr<HttpServer>> Start(const ListenAddress& address,
                                                   const std::optional<TlsFiles>& tls,
                                                   const HttpLimits& limits, HttpHandler handler);

  HttpServer() = default;
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Takes no more requests, and waits up to ten seconds for those under way.
  virtual ~HttpServer() = default;

  virtual ListenAddress address() const = 0;
  // For connections from now on.
  virtual Result<void> UseCertificate(const TlsFiles& tls) = 0;
};

}  // namespace walkdown::inline net
