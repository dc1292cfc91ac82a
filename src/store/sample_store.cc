#include "store/sample_store.h"

#include <xxhash.h>

#include <algorithm>
#include <limits>

#include "base/text.h"

namespace walkdown::inline store {
namespace {

// Any cut gives the key back. The best is the whole of the one label in which the series of a part differ: a
// metric's name, or the signal of an observation.
std::string_view NamingLabelIn(std::string_view key) {
  constexpr std::size_t kBeforeItsName = 3;
  for (const std::string_view name : {"\x06signal\x12", "\x08__name__\x12"}) {
    const std::size_t at = key.find(name);
    if (at < kBeforeItsName || at > std::numeric_limits<std::uint16_t>::max()) continue;
    return key.substr(at - kBeforeItsName, 2 + std::size_t{static_cast<unsigned char>(key[at - 2])});
  }
  return key.substr(0, 0);
}

}  // namespace

SampleStore::SampleStore(const std::string& folder, bool fsync)
    : log_(folder + "/log", fsync), periods_(folder + "/samples", fsync, log_.condition()) {}

Result<std::vector<std::string>> SampleStore::Open() {
  TRY(periods_.Open());
  TRY(log_.Open());
  for (const std::uint64_t file : log_.ClosedFiles()) TRY(Replay(file));
  // The index has the keys of frames that were lost, too.
  ForgetEmpty();
  return condition().TakeDamage();
}

Result<void> SampleStore::Tend() {
  if (condition().LastWrite()) return {};
  TRY(log_.Append({}));
  return log_.Sync();
}

Result<void> SampleStore::Replay(std::uint64_t file) {
  std::unordered_map<std::uint64_t, SeriesId> ids;
  const SampleFrameVisitor visit{[&](std::uint64_t number, std::string_view device, std::string_view key) {
                                   const std::optional<SeriesId> known = Find(key);
                                   ids[number] = known ? *known : Add(key, std::string(device));
                                 },
                                 [&](std::uint64_t number, Sample sample) {
                                   // The frame with the key may have been damaged, in the log of a release
                                   // that kept no index.
                                   if (const auto found = ids.find(number); found != ids.end())
                                     AppendHot(At(found->second), sample);
                                 }};
  TRY(log_.Replay(file,
                  [&](std::string_view frame, int version) { ReadSampleFrame(frame, version, visit); }));
  return {};
}

std::uint32_t SampleStore::HashOf(std::string_view key) {
  return static_cast<std::uint32_t>(XXH3_64bits(key.begin(), key.size()));
}

void SampleStore::AppendHot(Hot& hot, Sample sample) {
  encoded_.clear();
  hot.chunk.Append(sample, encoded_);
  chains_.Append(encoded_, hot.bytes);
}

void SampleStore::CopyChunk(const Hot& hot, std::string& chunk) const {
  chains_.CopyTo(hot.bytes, chunk);
  hot.chunk.AddHeldBack(chunk);
}

void SampleStore::Forget(SeriesId id) {
  by_key_.erase(id);
  Hot& hot = At(id);
  for (Pieces::value_type* const piece : {hot.name, hot.others}) {
    if (--piece->second == 0) pieces_.erase(pieces_.find(piece->first));
  }
  hot = {};
}

std::vector<SeriesId> SampleStore::ForgetEmpty() {
  std::vector<SeriesId> forgotten;
  for (auto& [device, members] : by_device_) {
    std::erase_if(members, [&](SeriesId id) {
      if (!At(id).chunk.empty()) return false;
      Forget(id);
      forgotten.push_back(id);
      return true;
    });
  }
  std::erase_if(by_device_, [](const auto& device) { return device.second.empty(); });
  unused_.insert(unused_.end(), forgotten.begin(), forgotten.end());
  // New series then get rising numbers, which Find expects.
  std::ranges::sort(unused_, std::greater());
  return forgotten;
}

void SampleStore::Hot::CopyKey(std::string& key) const {
  key.clear();
  key.reserve(others->first.size() + name->first.size());
  key.append(others->first, 0, name_at).append(name->first).append(others->first, name_at);
}

std::string SampleStore::Hot::Key() const {
  std::string key;
  CopyKey(key);
  return key;
}

bool SampleStore::Hot::Has(std::string_view key) const {
  if (name == nullptr || key.size() != name->first.size() + others->first.size()) return false;
  const std::string_view around = others->first;
  return key.substr(name_at).starts_with(name->first) && key.starts_with(around.substr(0, name_at)) &&
         key.ends_with(around.substr(name_at));
}

std::optional<SeriesId> SampleStore::Find(std::string_view key) {
  // Senders repeat their order, in which the series were numbered. Trying the next one spares a hash and a
  // cache miss.
  if (const std::size_t next = found_last_ + 1; next < hot_.size() && hot_[next].Has(key))
    return static_cast<SeriesId>(found_last_ = next);
  const auto found = by_key_.find(Sought{key, HashOf(key)});
  if (found == by_key_.end()) return std::nullopt;
  found_last_ = static_cast<std::size_t>(*found);
  return *found;
}

SeriesId SampleStore::Add(std::string_view key, const std::string& device) {
  const std::scoped_lock lock(mutex_);
  if (unused_.empty()) {
    unused_.push_back(static_cast<SeriesId>(hot_.size()));
    hot_.GrowTo(hot_.size() + 1);
  }
  const SeriesId id = unused_.back();
  unused_.pop_back();
  auto& [name, members] = *by_device_.try_emplace(device).first;
  members.push_back(id);
  const auto share = [&](std::string piece) {
    Pieces::value_type& entry = *pieces_.try_emplace(std::move(piece)).first;
    ++entry.second;
    return &entry;
  };
  const std::string_view cut = NamingLabelIn(key);
  const auto from = static_cast<std::size_t>(cut.data() - key.data());
  At(id) = {.name = share(std::string(cut)),
            .others = share(std::string(key.substr(0, from)).append(key.substr(from + cut.size()))),
            .device = &name,
            .hash = HashOf(key),
            .name_at = static_cast<std::uint16_t>(from)};
  by_key_.insert(id);
  return id;
}

Result<void> SampleStore::Append(std::span<const SampleRow> rows) {
  if (rows.empty()) return {};
  std::vector<Hot*> introduced;
  std::string key;
  for (const SampleRow& row : rows) {
    Hot& hot = At(row.series);
    if (std::exchange(hot.logged, true)) continue;
    introduced.push_back(&hot);
    hot.CopyKey(key);
    frame_.AddKey(row.series, *hot.device, key);
  }
  frame_.Finish(rows);
  if (const Result<void> logged = log_.Append(frame_.frame(), frame_.keys()); !logged) {
    for (Hot* const hot : introduced) hot->logged = false;
    return logged;
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, sample] : rows) AppendHot(At(id), sample);
  return {};
}

