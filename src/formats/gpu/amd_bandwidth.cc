// The one-way matrix of `rocm-bandwidth-test -a`, and of `TransferBench p2p`. A row is the sender.
//
//     Device: 2,  AMD Instinct MI100,  GPU-4a6fa69c0466a0f6,  23:0.0
//     Unidirectional copy peak bandwidth GB/s
//     D/D       0           1           2
//     2         28.527      25.018      925.889
//
//     SRC+EXE\DST    CPU 00       GPU 00    GPU 01
//      GPU 00  ->     55.47      2132.28     57.39
#include <algorithm>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/copy_speeds.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class AmdBandwidthParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("Device: ")) return ReadDevice(text);
    if (text.substr(0, 48).contains("directional copy peak bandwidth")) {
      one_way_ = text.starts_with("Uni");
      columns_.clear();
      return true;
    }
    if (!one_way_ || text.empty()) return false;
    const std::vector<std::string_view> words = Words(text);
    if (words.front() == "D/D" || words.front().starts_with("SRC")) {
      for (std::size_t i = 1; i < words.size(); i += IsDigit(words[i].front()) ? 1U : 2U)
        columns_.push_back(GpuAt(words, i));
      return true;
    }
    const std::size_t first = words.size() > 2 && words[2] == "->" ? 3 : 1;
    if (columns_.empty() || (first == 1 && !ParseInt(words.front()))) return false;
    if (words.size() != first + columns_.size() ||
        (words.back() != "N/A" && After(words.back(), ".").size() < 2))
      return line.Malformed(words.back(), "a speed for each device");
    for (std::size_t i = 0; i < columns_.size(); ++i)
      speeds_.Add(GpuAt(words, 0), columns_[i], words[first + i], line.number);
    return true;
  }

  void Finish() override { speeds_.Report(sink()); }

 private:
  // The address leaves its domain out, so GPUs that share a bus number stay unnamed.
  bool ReadDevice(std::string_view text) {
    static const Pattern kDevice(
        R"(^Device: (\d{1,3}),[^,]+(?:,\s+GPU-\w+,\s+([[:xdigit:]]{1,2}):\d+\.\d)?$)");
    const auto device = kDevice.Find(text);
    if (!device) return false;
    const int number = ParseInt((*device)[1]).value_or(0);
    const std::optional<std::uint64_t> bus = ParseHex((*device)[2]);
    if (!bus) return true;
    const bool shared = std::ranges::any_of(
        buses_, [&](const auto& one) { return one.first != number && one.second == *bus; });
    buses_[number] = *bus;
    if (!shared) {
      speeds_.Identify(number,
                       {.kind = RefKind::kGpu, .pci = PciAddress{.bus = static_cast<std::uint8_t>(*bus)}});
      return true;
    }
    for (const auto& [other, other_bus] : buses_) speeds_.Identify(other, {});
    return true;
  }

  // Empty for a CPU. TransferBench numbers GPUs as HIP does, which is not as amd-smi does.
  std::optional<int> GpuAt(const std::vector<std::string_view>& words, std::size_t at) const {
    if (words[at] == "GPU" && at + 1 < words.size()) return ParseInt(words[at + 1]);
    const std::optional<int> number = ParseInt(words[at]);
    return number && buses_.contains(*number) ? number : std::nullopt;
  }

  bool one_way_ = false;
  std::map<int, std::uint64_t> buses_;  // Of the devices that are GPUs.
  std::vector<std::optional<int>> columns_;
  CopySpeeds speeds_;
};

}  // namespace

const TextFormat kAmdBandwidth{.name = "rocm-bandwidth", .make = MakeParser<AmdBandwidthParser>};

}  // namespace walkdown::inline formats
