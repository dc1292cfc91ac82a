#include "server/server.h"

#include <malloc.h>

#include <algorithm>

#include "base/text.h"
#include "live/traffic/exporter_senders.h"
#include "net/grpc_server.h"
#include "net/local_senders.h"
#include "net/udp.h"
#include "schedulers/kubeconfig.h"
#include "server/alerts/alert_sender.h"
#include "server/cluster/archive.h"
#include "server/repeat.h"
#include "server/sample_export.h"
#include "server/scraper.h"
#include "server/server_parts.h"
#include "server/tail_sampler.h"
#include "server/watch/kubernetes_watch.h"
#include "server/watch/prometheus_watch.h"
#include "server/watch/slurm_watch.h"
#include "server/watch/watch_pace.h"

namespace walkdown::inline server {
namespace {

constexpr std::size_t kScrapesAtOnce = 16;
constexpr unsigned kFewestDiagnosers = 2;
constexpr unsigned kMostDiagnosers = 4;

class RunningServer : public Server {
 public:
  RunningServer(std::unique_ptr<Monitor> monitor, ServerOptions options)
      : options_(std::move(options)),
        monitor_(std::move(monitor)),
        parts_(*monitor_, {.now = [this] { return Now(); },
                           .log = options_.log,
                           .base_url = [this] { return BaseUrl(); },
                           .before_samples = [this](const SampleBatch& batch) { FollowSamples(batch); },
                           .more_metrics = [this](std::vector<Metric>& metrics) { AddMetrics(metrics); }}),
        tail_(*monitor_, parts_.run_store, options_.log),
        scraper_(*monitor_, [this] { return Now(); }, options_.log) {}

  ~RunningServer() override {
    const bool started = !workers_.empty();
    grpc_.reset();
    http_.reset();
    for (std::jthread& thread : workers_) thread.request_stop();
    workers_.clear();
    alert_senders_.clear();
    if (!started) return;
    for (const std::unique_ptr<UdpSocket>& socket : sockets_) {
      // What is waiting, and not what a busy switch goes on sending.
      for (int round = 0; round < 1000 && Receive(*socket, 0s) > 0;) ++round;
    }
    parts_.peers.PassDatagrams();
    if (export_) export_->Stop(options_.wall());
    monitor_->StoreTraffic(Now(), true);
    if (const Result<void> sealed = monitor_->samples.Seal(); !sealed)
      options_.log("the newest samples could not be stored, and stay in the log: " +
                   ToString(sealed.error()));
    if (!monitor_->stores.shared()) return;
    monitor_->Confer(Now());
    monitor_->Complain("hand the lease back", monitor_->stores.leases->Leave(), Now());
  }

  Result<void> Listen(const ServerConfig& config) {
    TRY(parts_.peers.Open());
    monitor_->before_dropping = [this](Time before) { return parts_.bundles.KeepBefore(before, Now()); };
    // Recorded faults must never reach a cluster.
    TRY_ASSIGN(std::unique_ptr<Scheduler> scheduler,
               ConnectScheduler(options_.replay ? SchedulerSettings() : config.remediation.scheduler));
    TRY(parts_.remediation.Open(parts_.reader, std::move(scheduler)));
    for (const auto& [address, bound] :
         {std::pair(config.sflow, &addresses_.sflow), std::pair(config.ipfix, &addresses_.ipfix)}) {
      if (!address) continue;
      TRY_ASSIGN(std::unique_ptr<UdpSocket> socket, UdpSocket::Bind(*address));
      *bound = sockets_.emplace_back(std::move(socket))->address();
    }
    TRY(StartAlertSenders(config));
    TRY(ConnectWatches(config));
    TRY_ASSIGN(std::unique_ptr<SampleExport> exporting,
               SampleExport::Start(config, options_.wall, options_.log));
    export_ = std::move(exporting);
    if (export_)
      monitor_->exported = [this](const SampleBatch& batch) { export_->Add(batch, options_.wall()); };
    // A request may come before this returns, and asks for the address.
    const std::scoped_lock lock(address_mutex_);
    TRY_ASSIGN(std::unique_ptr<HttpServer> http,
               HttpServer::Start(config.listen, config.tls, {.connections = config.limits.connections},
                                 parts_.api.Handler()));
    http_ = std::move(http);
    addresses_.url = (config.tls ? "https://" : "http://") + ToString(http_->address());
    if (config.otlp_grpc) {
      TRY_ASSIGN(std::unique_ptr<GrpcServer> grpc,
                 GrpcServer::Start(*config.otlp_grpc, config.tls, config.limits.body, parts_.api.Handler()));
      grpc_ = std::move(grpc);
      addresses_.otlp_grpc = grpc_->address();
    }
    if (config.cluster) JoinCluster(*config.cluster);
    StartWorkers();
    return {};
  }

