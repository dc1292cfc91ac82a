// Each of several servers hears a share of the fleet, and tells the others what it has learned. Hearing
// merges, so news may come twice or in any order, and all servers come to know the same.
#include <algorithm>

#include "live/fleet/fleet_fields.h"
#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

// A time that has only moved on is told this seldom.
constexpr Duration kWorthTelling = 2s;

using News = nlohmann::json;

auto LiveFields(auto& device) {
  return [&](const auto& field) {
    field("key", device.key);
    field("promised", device.promised);
    field("clock_ahead", device.clock_ahead);
    field("boot_time", device.boot_time);
    field("detail_until", device.detail_until);
    field("oddness", device.oddness);
    PulseFields(device)(field);
  };
}

auto ReadingFields(auto& reading) {
  return [&](const auto& field) {
    field("uuid", reading.uuid);
    field("index", reading.index);
    field("pod", reading.pod);
    field("time", reading.time);
    field("utilisation", reading.utilisation);
    field("watts", reading.watts);
    field("celsius", reading.celsius);
  };
}

void AddReadings(const GpuBoard& board, const std::string& host, News& into) {
  const GpuBoard::Readings& all = board.readings();
  for (auto at = all.lower_bound({host, ""}); at != all.end() && at->first.first == host; ++at)
    into.push_back({host, at->first.second, ToFields(ReadingFields(at->second.state))});
}

// Whether `one` began after the other was over, and is not the same run as another server first saw it.
bool Follows(const JobRun& one, const JobRun& other) {
  return one.first_seen > other.first_seen &&
         (one.replaced >= other.first_seen || !other.GoesOnAt(one.first_seen));
}

template <typename T>
std::optional<T> Earlier(const std::optional<T>& one, const std::optional<T>& other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

}  // namespace

std::string Device::Plan() const { return News{Stored(planned), Stored(left)}.dump() + planned_by; }

std::vector<const Device*> DeviceIndex::Tell(nlohmann::json& news) {
  std::vector<const Device*> told_of;
  for (auto& [key, device] : devices_) {
    const bool changed = changed_.untold.contains(key);
    if (!changed && device.newest < device.told_newest + kWorthTelling &&
        device.detail_until <= device.told_detail)
      continue;
    News& told = news["devices"].emplace_back(ToFields(LiveFields(device)));
    told_of.push_back(&device);
    device.told_newest = device.newest;
    device.told_detail = device.detail_until;
    if (!changed) continue;
    if (std::exchange(device.told_plan, device.Plan()) != device.Plan()) {
      ++device.replans;
      changed_.unsaved.insert(key);
    }
    const std::string unused;
    told.update(ToFields(DeviceFields(device, unused)));
  }
  changed_.untold.clear();
  return told_of;
}

void AttemptIndex::Tell(nlohmann::json& news) {
  for (const auto& [id, run] : runs_) {
    const bool changed = changed_.untold.contains(id);
    if (!changed && run->last_seen < run->told + kWorthTelling && run->steps.Due() <= run->told_due) continue;
    News& told = news["jobs"].emplace_back(ToFields(RunFields(*run)));
    for (const char* const list : {"hosts", "claimed", "lowest_ranks"}) {
      if (!changed) told.erase(list);
    }
    run->told = run->last_seen;
    told["step_due"] = Stored(run->told_due = run->steps.Due());
  }
  changed_.untold.clear();
}

nlohmann::json FleetIndex::TakeNews() {
  News news = News::object();
  for (const Device* const device : devices.Tell(news)) {
    AddReadings(board, device->key, news["gpus"]);
    for (const std::string& spelling : device->spellings) AddReadings(board, spelling, news["gpus"]);
  }
  attempts.Tell(news);
  for (const Flag& flag : flags_.TakeUntold()) news["flags"].push_back({flag.device, flag.job, flag.alarm});
  return news;
}

