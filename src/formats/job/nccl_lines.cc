// With NCCL_DEBUG=INFO or WARN, every line starts with `host:pid:thread [device]`:
//
//     ... NCCL INFO comm 0x55d2 rank 14 nranks 64 cudaDev 6 nvmlDev 6 busId ba000 - Init COMPLETE
//     ... NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_3:1/RoCE [RO]; OOB bond0:10.20.0.12<0>
//     ... NCCL INFO Channel 00/0 : 1[0] -> 2[0] [send] via NET/IB/1/GDRDMA
//     ... net_ib.cc:2451 NCCL WARN NET/IB: Got completion from peer 10.20.0.14<41350> with status=12
#include "formats/job/nccl_lines.h"

#include <algorithm>

#include "base/text.h"
#include "formats/fabric/rdma_name.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {
namespace {

// A job has no more processes. A stream that has seen more starts again.
constexpr std::size_t kMostNcclProcesses = std::size_t{1} << 20U;
constexpr std::size_t kMostOfOneProcess = 1024;
constexpr std::string_view kNcclMark = "NCCL ";

Network NetworkNamed(std::string_view name) {
  if (name == "Socket") return Network::kSocket;
  return name.starts_with("IB") ? Network::kRdma : Network::kPlugin;
}

// NCCL adds "_dma" to a NIC that it reaches by Data Direct.
std::string_view KernelsDeviceName(std::string_view name) {
  return name.ends_with("_dma") ? name.substr(0, name.size() - 4) : name;
}

// The position of the next "NCCL INFO " or "NCCL WARN ".
std::size_t FindNcclMark(std::string_view text) {
  for (std::size_t at = text.find(kNcclMark); at != std::string_view::npos;
       at = text.find(kNcclMark, at + 1)) {
    const std::string_view level = text.substr(at + kNcclMark.size(), 5);
    if (level == "INFO " || level == "WARN ") return at;
  }
  return std::string_view::npos;
}

// Removes the characters that `accepts` from the end of `text`, and returns them.
std::string_view TakeLast(std::string_view& text, auto accepts) {
  const std::string_view taken(std::find_if_not(text.rbegin(), text.rend(), accepts).base(), text.end());
  text.remove_suffix(taken.size());
  return taken;
}

bool DropLast(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

struct NcclWriter {
  std::string_view host;
  std::optional<int> pid;
  std::optional<int> device;
};

// Takes "host:pid:thread [device] place " off the end of `before`. A pattern would cost more than all the
// rest of the line.
std::optional<NcclWriter> TakeWriter(std::string_view& before) {
  constexpr std::size_t kLongestPlace = 160;
  const std::size_t close = before.rfind("] ");
  if (close == std::string_view::npos || before.size() - close > kLongestPlace) return std::nullopt;
  std::string_view text = before.substr(0, close);
  NcclWriter writer{.device = ParseInt(TakeLast(text, IsDigit))};
  if (!DropLast(text, " [") || TakeLast(text, IsDigit).empty() || !DropLast(text, ":")) return std::nullopt;
  writer.pid = ParseInt(TakeLast(text, IsDigit));
  if (!writer.pid || !DropLast(text, ":")) return std::nullopt;
  writer.host = TakeLast(text, [](char c) { return IsAlphanumeric(c) || c == '_' || c == '.' || c == '-'; });
  if (writer.host.empty()) return std::nullopt;
  before = text;
  return writer;
}

}  // namespace

Result<bool> NcclLines::Feed(const JobLine& line) {
  std::size_t mark = FindNcclMark(line.message);
  if (mark == std::string_view::npos) return false;
  std::string_view rest = line.message;
  std::string_view before = rest.substr(0, mark);
  std::optional<NcclWriter> writer = TakeWriter(before);
  // Lines from different processes tear into each other, so one line may hold several.
  while (mark != std::string_view::npos) {
    const bool warns = rest[mark + kNcclMark.size()] == 'W';
    rest.remove_prefix(mark + kNcclMark.size() + 5);
    mark = FindNcclMark(rest);
    std::string_view message = rest.substr(0, mark);
    const std::optional<NcclWriter> own =
        std::exchange(writer, mark == std::string_view::npos ? std::nullopt : TakeWriter(message));
    if (warns) {
      JobLine warning{.number = line.number, .prefix = line.prefix, .message = message, .prefixed = true};
      // NCCL has no level above WARN.
      warning.prefix.level = LogLevel::kError;
      if (own) std::tie(warning.prefix.host, warning.prefix.pid) = std::pair(own->host, own->pid);
      warn_(warning);
    } else if (own) {
      TRY(ReadInfo(line,
                   {.kind = RefKind::kProcess,
                    .device = std::string(own->host),
                    .index = own->device,
                    .pid = own->pid},
                   message));
    }
  }
  return true;
}

Result<void> NcclLines::ReadInfo(const JobLine& line, PartRef ref, std::string_view message) {
  if (processes_.size() >= kMostNcclProcesses) processes_.clear();
  Process& process = processes_[{ref.pid, ref.device}];
  // A host's name that was torn is seen once. This tells resolve the true one.
  if (process.lines == 1) sink_.Ref(ref, line.number);
  if (process.lines < 2) ++process.lines;
  if (message.starts_with("Channel ") || message.starts_with("Ring ")) {
    ReadChannel(line, ref, process, message);
    return {};
  }
  if (message.contains("- Init")) return ReadInit(line, std::move(ref), message);
  if (message.starts_with("Using network ")) {
    sink_.Add<Channel>(
        {{.network = NetworkNamed(Trim(message.substr(14)))}, sink_.Ref(ref, line.number), {}, line.number});
  } else if (message.starts_with("NET/IB")) {
    ReadDevices(line, ref, process, message);
  } else if (message.starts_with("NCCL")) {
    ReadSetting(line, ref, message);
  } else if (message.contains(" via NET/")) {
    ReadChannel(line, ref, process, message);
  }
  return {};
}

Result<void> NcclLines::ReadInit(const JobLine& line, PartRef ref, std::string_view message) {
  static const Pattern kInit(
      R"(^ rank (\d+) nranks (\d+) cudaDev (\d+)(?: nvmlDev (\d+))?(?: busId ([[:xdigit:]]+))? )");
  const std::size_t at = message.find(" rank ");
  const auto init = at == std::string_view::npos ? std::nullopt : kInit.Find(message.substr(at));
  if (!init) return {};
  const std::optional<int> rank = ParseInt((*init)[1]);
  const std::optional<int> size = ParseInt((*init)[2]);
  if (!rank || !size || *rank >= *size)
    return Line{.number = line.number}.Malformed(Trim((*init)[0]), "a rank below the number of ranks");
  // Inside a container the device numbers start from zero again, so the bus id comes first.
  PartRef gpu{.kind = RefKind::kGpu, .device = ref.device, .pci = ParseNcclBusId((*init)[5])};
  if (!gpu.pci) gpu.index = ParseInt((*init)[4]);
  Membership membership{.rank = *rank, .size = *size, .task = line.prefix.task};
  if (gpu.pci || gpu.index) membership.gpu = sink_.Ref(std::move(gpu), line.number);
  ref.index = ParseInt((*init)[3]);
  sink_.Add<Membership>(
      {membership, sink_.Ref(std::move(ref), line.number), line.prefix.When(), line.number});
  return {};
}

void NcclLines::AddChannel(std::uint32_t line, PartRef ref, const Process& process,
                           const Connection& connection) {
  const auto& [index, network, device, gpu_direct] = connection;
  Channel channel{.network = network, .gpu_direct = gpu_direct};
  if (const auto names = process.devices.find(device);
      network == Network::kRdma && names != process.devices.end()) {
    for (const std::string& name : names->second)
      channel.nics.push_back(sink_.Ref({.kind = RefKind::kNic, .device = ref.device, .name = name}, line));
  }
  ref.index = index;
  sink_.Add<Channel>({std::move(channel), sink_.Ref(std::move(ref), line), {}, line});
}

void NcclLines::ReadChannel(const JobLine& line, const PartRef& ref, Process& process,
                            std::string_view message) {
  const std::string_view way = After(message, "] via NET/");
  const std::string_view rest = After(way, "/");
  const std::optional<int> device = ParseInt(rest.substr(0, rest.find_first_not_of("0123456789")));
  if (!device || process.connections.size() >= kMostOfOneProcess) return;
  const auto [connection, added] = process.connections.emplace(ref.index, NetworkNamed(Before(way, "/")),
                                                               *device, rest.contains("GDRDMA"));
  if (added) AddChannel(line.number, ref, process, *connection);
}

// A device's number is its place in these lists, and not the number in its name. A rail and a plane may
// follow the port, and some releases list fused devices in braces:
//
//     Using [0]mlx5_0:1/RoCE [1]mlx5_1:1:1/RoCE [2]mlx5_2:1::0/RoCE
//     Using [0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE}
void NcclLines::ReadDevices(const JobLine& line, const PartRef& ref, Process& process,
                            std::string_view message) {
  static const Pattern kListed(R"(^(?:\[(\d{1,3})\])?([\w.+-]+):(\d+)(?::\d*){0,2}/)");
  static const Pattern kFused(R"(^\[(\d{1,3})\]=\{)");
  static const Pattern kMerged(R"(Made virtual device \[(\d{1,3})\] name=(\S+))");
  const auto known = process.devices;
  if (const auto merged = message.contains("Made virtual") ? kMerged.Find(message) : std::nullopt) {
    const std::vector<std::string_view> names = Split((*merged)[2], '+');
    std::vector<std::string>& device = process.devices[ParseInt((*merged)[1]).value_or(0)] = {};
    for (const std::string_view name : names) device.emplace_back(KernelsDeviceName(name));
  }
  std::optional<int> fused;
  for (const std::string_view word : Words(After(message, "Using "))) {
    if (const auto opening = word.contains('{') ? kFused.Find(word) : std::nullopt)
      fused = ParseInt((*opening)[1]);
    const auto listed = kListed.Find(word);
    const std::optional<int> own = listed ? ParseInt((*listed)[1]) : std::nullopt;
    if (!listed || (!own && !fused)) continue;
    std::vector<std::string>& device = process.devices[own ? *own : *fused];
    if (own) device.clear();
    std::string name = RdmaPortName(KernelsDeviceName((*listed)[2]), (*listed)[3]);
    if (device.size() < kMostOfOneProcess && std::ranges::count(device, name) == 0)
      device.push_back(std::move(name));
  }
  // In a paste, the list may follow the connections that count along it.
  for (const Connection& connection : process.connections) {
    const int device = std::get<2>(connection);
    if (!known.contains(device) && process.devices.contains(device))
      AddChannel(line.number, ref, process, connection);
  }
}

void NcclLines::ReadSetting(const JobLine& line, const PartRef& ref, std::string_view message) {
  static const Pattern kVariable(R"(^(NCCL_\w+) set by environment to (\S*[^\s.]))");
  static const Pattern kVersion(R"(^(NCCL) version (\S+))");
  if (settings_.size() >= kMostNcclProcesses) settings_.clear();
  // Every rank of a host says the same.
  if (!settings_.insert(ref.device + " " + std::string(message.substr(0, 200))).second) return;
  if (const auto setting = message.starts_with("NCCL_") ? kVariable.Find(message) : kVersion.Find(message))
    sink_.Property(sink_.Ref(ref, line.number), (*setting)[1], (*setting)[2], line.number);
}

}  // namespace walkdown::inline formats