  ServerAddresses addresses() const override { return addresses_; }

  Result<void> Reload(ServerConfig config) override {
    const std::vector<std::string> fixed = KeepWhatNeedsRestart(config, *monitor_->settings.Get());
    Result<void> done = CheckExposure(config);
    if (done && config.tls) done = http_->UseCertificate(*config.tls);
    if (done) done = StartAlertSenders(config);
    if (!done) return done;
    monitor_->settings.Set(std::move(config));
    monitor_->samples.ForgetIgnored();
    if (!fixed.empty()) options_.log("a change to " + Join(fixed, ", ") + " needs a restart");
    return {};
  }

 private:
  Time Now() const {
    return options_.replay && replayed_.load() != Time() ? replayed_.load() : monitor_->stores.clock.Now();
  }

  Duration AgeingPause() const {
    return std::clamp<Duration>(monitor_->settings.Get()->store.full_resolution / 10, 1s, 10min);
  }

  std::string BaseUrl() {
    std::string url = monitor_->settings.Get()->external_url;
    while (url.ends_with('/')) url.pop_back();
    const std::scoped_lock lock(address_mutex_);
    return url.empty() ? addresses_.url : url;
  }

  void FollowSamples(const SampleBatch& batch) {
    if (!options_.replay || batch.samples.empty()) return;
    const std::int64_t latest = Milliseconds(options_.wall() + std::chrono::years(10));
    const Time newest =
        Sample{std::clamp<std::int64_t>(
                   std::ranges::max(batch.samples, {}, &Sample::milliseconds).milliseconds, 1, latest)}
            .time();
    const std::scoped_lock lock(replay_mutex_);
    const Time before = replayed_;
    if (newest <= before) return;
    if (before != Time()) {
      monitor_->StoreTraffic(before);
      while (monitor_->diagnosis_scheduler.RunOne(before)) continue;
      monitor_->Maintain(before, [] { return true; });
    }
    replayed_ = newest;
  }

  std::size_t Receive(UdpSocket& socket, Duration patience) {
    std::optional<Time> now;
    const auto steady =
        std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
    return socket.Receive(patience,
                          [&](std::string_view sender, std::uint16_t port, std::string_view datagram) {
                            if (!now) now = Now();
                            if (local_senders_.IsOtherUser(sender, port, steady) &&
                                !IsListedAlone(sender, *monitor_->settings.Get()))
                              sender = kOtherUser;
                            parts_.peers.Receive(sender, datagram, *now);
                          });
  }

  void JoinCluster(const ClusterConfig& cluster) {
    const auto beat = [this, url = cluster.advertise.empty() ? addresses_.url : cluster.advertise,
                       rest = cluster.lease / 10](const std::stop_token&) {
      monitor_->Beat(url, Now());
      return rest;
    };
    beat({});
    workers_.push_back(Repeat(options_.log, beat));
    workers_.push_back(Repeat(options_.log, [this](const std::stop_token&) {
      monitor_->Confer(Now());
      return 500ms;
    }));
    workers_.push_back(Repeat(options_.log, [this](const std::stop_token&) {
      parts_.peers.PassDatagrams();
      return 50ms;
    }));
    workers_.push_back(Repeat(options_.log, [this](const std::stop_token& stop) {
      monitor_->ConfirmSamples(Now(), [&] { return !stop.stop_requested(); });
      return kRemoteStoreFlushes;
    }));
  }

