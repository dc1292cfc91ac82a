#include "net/http_client.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <mutex>

#include "base/redact.h"
#include "base/text.h"
#include "net/address.h"

namespace walkdown::inline net {
namespace {

using Headers = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

struct Receiving {
  std::string& body;
  std::size_t limit;
};

using Handle = std::unique_ptr<CURL, void (*)(CURL*)>;

std::string UrlEscaped(std::string_view text) {
  if (text.empty()) return {};
  const std::unique_ptr<char, void (*)(void*)> bytes(
      curl_easy_escape(nullptr, text.begin(), static_cast<int>(text.size())), curl_free);
  return bytes ? bytes.get() : "";
}

std::string Encoded(const std::vector<std::pair<std::string, std::string>>& form) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : form) pairs.push_back(UrlEscaped(name) + "=" + UrlEscaped(value));
  return Join(pairs, "&");
}

// S3 wants the body's hash in a header, which libcurl adds by itself only from version 8.
void SignForS3(CURL* curl, const std::string& region, const std::string& body, Headers& headers) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(body.data()), body.size(), digest.data());
  const std::string header =
      "x-amz-content-sha256: " + Hexadecimal(std::string(digest.begin(), digest.end()));
  headers.reset(curl_slist_append(headers.release(), header.c_str()));
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", region).c_str());
}

std::size_t Receive(const char* bytes, std::size_t size, std::size_t count, void* into) {
  const auto& [body, limit] = *static_cast<Receiving*>(into);
  if (body.size() > limit) return 0;
  body.append(bytes, size * count);
  return size * count;
}

std::unexpected<Error> Explained(CURLcode code, std::string_view reason) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
      return Failure(ErrorKind::kUnreadable, fmt::format("the server cannot be reached: {}", reason));
    case CURLE_PEER_FAILED_VERIFICATION:
      return Failure(
          ErrorKind::kUnreadable,
          fmt::format("its certificate is not trusted: {}. For a private authority, give --ca-file", reason));
    case CURLE_WRITE_ERROR: return Failure(ErrorKind::kTruncated, "the answer is too large");
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2_STREAM: return Failure(ErrorKind::kTruncated, std::string(reason));
    default: return Failure(ErrorKind::kUnreadable, std::string(reason));
  }
}

// A package's libcurl knows only Debian's place for them. The others are RHEL's and SUSE's.
std::string HostsCertificates() {
  std::error_code ignored;
  for (const char* const path :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::filesystem::exists(path, ignored)) return path;
  }
  return {};
}

void SetTls(CURL* curl, const HttpSettings& settings) {
  static const std::string kHostsFile = HostsCertificates();
  if (const std::string& file = settings.ca_file.empty() ? kHostsFile : settings.ca_file; !file.empty())
    curl_easy_setopt(curl, CURLOPT_CAINFO, file.c_str());
  for (auto [option, pem] :
       {std::pair(CURLOPT_CAINFO_BLOB, settings.ca), std::pair(CURLOPT_SSLCERT_BLOB, settings.certificate),
        std::pair(CURLOPT_SSLKEY_BLOB, settings.key)}) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) curl_easy_setopt(curl, option, &blob);
  }
  if (!settings.trust_anyone) return;
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

// libcurl checks a certificate against the URL's host. So the URL gets the certificate's name, and the
// connection and the Host header keep the real address. The result must outlive the request.
Headers SetTlsServerName(CURL* curl, const std::string& url, const std::string& name, Headers& headers) {
  Headers route(nullptr, curl_slist_free_all);
  if (name.empty() || !url.starts_with("https://")) return route;
  const auto bracketed = [](const std::string& host) { return host.contains(':') ? "[" + host + "]" : host; };
  const std::string_view rest = After(url, "://");
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  const std::string_view address = authority.substr(authority.rfind('@') + 1);
  const std::string_view port = After(address.starts_with('[') ? After(address, "]") : address, ":");
  const std::string renamed =
      fmt::format("https://{}{}:{}{}", authority.substr(0, authority.size() - address.size()),
                  bracketed(name), port.empty() ? "443" : port, rest.substr(authority.size()));
  route.reset(curl_slist_append(nullptr, fmt::format("::{}:", bracketed(HostIn(url))).c_str()));
  headers.reset(curl_slist_append(headers.release(), fmt::format("Host: {}", address).c_str()));
  curl_easy_setopt(curl, CURLOPT_URL, renamed.c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, route.get());
  return route;
}

// Idle handles keep their connections open for the next request.
class Client {
 public:
  explicit Client(HttpSettings settings) : settings_(std::move(settings)) {}

