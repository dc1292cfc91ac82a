// The driver's own statistics, as `ethtool -S` gets them: PFC, FEC and errors on the wire.
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <map>

#include "base/text.h"
#include "collect/fabric/link_families.h"
#include "collect/registry.h"
#include "formats/fabric/ethtool_statistics.h"

/// @collectors `ethtool`
/// Every 5 s it reads the PFC, FEC and wire errors of mlx5 and ionic. It is tested on a made-up driver.

namespace walkdown::inline collect {
namespace {

// Older kernels fill as many entries as the driver has by then, whatever the buffer's size.
constexpr std::size_t kSpareEntries = 4096;
// The priority that RoCE mostly has. The others are sent to the server once they have been paused.
constexpr std::string_view kUsualPriority = "3";

const Family* OtherFamily(std::string name) {
  if (const std::size_t digit = name.find_first_of("01234567"); digit != std::string::npos) name[digit] = '#';
  if (name == "tx_prio#_pause") return &kLinkPauseFramesSent;
  if (name == "rx_prio#_pause") return FamilyOf(Signal::kPauseFramesReceived);
  if (name == "rx_discards_phy") return &kLinkIngressDiscards;
  return name == "rx_bytes_phy" || name == "octets_rx_ok" ? &kLinkReceivedBytes : nullptr;
}

class EthtoolCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts& node, CollectorOutput& out) override {
    if (node.nics != nics_) tables_.clear();
    nics_ = node.nics;
    for (const PartRef& nic : node.nics) {
      const Result<void> read = nic.netdev.empty() ? Result<void>() : Read(nic, tables_[nic.netdev], out);
      if (!read) out.Gap(read.error());
    }
    if (out.measurements.empty() && !out.gap) return Absent("no driver has statistics that are known here");
    return {};
  }

 private:
  struct Entry {
    std::size_t position = 0;
    const Family* family = nullptr;
    double scale = 1;
    LabelSet labels;
  };

  struct Table {
    std::size_t size = 0;
    std::vector<Entry> entries;
  };

  // The entries that follow the request's header.
  template <typename Header>
  Result<std::string> Ask(const PartRef& nic, const Header& header, std::size_t bytes) const {
    std::string buffer = BytesOf(header).append(bytes, '\0');
    TRY(machine().ethtool(nic.netdev, buffer.data()));
    return buffer.substr(sizeof header);
  }

  Result<void> Learn(const PartRef& nic, std::uint32_t size, Table& table) const {
    TRY_ASSIGN(const std::string names, Ask(nic, ethtool_gstrings{ETHTOOL_GSTRINGS, ETH_SS_STATS, size},
                                            (size + kSpareEntries) * ETH_GSTRING_LEN));
    table = {size};
    const LabelSet labels = LabelSet(nic).With("counted_by", "ethtool");
    for (std::size_t i = 0; i < size; ++i) {
      const std::string name =
          Lower(TextIn(std::string_view(names).substr(i * ETH_GSTRING_LEN, ETH_GSTRING_LEN)));
      const Statistic* const statistic = FindStatistic(name);
      const Family* const family = statistic == nullptr ? OtherFamily(name) : FamilyOf(statistic->signal);
      if (family == nullptr) continue;
      const std::size_t digit = name.find_first_of("01234567");
      table.entries.push_back(
          {i, family, statistic == nullptr ? 1 : statistic->scale,
           digit == std::string::npos ? labels : labels.With("priority", name.substr(digit, 1))});
    }
    return {};
  }

  Result<void> Read(const PartRef& nic, Table& table, CollectorOutput& out) const {
    TRY_ASSIGN(const std::string sizes,
               Ask(nic, ethtool_sset_info{ETHTOOL_GSSET_INFO, 0, 1U << ETH_SS_STATS}, sizeof(std::uint32_t)));
    const auto size = StructIn<std::uint32_t>(sizes);
    TRY(size == table.size ? Result<void>() : Learn(nic, size, table));
    if (table.entries.empty()) return {};
    TRY_ASSIGN(const std::string values,
               Ask(nic, ethtool_stats{ETHTOOL_GSTATS, size}, (size + kSpareEntries) * sizeof(std::uint64_t)));
    for (const Entry& entry : table.entries) {
      const auto count = static_cast<double>(
          StructIn<std::uint64_t>(std::string_view(values).substr(entry.position * sizeof(std::uint64_t))));
      const std::string_view priority = entry.labels.Get("priority");
      out.measurements.push_back({entry.family, entry.labels, count * entry.scale,
                                  count > 0 || priority.empty() || priority == kUsualPriority});
    }
    return {};
  }

  std::vector<PartRef> nics_;
  std::map<std::string, Table> tables_;
};

}  // namespace

Result<void> AskEthtool(const std::string& netdev, void* request) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq question{};
  netdev.copy(std::begin(question.ifr_name), sizeof question.ifr_name - 1);
  question.ifr_data = static_cast<char*>(request);
  if (!socket || ::ioctl(*socket, SIOCETHTOOL, &question) != 0) return KernelFailure(errno, netdev);
  return {};
}

constexpr CollectorInfo kEthtoolCollector{
    .name = "ethtool", .make = MakeCollector<EthtoolCollector>, .period = 5s};

}  // namespace walkdown::inline collect
