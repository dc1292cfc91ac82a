#include "config/service_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"

namespace walkdown::inline config {

using Node = YAML::Node;

std::string ServiceFields::PathAt(const Node& node) {
  const std::string path = Scalar(node);
  return path.starts_with('/') ? path : folder_ + path;
}

YamlFields::Reader ServiceFields::Path(std::string& into) {
  return [this, &into](const Node& node) { NoteDefault(std::exchange(into, PathAt(node))); };
}

YamlFields::Reader ServiceFields::Url(std::string& into) {
  return [this, &into](const Node& node) {
    into = Scalar(node);
    if (!IsHttpUrl(into)) Fail(node, "expected a URL that starts with http:// or https://");
  };
}

std::vector<std::string> ServiceFields::SecretsAt(const Node& node) {
  const std::string text = Checked(node, read_(PathAt(node)));
  const std::vector<std::string_view> words = Words(text);
  if (words.empty()) Fail(node, PathAt(node) + " holds no token");
  return {words.begin(), words.end()};
}

YamlFields::Reader ServiceFields::Secrets(std::vector<std::string>& into) {
  return [this, &into](const Node& node) {
    constexpr std::size_t kShortestToken = 16;
    into = SecretsAt(node);
    if (std::ranges::any_of(into, [](const std::string& token) { return token.size() < kShortestToken; }))
      Fail(node, fmt::format("{} holds a token of under {} characters", PathAt(node), kShortestToken));
  };
}

YamlFields::Reader ServiceFields::Tls(std::optional<TlsFiles>& into) {
  return [this, &into](const Node& node) {
    TlsFiles& tls = into.emplace();
    ReadMap(node, {{"certificate", Path(tls.certificate)}, {"key", Path(tls.key)}});
    if (tls.certificate.empty() || tls.key.empty()) Fail(node, "expected both a certificate and a key");
  };
}

YamlFields::Table ServiceFields::ClientFields(HttpSettings& http) {
  const auto bearer = [this, &http](const Node& node) {
    if (const std::vector<std::string> tokens = SecretsAt(node); !tokens.empty())
      http.headers.push_back("Authorization: Bearer " + tokens.front());
  };
  http.timeout = 10s;
  return {{"token_file", bearer}, {"ca_file", Path(http.ca_file)}, {"timeout", Length(http.timeout)}};
}

void ServiceFields::ReadClient(const Node& node, HttpSettings& http, const Table& more) {
  YamlFields::Table table = ClientFields(http);
  table.insert(table.end(), more.begin(), more.end());
  table.emplace_back("url", Url(http.url));
  table.emplace_back("headers", Headers(http));
  ReadMap(node, table);
  if (http.url.empty()) Fail(node, "expected a url");
  Checked(node, MakeHttpClient(http));
}

YamlFields::Reader ServiceFields::Positive(std::optional<double>& into) {
  return [this, &into](const YAML::Node& node) {
    into = ParseDouble(Scalar(node));
    if (!into || !std::isfinite(*into) || *into <= 0)
      Fail(node, fmt::format(R"(expected a number above zero, found "{}")", Excerpt(Scalar(node))));
  };
}

YamlFields::Reader ServiceFields::Share(double& into) {
  return [this, &into](const Node& node) {
    NoteDefault(fmt::format("{}", into));
    into = ParseDouble(Scalar(node)).value_or(-1);
    if (std::isnan(into) || into < 0 || into > 1)
      Fail(node, fmt::format(R"(expected a share from 0 to 1, found "{}")", Excerpt(Scalar(node))));
  };
}

YamlFields::Reader ServiceFields::PriceList(Prices& into) {
  return Map({{"gpu_hour", Positive(into.gpu_hour), "The price of one GPU for an hour, in your currency"},
              {"kilowatt_hour", Positive(into.kilowatt_hour), "The price of energy, in the same currency"}});
}

YamlFields::Reader ServiceFields::Headers(HttpSettings& into) {
  return [this, &into](const YAML::Node& node) {
    std::map<std::string, std::string> headers;
    Pairs(headers)(node);
    for (const auto& [name, text] : headers) into.headers.push_back(fmt::format("{}: {}", name, text));
  };
}

}  // namespace walkdown::inline config