  Result<HttpResponse> Send(const HttpRequest& request) {
    Handle handle = Borrow();
    Result<HttpResponse> response = Perform(handle.get(), request);
    curl_easy_reset(handle.get());
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(handle));
    return response;
  }

 private:
  Handle Borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }

  Result<HttpResponse> Perform(CURL* curl, const HttpRequest& request) const {
    constexpr long kConnectSeconds = 10;
    const std::string form = Encoded(request.form);
    const std::string url = settings_.url + request.path +
                            (form.empty() || (request.post && request.body.empty()) ? "" : "?" + form);
    Headers headers(nullptr, curl_slist_free_all);
    for (const std::vector<std::string>* const lines : {&settings_.headers, &request.headers}) {
      for (const std::string& line : *lines)
        headers.reset(curl_slist_append(headers.release(), line.c_str()));
    }
    if (!settings_.s3_region.empty()) SignForS3(curl, settings_.s3_region, request.body, headers);
    HttpResponse response;
    Receiving receiving{response.body, settings_.largest_answer};
    std::array<char, CURL_ERROR_SIZE> reason{};
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    const Headers route = SetTlsServerName(curl, url, settings_.tls_server_name, headers);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "walkdown");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(settings_.timeout / 1ms));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiving);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
    if (const std::string& body = request.body.empty() ? form : request.body; request.post) {
      curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.c_str());
    }
    // A proxy's loopback is not this host's.
    if (IsLoopbackHost(HostIn(url))) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (!request.method.empty()) curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    SetTls(curl, settings_);
    if (!settings_.user.empty()) {
      curl_easy_setopt(curl, CURLOPT_USERNAME, settings_.user.c_str());
      curl_easy_setopt(curl, CURLOPT_PASSWORD, settings_.password.c_str());
    }
    if (CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
      curl_off_t connected_after = 0;
      curl_easy_getinfo(curl, CURLINFO_PRETRANSFER_TIME_T, &connected_after);
      if (code == CURLE_OPERATION_TIMEDOUT && connected_after == 0) code = CURLE_COULDNT_CONNECT;
      return Explained(code, Redact(reason.front() == '\0' ? curl_easy_strerror(code) : reason.data()));
    }
    long status = 0;
    curl_off_t seconds = 0;
    const char* location = nullptr;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    response.status = static_cast<int>(status);
    if (seconds > 0) response.retry_after = FromSeconds(static_cast<double>(seconds));
    if (curl_header* date = nullptr;
        curl_easy_header(curl, "Date", 0, CURLH_HEADER, -1, &date) == CURLHE_OK) {
      if (const std::time_t unix_seconds = curl_getdate(date->value, nullptr); unix_seconds > 0)
        response.date = FromUnixSeconds(static_cast<double>(unix_seconds));
    }
    if (const char* type = nullptr;
        curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type) == CURLE_OK && type != nullptr)
      response.content_type = type;
    if (location != nullptr) response.location = WithoutCredentials(location);
    return response;
  }

  HttpSettings settings_;

  std::mutex mutex_;
  std::vector<Handle> idle_;
};

}  // namespace

Result<HttpSend> MakeHttpClient(HttpSettings settings) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK) return Failure(ErrorKind::kUnreadable, curl_easy_strerror(kStarted));
  for (const std::string& header : settings.headers) {
    const bool breaks = std::ranges::any_of(header, [](char c) { return c >= 0 && c < ' '; });
    // The value may be a secret, and stays out of the message.
    if (breaks || !header.contains(':'))
      return Failure(ErrorKind::kUsage, fmt::format(R"(the header "{}" must be 'Name: value', on one line)",
                                                    Excerpt(Before(Before(header, ":"), " "), 30)));
  }
  if (settings.url.find_first_of("?#") != std::string::npos)
    return Failure(ErrorKind::kUsage, "give the server's address and any path prefix, without '?' or '#'",
                   std::string(Before(WithoutCredentials(settings.url), "?")));
  while (settings.url.ends_with('/')) settings.url.pop_back();
  const auto client = std::make_shared<Client>(std::move(settings));
  return [client](const HttpRequest& request) { return client->Send(request); };
}

std::string UrlPath(std::string_view path) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : Split(path, '/')) pieces.push_back(UrlEscaped(piece));
  return Join(pieces, "/");
}

std::string WithoutCredentials(std::string_view url) {
  const std::size_t at = url.rfind('@');
  if (at == std::string_view::npos) return Redact(url);
  return Redact(fmt::format("{}{}",
                            url.substr(0, at).contains("://") ? url.substr(0, url.find("://") + 3) : "",
                            url.substr(at + 1)));
}

}  // namespace walkdown::inline net
