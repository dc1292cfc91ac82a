#include "store/sample_store.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <protozero/varint.hpp>

#include "base/text.h"
#include "store/wrapping.h"

// A frame of the log is a list of entries. Each starts with a series' number, shifted left. If the low bit is
// set, its device and key follow; else a sample does, as the change of time and the value's eight bytes.
// A key is in only one frame of a file, so the log's index has it too.
namespace walkdown::inline store {

SampleStore::SampleStore(const std::string& folder, bool fsync)
    : log_(folder + "/log", fsync), periods_(folder + "/samples", fsync, log_.condition()) {}

Result<std::vector<std::string>> SampleStore::Open() {
  TRY(periods_.Open());
  TRY(log_.Open());
  for (const std::uint64_t file : log_.ClosedFiles()) {
    std::unordered_map<std::uint64_t, Logged> logged;
    TRY(log_.Replay(file, [&](std::string_view frame) { ReplayFrame(frame, logged); }));
  }
  return condition().TakeDamage();
}

Result<void> SampleStore::Tend() {
  if (condition().LastWrite()) return {};
  TRY(log_.Append({}));
  return log_.Sync();
}

void SampleStore::ReplayFrame(std::string_view frame, std::unordered_map<std::uint64_t, Logged>& logged) {
  std::int64_t milliseconds = 0;
  for (Unpacker in(frame); in.more();) {
    const std::uint64_t head = in.Varint();
    if ((head & 1U) != 0) {
      logged[head >> 1U] = {.device = std::string(in.Bytes()), .key = std::string(in.Bytes())};
      continue;
    }
    milliseconds = Plus(milliseconds, in.Signed());
    const double value = in.Double();
    // The frame with the key may have been damaged, in the log of a release that kept no index.
    const auto found = logged.find(head >> 1U);
    if (found == logged.end()) continue;
    auto& [device, key, id] = found->second;
    if (!id) id = Find(key);
    if (!id) id = Add(key, device);
    At(*id).chunk.Append({milliseconds, value});
  }
}

SampleStore::KeyHash SampleStore::HashOf(std::string_view key) {
  const XXH128_hash_t hash = XXH3_128bits(key.begin(), key.size());
  return {hash.low64, hash.high64};
}

void SampleStore::Forget(Hot& hot) {
  by_key_.erase(HashOf(hot.Key()));
  for (Pieces::value_type* const piece : {hot.name, hot.others}) {
    if (--piece->second == 0) pieces_.erase(pieces_.find(piece->first));
  }
  hot = {};
}

std::string SampleStore::Hot::Key() const {
  std::string key;
  key.reserve(others->first.size() + name->first.size());
  key.append(others->first, 0, name_at).append(name->first).append(others->first, name_at);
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
  const auto found = by_key_.find(HashOf(key));
  if (found == by_key_.end()) return std::nullopt;
  found_last_ = static_cast<std::size_t>(found->second);
  return found->second;
}

SeriesId SampleStore::Add(std::string_view key, const std::string& device) {
  constexpr std::size_t kBeforeName = 12;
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
  // Any cut gives the key back. The best is around the name and the length of its label.
  const std::string_view value = After(key, "__name__\x12");
  const std::size_t from =
      value.empty() ? 0 : key.size() - value.size() - std::min(key.size() - value.size(), kBeforeName);
  const std::string_view cut =
      key.substr(from, value.empty() ? 0 : kBeforeName + 1 + static_cast<unsigned char>(value.front()));
  At(id) = {.name = share(std::string(cut)),
            .others = share(std::string(key.substr(0, from)).append(key.substr(from + cut.size()))),
            .device = &name,
            .name_at = static_cast<std::uint32_t>(from)};
  by_key_.emplace(HashOf(key), id);
  return id;
}

std::size_t SampleStore::EncodeFrame(std::span<const SampleRow> rows, std::vector<Hot*>& introduced) {
  const auto head = [](SeriesId id) { return static_cast<std::uint64_t>(id) << 1U; };
  frame_.clear();
  for (const SampleRow& row : rows) {
    Hot& hot = At(row.series);
    // Where the sample will go once the log has it.
    __builtin_prefetch(hot.chunk.bytes().data() + hot.chunk.bytes().size(), 1);
    if (std::exchange(hot.logged, true)) continue;
    introduced.push_back(&hot);
    PutVarint(head(row.series) | 1U, frame_);
    PutBytes(*hot.device, frame_);
    PutBytes(hot.Key(), frame_);
  }
  constexpr std::size_t kLongestRow = 2 * std::size_t{protozero::max_varint_length} + sizeof(double);
  const std::size_t keys = frame_.size();
  frame_.resize_and_overwrite(keys + rows.size() * kLongestRow, [&](char* frame, std::size_t) {
    char* end = frame + keys;
    std::int64_t milliseconds = 0;
    for (const auto& [id, sample] : rows) {
      const std::int64_t change =
          Minus(sample.milliseconds, std::exchange(milliseconds, sample.milliseconds));
      end += protozero::add_varint_to_buffer(end, head(id));
      end += protozero::add_varint_to_buffer(end, protozero::encode_zigzag64(change));
      std::memcpy(end, &sample.value, sizeof sample.value);
      end += sizeof sample.value;
    }
    return static_cast<std::size_t>(end - frame);
  });
  return keys;
}

Result<void> SampleStore::Append(std::span<const SampleRow> rows) {
  if (rows.empty()) return {};
  std::vector<Hot*> introduced;
  const std::size_t keys = EncodeFrame(rows, introduced);
  if (const Result<void> logged = log_.Append(frame_, std::string_view(frame_).substr(0, keys)); !logged) {
    for (Hot* const hot : introduced) hot->logged = false;
    return logged;
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, sample] : rows) At(id).chunk.Append(sample);
  return {};
}

