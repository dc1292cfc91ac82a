#include "resolve/topology/device_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/host_list.h"
#include "base/text.h"
#include "resolve/topology/host_folders.h"

/// @formats Which host a file came from
/// It is the first of these that applies:
///
/// 1. What the content says: a metric's labels, a syslog prefix or NCCL's prefix.
/// 2. A `pdsh` or `clush` label on its line, the host after `ssh` or `srun -w` in its command, or the shell
///    prompt above it.
/// 3. The name of a known host or switch in the file's name, or else in a folder's.
/// 4. A GPU UUID that another source places.
/// 5. Its folder's name, if a sibling folder holds a node's file of the same format. Names such as `run2`,
///    `before` and `good` do not count.
/// 6. `--host`.
/// 7. A name in the path that differs from a known one only in its digits.
///
/// Otherwise the host is a stand-in named `unknown...`. So is the host of each task in the output of `srun
/// -l` or `mpirun`, unless a UUID places it.
///
/// A job's log that names no host takes its folder's name, if sibling folders hold logs of the same name.
/// Otherwise it takes `--host`, unless it holds several tasks or the job has several hosts.
///
/// An `instance` address becomes a name through `node_uname_info` or DCGM's host label. Where a host has no
/// `ibdev2netdev` and at least two others agree on their NICs' names, it is taken to match them, and a note
/// says so.

