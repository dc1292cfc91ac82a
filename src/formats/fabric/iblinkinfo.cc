// `iblinkinfo`, with or without --line, and the same rows in `ibqueryerrors -r`. The rate is that of one
// lane. "Could be" gives the best width or rate that both ends support. An unused port is Down and Polling.
//
//     Switch: 0xfc6a1c0300b00000 MF0;leaf12:MQM9700/U1:
//            3    1[  ] ==( 2X  106.25 Gbps Active/  LinkUp)==>  37  1[  ] "node06 mlx5_0" (Could be 4X )
//            3    2[  ] ==(               Down/ Polling)==>             [  ] "" ( )
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/infiniband_names.h"
#include "formats/fabric/pasted_line.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

struct LinkinfoEnd {
  InfinibandNode node;
  std::string lid;
  std::string port;
};

struct LinkinfoRow {
  LinkinfoEnd near;
  std::optional<LinkinfoEnd> far;
  std::string state;
  std::optional<double> lanes;
  std::optional<double> lane_rate;
  std::string could_be;
  std::string words;
  Stamp taken;
  std::uint32_t line = 0;
};

// A row does not say what kind of node its far end is. An adapter has two ports at most.
bool LooksLikeIbSwitch(std::string_view description, std::string_view port) {
  return ParseInt(port) > 2 ||
         ContainsAny(Lower(description), {";", "switch", "infiniscale", "quantum", "voltaire", "gorilla"});
}

LinkinfoEnd MakeLinkinfoEnd(std::string_view guid, std::string_view description, std::string_view lid,
                            std::string_view port) {
  return {.node = {.is_switch = LooksLikeIbSwitch(description, port),
                   .address = guid.empty() ? fmt::format("lid{}", lid) : GuidAddress(guid),
                   .description = std::string(Trim(description))},
          .lid = std::string(lid),
          .port = std::string(port)};
}

class IblinkinfoParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    static const Pattern kNear(
        R"re((?:0x([[:xdigit:]]{1,16})\s+)?(?:"([^"]*)"\s+)?(\d+)\s+(\d+)\s*\[[^\]]*\]\s*$)re");
    static const Pattern kLink(R"(^\s*(?:(\d+)X\s+(?:([\d.]+)\s+Gbps)?[^/]*?)?([A-Za-z]+)\s*/\s*\w+\))");
    static const Pattern kFar(
        R"re(^\s*(?:0x([[:xdigit:]]{1,16})\s+)?(\d+)\s+(\d+)\s*\[[^\]]*\]\s*"([^"]*)")re");
    const std::string_view text = AsToolPrinted(line.text);
    if (std::optional<InfinibandNode> heading = ParseInfinibandHeading(text)) {
      heading_ = std::move(heading);
      heading_lid_.clear();
      return !text.starts_with("Errors");
    }
    const auto near = text.contains("==(") ? kNear.Find(Before(text, "==(")) : std::nullopt;
    if (!near) return false;
    const auto link = kLink.Find(After(text, "==("));
    if (!link) return line.Malformed(After(text, "==("), "a width, a rate and the port's states");
    LinkinfoRow row{.near = NearEnd(*near, text.starts_with("Link info")),
                    .state = std::string((*link)[3]),
                    .lanes = ParseDouble((*link)[1]),
                    .lane_rate = ParseDouble((*link)[2]),
                    .taken = sink().now(),
                    .line = line.number};
    const std::string_view rest = After(text, "==>");
    if (const auto far = kFar.Find(rest))
      row.far = MakeLinkinfoEnd((*far)[1], (*far)[4], (*far)[2], (*far)[3]);
    row.could_be = SingleSpaced(Before(After(rest, "Could be"), ")"));
    row.words = SingleSpaced(Before(After(text, "==("), ")==>"));
    rows_.push_back(std::move(row));
    return true;
  }

  void Finish() override {
    JoinFarEnds();
    std::vector<std::pair<const LinkinfoRow*, RefIndex>> slow;
    std::set<std::pair<RefIndex, RefIndex>> links;
    for (const LinkinfoRow& row : rows_) {
      const std::optional<PartRef> near = names_.Name(row.near.node, row.near.port);
      const std::optional<PartRef> far = row.far ? names_.Name(row.far->node, row.far->port) : std::nullopt;
      if (!near || (row.far && !far)) continue;
      const RefIndex near_end = AddEnd(*near, row);
      const RefIndex far_end = far ? AddEnd(*far, row) : near_end;
      if (!links.emplace(std::min(near_end, far_end), std::max(near_end, far_end)).second) continue;
      if (far) sink().Add<Cable>({{.far_end = far_end}, near_end, row.taken, row.line});
      const RefIndex subject = far && far->kind == RefKind::kNic && IsNamed(*far) ? far_end : near_end;
      // Switches that can join three ports into one say so of every ordinary cable.
      if (!row.could_be.empty() && row.could_be != "12X" && row.could_be != "8X")
        slow.emplace_back(&row, subject);
      if (row.state.starts_with("Init") && !std::exchange(told_initializing_, true))
        sink().Condition(subject, "config.network"_cause, Weight::kSymptom, row.words, row.line,
                         "is in Initializing, so no subnet manager has configured it");
    }
    // Many links at one lower rate were cabled or configured so, and draining their hosts mends nothing.
    constexpr std::size_t kSlowLinksByChance = 2;
    const bool common = slow.size() > kSlowLinksByChance && 4 * slow.size() > links.size();
    for (const auto& [row, subject] : slow) AddSlowLink(*row, subject, common);
  }

 private:
  static bool IsNamed(const PartRef& end) { return !end.name.starts_with("hca"); }

  // After grep, the last heading may be another node's. An adapter's rows start with a GUID, and the rows of
  // one switch share a LID.
  LinkinfoEnd NearEnd(const Pattern::Groups& cells, bool under_errors) {
    LinkinfoEnd end = MakeLinkinfoEnd(cells[1], cells[2], cells[3], cells[4]);
    if (!cells[2].empty()) return end;
    end.node.is_switch = cells[1].empty();
    if (heading_ && under_errors) end.node.is_switch = heading_->is_switch;
    if (heading_lid_.empty()) heading_lid_ = end.lid;
    if (!heading_ || heading_->is_switch != end.node.is_switch) return end;
    if (end.node.is_switch && heading_lid_ == end.lid) end.node = *heading_;
    if (!end.node.is_switch && (heading_lid_ == end.lid || end.port != "1"))
      end.node.description = heading_->description;
    return end;
  }

  // A far end that has rows of its own is known better from those.
  void JoinFarEnds() {
    std::map<std::pair<std::string, std::string>, InfinibandNode> known;  // By LID and description.
    const auto note = [&](LinkinfoEnd& end) {
      end.node = known.try_emplace({end.lid, end.node.description}, end.node).first->second;
      if (end.node.is_switch || end.port == "1") names_.Note(end.node);
    };
    for (LinkinfoRow& row : rows_) note(row.near);
    for (LinkinfoRow& row : rows_) {
      if (row.far) note(*row.far);
    }
  }

  RefIndex AddEnd(const PartRef& ref, const LinkinfoRow& row) {
    const RefIndex end = sink().Ref(ref, row.line);
    // Each link is listed from both its ends.
    if (!sampled_.emplace(end, row.taken.reading).second) return end;
    sink().Sample(end, Signal::kLinkUp, row.state == "Active" ? 1 : 0, row.line, {}, row.taken);
    if (row.lanes && row.lane_rate) {
      sink().Sample(end, Signal::kLinkWidth, *row.lanes, row.line, {}, row.taken);
      sink().Sample(end, Signal::kLinkRate, *row.lanes * NominalLaneRate(*row.lane_rate), row.line, {},
                    row.taken);
    }
    return end;
  }

  void AddSlowLink(const LinkinfoRow& row, RefIndex subject, bool common) {
    const PartRef& end = sink().ref(subject);
    // Only a host that has a name can be drained. FDR10 also needs a cable that is made for it.
    const bool drains = end.kind == RefKind::kNic && IsNamed(end) && !common && row.could_be != "FDR10";
    sink().Condition(subject, "link.degraded"_cause, drains ? Weight::kProof : Weight::kMinor,
                     fmt::format("{} (Could be {})", row.words, row.could_be), row.line,
                     "runs below the speed or width that both its ends support");
  }

  std::optional<InfinibandNode> heading_;
  std::string heading_lid_;  // Of the first row below it.
  std::vector<LinkinfoRow> rows_;
  InfinibandNames names_;
  std::set<std::pair<RefIndex, Time>> sampled_;
  bool told_initializing_ = false;
};

}  // namespace

const TextFormat kIblinkinfo{.name = "iblinkinfo", .make = MakeParser<IblinkinfoParser>};

}  // namespace walkdown::inline formats
