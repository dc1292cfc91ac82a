#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "resolve/source.h"

namespace walkdown::inline resolve {

// Gives every spelling of a host or switch (short name, FQDN, address, none at all) one name.
class DeviceNames {
 public:
  DeviceNames(std::span<const Source> sources, const std::string& default_host,
              std::vector<std::string>& notes);

  const std::string& Of(const Source& source, const PartRef& ref) const;
  std::string Canonical(const std::string& spelling) const;
  // Whether the name is a stand-in for a device that nothing names.
  static bool IsStandIn(std::string_view name) { return name == "unknown" || name.starts_with("unknown-"); }

 private:
  using HostsByUuid = std::unordered_map<std::string_view, std::string_view>;

  void LearnAliases(std::span<const Source> sources);
  void NameSources(std::span<const Source> sources, const std::string& default_host,
                   std::vector<std::string>& notes);
  void PlaceStandIns(std::span<const Source> sources, const HostsByUuid& hosts_by_uuid);
  void NameStandIns(std::span<const Source> sources, const std::string& default_host,
                    std::vector<std::string>& notes);
  std::string InUsualCase(const std::string& spelling) const;
  std::string Shorten(const std::string& written) const;

  std::map<std::string, std::set<std::string>> domains_;  // The qualified spellings of each short name.
  std::map<std::string, std::string> aliases_;
  std::vector<std::string> own_devices_;                                         // By source.
  std::map<std::pair<std::uint32_t, std::string>, std::string> remote_devices_;  // By source and stand-in.
  std::map<std::string, std::string> cases_;                // By the first label, in lower case.
  std::unordered_map<std::string, std::string> canonical_;  // Of each spelling in the sources.
};

// Whether a reference of this kind belongs to a host or a switch.
bool HasDevice(RefKind kind);
// Published samples blank their UUIDs with zeros or x's, and keep at most an index.
bool IsRealUuid(std::string_view uuid);

}  // namespace walkdown::inline resolve