  Result<void> ConnectWatches(const ServerConfig& config) {
    const WatchedServer& watched = config.prometheus;
    const HttpSettings& http = watched.http;
    if (!watched.kubeconfig.empty() || config.pod_verdicts) {
      TRY_ASSIGN(
          const HttpSend client,
          KubernetesClient(watched.kubeconfig.empty() ? config.remediation.scheduler
                                                      : SchedulerSettings{.kubeconfig = watched.kubeconfig}));
      kubernetes_watch_.emplace(
          *monitor_, client,
          config.pod_verdicts ? std::optional(PodVerdicts(parts_.reader, client)) : std::nullopt);
    }
    if (http.url.empty()) return {};
    if (watched.slurm) slurm_watch_.emplace(*monitor_);
    TRY_ASSIGN(HttpSend send, MakeHttpClient(http));
    // The next poll tries again, and a long wait would hold up a stop.
    const auto wait = [](Duration pause) { std::this_thread::sleep_for(std::min<Duration>(pause, 500ms)); };
    watch_.emplace(*monitor_, PrometheusApi{std::string(HostIn(http.url)), std::move(send), wait},
                   [this](const SampleBatch& batch) { return parts_.peers.WriteSamples(batch, Now()); });
    monitor_->stores.watched = &*watch_;
    return {};
  }

  void StartWorkers() {
    const auto start = [&](auto step) { workers_.push_back(Repeat(options_.log, step)); };
    for (const std::unique_ptr<UdpSocket>& socket : sockets_) {
      start([this, &socket](const std::stop_token&) {
        Receive(*socket, 100ms);
        return socket->Rest();
      });
    }
    start([this](const std::stop_token&) {
      scraper_.Discover();
      // A diagnosis frees a lot at once, and glibc would keep it.
      malloc_trim(0);
      return 5s;
    });
    for (std::size_t i = 0; i < kScrapesAtOnce; ++i)
      start([this](const std::stop_token&) {
        if (scraper_.ScrapeOne()) return 0ms;
        return monitor_->settings.Get()->scrape.empty() ? 2000ms : 100ms;
      });
    start([this](const std::stop_token&) { return tail_.Forward(MakeHttpClient) ? 0s : 1s; });
    if (export_)
      start([this](const std::stop_token&) {
        export_->Pass(options_.wall());
        return 5s;
      });
    if (options_.replay) return;

    if (SampleSource* const source = monitor_->stores.watched)
      start([this, source](const std::stop_token&) { return source->Poll(Now()); });
    const auto watch_jobs = [&](auto& watch, const char* doing) {
      start([this, &watch, doing](const std::stop_token&) {
        const Time began = MonotonicTime();
        const Result<void> polled = watch.Poll(Now());
        monitor_->Complain(doing, polled, Now());
        return RestAfterPoll(monitor_->settings.Get()->prometheus.interval,
                             polled ? MonotonicTime() - began : 0s);
      });
    };
    if (slurm_watch_) watch_jobs(*slurm_watch_, "learn jobs from Slurm");
    if (kubernetes_watch_) watch_jobs(*kubernetes_watch_, "learn jobs from Kubernetes");
    start([this](const std::stop_token& stop) {
      parts_.remediation.Round([&] { return !stop.stop_requested(); });
      return monitor_->settings.Get()->remediation.interval;
    });
    start([this](const std::stop_token&) { return tail_.Decide(Now()) ? 10ms : 1s; });
    start([this](const std::stop_token&) {
      monitor_->Complain("age the runs", parts_.run_store.Age(monitor_->stores.clock.Ageing()), Now());
      return AgeingPause();
    });
    start([this](const std::stop_token& stop) {
      const auto go_on = [&] { return !stop.stop_requested() && monitor_->stores.Term(); };
      if (go_on()) monitor_->Complain("archive", Archive(*monitor_, parts_.bundles, Now(), go_on), Now());
      return AgeingPause();
    });
    start([this, last = std::chrono::floor<std::chrono::seconds>(Now())](const std::stop_token&) mutable {
      const auto second = std::chrono::floor<std::chrono::seconds>(Now());
      if (std::exchange(last, second) != second) monitor_->StoreTraffic(second);
      return 50ms;
    });
    start([this](const std::stop_token& stop) {
      monitor_->Maintain(Now(), [&] { return !stop.stop_requested(); });
      return 1s;
    });
    start([this](const std::stop_token&) {
      monitor_->Complain("sum up the history", parts_.history_metrics.Refresh(monitor_->stores.state, Now()),
                         Now());
      return 5min;
    });
    // However much is flagged, each takes at most two thirds of a core. With two, a large job holds up no
    // other.
    for (unsigned i = 0;
         i < std::clamp(std::thread::hardware_concurrency() / 2, kFewestDiagnosers, kMostDiagnosers); ++i) {
      start([this](const std::stop_token&) {
        const auto began = std::chrono::steady_clock::now();
        return monitor_->diagnosis_scheduler.RunOne(Now())
                   ? std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began) / 2
                   : 200ms;
      });
    }
  }