void DeviceIndex::Hear(const nlohmann::json& news) {
  Device told;
  std::string unused;
  FromFields(news, LiveFields(told));
  FromFields(news, DeviceFields(told, unused));
  Device* const device = AddKey(told.key);
  if (device == nullptr) return;
  if (!told.own_name.empty()) AddAlias({.address = told.key, .name = told.own_name, .from_device = true});
  if (!told.label_name.empty()) AddAlias({.address = told.key, .name = told.label_name});
  if (told.replans > 0 &&
      std::pair(told.replans, told.Plan()) > std::pair(device->replans, device->told_plan)) {
    std::tie(device->planned, device->planned_by, device->left, device->replans) =
        std::tie(told.planned, told.planned_by, told.left, told.replans);
    device->told_plan = device->Plan();
  }
  if (device->full_name.empty()) device->full_name = told.full_name;
  Device& host = Root(*device);
  host.expected |= told.expected;
  host.networked |= told.networked;
  for (const std::string& address : told.addresses) holders_[address] = &host;
  host.gpus.merge(told.gpus);
  host.neighbours.merge(told.neighbours);
  host.addresses.merge(told.addresses);
  if (told.newest >= host.newest) {
    if (told.newest > host.newest) host.oddness = told.oddness;
    if (told.interval > 0s) host.interval = told.interval;
    if (told.promised > 0s) host.promised = told.promised;
    if (told.clock_ahead) host.clock_ahead = told.clock_ahead;
    if (told.boot_time > 0) host.boot_time = told.boot_time;
  }
  for (Time Device::* const time :
       {&Device::newest, &Device::newest_gpu, &Device::last_busy, &Device::detail_until})
    host.*time = std::max(host.*time, told.*time);
  host.told_newest = std::max(host.told_newest, told.newest);
  host.told_detail = std::max(host.told_detail, told.detail_until);
  if (news.contains("gpus")) Changed(host);
}

void AttemptIndex::Hear(const nlohmann::json& news) {
  JobRun told;
  FromFields(news, RunFields(told));
  const std::set<std::string> hosts = std::exchange(told.hosts, {});
  std::shared_ptr<JobRun>& known = runs_[told.id];
  if (!known) known = std::make_shared<JobRun>(told);
  JobRun& run = *known;
  if (Follows(run, told)) return;
  if (Follows(told, run)) {
    run.end = run.end.value_or(run.last_seen);
    if (changed_.learned == Learned::kFromNewsToSave) replaced_.push_back(run);
    run = told;
  }
  if (told.first_seen != run.first_seen)
    merged_keys_.insert(StoredKeyOf(told.first_seen > run.first_seen ? told : run));
  if (told.first_seen != run.first_seen || news.contains("hosts")) Changed(run);
  run.first_seen = std::min(run.first_seen, told.first_seen);
  run.replaced = std::max(run.replaced, told.replaced);
  run.start = std::min(run.start, told.start);
  run.last_seen = std::max(run.last_seen, told.last_seen);
  if (!told.state.empty() && (run.state.empty() || (told.end && !run.end)))
    std::tie(run.state, run.accounting) = std::tie(told.state, told.accounting);
  run.end = Earlier(run.end, told.end);
  run.preempted = Earlier(run.preempted, told.preempted);
  run.scheduled_start = std::max(run.scheduled_start, told.scheduled_start);
  run.labelled |= told.labelled;
  if (!run.first_pid) run.first_pid = told.first_pid;
  if (run.ci_run.empty()) run.ci_run = told.ci_run;
  if (run.space.empty()) run.space = told.space;
  if (told.world > run.world) run.lowest_ranks.clear();
  run.world = std::max(run.world, told.world);
  if (told.world == run.world) run.lowest_ranks.merge(told.lowest_ranks);
  run.told = std::max(run.told, told.last_seen);
  run.steps.DueElsewhere(Time(Duration(news.value("step_due", std::int64_t{0}))));
  for (const std::string& key : told.claimed) AddClaim(run, key);
  for (const std::string& key : hosts) {
    // Its teller may not have heard yet that the job has a name.
    const auto names_it = [&](const auto& other) {
      return other != known && other->RunsAt(told.last_seen) &&
             (!other->IsUnnamed() || !run.lowest_ranks.contains(key));
    };
    if (!run.IsUnnamed() || std::ranges::none_of(Holding(key), names_it)) AddHost(run, key);
  }
}

Result<void> FleetIndex::Hear(const nlohmann::json& news, bool save) {
  const auto list = [&](const char* name) { return news.contains(name) ? news[name] : News::array(); };
  const auto learn = [&](Learned from) {
    devices.Learn(from);
    attempts.Learn(from);
  };
  learn(save ? Learned::kFromNewsToSave : Learned::kFromNews);
  const Result<void> heard = ReadingJson([&] {
    for (const News& device : list("devices")) devices.Hear(device);
    for (const News& job : list("jobs")) attempts.Hear(job);
    for (const News& gpu : list("gpus")) {
      GpuReading told{.host = devices.Add(gpu.at(0).get<std::string>())};
      FromFields(gpu.at(2), ReadingFields(told.state));
      if (told.host == nullptr) continue;
      GpuReading& reading =
          board.Of(*told.host, gpu.at(1), {.name = told.state.uuid, .index = told.state.index});
      if (told.state.time > reading.state.time) reading = told;
    }
    for (const News& flag : list("flags")) flags_.Hear({flag.at(0), flag.at(1), flag.at(2)});
  });
  learn(Learned::kHere);
  return heard;
}

}  // namespace walkdown::inline live
