#include "export/spool/outbox.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <limits>
#include <random>

#include "base/text.h"
#include "export/encode/otlp_packer.h"
#include "export/encode/remote_write_packer.h"
#include "export/encode/stream_packer.h"
#include "net/grpc_client.h"
#include "wire/compression.h"
#include "wire/otlp.h"

namespace walkdown::inline exporting {
namespace {

constexpr Family kSent{"walkdown_agent_sent_items_total",
                       "Samples, events and spans that a destination took"};
constexpr Family kDropped{"walkdown_agent_dropped_items_total",
                          "Samples, events and spans that were dropped before a destination took them"};
constexpr Family kFailures{"walkdown_agent_push_failures_total", "Requests that will be tried again"};
constexpr Family kSpoolBytes{"walkdown_agent_spool_bytes", "The size of the spool"};
constexpr Family kSpoolDamage{"walkdown_agent_spool_damaged_bytes_total",
                              "Bytes of it that failed their checksum"};

constexpr Duration kLongestRequest = 15s;
constexpr Duration kHurriedPause = 250ms;
// By then the server has heard, and says whether it wants more.
constexpr Duration kDetailAfterAFault = 1min;
constexpr const char* kDefaultFolder = "walkdown-spool";

// An OTLP receiver may lack a route for logs or traces, which then wait without holding up the metrics.
std::vector<Spool::Reader> ReadersOf(const Destination& destination) {
  const Protocol protocol = destination.protocol;
  const std::string url = WithoutCredentials(destination.http.url);
  const std::string name = fmt::format("{}-{:016x}", ToString(protocol), XXH3_64bits(url.data(), url.size()));
  if (!Takes(protocol, BatchKind::kOwnMetrics))
    return {{name, [protocol](BatchKind kind) { return Takes(protocol, kind); }}};
  using enum BatchKind;
  return {{name, [](BatchKind kind) { return kind == kOwnMetrics || kind == kRelayedMetrics; }},
          {name + "/logs", [](BatchKind kind) { return kind == kOwnLogs || kind == kRelayedLogs; }},
          {name + "/traces", [](BatchKind kind) { return kind == kRelayedTraces; }}};
}

// A folder that was asked for must work.
Result<std::unique_ptr<Spool>> OpenSpool(const AgentConfig& config, const Log& log) {
  std::vector<Spool::Reader> readers;
  for (const auto& destination : config.push)
    std::ranges::move(ReadersOf(destination), std::back_inserter(readers));
  Result<std::unique_ptr<Spool>> spool =
      Spool::Open(config.state.empty() ? kDefaultFolder : config.state, config.spool_cap, readers);
  if (spool || !config.state.empty()) return spool;
  log(fmt::format("spooling in memory, which a restart loses; give --state a folder: {}",
                  ToString(spool.error())));
  return Spool::Open("", config.spool_cap, readers);
}

std::string NewRun() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

Result<EncodedBatch> AsRemoteWrite(const EncodedBatch& metrics) {
  TRY_ASSIGN(const SampleBatch batch,
             DecodeOtlpMetrics(Decompress("gzip", metrics.body, kLargestEncodedBatch).value_or("")));
  std::string request;
  for (const SampleBatch::Series& series : batch.series)
    AppendRemoteWrite(series.key, batch.Of(series), request);
  return EncodedBatch{BatchKind::kRemoteWrite, Snappy(request), batch.samples.size()};
}

}  // namespace

Result<std::unique_ptr<Outbox>> Outbox::Start(const AgentConfig& config, const Clock& now, const Log& log) {
  TRY_ASSIGN(std::unique_ptr<Spool> spool, OpenSpool(config, log));
  auto outbox = std::make_unique<Outbox>();
  outbox->spool_ = std::move(spool);
  for (const auto& destination : config.push) {
    auto [protocol, http] = destination;
    http.timeout = std::min(http.timeout, kLongestRequest);
    http.largest_answer = kEncodedBatchBytes;
    for (std::size_t readers = ReadersOf(destination).size(); readers > 0; --readers) {
      TRY_ASSIGN(HttpSend send,
                 protocol == Protocol::kOtlpGrpc ? MakeGrpcClient(http) : MakeHttpClient(http));
      outbox->protocols_.push_back(protocol);
      outbox->senders_.push_back(
          std::make_unique<Sender>(protocol, std::string(Before(WithoutCredentials(http.url), "?")),
                                   std::move(send), *outbox->spool_, outbox->senders_.size(), now, log));
    }
  }
  const auto first_for = [&](BatchKind kind) -> const Sender* {
    const auto found =
        std::ranges::find_if(outbox->protocols_, [&](Protocol protocol) { return Takes(protocol, kind); });
    return found == outbox->protocols_.end()
               ? nullptr
               : outbox->senders_[static_cast<std::size_t>(found - outbox->protocols_.begin())].get();
  };
  outbox->reduces_ = config.cardinality.Reduces();
  if (const Sender* const server = first_for(BatchKind::kObservations)) {
    const auto detail = [server, &detailed = outbox->detailed_](Time time) {
      return detailed.Contains(time) || server->status().wants_detail;
    };
    outbox->stream_ = MakeStreamPacker(NewRun(), [server] { return server->status().ahead; },
                                       {config.cardinality.interval, detail});
  }
  if (first_for(BatchKind::kRemoteWrite) != nullptr) outbox->packers_.push_back(MakeRemoteWritePacker());
  if (first_for(BatchKind::kOwnMetrics) != nullptr) outbox->packers_.push_back(MakeOtlpPacker());
  for (const std::unique_ptr<Sender>& sender : outbox->senders_)
    outbox->threads_.emplace_back(&Outbox::Run, outbox.get(), std::ref(*sender));
  return outbox;
}

Outbox::~Outbox() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Outbox::Run(Sender& sender) {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const std::uint64_t seen = appended_;
    const bool hurried = hurried_;
    lock.unlock();
    const std::optional<Duration> pause = sender.SendNext();
    lock.lock();
    if (hurried_) changed_.notify_all();
    if (pause) {
      changed_.wait_for(lock, hurried ? std::min(*pause, kHurriedPause) : *pause,
                        [&] { return stopping_ || hurried_ != hurried; });
      continue;
    }
    sent_[&sender] = seen;
    changed_.wait(lock, [&] { return stopping_ || appended_ != seen; });
  }
}

