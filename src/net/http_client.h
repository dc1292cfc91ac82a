#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace walkdown::inline net {

struct HttpSettings {
  std::string url;                   // Each request's path is added to it.
  std::vector<std::string> headers;  // "Name: value"
  std::string user;
  std::string password;
  std::string ca_file;
  Duration timeout = 60s;
  std::size_t largest_answer = std::size_t{512} << 20U;
  std::string ca;  // These three are PEM.
  std::string certificate;
  std::string key;
  bool trust_anyone = false;
  std::string s3_region;  // With one, the user and the password are an access key, and sign each request.
  std::string tls_server_name;  // The name that its certificate must have, in place of the URL's host.

  bool operator==(const HttpSettings&) const = default;
};

struct HttpRequest {
  std::string path;
  std::vector<std::pair<std::string, std::string>> form;
  bool post = false;
  std::string body;  // Posted in place of the form, which then goes in the URL.
  std::vector<std::string> headers;
  std::string method;  // In place of GET or POST.
};

struct HttpResponse {
  int status = 0;
  std::string body;
  std::string location;
  std::optional<Duration> retry_after;
  std::optional<Time> date;  // By the server's clock, in whole seconds.
  std::string content_type;
};

// May be called from several threads. It fails with kTruncated where another try may do better, and else with
// kUnreadable.
using HttpSend = std::function<Result<HttpResponse>(const HttpRequest&)>;

// Follows no redirect, so that credentials go only where they were meant to.
Result<HttpSend> MakeHttpClient(HttpSettings settings);

// A decoded path as it goes into a URL.
std::string UrlPath(std::string_view path);

// The URL without its user and password, for messages.
std::string WithoutCredentials(std::string_view url);

}  // namespace walkdown::inline net
