#include "formats/fabric/interface_of_output.h"

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

std::optional<RefIndex> InterfaceOfOutput(Sink& sink, std::uint32_t line) {
  static const Pattern kInCommand(
      R"((?:ethtool(?:\s+(?:-[mS]|--module-info|--dump-module-eeprom|--statistics))?|mlxlink\s.*?(?:-d|--device))[\s=]+([\w/][\w.:/-]*)(?:$|[\s;|'"]))");
  static const Pattern kInFileName(
      R"((?:^|[_.-])((?:en[opsP]|eth|rdma|swp|ib)\d[a-z\d]*|mlx5_(?:bond_)?\d+)(?:[_.-]|$))");
  auto match = kInCommand.Find(sink.command());
  // A path such as /dev/mst/mt4129_pciconf0 joins with nothing else, so it comes last. A switch's ASIC has
  // one path for all its ports.
  const std::string_view path = match && (*match)[1].starts_with('/') ? (*match)[1] : std::string_view();
  if (!match || !path.empty()) match = kInFileName.Find(FileName(sink.path()));
  if (!match && FileName(path).starts_with("mt41"))
    return sink.Ref({.kind = RefKind::kNic, .name = std::string(FileName(path))}, line);
  if (!match) {
    sink.Report(
        line,
        "these readings name no interface: keep the command line above them, or put it in the file's name");
    return std::nullopt;
  }
  const std::string name((*match)[1]);
  if (const std::optional<PciAddress> pci = ParsePciAddress(name))
    return sink.Ref({.kind = RefKind::kNic, .pci = pci}, line);
  if (name.starts_with("mlx")) return sink.Ref({.kind = RefKind::kNic, .name = name}, line);
  return sink.Ref({.kind = RefKind::kInterface, .netdev = name}, line);
}

}  // namespace walkdown::inline formats