namespace walkdown::inline resolve {
namespace {

using NameSet = std::unordered_set<std::string_view>;

// The longest known name that stands between word boundaries in `text`.
std::string KnownNameIn(std::string_view text, const NameSet& known) {
  constexpr std::size_t kLongestFileName = 255;
  text = text.substr(0, kLongestFileName);
  std::string_view best;
  for (std::size_t from = 0; from < text.size(); ++from) {
    if (from > 0 && IsAlphanumeric(text[from - 1])) continue;
    for (std::size_t to = from + best.size() + 1; to <= text.size(); ++to) {
      if ((to == text.size() || !IsAlphanumeric(text[to])) && known.contains(text.substr(from, to - from))) {
        best = text.substr(from, to - from);
      }
    }
  }
  return std::string(best);
}

std::string NameInPath(std::string_view path, const NameSet& known) {
  const std::vector<std::string_view> components = Split(path, '/');
  for (std::size_t i = components.size(); i > 0; --i) {
    if (std::string name = KnownNameIn(components[i - 1], known); !name.empty()) return name;
  }
  return {};
}

// "cn0012" gives "cn0000".
std::string Shape(std::string_view name) {
  std::string shape(name);
  std::ranges::replace_if(shape, IsDigit, '0');
  return shape;
}

// A name that no source mentions, and that differs from a known one only in its digits.
std::string LookAlikeInPath(const std::string& path, const NameSet& shapes) {
  const std::string shape = NameInPath(Shape(path), shapes);
  return shape.empty() ? shape : path.substr(Shape(path).rfind(shape), shape.size());
}

// Files in one subfolder are taken to share a host. Loose files are not: joining two hosts' GPUs by their
// PCI addresses would accuse the wrong one.
std::string StandInName(const Observations& source, bool alone) {
  if (alone) return "unknown";
  const std::vector<std::string_view> components = Split(source.report.path, '/');
  std::string name(components.size() > 1 ? components[components.size() - 2]
                                         : Before(components.back(), "."));
  std::ranges::replace_if(name, [](char c) { return !IsAlphanumeric(c); }, '-');
  return "unknown-" + name;
}

}  // namespace

bool HasDevice(RefKind kind) {
  return kind != RefKind::kRank && kind != RefKind::kTask && kind != RefKind::kJob;
}

bool IsRealUuid(std::string_view uuid) {
  // AMD's and Intel's have no prefix.
  constexpr std::size_t kShortestWithoutPrefix = 24;
  const bool bare =
      uuid.size() >= kShortestWithoutPrefix && uuid.contains('-') && !ContainsAny(uuid, {" ", "/", "MIG-"});
  if (!uuid.starts_with("GPU-") && !bare) return false;
  const std::string_view middle = uuid.size() == 40 ? uuid.substr(13, 14) : uuid.substr(4);
  return middle.find_first_not_of("0xX-") != std::string_view::npos;
}

DeviceNames::DeviceNames(std::span<const Source> sources, const std::string& default_host,
                         std::vector<std::string>& notes) {
  for (const Source& source : sources) {
    for (const PartRef& ref : source.said.refs) canonical_.try_emplace(ref.device);
    for (const DeviceAlias& alias : source.said.aliases) canonical_.try_emplace(alias.name);
  }
  // Names ignore case. Of several spellings, lower case sorts last and wins.
  for (const auto& [spelling, name] : canonical_) {
    std::string& preferred = cases_[Lower(Before(spelling, "."))];
    preferred = std::max(preferred, std::string(Before(spelling, ".")));
  }
  for (const auto& [written, name] : canonical_) {
    const std::string spelling = InUsualCase(written);
    if (spelling.contains('.') && !IsAddress(spelling))
      domains_[std::string(Before(spelling, "."))].insert(spelling);
  }
  LearnAliases(sources);
  for (auto& [spelling, name] : canonical_) name = Canonical(spelling);
  NameSources(sources, default_host, notes);
}

std::string DeviceNames::InUsualCase(const std::string& spelling) const {
  const std::string_view label = Before(spelling, ".");
  const auto usual = cases_.find(Lower(label));
  return usual == cases_.end() ? spelling : usual->second + Lower(spelling.substr(label.size()));
}

std::string DeviceNames::Shorten(const std::string& written) const {
  std::string spelling = InUsualCase(written);
  const auto found = domains_.find(std::string(Before(spelling, ".")));
  if (found == domains_.end() || found->first.empty() || IsAddress(spelling)) return spelling;
  // node06.ib and node06.ib.example.org are one host; node06.east and node06.west are two.
  const std::string& longest = *found->second.rbegin();
  const bool nested =
      std::ranges::all_of(found->second, [&](const std::string& name) { return longest.starts_with(name); });
  if (nested) return found->first;
  return spelling;
}

std::string DeviceNames::Canonical(const std::string& spelling) const {
  const std::string name = Shorten(spelling);
  const auto alias = aliases_.find(name);
  return alias == aliases_.end() ? name : alias->second;
}

void DeviceNames::LearnAliases(std::span<const Source> sources) {
  struct Names {
    std::set<std::string> own;
    std::set<std::string> labelled;
  };
  std::map<std::string, Names> by_address;
  for (const Source& source : sources) {
    for (const DeviceAlias& alias : source.said.aliases) {
      if (alias.address.empty()) continue;
      Names& names = by_address[Shorten(alias.address)];
      (alias.from_device ? names.own : names.labelled).insert(Shorten(alias.name));
    }
  }
  for (const auto& [address, names] : by_address) {
    // An address with several names is a proxy or a gateway, and identifies none of them.
    if (names.own.size() > 1 || names.labelled.size() > 1) continue;
    const std::string& name = names.own.empty() ? *names.labelled.begin() : *names.own.begin();
    aliases_[address] = name;
    if (!names.labelled.empty() && address != "localhost" && address != "127.0.0.1")
      aliases_.try_emplace(*names.labelled.begin(), name);
  }
}

void DeviceNames::NameSources(std::span<const Source> sources, const std::string& default_host,
                              std::vector<std::string>& notes) {
  NameSet known;
  HostsByUuid hosts_by_uuid;
  for (const Source& source : sources) {
    for (const DeviceAlias& alias : source.said.aliases) known.insert(canonical_.at(alias.name));
    for (const PartRef& ref : source.said.refs) {
      if (ref.device.empty() || !HasDevice(ref.kind) || IsStandIn(ref.device)) continue;
      const std::string_view name = *known.insert(canonical_.at(ref.device)).first;
      if (IsRealUuid(ref.name)) hosts_by_uuid.try_emplace(ref.name, name);
    }
  }

  PlaceStandIns(sources, hosts_by_uuid);
  NameStandIns(sources, default_host, notes);
  std::set<std::string> distinct_shapes;
  for (const std::string_view name : known) {
    if (!IsAddress(name)) distinct_shapes.insert(Shape(name));
  }
  const NameSet shapes(distinct_shapes.begin(), distinct_shapes.end());

  const std::map<std::uint32_t, std::string_view> folders = FindHostFolders(sources);
  std::vector<const Source*> unnamed;
  for (const Source& source : sources) {
    std::string& own = own_devices_.emplace_back();
    const auto& refs = source.said.refs;
    if (std::ranges::none_of(refs,
                             [](const PartRef& ref) { return ref.device.empty() && HasDevice(ref.kind); }))
      continue;
    const auto uname = std::ranges::find(source.said.aliases, "", &DeviceAlias::address);
    own =
        uname == source.said.aliases.end() ? NameInPath(source.said.location, known) : Canonical(uname->name);
    if (!own.empty()) continue;
    const auto seen =
        std::ranges::find_if(refs, [&](const PartRef& ref) { return hosts_by_uuid.contains(ref.name); });
    if (seen != refs.end()) own = hosts_by_uuid[seen->name];
    // Beside --host, folders without a number are more likely two readings of that host.
    if (const auto folder = folders.find(source.number);
        own.empty() && folder != folders.end() &&
        (default_host.empty() || std::ranges::any_of(folder->second, IsDigit)))
      own = Canonical(std::string(Before(folder->second, ".")));
    if (own.empty() && !default_host.empty())
      own = Canonical(IsAddress(default_host) ? default_host : std::string(Before(default_host, ".")));
    if (own.empty()) own = LookAlikeInPath(source.said.location, shapes);
    if (own.empty()) unnamed.push_back(&source);
  }
  for (const Source* const source : unnamed) {
    own_devices_[source->number] = StandInName(source->said, unnamed.size() == 1);
  }
  if (!unnamed.empty()) {
    notes.push_back(
        fmt::format("Nothing names the host of {}{}. Give --host, or keep the shell prompt in the file.",
                    unnamed.front()->said.report.path,
                    unnamed.size() == 1 ? "" : " and " + Count(unnamed.size() - 1, "other file")));
  }
}

const std::string& DeviceNames::Of(const Source& source, const PartRef& ref) const {
  if (ref.device.empty()) return own_devices_[source.number];
  return IsStandIn(ref.device) ? remote_devices_.at({source.number, ref.device}) : canonical_.at(ref.device);
}

// A launcher's task is on another host in each file. Only a GPU's UUID can say which.
void DeviceNames::PlaceStandIns(std::span<const Source> sources, const HostsByUuid& hosts_by_uuid) {
  for (const Source& source : sources) {
    for (const PartRef& ref : source.said.refs) {
      if (!HasDevice(ref.kind) || !IsStandIn(ref.device)) continue;
      std::string& name =
          remote_devices_
              .try_emplace({source.number, ref.device}, fmt::format("{}-{}", ref.device, source.number))
              .first->second;
      if (const auto placed = hosts_by_uuid.find(ref.name); placed != hosts_by_uuid.end())
        name = placed->second;
    }
  }
}

// A stand-in may hold a word of a line's prefix. That is its host if anything else calls a host so.
void DeviceNames::NameStandIns(std::span<const Source> sources, const std::string& default_host,
                               std::vector<std::string>& notes) {
  for (auto& [key, name] : remote_devices_) {
    const std::string word(After(key.second, "-"));
    const std::vector<std::string_view> folders = Split(sources[key.first].said.location, '/');
    if (IsStandIn(name) && std::ranges::any_of(word, IsDigit) &&
        (cases_.contains(word) || word == Before(default_host, ".") || std::ranges::count(folders, word) > 0))
      name = Canonical(word);
  }
  const auto lost =
      std::ranges::find_if(remote_devices_, [](const auto& entry) { return IsStandIn(entry.second); });
  if (lost == remote_devices_.end()) return;
  notes.push_back(fmt::format(
      "{} holds lines that may be of any host: they come from a launcher, or have a prefix that is not "
      "known. Use pdsh or `walkdown collect`, or give one host's lines with --host.",
      sources[lost->first.first].said.report.path));
}

}  // namespace walkdown::inline resolve
