// nccl-tests. The columns on the left vary and may be blank, so a row is read from the right.
//
//     #  Rank  0 Group  0 Pid 2093765 on node01 device  0 [0000:17:00] NVIDIA A100-SXM4-40GB
//     #       size    count   type  redop   time  algbw  busbw #wrong   time  algbw  busbw #wrong
//           1024      256    float    sum  258.0   0.00   0.01      0  249.1   0.00   0.01      0
//     # Out of bounds values : 0 OK
#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class NcclTestsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRank(
        R"(^#\s+Rank\s+(\d+)(?: Group\s+\d+)? Pid\s+(\d+) on\s+(\S+) device\s+(\d+) \[(\S+)\])");
    static const Pattern kRow(
        R"(^(\d{1,15})\s+\d+\s+[a-z].*\s[\d.e+]+\s+[\d.]+\s+([\d.]+)\s+(\S+)\s+[\d.e+]+\s+[\d.]+\s+([\d.]+)\s+(\S+)$)");
    static const Pattern kRowStart(R"(^\d+\s+\d+\s+(?:u?int\d+|half|float|double|bfloat16|f8e\dm\d)\s)");
    const std::string_view text = AsToolPrinted(line.text);
    if (const auto rank = text.starts_with('#') ? kRank.Find(text) : std::nullopt) {
      const std::string host((*rank)[3] == "localhost" ? "" : (*rank)[3]);
      Membership membership{.rank = ParseInt((*rank)[1]).value_or(0)};
      // Old versions print only the bus number, which several GPUs can share.
      if (const std::optional<PciAddress> pci =
              (*rank)[5].starts_with("0x") ? std::nullopt : ParsePciAddress((*rank)[5]))
        membership.gpu = sink().Ref({.kind = RefKind::kGpu, .device = host, .pci = pci}, line.number);
      const PartRef process{.kind = RefKind::kProcess,
                            .device = host,
                            .index = ParseInt((*rank)[4]),
                            .pid = ParseInt((*rank)[2])};
      ranks_.push_back({membership, sink().Ref(process, line.number), {}, line.number});
      return true;
    }
    if (text.starts_with('#') && text.contains("busbw")) {
      Finish();
      counts_wrong_ = text.contains("#wrong");
      return in_table_ = true;
    }
    if (text.substr(0, 32).contains("Out of bounds values")) {
      if (ParseQuantity(After(text, ":")) > 0) AddWrongValues(text, line.number);
      return true;
    }
    if (text.empty() || !IsDigit(text.front())) return false;
    // A few rows are often pasted without their heading.
    if (!in_table_ && !kRowStart.Find(text)) return false;
    const auto row = kRow.Find(text);
    if (!row && !in_table_) return false;
    if (!row) return line.Malformed(text, "a size, and a time and bandwidths out of place and in place");
    const double gigabytes = std::max(ParseDouble((*row)[2]).value_or(0), ParseDouble((*row)[4]).value_or(0));
    if ((IsWrongCount((*row)[3]) || IsWrongCount((*row)[5])) && !std::exchange(told_row_, true))
      AddWrongValues(text, line.number);
    sink().Add<BenchmarkDetail>({{ParseInt64((*row)[1]).value_or(0), gigabytes * 1e9},
                                 sink().Ref({.kind = RefKind::kJob}, line.number),
                                 {},
                                 line.number});
    return true;
  }

  void Finish() override {
    int size = 0;
    for (const Reported<Membership>& rank : ranks_)
      size = std::max(size, std::min(rank.detail.rank, 1 << 30) + 1);
    for (Reported<Membership>& rank : ranks_) {
      rank.detail.size = size;
      sink().Add<Membership>(rank);
    }
    ranks_.clear();
  }

 private:
  // In old versions the column is the largest rounding error, such as 2e-07 or 1e+00, which may be harmless.
  bool IsWrongCount(std::string_view cell) const {
    return in_table_ ? counts_wrong_ && ParseDouble(cell) > 0 : ParseInt64(cell) > 0;
  }

  // Any GPU, link or library on the path may have changed the values.
  void AddWrongValues(std::string_view text, std::uint32_t line) {
    sink().Condition(sink().Ref({.kind = RefKind::kJob}, line), "gpu.corruption"_cause, Weight::kSymptom,
                     SingleSpaced(text), line, "got wrong values from a collective in nccl-tests");
  }

  std::vector<Reported<Membership>> ranks_;
  bool in_table_ = false;
  bool counts_wrong_ = false;
  bool told_row_ = false;
};

}  // namespace

const TextFormat kNcclTests{.name = "nccl-tests", .make = MakeParser<NcclTestsParser>};

}  // namespace walkdown::inline formats
