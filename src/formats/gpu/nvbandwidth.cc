// nvbandwidth, as text or with -j. Only three of its tests are read.
//
//     Device 0: NVIDIA H100 80GB HBM3 (00000000:19:00)
//     Running host_to_device_memcpy_ce.
//     memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)
//               0         1
//     0     55.28     55.30
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/gpu/copy_speeds.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"

namespace walkdown::inline formats {
namespace {

std::optional<NodeTest> NvbandwidthTest(std::string_view name) {
  if (name == "host_to_device_memcpy_ce") return NodeTest::kHostToGpu;
  if (name == "device_to_host_memcpy_ce") return NodeTest::kGpuToHost;
  if (name == "device_to_device_memcpy_read_ce") return NodeTest::kGpuToGpu;
  return std::nullopt;
}

// In the test of reads, the data goes from the column to the row, whatever the heading's arrow says.
void AddNvbandwidthCell(NodeTest test, int row, int column, std::string_view cell, std::uint32_t line,
                        CopySpeeds& speeds) {
  if (test == NodeTest::kHostToGpu) speeds.Add(std::nullopt, column, cell, line);
  if (test == NodeTest::kGpuToHost) speeds.Add(column, std::nullopt, cell, line);
  if (test == NodeTest::kGpuToGpu) speeds.Add(column, row, cell, line);
}

// "0: NVIDIA GB200 (00000008:06:00)". Old versions give no address.
bool IdentifyNvbandwidthGpu(std::string_view text, const Sink& sink, CopySpeeds& speeds) {
  static const Pattern kDevice(R"(^(\d{1,3}): [^(]*(?:\(([[:xdigit:]]+:[[:xdigit:]]+:[[:xdigit:]]+)\))?)");
  const auto device = kDevice.Find(text);
  if (!device) return false;
  const int number = ParseInt((*device)[1]).value_or(0);
  if (const std::optional<PciAddress> pci = ParsePciAddress((*device)[2])) {
    speeds.Identify(number, {.kind = RefKind::kGpu, .pci = pci});
  } else if (!ContainsAny(sink.command(), {"VISIBLE_DEVICES=", "srun ", "docker ", "kubectl "})) {
    speeds.Identify(number, {.kind = RefKind::kGpu, .index = number});
  }
  return true;
}

class NvbandwidthParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    if (text.starts_with("nvbandwidth Version:")) {
      Finish();
      return begun_ = true;
    }
    if (text.starts_with("Running ") && text.contains("_memcpy_")) {
      test_ = NvbandwidthTest(Before(After(text, "Running "), "."));
      columns_.clear();
      return begun_ = true;
    }
    if (!begun_) return false;
    if (text.starts_with("Device ")) return IdentifyNvbandwidthGpu(After(text, "Device "), sink(), speeds_);
    if (text.starts_with("SUM ")) test_.reset();
    if (!test_ || text.empty() || !IsDigit(text.front()))
      return text.starts_with("SUM ") || text.starts_with("memcpy ");
    return ReadRow(*test_, line, Words(text));
  }

  void Finish() override { speeds_.Report(sink()); }

 private:
  Result<bool> ReadRow(NodeTest test, const Line& line, const std::vector<std::string_view>& cells) {
    if (columns_.empty()) {
      for (const std::string_view cell : cells) columns_.push_back(ParseInt(cell).value_or(-1));
      if (std::ranges::count(columns_, -1) == 0) return true;
      test_.reset();
      return line.Malformed(cells.front(), "the numbers of the GPUs");
    }
    const std::optional<int> row = ParseInt(cells.front());
    // A line that was cut may end inside a number. Each has two decimals.
    const bool whole = cells.back() == "N/A" || After(cells.back(), ".").size() >= 2;
    if (!row || !whole || cells.size() != columns_.size() + 1)
      return line.Malformed(cells.back(), "a speed for each GPU");
    for (std::size_t i = 0; i < columns_.size(); ++i)
      AddNvbandwidthCell(test, *row, columns_[i], cells[i + 1], line.number, speeds_);
    return true;
  }

  bool begun_ = false;
  std::optional<NodeTest> test_;
  std::vector<int> columns_;
  CopySpeeds speeds_;
};

class NvbandwidthJsonParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  void Read(Value root) override {
    CopySpeeds speeds;
    sink().Ref({}, first_line());
    for (const Value gpu : root["nvbandwidth"]["GPU Device list"].Items())
      IdentifyNvbandwidthGpu(gpu.Text(), sink(), speeds);
    for (const Value entry : root["nvbandwidth"]["testcases"].Items()) {
      const std::optional<NodeTest> test = NvbandwidthTest(entry["name"].Text());
      if (!test || entry["status"].Text() != "Passed") continue;
      const std::uint32_t line = LineWith(entry["name"].Text());
      int row = 0;
      for (const Value cells : entry["bandwidth_matrix"].Items()) {
        int column = 0;
        for (const Value cell : cells.Items())
          AddNvbandwidthCell(*test, row, column++, cell.Text(), line, speeds);
        ++row;
      }
    }
    speeds.Report(sink());
  }
};

bool ClaimsNvbandwidthJson(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*"nvbandwidth"\s*:)");
  return kStart.Find(head).has_value();
}

}  // namespace

const TextFormat kNvbandwidth{.name = "nvbandwidth", .make = MakeParser<NvbandwidthParser>};
const TextFormat kNvbandwidthJson{"nvbandwidth-json", ClaimsNvbandwidthJson,
                                  MakeParser<NvbandwidthJsonParser>};

}  // namespace walkdown::inline formats
