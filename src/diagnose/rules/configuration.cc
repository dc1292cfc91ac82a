// config.transport and config.mtu. Both slow a job from its first step, so there is no change to look for.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "diagnose/rules/needs.h"
#include "diagnose/rules/registry.h"

/// @rules `config.transport` and `config.mtu`
/// - The transport is suspected when NCCL uses sockets between hosts, or has no GPUDirect channel on a host.
///   With no NCCL log, the sign is that all RDMA NICs idle while collectives cross hosts. A job on one host
///   is not suspected.
/// - An MTU is suspected when it differs from its peers', and one of them is below RoCE's full size.
///   Management ports are left out.

namespace walkdown::inline diagnose {
namespace {

constexpr CauseId kConfigTransport("config.transport");
constexpr CauseId kConfigMtu("config.mtu");

CauseSpec ConfigTransportCause() {
  return {.id = kConfigTransport,
          .texts = {.predicate = "is not using GPUDirect RDMA between hosts",
                    .needs = "the job's NCCL log (NCCL_DEBUG=INFO)",
                    .confirm = "Run `ibv_devinfo` inside the job's container, and compare its NCCL log with "
                               "a good run's. It does not disturb the job.",
                    .action = "Fix the image or the environment (RDMA devices and libraries, NCCL_IB_*, peer "
                              "memory or DMA-BUF), then restart."},
          .owner = Owner::kPlatform,
          .drain = Drain::kNever,
          .rerun = Rerun::kFailsAgain,
          .shown_by = Telemetry::kNcclLog,
          .needs = {{kJobEnvironment, "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,ENV,NET"}},
          .classes = {CauseClass::kSlowsWholeHost},
          .slows = Mechanism::kNetwork};
}

CauseSpec ConfigMtuCause() {
  return {.id = kConfigMtu,
          .texts = {.predicate = "has an MTU that differs from its peers'",
                    .needs = "node_network_mtu_bytes from at least three NICs",
                    .confirm = "`ping -M do -s SIZE` at the peers' MTU fails through this NIC only. It does "
                               "not disturb the job.",
                    .action = "Set the MTU to match its peers, in the host's persistent configuration, then "
                              "restart the job."},
          .owner = Owner::kPlatform,
          .drain = Drain::kIfItMayBeHardware,
          .rerun = Rerun::kHelpsElsewhere,
          .shown_by = Telemetry::kNetworkCounters,
          .needs = {{kNodeExporterFlags, "--collector.netclass"}},
          .classes = {CauseClass::kSlowsOneRank, CauseClass::kCutsTraffic},
          .slows = Mechanism::kNetwork};
}

// RoCE's largest payload is 4096 bytes, and fits in any interface MTU from here up.
constexpr double kFullRoceMtu = 4200;
constexpr std::uint32_t kPacketTooBig = 262;  // sFlow's drop reason.

struct HostTransport {
  std::optional<Origin> socket;
  std::optional<Origin> without_gpu_direct;
  bool gpu_direct = false;
  bool connected = false;