DeviceSeries SampleStore::ReadHot(const std::string& device, const Interval& window) {
  DeviceSeries series;
  const std::scoped_lock lock(mutex_);
  const auto members = by_device_.find(device);
  if (members == by_device_.end()) return series;
  std::string chunk;
  for (const SeriesId id : members->second) {
    const Hot& hot = At(id);
    if (hot.chunk.empty() || (hot.chunk.ordered() && hot.chunk.last().time() < window.from)) continue;
    CopyChunk(hot, chunk);
    if (!hot.chunk.ordered() || FirstTimeIn(chunk) <= window.to) ReadChunk(chunk, series[hot.Key()].samples);
  }
  return series;
}

DeviceSeries SampleStore::Glance(const std::string& device,
                                 const std::function<bool(std::string_view)>& wanted) {
  const std::scoped_lock lock(mutex_);
  const auto members = by_device_.find(device);
  if (members == by_device_.end()) return {};
  for (const SeriesId id : members->second) {
    if (const Hot& hot = At(id); !hot.chunk.empty() && wanted(hot.Key()))
      return {{hot.Key(), {.samples = {hot.chunk.last()}}}};
  }
  return {};
}

Result<DeviceSeries> SampleStore::Read(const std::string& device, const Interval& window) {
  // In this order, a Seal in between makes a sample appear twice, and never hides one.
  DeviceSeries hot = ReadHot(device, window);
  DeviceSeries series;
  TRY(periods_.Read(device, window, series));
  if (series.empty()) series.swap(hot);
  // Both are in order, and mostly of the same series.
  auto known = series.begin();
  for (const auto& [key, stored] : hot) {
    if (known == series.end() || known->first != key) known = series.try_emplace(key).first;
    std::vector<Sample>& samples = (known++)->second.samples;
    samples.insert(samples.end(), stored.samples.begin(), stored.samples.end());
  }
  ClipTo(window, series);
  return series;
}

void SampleStore::ForEachHot(
    const std::function<void(SeriesId, std::string_view, std::span<const Sample>)>& visit) const {
  std::string chunk;
  std::vector<Sample> samples;
  for (std::size_t i = 0; i < hot_.size(); ++i) {
    samples.clear();
    CopyChunk(hot_[i], chunk);
    ReadChunk(chunk, samples);
    if (!samples.empty()) visit(static_cast<SeriesId>(i), hot_[i].Key(), samples);
  }
}

Result<void> SampleStore::SealDevice(const std::string& device, std::span<const SeriesId> members) {
  // Usually the chunks can be stored as they are.
  PackedSeries packed;
  std::string key;
  std::string chunk;
  const bool ordered = std::ranges::all_of(members, [&](SeriesId id) {
    const Hot& hot = At(id);
    if (hot.chunk.empty() || !hot.chunk.ordered()) return hot.chunk.empty();
    hot.CopyKey(key);
    CopyChunk(hot, chunk);
    packed.Add(key, {FirstTimeIn(chunk), hot.chunk.last().time()});
    packed.AddChunk(chunk);
    return true;
  });
  if (ordered && !packed.keys.empty() && packed.IsOfOneDay()) return periods_.Add(device, packed);
  DeviceSeries series = ReadHot(device, {});
  for (auto& one : series) Settle(one.second.samples);
  return periods_.Add(device, series);
}

Result<std::vector<SeriesId>> SampleStore::Seal(bool keep) {
  Result<void> done;
  for (auto at = by_device_.begin(); keep && done && at != by_device_.end(); ++at)
    done = SealDevice(at->first, at->second);
  if (done) done = periods_.Commit();
  if (!done) periods_.Abandon();
  TRY(done);
  log_.Clear();
  const std::scoped_lock lock(mutex_);
  std::vector<SeriesId> forgotten = ForgetEmpty();
  for (std::size_t i = 0; i < hot_.size(); ++i) {
    hot_[i].logged = false;
    hot_[i].chunk = {};
    hot_[i].bytes = {};
  }
  chains_ = {};
  return forgotten;
}

}  // namespace walkdown::inline store
