// `nvidia-smi -q`. Keys repeat under different parents, so a key is known by its path:
//
//     Attached GPUs                             : 8
//     GPU 00000000:19:00.0
//         Clocks
//             SM                                : 1980 MHz
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

class SmiQueryParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    constexpr std::size_t kDeepestKey = 8;
    const std::string_view text = Trim(line.text);
    if (text.empty()) return true;
    last_line_ = line.number;
    if (line.text.starts_with("Driver Version")) {
      driver_ = {.value = std::string(Before(Trim(After(text, ":")), " ")), .line = line.number};
    } else if (text.starts_with("Attached GPUs")) {
      Finish();
      attached_ = ParseInt(Trim(After(text, ":")));
    } else if (const std::optional<PciAddress> pci =
                   text.starts_with("GPU ") ? ParsePciAddress(text.substr(4)) : std::nullopt) {
      blocks_.push_back({.pci = *pci, .line = line.number, .entries = {{"driver", driver_}}});
      parents_.clear();
    } else if (text.contains("NVSMI LOG")) {
      return true;
    } else if (blocks_.empty() || !IsSpace(line.text.front()) || text.starts_with('[')) {
      return false;
    } else {
      const auto indent = static_cast<std::size_t>(text.data() - line.text.data());
      while (!parents_.empty() && parents_.back().first >= indent) parents_.pop_back();
      if (parents_.size() == kDeepestKey) return true;
      const std::string key = Lower(Trim(Before(text, ":")));
      parents_.emplace_back(indent,
                            parents_.empty() ? key : fmt::format("{}/{}", parents_.back().second, key));
      blocks_.back().entries[parents_.back().second] = {.value = std::string(Trim(After(text, ":"))),
                                                        .line = line.number};
    }
    return true;
  }

  void Finish() override {
    // With `-i`, one block is printed whatever the count, and its position is not its index.
    const bool complete = attached_ == static_cast<int>(blocks_.size());
    if (attached_ && !complete && !sink().command().contains(" -i")) {
      sink().Report(last_line_,
                    fmt::format("the output announces {} GPUs and holds {}", *attached_, blocks_.size()));
    }
    int index = 0;
    for (const SmiBlock& block : blocks_)
      block.Emit(complete ? std::optional(index++) : std::nullopt, sink());
    blocks_.clear();
  }

 private:
  SmiBlock::Entry driver_;
  std::optional<int> attached_;
  std::vector<SmiBlock> blocks_;
  std::vector<std::pair<std::size_t, std::string>> parents_;  // Indentation and path.
  std::uint32_t last_line_ = 0;
};

bool ClaimsSmiQuery(std::string_view head) {
  static const Pattern kStart(
      R"((?m)NVSMI LOG|^Attached GPUs +:|^GPU [[:xdigit:]]{4,8}:[[:xdigit:]:.]{7}\s*$)");
  return ContainsAny(head, {"NVSMI LOG", "Attached GPUs", "GPU "}) && kStart.Find(head);
}

}  // namespace

const TextFormat kNvidiaSmiQuery{"nvidia-smi-q", ClaimsSmiQuery, MakeParser<SmiQueryParser>};

}  // namespace walkdown
