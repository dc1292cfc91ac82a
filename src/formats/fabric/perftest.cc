// ib_write_bw, ib_read_bw and ib_send_bw. "MB/sec" is how old versions spell MiB/sec.
//
//                         RDMA_Write BW Test
//      Dual-port       : OFF          Device         : mlx5_3
//      local address: LID 0xd06 QPN 0x092f PSN 0x3ff1bc
//      remote address: LID 0xd06 QPN 0x092e PSN 0x3eb82d
//      #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
//      65536      5000             381.50             381.41               0.727473
#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

// Smaller messages measure the message rate, and not the link.
constexpr std::int64_t kSmallestMessageAtFullSpeed = 65536;

class PerftestParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = AsToolPrinted(line.text);
    if (text.ends_with(" BW Test")) {
      Finish();
      run_ = {.begun = true, .directions = text.contains("Bidirectional") ? 2.0 : 1.0};
      return true;
    }
    if (text.starts_with("#bytes") && text.contains("BW average[")) {
      run_.bytes_in_unit = text.contains("Gb/sec") ? 1e9 / 8 : 1 << 20;
      return run_.begun = true;
    }
    if (!run_.begun) return false;
    if (text.starts_with("Dual-port")) {
      run_.device = Trim(After(After(text, "Device"), ":"));
    } else if (text.starts_with("local address:") || text.starts_with("remote address:")) {
      run_.lids.emplace(Before(After(text, "LID "), " "));
      run_.has_remote = run_.has_remote || text.starts_with("remote");
    } else if (text.starts_with("GID:")) {
      run_.gids.emplace(text);
    } else if (text.starts_with("Failed status")) {
      sink().Condition(Nic(line.number), "link.unreachable"_cause, Weight::kSymptom, SingleSpaced(text),
                       line.number, "could not complete a transfer in perftest");
    } else {
      return run_.bytes_in_unit > 0 && ReadRow(text, line.number);
    }
    return true;
  }

  void Finish() override {
    if (run_.best <= 0) return;
    const bool loopback = run_.has_remote && run_.lids.size() == 1 && run_.gids.size() <= 1 &&
                          (!run_.gids.empty() || !run_.lids.contains("0000"));
    const NodeTest test = loopback ? NodeTest::kRdmaLoopback : NodeTest::kBetweenHosts;
    sink().Add<SpeedDetail>({{test, std::exchange(run_.best, 0)}, Nic(run_.line), sink().now(), run_.line});
  }

 private:
  struct Run {
    bool begun = false;
    double directions = 1;
    double bytes_in_unit = 0;
    std::string device;
    std::set<std::string> lids;
    std::set<std::string> gids;
    bool has_remote = false;
    double best = 0;
    std::uint32_t line = 0;
  };

  RefIndex Nic(std::uint32_t line) {
    return sink().Ref(run_.device.empty() ? PartRef() : PartRef{.kind = RefKind::kNic, .name = run_.device},
                      line);
  }

  bool ReadRow(std::string_view text, std::uint32_t line) {
    static const Pattern kRow(R"(^(\d{1,12})\s+\d+\s+[\d.]+\s+(\d{1,9}\.\d+)\s+[\d.]+)");
    const auto row = kRow.Find(text);
    if (!row) return false;
    const double speed = ParseDouble((*row)[2]).value_or(0) * run_.bytes_in_unit / run_.directions;
    if (ParseInt64((*row)[1]) >= kSmallestMessageAtFullSpeed && speed > run_.best)
      std::tie(run_.best, run_.line) = std::pair(speed, line);
    return true;
  }

  Run run_;
};

}  // namespace

const TextFormat kPerftest{.name = "perftest", .make = MakeParser<PerftestParser>};

}  // namespace walkdown::inline formats
