// A frame is a compressed list of entries: a device, a key, a chunk, and how often it has been sent again.
#include "store/unconfirmed_samples.h"

#include <algorithm>

#include "store/chunk.h"
#include "wire/compression.h"

namespace walkdown::inline store {

void UnconfirmedSamples::Batch::Add(const std::string& device, std::string_view key,
                                    std::span<const Sample> samples, std::uint64_t resends) {
  ChunkWriter chunk;
  for (const Sample& sample : samples) chunk.Append(sample);
  PutBytes(device, entries_);
  PutBytes(key, entries_);
  PutBytes(chunk.bytes(), entries_);
  PutVarint(resends, entries_);
}

Result<void> UnconfirmedSamples::Keep(const Batch& batch) {
  if (batch.entries_.empty()) return {};
  const std::string frame = Snappy(batch.entries_);
  {
    const std::scoped_lock lock(mutex_);
    TRY(log_.Append(frame));
  }
  return log_.Sync();
}

Result<std::map<UnconfirmedSamples::DeviceHour, DeviceSeries>> UnconfirmedSamples::ReadFile(
    std::uint64_t file) {
  constexpr std::size_t kLargestFrame = std::size_t{1} << 30U;
  std::map<DeviceHour, DeviceSeries> sent;
  TRY(log_.Replay(file, [&](std::string_view frame, int) {
    const std::string entries = Decompress("snappy", frame, kLargestFrame).value_or("");
    for (Unpacker in(entries); in.more();) {
      const std::string device(in.Bytes());
      const std::string key(in.Bytes());
      std::vector<Sample> samples;
      ReadChunk(in.Bytes(), samples);
      const std::uint64_t resends = in.Varint();
      for (const Sample& sample : samples)
        sent[{device, std::chrono::floor<std::chrono::hours>(sample.time()), resends}][key].samples.push_back(
            sample);
    }
  }));
  return sent;
}

Result<void> UnconfirmedSamples::ResendMissing(const RemoteSamples& remote, const DeviceHour& of,
                                               DeviceSeries& sent, Confirmation& confirmation) {
  // A store that thins or renames what it takes would never show them.
  constexpr std::uint64_t kMostResends = 3;
  std::optional<Interval> window;
  for (auto& [key, series] : sent) {
    Settle(series.samples);
    window = Including(Including(window, series.samples.front().time()), series.samples.back().time());
  }
  TRY_ASSIGN(DeviceSeries shown, remote.Read(of.device, window.value_or(Interval{})));
  std::string request;
  Batch again;
  std::uint64_t count = 0;
  for (const auto& [key, series] : sent) {
    std::vector<Sample> missing;
    std::ranges::set_difference(series.samples, shown[RemoteSamples::KeyAsRead(key)].samples,
                                std::back_inserter(missing), {}, &Sample::milliseconds,
                                &Sample::milliseconds);
    if (missing.empty()) continue;
    count += missing.size();
    remote.Append(of.device, key, missing, request);
    again.Add(of.device, key, missing, of.resends + 1);
  }
  if (of.resends >= kMostResends) {
    confirmation.abandoned += count;
    return {};
  }
  // A refusal is of only some, so all are looked for again.
  if (Result<void> written = remote.Write(request); !written && written.error().kind != ErrorKind::kMalformed)
    return written;
  confirmation.resent += count;
  return Keep(again);
}

Result<UnconfirmedSamples::Confirmation> UnconfirmedSamples::Confirm(const RemoteSamples& remote,
                                                                     const std::function<bool()>& go_on) {
  Confirmation confirmation;
  const auto confirm = [&](std::uint64_t file) -> Result<void> {
    TRY_ASSIGN(auto all, ReadFile(file));
    for (auto& [of, sent] : all) {
      if (!go_on()) return {};
      TRY(ResendMissing(remote, of, sent, confirmation));
    }
    log_.Drop(file);
    return {};
  };
  Result<void> done;
  for (const std::uint64_t file : std::exchange(due_, {})) {
    if (done && go_on()) done = confirm(file);
  }
  const std::scoped_lock lock(mutex_);
  TRY(log_.Close());
  due_ = log_.ClosedFiles();
  TRY(done);
  return confirmation;
}

}  // namespace walkdown::inline store
