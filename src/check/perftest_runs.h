#pragma once

#include <cstdint>
#include <string>

#include "check/results.h"

namespace walkdown::inline check {

inline constexpr const char* kPerftestProgram = "ib_write_bw";

// One end of a run.
struct PerftestEnd {
  std::string root;
  std::string port;  // An RDMA port's name.
  std::uint16_t tcp_port = 0;
};

CommandResult ServePerftest(const PerftestEnd& end);
// It waits a few seconds for the server to listen.
CommandResult RunPerftest(const PerftestEnd& end, const std::string& server_address);

}  // namespace walkdown::inline check