  Result<void> StartAlertSenders(const ServerConfig& config) {
    std::vector<std::shared_ptr<AlertSender>> alert_senders;
    for (const Receiver& receiver : config.receivers) {
      TRY_ASSIGN(HttpSend send, MakeHttpClient(AlertSender::ClientOf(receiver)));
      alert_senders.push_back(
          std::make_shared<AlertSender>(receiver, std::move(send), *monitor_, notified_, options_.log));
    }
    alert_senders_.clear();
    for (const std::shared_ptr<AlertSender>& alert_sender : alert_senders) {
      alert_senders_.push_back(Repeat(options_.log, [this, alert_sender](const std::stop_token&) {
        if (const std::string url = BaseUrl(); !url.empty())
          alert_sender->Deliver(url, Now(), options_.wall());
        return 250ms;
      }));
    }
    return {};
  }

  void AddMetrics(std::vector<Metric>& metrics) {
    double dropped = 0;
    for (const std::unique_ptr<UdpSocket>& socket : sockets_)
      dropped += static_cast<double>(socket->dropped());
    metrics.push_back({"walkdown_udp_socket_drops_total",
                       "Datagrams that the kernel dropped because the socket was full", dropped});
    metrics.push_back({"walkdown_notifications_total", "Messages that a receiver took",
                       static_cast<double>(notified_.sent)});
    metrics.push_back(
        {"walkdown_notifications_failed_total", "Tries that failed", static_cast<double>(notified_.failed)});
    tail_.AddMetrics(metrics);
    parts_.peers.AddMetrics(metrics);
    scraper_.AddMetrics(metrics);
    if (watch_) watch_->AddMetrics(metrics);
    if (export_) export_->AddMetrics(metrics);
  }

  ServerOptions options_;
  std::unique_ptr<Monitor> monitor_;
  ServerParts parts_;
  TailSampler tail_;
  TargetScraper scraper_;
  AlertSender::Counters notified_;
  std::unique_ptr<SampleExport> export_;
  std::optional<PrometheusWatch> watch_;
  std::optional<SlurmWatch> slurm_watch_;
  std::optional<KubernetesWatch> kubernetes_watch_;
  std::mutex replay_mutex_;
  std::atomic<Time> replayed_{};
  std::mutex address_mutex_;
  ServerAddresses addresses_;
  LocalSenders local_senders_;
  std::vector<std::unique_ptr<UdpSocket>> sockets_;
  std::unique_ptr<HttpServer> http_;
  std::unique_ptr<GrpcServer> grpc_;
  std::vector<std::jthread> workers_;
  std::vector<std::jthread> alert_senders_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(const ServerConfig& config, ServerOptions options) {
  TRY(CheckExposure(config));
  TRY_ASSIGN(std::unique_ptr<Monitor> monitor,
             Monitor::Open(config, options.log, options.wall, options.steady));
  auto server = std::make_unique<RunningServer>(std::move(monitor), std::move(options));
  TRY(server->Listen(config));
  return server;
}

}  // namespace walkdown::inline server
