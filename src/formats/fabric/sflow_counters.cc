// The counter records of sFlow.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>

#include "formats/fabric/sflow.h"

namespace walkdown::inline formats {
namespace {

constexpr std::uint32_t kUnsupported = std::numeric_limits<std::uint32_t>::max();

}  // namespace

void SflowDecoder::PauseCounters(BigEndian in, RefIndex port) {
  const std::uint32_t requests = in.U32();
  const std::uint32_t indications = in.U32();
  const std::uint32_t microseconds = in.U32();
  const std::uint32_t storms = in.U32();
  const std::uint32_t restored = in.U32();
  if (!in.ok()) return;
  const std::uint32_t received = options_.requests_are_sent ? indications : requests;
  if (received != kUnsupported)
    sink_.Sample(port, Signal::kPauseFramesReceived, received, 0, "sflow", now_, {.bits = 32});
  if (microseconds != kUnsupported)
    sink_.Sample(port, Signal::kPauseReceived, microseconds / 1e6, 0, "sflow", now_);
  if (storms != kUnsupported && restored != kUnsupported)
    sink_.Sample(port, Signal::kPauseStorm, storms > restored ? 1 : 0, 0, "sflow", now_);
}

// The times are 32-bit milliseconds. In seconds their wrap reads as a reset, which costs one interval.
void SflowDecoder::HostCounters(std::uint32_t tag, BigEndian in) {
  constexpr std::uint32_t kCpu = 2003;
  constexpr std::uint32_t kNvml = 5703U << 12U | 1U;
  const auto add = [&](Signal signal, std::uint32_t value, double divisor) {
    if (in.ok() && value != kUnsupported && divisor > 0)
      sink_.Sample(sink_.Ref({.device = agent_->address}, 0), signal, value / divisor, 0, "sflow", now_);
  };
  if (tag == kCpu) {
    in.SkipWords(5);
    const std::uint32_t cpus = in.U32();
    in.SkipWords(11);
    // A switch sends this record too, and must not be taken for a host. Only a virtual machine has steal.
    if (const std::uint32_t steal = in.U32(); steal > 0) add(Signal::kCpuSteal, steal, 1e3 * cpus);
  } else if (tag == kNvml) {
    const std::uint32_t gpus = in.U32();
    if (gpus == 0) return;
    in.SkipWords(1);
    add(Signal::kHostGpuBusy, in.U32(), 1e3 * gpus);
    in.SkipWords(5);
    add(Signal::kHostGpuEcc, in.U32(), 1);
    in.SkipWords(1);
    add(Signal::kHostGpuTemperature, in.U32(), 1);
  }
}

void SflowDecoder::PortCounters(std::uint32_t tag, BigEndian in, RefIndex port) {
  constexpr std::uint32_t kGeneric = 1;
  constexpr std::uint32_t kEthernet = 2;
  constexpr std::uint32_t kOptics = 10;
  constexpr std::uint32_t kPause = 11;
  constexpr std::uint32_t kOperationallyUp = 2;
  const std::string variant = fmt::format("sflow:{}", tag);
  const auto count = [&](Signal signal) {
    const std::uint32_t value = in.U32();
    if (in.ok() && value != kUnsupported) sink_.Sample(port, signal, value, 0, variant, now_, {.bits = 32});
  };
  if (tag == kGeneric) {
    in.SkipWords(5);
    const bool up = (in.U32() & kOperationallyUp) != 0;
    if (in.ok()) sink_.Sample(port, Signal::kLinkUp, up ? 1 : 0, 0, variant, now_);
    in.SkipWords(6);
    count(Signal::kFrameErrors);
    in.SkipWords(1);
    const std::uint64_t octets = in.U64();
    if (in.ok() && ~octets != 0)
      sink_.Sample(port, Signal::kTxBytes, static_cast<double>(octets), 0, variant, now_);
    in.SkipWords(3);
    count(Signal::kTxDiscards);
  } else if (tag == kEthernet) {
    in.SkipWords(1);
    count(Signal::kFrameErrors);
    in.SkipWords(10);
    count(Signal::kSymbolErrors);
  } else if (tag == kOptics) {
    OpticCounters(in, port);
  } else if (tag == kPause) {
    PauseCounters(in, port);
  }
}

void SflowDecoder::OpticCounters(BigEndian in, RefIndex port) {
  in.SkipWords(4);
  for (std::uint32_t lanes = in.U32(); lanes > 0 && in.ok(); --lanes) {
    const std::string lane = fmt::format("lane {}", in.U32());
    in.SkipWords(1);
    for (const auto& signals : {std::array{Signal::kTxPower, Signal::kTxPowerFloor},
                                std::array{Signal::kRxPower, Signal::kRxPowerFloor}}) {
      for (const Signal signal : signals) {
        const std::uint32_t microwatts = in.U32();
        if (microwatts != 0 && microwatts != kUnsupported)
          sink_.Sample(port, signal, 10 * std::log10(microwatts / 1e3), 0, lane, now_);
      }
      in.SkipWords(2);
    }
  }
}

}  // namespace walkdown::inline formats