  // NCCL leaves GPUDirect off on single channels by design, so only a host with none at all counts.
  std::optional<Origin> Fallback() const {
    if (gpu_direct) return std::nullopt;
    return socket ? socket : without_gpu_direct;
  }
};

void JudgeTransport(const RuleInput& input, const Job& job, Judgements& out) {
  std::map<PartIndex, HostTransport> hosts;
  for (const Transport& transport : input.evidence.transports) {
    HostTransport& host = hosts[transport.host];
    if (transport.network == Network::kSocket && !host.socket) host.socket = transport.origin;
    if (transport.network == Network::kRdma && transport.gpu_direct == false && !host.without_gpu_direct)
      host.without_gpu_direct = transport.origin;
    host.gpu_direct = host.gpu_direct || transport.gpu_direct == true;
    host.connected = host.connected || transport.gpu_direct.has_value();
  }
  // The log of one host that names sockets does not say whether the job has others.
  for (const auto& [host, transport] : hosts) {
    if (!transport.socket || transport.gpu_direct || job.size_stated || !job.state.empty())
      out.checked[kConfigTransport].insert(host);
  }
  const std::size_t heard = hosts.size();
  // A job on one host names a network and never uses it.
  std::erase_if(hosts, [&](const auto& host) {
    return !host.second.Fallback() || (!host.second.connected && job.hosts.size() < 2);
  });
  if (hosts.empty()) return;

  const auto& [host, transport] = *hosts.begin();
  const std::string text =
      fmt::format("NCCL {} on {} of the {} in its log",
                  transport.socket ? "uses TCP sockets instead of RDMA" : "sends without GPUDirect RDMA",
                  hosts.size() == 1 ? input.graph[host].name + " alone" : std::to_string(hosts.size()),
                  Count(heard, "host"));
  Suspect suspect{.cause = kConfigTransport,
                  .part = hosts.size() == 1 && heard > 1 ? host : job.part,
                  .effect = {.harm = Harm::kSlows, .exposure = Exposure::kCertain},
                  .facts = {{Layer::kCollective, text, transport.Fallback().value_or(Origin{})}}};
  // On a cluster with no RDMA hardware, sockets are all there is.
  for (const PartIndex nic : input.graph.Children(host, PartKind::kNic)) {
    const Part& part = input.graph[nic];
    if (part.label == part.netdev) continue;
    suspect.Corroborate({Layer::kNic,
                         fmt::format("{} has an RDMA NIC, {}", input.graph[host].name, part.label),
                         part.origin});
    break;
  }
  // Between hosts that are not known to have any, a job that failed for another reason needs no word of it.
  if (input.symptom.stop && !suspect.supports.Has(Support::kSecondSignal))
    suspect.effect = {.harm = Harm::kSlows, .nature = Nature::kNormal};
  out.suspects.push_back(std::move(suspect));
}

// With no NCCL log, a fallback shows as RDMA NICs that idle under a busy job. So does a job that needs no
// network, so it takes collectives between hosts to make this more than a warning.
void JudgeIdleRdma(const RuleInput& input, const Job& job, Judgements& out) {
  constexpr double kIdleBytesPerSecond = 1e5;
  if (job.hosts.size() < 2 || !input.evidence.transports.empty() || !input.symptom.pace_measured) return;
  std::vector<Origin> idle;
  for (const PartIndex nic : input.path.nics()) {
    const Curve sent = input.Running(nic, Signal::kTxBytes);
    if (MeanWithin(sent, {}) > kIdleBytesPerSecond) return;
    if (sent.size() >= kSustainedPoints) idle.push_back(sent.back().origin);
  }
  if (idle.empty()) return;
  const std::string text =
      fmt::format("all {} of the job sent nothing while its GPUs worked", Count(idle.size(), "RDMA NIC"));
  Suspect suspect{.cause = kConfigTransport,
                  .part = job.part,
                  .sign = Sign::kInferred,
                  .facts = {{Layer::kNic, text, idle.front()}}};
  const std::vector<Collective>& collectives = input.evidence.collectives;
  const auto between_hosts = std::ranges::find_if(
      collectives, [](const Collective& one) { return one.hosts > 1 && !one.traced_step; });
  if (between_hosts != collectives.end() && !input.symptom.stop) {
    suspect.effect = {.harm = Harm::kSlows, .exposure = Exposure::kCertain};
    suspect.Corroborate(
        {Layer::kCollective, "its collectives still went between hosts", between_hosts->origin});
  }
  out.suspects.push_back(std::move(suspect));
}

void JudgeMtu(const RuleInput& input, Judgements& out) {
  const Graph& graph = input.graph;
  // A management port differs from the RDMA ports by design. Peers are the job's RDMA NICs, or share a name.
  std::map<std::string, std::map<double, std::vector<PartIndex>>> groups;
  for (const PartIndex nic : input.series.PartsWith(Signal::kMtu)) {
    const bool used = !graph.To(nic, EdgeKind::kSendsVia).empty() && input.path.Holds(nic) == OnPath::kYes;
    groups[used ? "" : graph[nic].netdev][input.series.Latest(nic, Signal::kMtu).value_or(Reading{}).value]
        .push_back(nic);
  }
  for (const auto& [name, by_mtu] : groups) {
    const auto& [usual, majority] =
        *std::ranges::max_element(by_mtu, {}, [](const auto& entry) { return entry.second.size(); });
    for (const auto& [mtu, nics] : by_mtu) {
      if (majority.size() < 2) continue;
      out.checked[kConfigMtu].insert(nics.begin(), nics.end());
      if (mtu == usual || std::min(mtu, usual) >= kFullRoceMtu || 2 * nics.size() > majority.size()) continue;
      for (const PartIndex nic : nics) {
        const auto too_big = [&](const Drop& drop) {
          return drop.reason == kPacketTooBig && (drop.sender == nic || drop.receiver == nic);
        };
        const bool transfer_failed =
            input.errors.TransferVia(nic) != nullptr || std::ranges::any_of(input.evidence.drops, too_big);

        const auto changed =
            FindEpisode(input.series.CurveOf(nic, Signal::kMtu),
                        [expected = usual](const Point& point) { return point.value != expected; });
        const std::string text = fmt::format("the MTU of {} is {:.0f}; {} have {:.0f}", Spoken(graph, nic),
                                             mtu, Count(majority.size(), "peer"), usual);
        out.suspects.push_back(
            {.cause = kConfigMtu,
             .part = nic,
             .sign = Sign::kReported,
             .onset =
                 changed && changed->span.from > input.symptom.running.from ? changed->Onset() : std::nullopt,
             .effect = {.harm = Harm::kStopsOrSlows, .exposure = CertainIf(name.empty())},
             .supports = Supports()
                             .Add(Support::kTiedToStop, transfer_failed)
                             .Add(Support::kSecondSignal, transfer_failed),
             .facts = {
                 {Layer::kNic, text, input.series.Latest(nic, Signal::kMtu).value_or(Reading{}).origin}}});
      }
    }
  }
}

Judgements JudgeConfiguration(const RuleInput& input) {
  Judgements out;
  if (const std::optional<Job>& job = input.evidence.job) {
    JudgeTransport(input, *job, out);
    JudgeIdleRdma(input, *job, out);
  }
  JudgeMtu(input, out);
  return out;
}

}  // namespace

Rule ConfigurationRule() { return {{ConfigTransportCause(), ConfigMtuCause()}, JudgeConfiguration}; }

}  // namespace walkdown::inline diagnose
