// The JSON files that `collect`, `--bundle` and `check --write-spec` write:
//
//     {"schema": "walkdown.collect/1", "host": "node06", "nics": [...], "probes": [...]}
//     {"schema": "walkdown.ranks/1", "host": "node06", "job": "4471", "processes": [...]}
//     {"schema": "walkdown.bundle/1", ...}
//     {"schema": "walkdown.spec/1", "gpus": 8, "rdma_ports": {"mlx5_0": 400}, ...}
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/ip_address.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/tree.h"
#include "formats/whole_document.h"

namespace walkdown::inline formats {
namespace {

bool HasSchema(std::string_view head, std::string_view name) {
  static const Pattern kStart(R"(^\s*\{\s*"schema"\s*:\s*"walkdown\.(\w+)/)");
  const auto start = kStart.Find(head);
  return start && (*start)[1] == name;
}

class VersionedParser : public JsonDocumentParser {
 public:
  using JsonDocumentParser::JsonDocumentParser;

 protected:
  virtual void ReadVersion1(Value root, const std::string& host) = 0;

  void Read(Value root) final {
    if (const std::string schema = root["schema"].Text(); !schema.ends_with("/1")) {
      sink().Report(first_line(),
                    fmt::format("{} was written by a newer walkdown: upgrade to read it", Excerpt(schema)));
      return;
    }
    ReadVersion1(root, root["host"].Text());
  }
};

class CollectParser : public VersionedParser {
 public:
  using VersionedParser::VersionedParser;

 protected:
  void ReadVersion1(Value root, const std::string& host) override {
    const RefIndex node = sink().Ref({.device = host}, first_line());
    sink().Property(node, "kernel", root["kernel"].Text(), LineWith(R"("kernel")"));
    for (const Value nic : root["nics"].Items()) ReadNic(nic, host);
    for (const Value probe : root["probes"].Items()) {
      const std::string command = probe["command"].Text();
      const std::string status = probe["status"].Text();
      const std::uint32_t line = LineWith(fmt::format("\"{}\"", command));
      if (status == "ok" || status == "absent") continue;
      const std::string text = fmt::format("`{}` {}", Excerpt(command), Excerpt(probe["detail"].Text(), 200));
      // Only the quickest question counts. A long listing can be slow on a healthy host.
      if (status == "hung" && probe["vital"].Integer() == 1) {
        sink().Add<EventDetail>({{.kind = EventKind::kProbeHung, .text = text}, node, {}, line});
      } else {
        sink().Report(line, text);
      }
    }
  }

 private:
  void ReadNic(Value nic, const std::string& host) {
    const std::string device = nic["device"].Text();
    const std::uint32_t line = LineWith(fmt::format("\"{}\"", device));
    const RefIndex ref = sink().Ref({.kind = RefKind::kNic,
                                     .device = host,
                                     .name = RdmaPortName(device, nic["port"].Text()),
                                     .netdev = nic["netdev"].Text(),
                                     .pci = ParsePciAddress(nic["pci"].Text())},
                                    line);
    sink().Property(ref, "NIC firmware", nic["firmware"].Text(), line);
    if (const std::optional<double> rate = nic["rate"].Number()) {
      sink().Property(ref, "link speed", fmt::format("{}G", *rate), line);
      sink().Sample(ref, Signal::kLinkRate, *rate, line);
    }
    if (const std::optional<double> width = nic["pcie_width"].Number(); width > 0)
      sink().Sample(ref, Signal::kPcieWidth, *width, line);
    for (const Value gid : nic["gids"].Items()) {
      if (const std::optional<std::string> address = CanonicalAddress(gid.Text()))
        sink().Add<Attribute>({{Trait::kIpAddress, *address}, ref, {}, line});
    }
  }
};

class RanksParser : public VersionedParser {
 public:
  using VersionedParser::VersionedParser;

