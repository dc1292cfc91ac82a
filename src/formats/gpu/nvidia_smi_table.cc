// The table that `nvidia-smi` prints with no arguments, and hl-smi's copy of it. Its widths vary, and a cell
// may read ERR!.
//
//     | NVIDIA-SMI 550.90.07       Driver Version: 550.90.07      CUDA Version: 12.4     |
//     |   0  NVIDIA H100 80GB HBM3          On  |   00000000:19:00.0 Off |             0 |
//     | N/A   27C    P0             72W /  700W |       1MiB /  81559MiB |  0%   Default |
//     |                                         |                        |      Disabled |
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/gpu_state.h"
#include "formats/gpu/nvidia_smi_block.h"
#include "formats/gpu/nvidia_smi_errors.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class SmiTableParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = GpuToolText(line.text);
    if (text.starts_with('|') && !text.starts_with("|--")) return ReadRow(text, line.number);
    if (text.empty()) return false;
    if (block_) closed_ = text.starts_with("+--");
    Close();
    count_.NoteIfUnreachable(text);
    return false;
  }

  void Finish() override {
    Close();
    if (has_heading_ && closed_) count_.Report(sink());
  }

 private:
  bool ReadRow(std::string_view text, std::uint32_t number) {
    static const Pattern kDriver(R"((?:^\||\d)\s*(?:Driver|KMD) Version:\s+([^\s|]+))");
    static const Pattern kFirstRow(
        R"(^\|\s*(\d+)\s+(.*?)\s+(?:On|Off|N/A|ERR!|TCC|WDDM|MCDM)\s*\|\s*([[:xdigit:]]{4,8}:[[:xdigit:]:.]{7}|ERR!)\s[^|]*\|\s*([^\s|]*))");
    static const Pattern kSecondRow(
        R"(^\|\s*(\S+)\s+(\S+)\s+(\S+)\s+(N/A|[^/|]*?)\s*/\s*([^|]*?)\s*\|[^|]*\|\s*([^\s|]*))");
    static const Pattern kThirdRow(R"(^\|\s*\|\s*\|\s*([^\s|]+))");
    if (const auto driver = kDriver.Find(text)) {
      driver_ = {.value = std::string((*driver)[1]), .line = number};
    } else if (text.contains("Bus-Id")) {
      has_heading_ = true;
      heading_says_ecc_ = text.contains("Uncorr. ECC");
      return false;
    } else if (const auto first = kFirstRow.Find(text)) {
      ReadFirstRow(*first, number);
    } else if (const auto second = block_ || text.contains("ERR!") ? kSecondRow.Find(text) : std::nullopt) {
      ReadSecondRow(*second, number);
    } else if (const auto third = block_ ? kThirdRow.Find(text) : std::nullopt) {
      Set("mig mode", "current", "MIG M.", (*third)[1], number);
    } else if (!block_ || !text.contains("GPU requires reset")) {
      return false;
    }
    if (block_ && text.contains("GPU requires reset"))
      Set("", "", "nvidia-smi", "GPU requires reset", number);
    return true;
  }

  void ReadFirstRow(const Pattern::Groups& cells, std::uint32_t number) {
    Close();
    closed_ = false;
    const std::optional<PciAddress> pci = ParsePciAddress(cells[3]);
    block_ = SmiBlock{.pci = pci, .line = number, .driver = driver_};
    // A container renumbers its GPUs, so the address alone identifies them, where there is one.
    const std::optional<int> index = ParseInt(cells[1]);
    if (!pci) index_ = index;
    if (index) count_.NoteListed(*index, number);
    Set("", "product name", "Name", SingleSpaced(cells[2]), number);
    // Newer releases of hl-smi count other events in this column, which healthy devices have.
    if (cells[4] == "ERR!") {
      Set("ecc mode", "current", "ECC", cells[4], number);
    } else if (heading_says_ecc_ || !cells[2].starts_with("HL-")) {
      Set("volatile", "dram uncorrectable", "Volatile Uncorr. ECC", cells[4], number);
    }
  }

  // A grep for ERR! leaves this row without the one that names its GPU.
  void ReadSecondRow(const Pattern::Groups& cells, std::uint32_t number) {
    if (block_ && block_->At(SmiKey::kFan).line != 0) Close();
    if (!block_) block_ = SmiBlock{.line = number};
    Set("", "fan speed", "Fan", cells[1], number);
    Set("", "gpu current temp", "Temp", cells[2], number);
    Set("", "performance state", "Perf", cells[3], number);
    Set("gpu power readings", "power draw", "Pwr", cells[4], number);
    Set("gpu power readings", "current power limit", "Cap", cells[5], number);
    Set("utilization", "gpu", "GPU-Util", cells[6], number);
  }

  void Set(std::string_view heading, std::string_view name, std::string_view label, std::string_view value,
           std::uint32_t number) {
    if (block_) block_->Set(heading, name, {std::string(label), std::string(value), number});
  }

  void Close() {
    if (block_) block_->Emit(index_, sink());
    block_.reset();
    index_.reset();
  }

  SmiBlock::Entry driver_;
  std::optional<SmiBlock> block_;
  std::optional<int> index_;
  SmiGpuCount count_;
  bool has_heading_ = false;
  bool heading_says_ecc_ = false;
  bool closed_ = false;  // A rule follows the last GPU.
};

}  // namespace

const TextFormat kNvidiaSmiTable{.name = "nvidia-smi-table", .make = MakeParser<SmiTableParser>};

}  // namespace walkdown::inline formats