void Outbox::Wake() {
  {
    const std::scoped_lock lock(mutex_);
    ++appended_;
  }
  changed_.notify_all();
}

void Outbox::Add(std::size_t collector, std::string_view name, const CollectorOutput& collected,
                 const SharedEnricher& enricher) {
  if (stream_) stream_->Add(collector, collected, enricher);
  for (const std::unique_ptr<Packer>& packer : packers_) {
    if (!reduces_) {
      packer->Add(collector, collected, enricher);
    } else if (!collected.records.empty()) {
      packer->Add(collector, {.time = collected.time, .records = collected.records}, enricher);
    }
  }
  if (!collected.checkpoint.empty()) checkpoints_[std::string(name)] = collected.checkpoint;
}

void Outbox::AddReduced(const CollectorOutput& reduced, const SharedEnricher& plain) {
  constexpr std::size_t kNoCollector = std::numeric_limits<std::size_t>::max();
  for (const std::unique_ptr<Packer>& packer : packers_) packer->Add(kNoCollector, reduced, plain);
}

void Outbox::SendDetail(Time now) { detailed_ = {now, now + kDetailAfterAFault}; }

void Outbox::Seal(Time now) {
  std::vector<EncodedBatch> encoded_batches;
  if (stream_) stream_->Take(now, encoded_batches);
  for (const std::unique_ptr<Packer>& packer : packers_) packer->Take(now, encoded_batches);
  if (encoded_batches.empty()) return;
  spool_->Append(encoded_batches, std::exchange(checkpoints_, {}));
  Wake();
}

bool Outbox::Flush(std::chrono::steady_clock::time_point until) {
  std::unique_lock lock(mutex_);
  hurried_ = true;
  const std::uint64_t wanted = ++appended_;
  changed_.notify_all();
  lock.unlock();
  spool_->Sync();
  lock.lock();
  const auto sent = [&](const std::unique_ptr<Sender>& sender) { return sent_[sender.get()] >= wanted; };
  // A route that is missing will not appear in these seconds.
  changed_.wait_until(lock, until, [&] {
    return std::ranges::all_of(senders_,
                               [&](const auto& one) { return sent(one) || one->status().no_route; });
  });
  return std::ranges::all_of(senders_, sent);
}

bool Outbox::Relay(const EncodedBatch& encoded_batch) {
  std::vector<EncodedBatch> encoded_batches;
  if (std::ranges::any_of(protocols_, [&](Protocol protocol) { return Takes(protocol, encoded_batch.kind); }))
    encoded_batches.push_back(encoded_batch);
  if (encoded_batch.kind == BatchKind::kRelayedMetrics &&
      std::ranges::count(protocols_, Protocol::kRemoteWrite) > 0) {
    if (Result<EncodedBatch> samples = AsRemoteWrite(encoded_batch))
      encoded_batches.push_back(std::move(*samples));
  }
  if (encoded_batches.empty()) return false;
  // A remote write may hold only metadata.
  if (encoded_batch.items > 0 || encoded_batch.kind == BatchKind::kRemoteWrite)
    spool_->Append(encoded_batches);
  Wake();
  return true;
}

void Outbox::Describe(CollectorOutput& out) const {
  const Spool::Status spool = spool_->status();
  out.Add(kSpoolBytes, LabelSet(), static_cast<double>(spool.bytes));
  out.Add(kSpoolDamage, LabelSet(), static_cast<double>(spool.damaged_bytes));
  struct Totals {
    std::uint64_t sent = 0;
    std::uint64_t failures = 0;
    std::uint64_t refused = 0;
    std::uint64_t dropped = 0;
  };
  std::map<std::pair<Protocol, std::string>, Totals> destinations;
  for (std::size_t i = 0; i < senders_.size(); ++i) {
    const Sender::Status status = senders_[i]->status();
    Totals& totals = destinations[{protocols_[i], senders_[i]->name()}];
    totals.sent += status.sent_items;
    totals.failures += status.failures;
    totals.refused += status.refused_items;
    totals.dropped += spool.dropped_items[i];
  }
  for (const auto& [destination, totals] : destinations) {
    const LabelSet labels =
        LabelSet().With("protocol", ToString(destination.first)).With("destination", destination.second);
    out.Add(kSent, labels, static_cast<double>(totals.sent));
    out.Add(kFailures, labels, static_cast<double>(totals.failures));
    out.Add(kDropped, labels.With("reason", "refused"), static_cast<double>(totals.refused));
    out.Add(kDropped, labels.With("reason", "spool_full"), static_cast<double>(totals.dropped));
  }
}

std::vector<std::string> Outbox::Troubles() const {
  std::vector<std::string> troubles{spool_->status().trouble};
  for (const std::unique_ptr<Sender>& sender : senders_) {
    if (const std::string trouble = sender->status().trouble; !trouble.empty())
      troubles.push_back(sender->name() + ": " + trouble);
  }
  std::erase(troubles, "");
  troubles.erase(std::unique(troubles.begin(), troubles.end()), troubles.end());
  return troubles;
}

}  // namespace walkdown::inline exporting