 protected:
  void ReadVersion1(Value root, const std::string& host) override {
    sink().SetJob(root["job"].Text(), true);
    for (const Value process : root["processes"].Items()) {
      const std::uint32_t line = LineWith(fmt::format("\"pid\": {},", process["pid"].Text()));
      const Value environment = process["environment"];
      const RefIndex ref = sink().Ref(
          {.kind = RefKind::kProcess, .device = host, .pid = ParseInt(process["pid"].Text())}, line);
      const std::optional<int> rank = ParseInt(process["rank"].Text());
      const std::optional<int> size = ParseInt(process["ranks"].Text());
      if (rank && size && *rank >= 0 && *rank < *size)
        sink().Add<Membership>({{.rank = *rank, .size = *size}, ref, {}, line});
      for (const auto& [name, value] : environment.Members()) {
        if (name.starts_with("NCCL_")) sink().Property(ref, name, value.Text(), line);
      }
    }
  }
};

// People edit it, so each mistake is reported.
class SpecParser : public VersionedParser {
 public:
  using VersionedParser::VersionedParser;

 protected:
  void ReadVersion1(Value root, const std::string& /*host*/) override {
    for (const auto& [field, value] : root.Members()) {
      if (field == "schema") continue;
      const std::uint32_t line = LineWith(fmt::format("\"{}\"", field));
      const auto* const info = std::ranges::find(kSpecKeys, field, &SpecKeyInfo::field);
      if (info == kSpecKeys.end()) {
        sink().Report(line, fmt::format(R"(a spec has no field "{}")", Excerpt(field)));
      } else if (!info->has_names) {
        ReadEntry(*info, {}, value, line);
      } else if (!value.Is(TreeNode::Type::kMap)) {
        sink().Report(line, fmt::format("expected names with their values in {}", field));
      } else {
        for (const auto& [name, named] : value.Members())
          ReadEntry(*info, name, named, LineWith(fmt::format("\"{}\"", name)));
      }
    }
  }

 private:
  void ReadEntry(const SpecKeyInfo& info, const std::string& name, Value value, std::uint32_t line) {
    const bool is_text = value.Is(TreeNode::Type::kText);
    if (info.is_text ? !is_text : is_text || value.Number().value_or(-1) < 0) {
      sink().Report(line, fmt::format("expected {} for {}", info.is_text ? "a text" : "a number from 0 up",
                                      name.empty() ? std::string(info.field) : Excerpt(name)));
      return;
    }
    sink().AddSpecEntry({static_cast<SpecKey>(&info - kSpecKeys.data()), name, is_text ? value.Text() : "",
                         is_text ? 0 : value.Number().value_or(0), line});
  }
};

// The manifest is about the other files, so it is only handed on.
class BundleParser : public WholeDocumentParser {
 public:
  using WholeDocumentParser::WholeDocumentParser;

 protected:
  void Read(const std::string& text) override { sink().SetBundleManifest(text); }
};

bool ClaimsCollect(std::string_view head) { return HasSchema(head, "collect"); }
bool ClaimsRanks(std::string_view head) { return HasSchema(head, "ranks"); }
// An editor may have put the fields in another order.
bool ClaimsSpec(std::string_view head) {
  return Trim(head).starts_with('{') && head.contains(R"("walkdown.spec/)");
}
bool ClaimsBundle(std::string_view head) { return HasSchema(head, "bundle"); }

}  // namespace

const TextFormat kCollectManifest{"walkdown-collect", ClaimsCollect, MakeParser<CollectParser>};
const TextFormat kCollectRanks{"walkdown-ranks", ClaimsRanks, MakeParser<RanksParser>};
const TextFormat kNodeSpec{"walkdown-spec", ClaimsSpec, MakeParser<SpecParser>};
const TextFormat kBundleManifest{"walkdown-bundle", ClaimsBundle, MakeParser<BundleParser>};

}  // namespace walkdown::inline formats
