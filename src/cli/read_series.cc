#include "cli/read_series.h"

#include <fmt/format.h>

#include <array>
#include <fstream>

#include "base/text.h"
#include "cli/read_server.h"
#include "formats/tree.h"
#include "net/address.h"
#include "server/scraper.h"
#include "sources/files.h"

namespace walkdown::inline cli {
namespace {

Result<std::string> FetchBody(const Result<HttpSend>& send, const std::string& url,
                              const HttpRequest& request) {
  Result<HttpResponse> response = IfOk(send, [&] { return (*send)(request); });
  if (!response) return Failure(ErrorKind::kUnreadable, response.error().message, WithoutCredentials(url));
  if (response->status == 200) return std::move(response->body);
  return Failure(ErrorKind::kUnreadable,
                 fmt::format("it answered {}: {}", response->status, Excerpt(Trim(response->body), 300)),
                 WithoutCredentials(url));
}

Result<std::string> ReadPage(const std::string& path) {
  constexpr std::size_t kLargestPage = std::size_t{512} << 20U;
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 16> piece{}; file && text.size() <= kLargestPage;) {
    file.read(piece.data(), piece.size());
    text.append(piece.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (file.eof()) return WithoutPrefix(text, "\xef\xbb\xbf");
  return Failure(ErrorKind::kUnreadable,
                 file ? "the page is larger than 512 MiB" : std::generic_category().message(errno), path);
}

Result<void> AddPage(const std::string& source, bool several, SampleBatch& into) {
  TRY_ASSIGN(const std::string text, IsHttpUrl(source) ? FetchBody(MakeHttpClient({.url = source}), source,
                                                                   {.headers = {"Accept: text/plain"}})
                                                       : ReadPage(source));
  // Two hosts' pages may hold the same lines, which a scraper tells apart in this way.
  std::map<std::string, std::string> target;
  if (several) target["instance"] = WithoutCredentials(source);
  const Result<SampleBatch> page = ReadScrapedPage(text, target, Time());
  if (!page) {
    Error error = page.error();
    error.source = WithoutCredentials(source);
    return std::unexpected(error);
  }
  for (const SampleBatch::Series& series : page->series) into.Add(std::string(series.key), {});
  return {};
}

Result<void> AddQueried(const CardinalityArguments& arguments, SampleBatch& into) {
  const ServerArguments& server = arguments.server;
  TRY_ASSIGN(const std::string body,
             FetchBody(ClientFor(server, server.url, "WALKDOWN_PROMETHEUS_TOKEN"), server.url,
                       {.path = "/api/v1/query", .form = {{"query", arguments.match}}}));
  const Result<Tree> answer = ParseJson(body);
  if (!answer || answer->Root()["data"]["resultType"].Text() != "vector")
    return Failure(ErrorKind::kMalformed, "expected the series of --match, found " + Excerpt(body),
                   WithoutCredentials(server.url));
  for (const Value one : answer->Root()["data"]["result"].Items()) {
    const std::vector<std::pair<std::string, Value>> members = one["metric"].Members();
    Labels labels;
    for (const auto& [name, value] : members) labels.pairs.emplace_back(name, value.Text());
    if (labels.Get({"__name__"}).empty())
      return Failure(ErrorKind::kUsage, "expected a selector, whose series have names", "--match");
    into.Add(KeyOf(std::move(labels)), {});
  }
  return {};
}

}  // namespace

Result<SampleBatch> ReadSeries(const CardinalityArguments& arguments, const Console& console) {
  std::vector<std::string> pages = arguments.pages;
  if (pages.empty() && arguments.server.url.empty()) {
    if (console.input_is_terminal)
      return Failure(ErrorKind::kUsage, "give a metrics page, as a file or a URL, or --prometheus");
    pages = {"-"};
  }
  SampleBatch series;
  Result<void> read = arguments.server.url.empty() ? Result<void>() : AddQueried(arguments, series);
  for (const std::string& page : pages) {
    if (read) read = AddPage(page, pages.size() > 1, series);
  }
  TRY(read);
  if (series.series.empty()) return Failure(ErrorKind::kNotFound, "the sources hold no series");
  return series;
}

}  // namespace walkdown::inline cli
