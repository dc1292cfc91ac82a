#include "net/address.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <memory>

#include "base/text.h"

namespace walkdown::inline net {
namespace {

bool IsIp(const std::string& text) {
  std::array<char, 16> bytes{};
  return inet_pton(text.contains(':') ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) == 1;
}

}  // namespace

bool ListenAddress::IsLoopback() const { return IsLoopbackHost(ip); }

Result<ListenAddress> ParseListenAddress(std::string_view text) {
  constexpr int kLastPort = 65535;
  const std::size_t colon = text.rfind(':');
  const int port = colon == std::string_view::npos ? -1 : ParseInt(text.substr(colon + 1)).value_or(-1);
  std::string ip(text.substr(0, colon));
  if (ip.starts_with('[') && ip.ends_with(']')) ip = ip.substr(1, ip.size() - 2);
  if (ip.empty()) ip = "0.0.0.0";
  if (ip == "localhost") ip = "127.0.0.1";
  if (port < 0 || port > kLastPort || !IsIp(ip))
    return Failure(ErrorKind::kUsage,
                   fmt::format(R"(expected an IP address and a port, such as 127.0.0.1:9476, found "{}")",
                               Excerpt(text)));
  return ListenAddress{ip, static_cast<std::uint16_t>(port)};
}

std::string ToString(const ListenAddress& address) {
  return address.ip.contains(':') ? fmt::format("[{}]:{}", address.ip, address.port)
                                  : fmt::format("{}:{}", address.ip, address.port);
}

std::string HostIn(std::string_view url_or_authority) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  char* found = nullptr;
  if (curl_url_set(url.get(), CURLUPART_URL, std::string(url_or_authority).c_str(),
                   CURLU_DEFAULT_SCHEME | CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK ||
      curl_url_get(url.get(), CURLUPART_HOST, &found, 0) != CURLUE_OK)
    return {};
  const std::unique_ptr<char, decltype(&curl_free)> owned(found, curl_free);
  const std::string_view host = found;
  return Lower(host.starts_with('[') ? Before(host.substr(1), "]") : host);
}

bool IsHttpUrl(std::string_view url) {
  return (url.starts_with("http://") || url.starts_with("https://")) && !HostIn(url).empty();
}

bool IsLoopbackHost(std::string_view host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && IsIp(std::string(host)));
}

}  // namespace walkdown::inline net
