#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "live/fleet/changed_keys.h"
#include "model/observations/observations.h"
#include "store/state_store.h"

namespace walkdown::inline live {

// The one spelling under which a host's or a switch's data is filed: lower case, and without its domain.
// DeviceIndex::KeyOf also tells hosts apart that differ only in their domain.
std::string DeviceKey(std::string_view spelling);

struct Device {
  std::string key;
  Device* same_as = nullptr;  // For an address or a container's name: the host that it stands for.
  std::string own_name;       // For an address: what the device there calls itself,
  std::string label_name;     // and what an exporter there calls it.
  bool named_itself = false;
  std::set<std::string> spellings;  // The keys that stand for this one.
  std::string full_name;            // With its domain, where its GPUs' series give one.

  std::set<std::string> gpus;
  bool expected = false;   // A scheduler lists it as a GPU node.
  bool networked = false;  // It has ports, cables or sampled traffic.
  std::set<std::string> neighbours;
  std::set<std::string> addresses;  // Of its NICs.

  Time named;   // When a source last named it, to a day.
  Time newest;  // Of its samples. Time() is never, as in the next two.
  Time newest_gpu;
  Time last_busy;
  Duration interval{};  // Between its samples.
  Duration promised{};  // The same, as its agent announces it on going idle.
  std::optional<Duration> clock_ahead;
  double boot_time = 0;
  std::optional<Interval> planned;  // A reboot or maintenance.
  std::string planned_by;
  std::optional<Time> left;
  std::int64_t replans = 0;  // Changes to those three. Among several servers, the most wins.

  float oddness = 0;  // Among the hosts of its large job, or among many switches.
  Time compared;      // When that was last measured.
  Time stood_out;     // When that last led to a flag.
  Time pace_since;
  std::size_t pace_votes = 0;
  Time drops_flagged;
  Time detail_until;  // An agent that thins its samples is asked for all of them.

  // What the other servers know.
  Time told_newest;
  Time told_detail;
  std::string told_plan = Plan();

  std::string Plan() const;
  bool IsPlannedAt(Time time) const { return planned && planned->Contains(time); }
  // Whether it was heard at about that time or later.
  bool HeardAt(Time last, Time time) const { return last + 3 * std::max(interval, promised) + 30s >= time; }
};

// Which hosts and switches there are, under all of their names. A device stays at its address for good.
class DeviceIndex {
 public:
  DeviceIndex(std::size_t most, bool shared) : most_(most), changed_{.shared = shared} {}

  // DeviceKey, but for a host whose short name is another's.
  std::string KeyOf(std::string_view name) const;
  // Each takes any spelling. They are null when there are too many, or it is unknown.
  Device* Add(std::string_view name);
  // Only different GPUs under two domains show that those are two hosts, and not two networks or two names of
  // one.
  Device* AddGpuHost(std::string_view name, std::string_view uuid);
  // These follow an address to its host.
  Device* Find(std::string_view name);
  const Device* Find(std::string_view name) const;
  static Device& Root(Device& device);
  // The host that has a NIC with the address.
  const Device* HolderOf(const std::string& address) const;
  // The full names of the hosts that share this one's short name, with its own. Empty when none does.
  std::vector<std::string> Namesakes(std::string_view name) const;
  std::vector<const Device*> Roots() const;

  void AddAlias(const DeviceAlias& alias);
  void NoteHolder(const std::string& address, Device& host) { holders_[address] = &host; }
  // Parts it from the host that had it, which would else be taken for the next one.
  void FreeAddress(const std::string& key);
  void Changed(const Device& device) { changed_.Note(device.key); }
  // A device that nothing has named since `silent` no longer counts towards the limit. One that nothing has
  // named since `oldest` leaves the lists and the store.
  void Expire(Time now, Time silent, Time oldest);

  // fleet_documents.cc. With `all`, also those that only have newer times.
  Result<void> Load(StateStore& state);
  void AddUnsaved(bool all, std::vector<Document>& documents);
  void MarkSaved() { changed_.unsaved.clear(); }

  // fleet_news.cc. Returns the devices that it told of.
  std::vector<const Device*> Tell(nlohmann::json& news);
  void Hear(const nlohmann::json& news);
  void Learn(Learned from) { changed_.learned = from; }

 private:
  Device* AddKey(const std::string& key);
  // Those whose keys are the short name with a domain.
  std::vector<const Device*> WithDomain(const std::string& short_name) const;
  bool IsExpired(const Device& device) const;
  void NoteNamed(Device& device);
  void Join(Device& spelling, Device& host);

  std::size_t most_;
  std::size_t silent_ = 0;
  Time today_;  // These two are as of the last Expire.
  Time oldest_;
  std::map<std::string, Device> devices_;
  std::map<std::string, Device*> holders_;
  ChangedKeys changed_;
};

}  // namespace walkdown::inline live
