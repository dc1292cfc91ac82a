#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <vector>

#include "base/text.h"
#include "net/http_client.h"

namespace walkdown {

// The servers that a benchmark compares. A refusal is thrown.
class LoopbackServers {
 public:
  // Commas separate the ports.
  explicit LoopbackServers(std::string_view ports) {
    for (const std::string_view port : Split(ports, ','))
      clients_.push_back(
          MakeHttpClient({.url = fmt::format("http://127.0.0.1:{}", port), .timeout = 2min}).value());
  }

  // Gives each the same remote write.
  void Write(const std::string& snappy) const {
    for (const HttpSend& client : clients_) Post(client, "/api/v1/write", snappy, "snappy");
  }

  void PostToFirst(const std::string& target, const std::string& body) const {
    Post(clients_.front(), target, body, "identity");
  }

 private:
  static void Post(const HttpSend& client, const std::string& target, const std::string& body,
                   const std::string& encoding) {
    const HttpResponse answer = client({.path = target,
                                        .post = true,
                                        .body = body,
                                        .headers = {"Content-Type: application/x-protobuf",
                                                    "Content-Encoding: " + encoding, "Expect:"}})
                                    .value();
    if (answer.status >= 300) throw std::runtime_error(answer.body);
  }

  std::vector<HttpSend> clients_;
};

}  // namespace walkdown
