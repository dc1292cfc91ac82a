#pragma once

#include <linux/ethtool.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "collect/netlink.h"

namespace walkdown {

using DriverStatistics = std::vector<std::pair<std::string, std::uint64_t>>;

// Answers the ethtool ioctl.
inline Result<void> AnswerAsDriver(const DriverStatistics& statistics, void* request) {
  const auto command = StructIn<std::uint32_t>({static_cast<char*>(request), 4});
  std::string answer =
      command == ETHTOOL_GSSET_INFO ? BytesOf(static_cast<std::uint32_t>(statistics.size())) : "";
  for (const auto& [name, value] : statistics) {
    if (command == ETHTOOL_GSTRINGS) answer += name + std::string(ETH_GSTRING_LEN - name.size(), '\0');
    if (command == ETHTOOL_GSTATS) answer += BytesOf(value);
  }
  const std::map<std::uint32_t, std::size_t> headers{
      {ETHTOOL_GSSET_INFO, 16}, {ETHTOOL_GSTRINGS, 12}, {ETHTOOL_GSTATS, 8}};
  answer.copy(static_cast<char*>(request) + headers.at(command), answer.size());
  return {};
}

}  // namespace walkdown
