// `ibstat` and `ibstatus`. A port that is down shows a rate that means nothing.
//
//     CA 'mlx5_0'                              Infiniband device 'mlx5_0' port 1 status:
//         Firmware version: 20.41.1000             state:      4: ACTIVE
//         Port 1:                                  rate:       200 Gb/sec (4X HDR)
//             State: Active
#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown {
namespace {

class IbstatParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kDevice(R"(^(?:CA|Infiniband device) '([^']+)'(?: port (\d+))?)");
    const std::string_view text = Trim(line.text);
    if (text.starts_with("ibpanic:"))
      return std::unexpected(Error{.line = line.number, .message = Excerpt(text, 120)});
    if (const auto device =
            text.starts_with("CA '") || text.starts_with("Infini") ? kDevice.Find(text) : std::nullopt) {
      device_ = (*device)[1];
      BeginPort((*device)[2], line.number);
      return true;
    }
    if (device_.empty() || !text.contains(':')) return false;
    const std::string key = Lower(Before(text, ":"));
    const std::string_view value = Trim(After(text, ":"));
    if (key.starts_with("port ") && ParseInt(key.substr(5))) {
      BeginPort(key.substr(5), line.number);
    } else if (key == "state") {
      active_ = Lower(value).ends_with("active");
      sink().Snapshot(port_, Signal::kLinkUp, active_ ? 1 : 0, line.number);
    } else if (const std::optional<double> rate =
                   key == "rate" && active_ ? ParseQuantity(value) : std::nullopt) {
      sink().Property(port_, "link speed", fmt::format("{}G", *rate), line.number);
    } else if (key == "firmware version") {
      sink().Property(port_, "NIC firmware", value, line.number);
    } else if (key == "link layer" || key == "link_layer") {
      sink().Property(port_, "link layer", value, line.number);
    } else {
      return false;
    }
    return true;
  }

 private:
  void BeginPort(std::string_view number, std::uint32_t line) {
    port_ = sink().Ref({.kind = RefKind::kNic, .name = RdmaPortName(device_, number)}, line);
    active_ = false;
  }

  std::string device_;
  RefIndex port_{};
  bool active_ = false;
};

}  // namespace

const TextFormat kIbstat{.name = "ibstat", .make = MakeParser<IbstatParser>};

}  // namespace walkdown