DeviceSeries SampleStore::ReadHot(const std::string& device, const Interval& window) {
  DeviceSeries series;
  const std::scoped_lock lock(mutex_);
  const auto members = by_device_.find(device);
  if (members == by_device_.end()) return series;
  for (const SeriesId id : members->second) {
    const Hot& hot = At(id);
    const std::optional<Interval> span = hot.chunk.OrderedSpan();
    if (span ? span->Overlaps(window) : !hot.chunk.bytes().empty())
      ReadChunk(hot.chunk.bytes(), series[hot.Key()].samples);
  }
  return series;
}

DeviceSeries SampleStore::Glance(const std::string& device,
                                 const std::function<bool(std::string_view)>& wanted) {
  const std::scoped_lock lock(mutex_);
  const auto members = by_device_.find(device);
  if (members == by_device_.end()) return {};
  for (const SeriesId id : members->second) {
    if (const Hot& hot = At(id); !hot.chunk.bytes().empty() && wanted(hot.Key()))
      return {{hot.Key(), {.samples = {hot.chunk.last()}}}};
  }
  return {};
}

Result<DeviceSeries> SampleStore::Read(const std::string& device, const Interval& window) {
  // In this order, a Seal in between makes a sample appear twice, and never hides one.
  DeviceSeries hot = ReadHot(device, window);
  DeviceSeries series;
  TRY(periods_.Read(device, window, series));
  series.merge(hot);
  for (const auto& [key, stored] : hot) {
    std::vector<Sample>& samples = series[key].samples;
    samples.insert(samples.end(), stored.samples.begin(), stored.samples.end());
  }
  ClipTo(window, series);
  return series;
}

void SampleStore::ForEachHot(
    const std::function<void(SeriesId, std::string_view, std::span<const Sample>)>& visit) const {
  std::vector<Sample> samples;
  for (std::size_t i = 0; i < hot_.size(); ++i) {
    samples.clear();
    ReadChunk(hot_[i].chunk.bytes(), samples);
    if (!samples.empty()) visit(static_cast<SeriesId>(i), hot_[i].Key(), samples);
  }
}

Result<void> SampleStore::SealDevice(const std::string& device, std::span<const SeriesId> members) {
  // Usually the chunks can be stored as they are.
  PackedSeries packed;
  const bool ordered = std::ranges::all_of(members, [&](SeriesId id) {
    const Hot& hot = At(id);
    const std::optional<Interval> span = hot.chunk.OrderedSpan();
    if (!span) return hot.chunk.bytes().empty();
    packed.Add(hot.Key(), *span);
    packed.AddChunk(hot.chunk);
    return true;
  });
  if (ordered && !packed.keys.empty() && packed.IsOfOneDay()) return periods_.Add(device, packed);
  DeviceSeries series = ReadHot(device, {});
  for (auto& [key, stored] : series) Settle(stored.samples);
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
  std::vector<SeriesId> forgotten;
  const std::scoped_lock lock(mutex_);
  for (auto& [device, members] : by_device_) {
    std::erase_if(members, [&](SeriesId id) {
      Hot& hot = At(id);
      hot.logged = false;
      if (!std::exchange(hot.chunk, {}).bytes().empty()) return false;
      Forget(hot);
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

}  // namespace walkdown::inline store
