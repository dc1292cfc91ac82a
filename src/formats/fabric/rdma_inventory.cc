// `ibdev2netdev`, plain and with -v, and `show_gids`, whose IPv4 column is blank for a link-local GID:
//
//     mlx5_0 port 1 ==> rdma0 (Up)
//     0000:1a:00.0 mlx5_3 (MT4129 - ...) NVIDIA ConnectX-7 fw 28.39.1002 port 1 (ACTIVE) ==> rdma0 (Up)
//     mlx5_3  1  3  0000:0000:0000:0000:0000:ffff:0a64:000c  10.100.0.12  v2  rdma0
#include "base/text.h"
#include "formats/fabric/ip_address.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

class Ibdev2netdevParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRow(
        R"(^\s*(?:([[:xdigit:]:.]{12})\s+)?(\S+)\s(?:.*\s)?port\s+(\d+)\s.*==>\s+(\S+)\s+\()");
    if (!line.text.contains("==>") || !line.text.contains("port") || line.text.contains("==(")) return false;
    const auto row = kRow.Find(line.text);
    if (!row)
      return seen_row_ ? Result<bool>(line.Malformed(line.text, "'device port n ==> netdev (state)'"))
                       : false;
    seen_row_ = true;
    sink().Ref({.kind = RefKind::kNic,
                .name = RdmaPortName((*row)[2], (*row)[3]),
                .netdev = std::string((*row)[4]),
                .pci = ParsePciAddress((*row)[1])},
               line.number);
    return true;
  }

 private:
  bool seen_row_ = false;
};

class ShowGidsParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kRow(
        R"(^\s*(\S+)\s+(\d+)\s+\d+\s+((?:[[:xdigit:]]{4}:){7}[[:xdigit:]]{4})\s+(?:[\d.]+\s+)?v\d\s*(\S*))");
    const std::string_view text = Trim(line.text);
    if (text.starts_with("DEV") && text.contains("GID")) return in_table_ = true;
    if (text.starts_with("n_gids_found")) return std::exchange(in_table_, false);
    const auto row = kRow.Find(text);
    if (!row) {
      if (!in_table_ || !text.starts_with("mlx")) return false;
      return line.Malformed(text, "a device, port, index, GID and version");
    }
    const RefIndex nic = sink().Ref(
        {.kind = RefKind::kNic, .name = RdmaPortName((*row)[1], (*row)[2]), .netdev = std::string((*row)[4])},
        line.number);
    if (const std::optional<std::string> address = CanonicalAddress((*row)[3])) {
      sink().Add<Attribute>({{Trait::kIpAddress, *address}, nic, {}, line.number});
    }
    return true;
  }

 private:
  bool in_table_ = false;
};

}  // namespace

const TextFormat kIbdev2netdev{.name = "ibdev2netdev", .make = MakeParser<Ibdev2netdevParser>};
const TextFormat kShowGids{.name = "show-gids", .make = MakeParser<ShowGidsParser>};

}  // namespace walkdown::inline formats
