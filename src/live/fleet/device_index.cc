#include "live/fleet/device_index.h"

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "net/address.h"

namespace walkdown::inline live {
namespace {

// node06.ib and node06.ib.example.org are one host; node06.east and node06.west are two.
bool NameOneHost(std::string_view one, std::string_view other) {
  return one.starts_with(other) || other.starts_with(one);
}

}  // namespace

std::string DeviceKey(std::string_view spelling) {
  return Lower(IsAddress(spelling) ? spelling : Before(spelling, "."));
}

std::vector<const Device*> DeviceIndex::WithDomain(const std::string& short_name) const {
  std::vector<const Device*> found;
  const std::string prefix = short_name + ".";
  for (auto at = devices_.lower_bound(prefix); at != devices_.end() && at->first.starts_with(prefix); ++at) {
    if (!IsAddress(at->first) && !IsExpired(at->second)) found.push_back(&at->second);
  }
  return found;
}

std::string DeviceIndex::KeyOf(std::string_view name) const {
  std::string key = DeviceKey(name);
  if (key.size() == name.size()) return key;
  for (const Device* const namesake : WithDomain(key)) {
    if (NameOneHost(namesake->key, Lower(name))) return namesake->key;
  }
  return key;
}

std::vector<std::string> DeviceIndex::Namesakes(std::string_view name) const {
  std::vector<std::string> names;
  const auto first = devices_.find(DeviceKey(name));
  if (first == devices_.end() || first->second.full_name.empty()) return names;
  for (const Device* const namesake : WithDomain(first->first)) names.push_back(namesake->key);
  if (!names.empty()) names.push_back(first->second.full_name);
  return names;
}

Device* DeviceIndex::AddKey(const std::string& key) {
  if (devices_.size() - silent_ >= most_ && !devices_.contains(key)) return nullptr;
  const auto [entry, added] = devices_.try_emplace(key);
  if (added) {
    entry->second.key = key;
    Changed(entry->second);
  }
  NoteNamed(entry->second);
  return &entry->second;
}

Device* DeviceIndex::Add(std::string_view name) { return AddKey(KeyOf(name)); }

Device* DeviceIndex::AddGpuHost(std::string_view name, std::string_view uuid) {
  Device* const device = Add(name);
  const std::string full_name = Lower(name);
  if (device == nullptr || full_name == DeviceKey(name)) return device;
  if (!NameOneHost(device->full_name, full_name))
    return device->gpus.contains(Lower(uuid)) ? device : AddKey(full_name);
  if (full_name.size() > device->full_name.size()) {
    device->full_name = full_name;
    Changed(*device);
  }
  return device;
}

Device* DeviceIndex::Find(std::string_view name) {
  const auto found = devices_.find(KeyOf(name));
  return found == devices_.end() ? nullptr : &Root(found->second);
}

const Device* DeviceIndex::Find(std::string_view name) const {
  const auto found = devices_.find(KeyOf(name));
  if (found == devices_.end()) return nullptr;
  return found->second.same_as == nullptr ? &found->second : &Root(*found->second.same_as);
}

const Device* DeviceIndex::HolderOf(const std::string& address) const {
  const auto found = holders_.find(address);
  return found == holders_.end() ? nullptr : &Root(*found->second);
}

std::vector<const Device*> DeviceIndex::Roots() const {
  std::vector<const Device*> roots;
  for (const auto& [key, device] : devices_) {
    if (device.same_as == nullptr && !IsExpired(device)) roots.push_back(&device);
  }
  return roots;
}

void DeviceIndex::NoteNamed(Device& device) {
  if (today_ - device.named < 24h) return;
  device.named = today_;
  Changed(device);
}

bool DeviceIndex::IsExpired(const Device& device) const {
  return std::max(device.named, device.newest) < oldest_;
}

void DeviceIndex::Expire(Time now, Time silent, Time oldest) {
  today_ = now;
  oldest_ = std::min(oldest, silent - 24h);
  for (auto& [key, device] : devices_) {
    // Stored without that time.
    if (device.named == Time()) {
      device.named = device.newest == Time() ? silent - 1s : device.newest;
      Changed(device);
    }
    if (device.newest < silent) continue;
    for (const std::set<std::string>* const keys : {&device.spellings, &device.neighbours}) {
      for (const std::string& other : *keys) {
        if (const auto found = devices_.find(other); found != devices_.end()) NoteNamed(found->second);
      }
    }
  }
  silent_ = 0;
  for (auto& [key, device] : devices_) {
    if (std::max(device.named, device.newest) < silent) ++silent_;
    if (IsExpired(device)) changed_.unsaved.insert(key);
  }
}

Device& DeviceIndex::Root(Device& device) {
  // An address may lead to a container's name, and that to the host.
  Device& next = device.same_as == nullptr ? device : *device.same_as;
  return next.same_as == nullptr ? next : *next.same_as;
}

void DeviceIndex::Join(Device& spelling, Device& host) {
  if (&spelling == &host || spelling.same_as == &host) return;
  if (spelling.same_as == nullptr) {
    host.gpus.merge(spelling.gpus);
    host.neighbours.merge(spelling.neighbours);
    host.networked |= spelling.networked;
    host.newest = std::max(host.newest, spelling.newest);
    host.newest_gpu = std::max(host.newest_gpu, spelling.newest_gpu);
  }
  spelling.same_as = &host;
  host.spellings.insert(spelling.key);
  host.spellings.insert(spelling.spellings.begin(), spelling.spellings.end());
  Changed(spelling);
  Changed(host);
}

void DeviceIndex::AddAlias(const DeviceAlias& alias) {
  Device* const address = alias.address.empty() ? nullptr : Add(alias.address);
  Device* const named = Add(alias.name);
  if (address == nullptr || named == nullptr) return;
  std::string& known = alias.from_device ? address->own_name : address->label_name;
  if (std::exchange(known, named->key) == named->key) return;
  Changed(*address);
  if (alias.from_device) {
    named->named_itself = true;
    named->same_as = nullptr;
    Changed(*named);
  }
  Device& host = devices_.at(address->own_name.empty() ? address->label_name : address->own_name);
  if (!address->named_itself) Join(*address, host);
  // An exporter in a container may call the host by the container's name.
  if (address->label_name.empty() || IsLoopbackHost(address->key)) return;
  if (Device& labelled = devices_.at(address->label_name); !labelled.named_itself) Join(labelled, host);
}

void DeviceIndex::FreeAddress(const std::string& key) {
  holders_.erase(key);
  const auto found = devices_.find(key);
  if (found == devices_.end()) return;
  Device& address = found->second;
  Root(address).spellings.erase(key);
  Changed(Root(address));
  address = {.key = key, .named = address.named};
  Changed(address);
}

}  // namespace walkdown::inline live
