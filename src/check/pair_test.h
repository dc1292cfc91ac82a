// One host's half of a test between two. Each sends in turn, while the other receives.
#pragma once

#include <string>
#include <vector>

#include "check/results.h"
#include "check/tcp_flows.h"

namespace walkdown::inline check {

struct PairMember {
  std::string host;
  std::string interface;
  TcpEnd end;
};

struct PairOrder {
  PairMember own;
  PairMember partner;
  std::string token;  // Only the partner knows it.
  int round = 0;
  bool first = false;
  int flows = 0;  // Each may take another path.
  bool traces = false;
  std::vector<std::string> rdma_ports;  // That both have. With none, the traffic is TCP's.
  Duration patience{};                  // For the partner to start.

  // The longest that it can take.
  Duration Deadline() const;
};

std::string ToArgument(const PairOrder& order);
Result<PairOrder> ParsePairOrder(const std::string& argument);

Result<ResultFiles> RunPairTest(const PairOrder& order, const std::string& root);

}  // namespace walkdown::inline check
