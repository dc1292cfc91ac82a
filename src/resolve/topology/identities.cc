#include "resolve/topology/identities.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/host_list.h"
#include "base/text.h"
#include "resolve/topology/key_sets.h"

/// @formats Part ids
/// - `host/NAME` and `switch/NAME` have the short name, unless two would collide. An IP address stays whole.
/// - A GPU is `gpu/UUID`, or else `gpu/HOST/PCI`, or else `gpu/HOST/INDEX`. `nvlink/UUID/N` has the same
///   fallbacks.
/// - The owner in `nvswitch/OWNER/N` is a host or a domain, which is `nvdomain/ID`. A domain's switch takes
///   the number of the links that lead to it.
/// - `nic/HOST/DEVICE` has the RDMA device, or else the netdev. A second port is `mlx4_0.2`.
/// - `port/SWITCH/PORT` has `ifindexN` when only the index is known.
/// - Each end of `link/END~END` is `SWITCH:PORT` or `HOST:DEVICE`, and the two are sorted bytewise.
/// - Storage is `disk/HOST/DEVICE` or `mount/EXPORT`.
/// - `job/ID` and `rank/JOB/N` have `unknown` when no source names the job. `N` is the global rank.

namespace walkdown::inline resolve {
namespace {

struct Sighting {
  const Source* source;
  std::size_t ref;
  KeySet set;
};

bool IsGpu(RefKind kind) { return kind == RefKind::kGpu || kind == RefKind::kNvlink; }
bool IsInterface(RefKind kind) {
  return kind == RefKind::kNic || kind == RefKind::kPort || kind == RefKind::kInterface;
}

bool IsHostInterfaceName(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>({"en", "eth", "ib", "rdma", "bond", "mlx"});
  return !name.starts_with("ethernet") && !name.contains('/') &&
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Linux switches also have kernel logs, disks and an eth0, so those alone do not make a host.
PartKind KindOfDevice(const std::vector<Sighting>& sightings) {
  const auto any = [&](auto test) {
    return std::ranges::any_of(sightings, [&](const Sighting& s) { return test(s.set.keys); });
  };
  if (any([](const PartRef& r) {
        return IsGpu(r.kind) || r.kind == RefKind::kNic || r.kind == RefKind::kProcess;
      }))
    return PartKind::kHost;
  if (any([](const PartRef& r) {
        return r.kind == RefKind::kPort || r.kind == RefKind::kSwitch || r.netdev.starts_with("swp") ||
               r.netdev.starts_with("Eth");
      })) {
    return PartKind::kSwitch;
  }
  const bool host =
      any([](const PartRef& r) { return r.kind != RefKind::kInterface || IsHostInterfaceName(r.netdev); });
  return host ? PartKind::kHost : PartKind::kSwitch;
}

// The names that a part goes by, best first, become its id and its aliases.
Part Named(PartKind kind, const std::vector<std::string>& names) {
  Part part{.kind = kind, .name = names.front()};
  for (std::size_t i = 1; i < names.size(); ++i)
    part.aliases.push_back(fmt::format("{}/{}", ToString(kind), names[i]));
  return part;
}

class DeviceParts {
 public:
  // `assumed` are joins of interfaces, in addition to those that were seen.
  DeviceParts(Graph& graph, PartIndex device, const std::vector<Sighting>& sightings,
              const std::vector<KeySet>& assumed)
      : graph_(graph), device_(device), name_(graph[device].name) {
    std::vector<const KeySet*> gpus;
    std::vector<const KeySet*> interfaces;
    for (const KeySet& join : assumed) interfaces.push_back(&join);
    for (const Sighting& sighting : sightings) {
      if (IsGpu(sighting.set.keys.kind)) gpus.push_back(&sighting.set);
      if (IsInterface(sighting.set.keys.kind)) interfaces.push_back(&sighting.set);
    }
    for (const KeySet& set : MergeKeySets(std::move(gpus))) gpus_.Add(set, AddGpu(set));
    for (const KeySet& set : MergeKeySets(std::move(interfaces))) interfaces_.Add(set, AddInterface(set));
  }

  PartTable::Succession Identify(const KeySet& sighting) {
    const PartRef& ref = sighting.keys;
    Part part{.parent = device_, .origin = sighting.origin};
    switch (ref.kind) {
      case RefKind::kGpu: return Matching(gpus_, ref);
      case RefKind::kNvlink: return Nvlinks(sighting);
      case RefKind::kNic:
      case RefKind::kPort:
      case RefKind::kInterface: return Matching(interfaces_, ref);
      case RefKind::kPciDevice:
        return Matching(gpus_, ref).empty() ? Matching(interfaces_, ref) : Matching(gpus_, ref);
      case RefKind::kMount:
        return {
            {Time(), graph_.Add({.kind = PartKind::kMount, .name = ref.name, .origin = sighting.origin})}};
      case RefKind::kNvswitch:
        part.kind = PartKind::kNvswitch;
        part.label = std::to_string(ref.index.value_or(0));
        part.pci = ref.pci;
        break;
      case RefKind::kDisk:
        part.kind = PartKind::kDisk;
        part.label = ref.name;
        break;
      default: return {{Time(), device_}};
    }
    part.name = fmt::format("{}/{}", name_, part.label);
    return {{Time(), graph_.Add(std::move(part))}};
  }

 private:
  struct Identified {
    std::vector<KeySet> sets;
    std::vector<PartIndex> parts;
    KeySetIndex index;

    void Add(const KeySet& set, PartIndex part) {
      index.Note(set.keys, sets.size());
      sets.push_back(set);
      parts.push_back(part);
    }
  };

  static PartTable::Succession Matching(const Identified& known, const PartRef& ref) {
    PartTable::Succession matching;
    for (const std::size_t i : known.index.Matches(known.sets, ref))
      matching.emplace(known.sets[i].first_seen, known.parts[i]);
    return matching;
  }

  PartIndex AddGpu(const KeySet& set) {
    const PartRef& keys = set.keys;
    std::vector<std::string> names;
    if (!keys.name.empty()) names.push_back(keys.name);
    if (keys.pci) names.push_back(fmt::format("{}/{}", name_, ToString(*keys.pci)));
    if (keys.index) names.push_back(fmt::format("{}/{}", name_, *keys.index));
    Part part = Named(PartKind::kGpu, names);
    part.label = FileName(names.back());
    part.number = keys.index;
    return Attach(std::move(part), set);
  }

  PartIndex AddInterface(const KeySet& set) {
    const PartRef& keys = set.keys;
    std::vector<std::string> names;
    for (const std::string& label : {keys.name, keys.netdev}) {
      if (!label.empty()) names.push_back(fmt::format("{}/{}", name_, label));
    }
    // A switch's port goes by its name before its alias.
    if (graph_[device_].kind == PartKind::kSwitch) std::ranges::reverse(names);
    if (names.empty() && keys.pci) names.push_back(fmt::format("{}/{}", name_, ToString(*keys.pci)));
    if (names.empty()) names.push_back(fmt::format("{}/ifindex{}", name_, keys.index.value_or(0)));
    Part part = Named(graph_[device_].kind == PartKind::kHost ? PartKind::kNic : PartKind::kPort, names);
    part.label = part.name.substr(name_.size() + 1);
    part.netdev = keys.netdev;
    return Attach(std::move(part), set);
  }

  PartIndex Attach(Part part, const KeySet& set) {
    part.parent = device_;
    part.pci = set.keys.pci;
    part.origin = set.origin;
    return graph_.Add(std::move(part));
  }

  PartTable::Succession Nvlinks(const KeySet& sighting) {
    const int number = sighting.keys.link.value_or(0);
    PartTable::Succession links = Matching(gpus_, sighting.keys);
    for (auto& [since, part] : links) {
      part = graph_.Add({.kind = PartKind::kNvlink,
                         .name = fmt::format("{}/{}", graph_[part].name, number),
                         .parent = part,
                         .origin = sighting.origin,
                         .label = std::to_string(number),
                         .number = number});
    }
    return links;
  }

  Graph& graph_;
  PartIndex device_;
  std::string name_;
  Identified gpus_;
  Identified interfaces_;
};

// A reference, as a fleet's millions are held until their device's turn comes.
struct Mention {
  const Source* source;
  std::size_t ref;
  Time first_seen;

  const PartRef& keys() const { return source->said.refs[ref]; }
};
using MentionsByDevice = std::map<std::string, std::vector<Mention>>;

MentionsByDevice GatherMentions(std::span<const Source> sources, const DeviceNames& names) {
  std::unordered_map<std::string_view, std::vector<Mention>> by_device;
  for (const Source& source : sources) {
    std::vector<Time> first_seen(source.said.refs.size(), Interval{}.to);
    for (const RawSeries& series : source.said.series) {
      Time& first = first_seen[static_cast<std::size_t>(series.subject)];
      if (series.base == ClockBase::kCollector) first = std::min(first, series.times.front());
    }
    for (std::size_t i = 0; i < source.said.refs.size(); ++i) {
      const PartRef& keys = source.said.refs[i];
      if (HasDevice(keys.kind)) by_device[names.Of(source, keys)].push_back({&source, i, first_seen[i]});
    }
  }
  return {std::make_move_iterator(by_device.begin()), std::make_move_iterator(by_device.end())};
}

Sighting SightingOf(const Mention& mention) {
  const auto& [source, ref, first_seen] = mention;
  Sighting sighting{source, ref, {mention.keys(), source->At(source->said.ref_lines[ref]), first_seen}};
  PartRef& keys = sighting.set.keys;
  if (IsGpu(keys.kind) && !IsRealUuid(keys.name)) keys.name.clear();
  return sighting;
}

// A port with two names has an alias, which LLDP and cabling plans may give in place of its name. An alias
// that is also the name of another port is ambiguous, and is left alone.
void ReplacePortAliases(std::vector<Sighting>& sightings) {
  std::map<std::string, std::string> names;
  for (const Sighting& sighting : sightings) {
    const PartRef& keys = sighting.set.keys;
    if (keys.kind == RefKind::kPort && !keys.name.empty()) names.emplace(keys.name, keys.netdev);
  }
  if (names.empty()) return;
  for (const Sighting& sighting : sightings) {
    if (sighting.set.keys.kind == RefKind::kPort && !sighting.set.keys.name.empty())
      names.erase(sighting.set.keys.netdev);
  }
  for (Sighting& sighting : sightings) {
    if (const auto alias = names.find(sighting.set.keys.netdev); alias != names.end())
      sighting.set.keys.netdev = alias->second;
  }
}

// Hosts built from one image name their NICs alike. Where several were listed and all agree, a host whose own
// listing is missing gets theirs, for the NICs whose two names have both been seen on it.
class NicNaming {
 public:
  explicit NicNaming(const MentionsByDevice& by_device) {
    for (const auto& [device, mentions] : by_device) {
      for (const Mention& mention : mentions) {
        const PartRef& keys = mention.keys();
        if (!JoinsNames(keys)) continue;
        Convention& convention = by_netdev_.try_emplace(keys.netdev, Convention{.keys = keys}).first->second;
        if (convention.hosts.size() < 2) convention.hosts.insert(device);
        convention.unanimous = convention.unanimous && convention.keys.name == keys.name;
        if (keys.pci && convention.keys.pci && convention.keys.pci != keys.pci) convention.unanimous = false;
        if (keys.pci) convention.keys.pci = keys.pci;
      }
    }
  }

  std::vector<KeySet> Assume(const std::vector<Sighting>& sightings) const {
    std::vector<KeySet> joins;
    if (std::ranges::any_of(sightings, [](const Sighting& one) { return JoinsNames(one.set.keys); }))
      return joins;
    for (const Sighting& sighting : sightings) {
      const auto found = by_netdev_.find(sighting.set.keys.netdev);
      if (found == by_netdev_.end() || !found->second.unanimous || found->second.hosts.size() < 2) continue;
      const PartRef& keys = found->second.keys;
      const auto same_name = [&](const Sighting& other) { return other.set.keys.name == keys.name; };
      if (std::ranges::any_of(sightings, same_name))
        joins.push_back({.keys = keys, .origin = sighting.set.origin});
    }
    return joins;
  }

 private:
  struct Convention {
    PartRef keys;
    std::set<std::string> hosts;  // The first two.
    bool unanimous = true;
  };

  static bool JoinsNames(const PartRef& keys) { return !keys.name.empty() && !keys.netdev.empty(); }

  std::map<std::string, Convention> by_netdev_;
};

}  // namespace

PartTable IdentifyParts(std::span<const Source> sources, const DeviceNames& names, Graph& graph,
                        std::vector<std::string>& notes) {
  PartTable parts(sources);
  const MentionsByDevice by_device = GatherMentions(sources, names);
  const NicNaming naming(by_device);
  std::vector<std::string> assumed_on;
  std::vector<Sighting> sightings;
  for (const auto& [name, mentions] : by_device) {
    sightings.clear();
    std::ranges::transform(mentions, std::back_inserter(sightings), SightingOf);
    ReplacePortAliases(sightings);
    const std::vector<KeySet> assumed = naming.Assume(sightings);
    if (!assumed.empty()) assumed_on.push_back(name);
    const PartIndex device = graph.Add({.kind = KindOfDevice(sightings),
                                        .name = name,
                                        .origin = sightings.front().set.origin,
                                        .unnamed = DeviceNames::IsStandIn(name)});
    DeviceParts inside(graph, device, sightings, assumed);
    for (const Sighting& sighting : sightings) {
      parts.Set(*sighting.source, sighting.ref, inside.Identify(sighting.set));
      parts.SetReporter(*sighting.source, sighting.ref, device);
    }
  }
  if (!assumed_on.empty()) {
    notes.push_back(fmt::format(
        "There is no ibdev2netdev from {}, so its NICs are taken to be named like those of the other hosts.",
        CompressHostList(assumed_on)));
  }
  return parts;
}

}  // namespace walkdown::inline resolve
