// `nvidia-smi topo -m`. Old drivers put the NICs' names in the header, and new ones in a legend:
//
//             GPU0  GPU1  NIC0  CPU Affinity
//     GPU0     X    NV18  PIX   0-55
//       NIC0: mlx5_0
#include <algorithm>

#include "base/text.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

constexpr auto kNearestFirst = std::to_array<std::string_view>({"PIX", "PXB", "PHB", "NODE", "SYS"});

std::optional<int> Numbered(std::string_view word, std::string_view prefix) {
  return word.starts_with(prefix) ? ParseInt(word.substr(prefix.size())) : std::nullopt;
}

class SmiTopologyParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    // A copy from a terminal may keep the header's underline code without its escape byte.
    const std::string_view text =
        Trim(line.text.substr(0, 8).contains("[4m") ? After(line.text, "[4m") : line.text);
    if (!text.starts_with("GPU") && !text.starts_with("NIC")) return false;
    const std::vector<std::string_view> words = Words(text);
    if (words.size() < 2) return false;
    if (words[0] == "GPU0" && words[1] != "X" && (words[1] == "GPU1" || text.contains("Affinity"))) {
      Finish();
      columns_.assign(words.begin(), std::ranges::find(words, "CPU"));
      return true;
    }
    if (columns_.empty()) return false;
    if (words[0].ends_with(':') && Numbered(Before(words[0], ":"), "NIC")) {
      legend_[std::string(Before(words[0], ":"))] = words[1];
      return true;
    }
    const std::optional<int> index = Numbered(words[0], "GPU");
    if (!index) return false;
    const RefIndex gpu = sink().Ref({.kind = RefKind::kGpu, .index = index}, line.number);
    if (words.size() <= columns_.size()) return line.Malformed(text, "a cell for each column of the header");
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const auto* const distance = std::ranges::find(kNearestFirst, words[column + 1]);
      if (Numbered(columns_[column], "GPU") || distance == kNearestFirst.end()) continue;
      cells_.push_back(
          {gpu, columns_[column], static_cast<int>(distance - kNearestFirst.begin()), line.number});
    }
    return true;
  }

  void Finish() override {
    std::uint32_t unnamed_at = 0;
    for (const Cell& cell : cells_) {
      const std::string& name = Numbered(cell.nic, "NIC") ? legend_[cell.nic] : cell.nic;
      if (name.empty()) {
        unnamed_at = cell.line;
        continue;
      }
      const RefIndex nic = sink().Ref({.kind = RefKind::kNic, .name = name}, cell.line);
      sink().Add<Affinity>({{.nic = nic, .distance = cell.distance}, cell.gpu, {}, cell.line});
    }
    if (unnamed_at != 0) sink().Report(unnamed_at, "the NIC legend is missing, so the NICs have no names");
    cells_.clear();
    legend_.clear();
  }

 private:
  struct Cell {
    RefIndex gpu;
    std::string nic;
    int distance;
    std::uint32_t line;
  };

  std::vector<std::string> columns_;
  std::vector<Cell> cells_;
  std::map<std::string, std::string> legend_;
};

}  // namespace

const TextFormat kNvidiaSmiTopology{.name = "nvidia-smi-topo", .make = MakeParser<SmiTopologyParser>};

}  // namespace walkdown::inline formats
