#include "server/cluster/peers.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/sflow.h"
#include "formats/tree.h"
#include "live/intake/own_host.h"
#include "net/guard.h"
#include "wire/compression.h"

namespace walkdown::inline server {
namespace {

constexpr std::string_view kCallerHeader = "walkdown-caller";
constexpr std::string_view kCallerHostHeader = "walkdown-caller-host";

// As an exporter's series name their host, so that all of one host's GPUs go to one detector.
std::string HostOfSeries(std::string_view key) {
  const Labels labels = LabelsOf(key).value_or(Labels{});
  return DeviceKey(GpuHost(labels).empty() ? Address(labels) : GpuHost(labels));
}

}  // namespace

Result<void> Peers::Open() {
  if (!monitor_.stores.shared()) return {};
  StateStore& state = monitor_.stores.state;
  const Document fresh{.kind = "peer secret", .body = fmt::format(R"("{}")", RandomName(32))};
  TRY(state.PutIf({fresh.kind, 0, 1}, std::span(&fresh, 1)));
  TRY_ASSIGN(const std::optional<Document> stored, state.Get(fresh.kind, ""));
  secret_ = {std::string(Before(After(stored.value_or(fresh).body, "\""), "\""))};
  return {};
}

bool Peers::Sent(const HttpCall& call) const { return !secret_.empty() && IsAmong(TokenOf(call), secret_); }

Caller Peers::CallerOf(const HttpCall& call) const {
  if (Sent(call)) return {.name = call.Header(kCallerHeader), .host = call.Header(kCallerHostHeader)};
  return Identify(call, *monitor_.settings.Get());
}

Result<HttpResponse> Peers::Send(const std::string& url, const HttpRequest& request) {
  constexpr std::size_t kMostClients = 256;
  std::unique_lock lock(mutex_);
  if (clients_.size() > kMostClients) clients_.clear();
  if (!clients_.contains(url)) {
    HttpSettings settings = monitor_.settings.Get()->cluster->peers;
    settings.url = url;
    settings.headers = {"Authorization: Bearer " + secret_.front(), "Expect:"};
    TRY_ASSIGN(HttpSend made, MakeHttpClient(std::move(settings)));
    clients_[url] = std::move(made);
  }
  const HttpSend send = clients_[url];
  lock.unlock();
  Result<HttpResponse> response = send(request);
  ++(response ? relayed_ : failed_);
  if (response) return response;
  return Failure(ErrorKind::kUnavailable, response.error().message, "the server at " + url);
}

Result<void> Peers::Post(const std::string& url, const char* path, std::string_view body, Receipt& receipt) {
  TRY_ASSIGN(const HttpResponse response, Send(url, {.path = path,
                                                     .post = true,
                                                     .body = Snappy(body),
                                                     .headers = {"Content-Type: application/octet-stream"}}));
  const Tree answer = ParseJson(response.body).value_or(Tree{.nodes = {{}}});
  if (response.status >= 300)
    return Failure(response.status == 413 ? ErrorKind::kTooLarge : ErrorKind::kUnavailable,
                   fmt::format("it answered {} {}", response.status, answer.Root()["error"].Text()),
                   "the server at " + url);
  if (receipt.refused == 0) receipt.why = answer.Root()["why"].Text();
  receipt.refused += static_cast<std::uint64_t>(answer.Root()["refused"].Integer().value_or(0));
  return {};
}

Result<Receipt> Peers::WriteSamples(const SampleBatch& batch, Time now) {
  const std::optional<Leases>& leases = monitor_.stores.leases;
  if (!leases) return monitor_.WriteLabelled(batch, now);
  SampleBatch own{.unsupported = batch.unsupported};
  std::map<std::string, std::string> requests;
  for (const SampleBatch::Series& series : batch.series) {
    if (const std::string owner = leases->OwnerOf(HostOfSeries(series.key)); owner.empty()) {
      own.Add(std::string(series.key), batch.Of(series));
    } else {
      AppendRemoteWrite(series.key, batch.Of(series), requests[owner]);
    }
  }
  Receipt receipt;
  for (const auto& [owner, request] : requests) {
    TRY(Post(owner, "/peer/samples", request, receipt));
  }
  return Together(receipt, monitor_.replicator.TellFlags(monitor_.WriteLabelled(own, now)));
}

Result<Receipt> Peers::WriteLogs(std::vector<LogBatch> batches, Time now) {
  const std::optional<Leases>& leases = monitor_.stores.leases;
  std::map<std::string, std::string> requests;
  std::erase_if(batches, [&](const LogBatch& batch) {
    const std::string owner = leases ? leases->OwnerOf(DeviceKey(batch.from.host)) : "";
    if (!owner.empty()) AppendOtlpLogs(batch, requests[owner]);
    return !owner.empty();
  });
  // The others go first: they are the likelier to fail, and a second try stores a line twice.
  Receipt receipt;
  for (const auto& [owner, request] : requests) {
    TRY(Post(owner, "/peer/logs", request, receipt));
  }
  return Together(receipt,
                  monitor_.replicator.TellFlags(monitor_.records.WriteLogs(std::move(batches), now)));
}

std::optional<Result<HttpReply>> Peers::Relay(const std::string& url, const HttpCall& call) {
  if (url.empty() || Sent(call)) return std::nullopt;
  HttpRequest request{.path = UrlPath(call.path),
                      .form = {call.query.begin(), call.query.end()},
                      .post = call.method == "POST",
                      .body = call.body};
  for (const char* const name : {"content-type", "content-encoding"}) {
    if (call.headers.contains(name))
      request.headers.push_back(fmt::format("{}: {}", name, Printable(call.Header(name))));
  }
  const Caller caller = CallerOf(call);
  request.headers.push_back(fmt::format("{}: {}", kCallerHeader, Printable(caller.name)));
  if (!caller.host.empty())
    request.headers.push_back(fmt::format("{}: {}", kCallerHostHeader, Printable(caller.host)));
  TRY_ASSIGN(HttpResponse response, Send(url, request));
  HttpReply reply{response.status, std::move(response.content_type), std::move(response.body)};
  if (response.retry_after)
    reply.headers.emplace_back("Retry-After", std::to_string(*response.retry_after / 1s));
  return reply;
}

std::optional<Result<HttpReply>> Peers::AskOwner(std::string_view key, const HttpCall& call) {
  return Relay(monitor_.stores.shared() ? monitor_.stores.leases->OwnerOf(key) : "", call);
}

std::optional<Result<HttpReply>> Peers::AskLeader(const HttpCall& call) {
  return Relay(monitor_.stores.shared() ? monitor_.stores.leases->Leader() : "", call);
}

void Peers::Receive(std::string_view sender, std::string_view datagram, Time now) {
  constexpr std::size_t kMostWaiting = std::size_t{8} << 20U;
  const std::optional<Leases>& leases = monitor_.stores.leases;
  const std::string owner =
      leases ? leases->OwnerOf(IsSflowDatagram(datagram) ? ReadSflowHeader(datagram).agent : sender) : "";
  if (owner.empty()) {
    monitor_.traffic.Receive(sender, datagram, now);
    return;
  }
  const std::scoped_lock lock(mutex_);
  std::string& waiting = datagrams_[owner];
  if (waiting.size() > kMostWaiting) {
    ++monitor_.traffic.counters().over_limit;
    return;
  }
  PutBytes(sender, waiting);
  PutBytes(datagram, waiting);
}

void Peers::PassDatagrams() {
  std::unique_lock lock(mutex_);
  const std::map<std::string, std::string> waiting = std::exchange(datagrams_, {});
  lock.unlock();
  // A failure is counted, and their new owner sees the gap in their sequence.
  for (Receipt unused; const auto& [owner, body] : waiting)
    std::ignore = Post(owner, "/peer/datagrams", body, unused);
}

Result<void> Peers::ReceivePassed(std::string_view body, Time now) {
  for (Unpacker in(body); in.more();) {
    const std::string_view sender = in.Bytes();
    const std::string_view datagram = in.Bytes();
    if (!in.ok() || (sender.size() != 4 && sender.size() != 16))
      return Failure(ErrorKind::kMalformed, "expected senders and their datagrams");
    monitor_.traffic.Receive(sender, datagram, now);
  }
  return {};
}

void Peers::AddMetrics(std::vector<Metric>& metrics) const {
  const std::optional<Leases>& leases = monitor_.stores.leases;
  if (!leases) return;
  metrics.insert(
      metrics.end(),
      {{"walkdown_cluster_servers", "Servers that hold a lease", static_cast<double>(leases->servers())},
       {"walkdown_cluster_lease_held", "Whether this server holds a lease", leases->Held() ? 1.0 : 0.0},
       {"walkdown_cluster_leader", "Whether it sends the alerts and runs remediation",
        leases->Term() ? 1.0 : 0.0},
       {"walkdown_cluster_relayed_total", "Requests that another server answered",
        static_cast<double>(relayed_)},
       {"walkdown_cluster_relay_failures_total", "Requests that reached none",
        static_cast<double>(failed_)}});
}

}  // namespace walkdown::inline server
