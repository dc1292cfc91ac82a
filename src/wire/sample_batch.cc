#include "wire/sample_batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <protozero/pbf_writer.hpp>

#include "formats/stream/protobuf.h"

namespace walkdown::inline wire {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::uint64_t kStaleBits = 0x7ff0000000000002;
// The fields of a TimeSeries.
constexpr std::uint32_t kLabel = 1;
constexpr std::uint32_t kSample = 2;
constexpr std::uint32_t kHistogram = 4;

Sample TakeSample(pbf_reader in) {
  Sample sample;
  while (in.next()) {
    if (in.tag() == 1) {
      sample.value = As(in, pbf_wire_type::fixed64).get_double();
    } else if (in.tag() == 2) {
      sample.milliseconds = As(in, pbf_wire_type::varint).get_int64();
    } else {
      in.skip();
    }
  }
  return sample;
}

// The length of the labels of under 128 bytes at the start of a series. Nearly always that is all of them.
std::size_t ShortLabels(std::string_view series) {
  constexpr char kLabelField = kLabel << 3U | 2U;
  std::size_t end = 0;
  while (end + 2 <= series.size() && series[end] == kLabelField) {
    const auto size = static_cast<unsigned char>(series[end + 1]);
    if (size >= 0x80 || end + 2 + size > series.size()) break;
    end += 2 + std::size_t{size};
  }
  return end;
}

[[gnu::flatten]] void TakeSeries(std::string_view bytes, SampleBatch& batch) {
  SampleBatch::Series series{.key = bytes.substr(0, ShortLabels(bytes)),
                             .first = static_cast<std::uint32_t>(batch.samples.size())};
  const char* labels = series.key.empty() ? nullptr : bytes.begin();
  pbf_reader in(series.key.end(), bytes.size() - series.key.size());
  for (const char* field = in.data().data(); in.next(); field = in.data().data()) {
    if (in.tag() == kSample) {
      batch.samples.push_back(TakeSample(TakeMessage(in)));
      ++series.count;
    } else if (in.tag() == kLabel) {
      TakeBytes(in);
      if (labels == nullptr) labels = field;
      series.key = {labels, in.data().data()};
    } else {
      batch.unsupported += in.tag() == kHistogram ? 1U : 0U;
      in.skip();
    }
  }
  if (labels == nullptr) throw BadProtobuf(fmt::format("series {} has no labels", batch.series.size() + 1));
  if (series.count > 0) batch.series.push_back(series);
}

}  // namespace

double StaleMarker() { return std::bit_cast<double>(kStaleBits); }

bool IsStaleMarker(double value) { return std::bit_cast<std::uint64_t>(value) == kStaleBits; }

void AppendLabel(std::string_view name, std::string_view value, std::string& key) {
  if (value.empty()) return;
  const auto length = [](std::string_view text) {
    return 1 + static_cast<std::size_t>(protozero::length_of_varint(text.size())) + text.size();
  };
  const std::size_t start = key.size();
  const std::size_t label = length(name) + length(value);
  key.resize_and_overwrite(start + 1 + protozero::max_varint_length + label, [&](char* bytes, std::size_t) {
    char* end = bytes + start;
    const auto begin_field = [&](std::uint32_t tag, std::size_t size) {
      *end++ = static_cast<char>(tag << 3U | 2U);
      end += protozero::add_varint_to_buffer(end, size);
    };
    begin_field(kLabel, label);
    begin_field(1, name.size());
    end = std::ranges::copy(name, end).out;
    begin_field(2, value.size());
    return static_cast<std::size_t>(std::ranges::copy(value, end).out - bytes);
  });
}

std::string KeyOf(Labels labels) {
  const auto name_of = [](const auto& pair) { return pair.first; };
  if (!std::ranges::is_sorted(labels.pairs, {}, name_of)) std::ranges::stable_sort(labels.pairs, {}, name_of);
  std::string key;
  std::string_view previous;
  for (const auto& [name, value] : labels.pairs) {
    if (!value.empty() && std::exchange(previous, name) != name) AppendLabel(name, value, key);
  }
  return key;
}

Result<void> ReadLabels(std::string_view key, Labels& into) {
  constexpr std::size_t kUsualLabels = 12;
  into.pairs.reserve(kUsualLabels);
  std::size_t count = 0;
  const Result<void> read = ReadProtobuf(key, [&](pbf_reader in) {
    if (key.size() > kLongestKey)
      throw BadProtobuf(fmt::format("the labels of a series take more than {} bytes", kLongestKey));
    for (; in.next(kLabel); ++count) {
      if (count == kMostLabels)
        throw BadProtobuf(fmt::format("a series has more than {} labels", kMostLabels));
      std::string_view name;
      std::string_view value;
      for (pbf_reader label = TakeMessage(in); label.next();) {
        std::string_view& field = label.tag() == 1 ? name : value;
        field = TakeBytes(label);
      }
      if (count == into.pairs.size()) into.pairs.emplace_back();
      into.pairs[count].first = name;
      into.pairs[count].second = value;
    }
  });
  into.pairs.resize(read ? count : 0);
  return read;
}

Result<Labels> LabelsOf(std::string_view key) {
  Labels labels;
  TRY(ReadLabels(key, labels));
  return labels;
}

void SampleBatch::Add(std::string_view key, std::span<const Sample> added) {
  constexpr std::size_t kBlockOfKeys = 32768;
  if (held.empty() || held.back()->capacity() - held.back()->size() < key.size())
    held.emplace_back(std::make_unique<std::string>())->reserve(std::max(key.size(), kBlockOfKeys));
  std::string& block = held.back()->append(key);
  series.push_back({std::string_view(block).substr(block.size() - key.size()),
                    static_cast<std::uint32_t>(samples.size()), static_cast<std::uint32_t>(added.size())});
  samples.insert(samples.end(), added.begin(), added.end());
}

Result<SampleBatch> DecodeRemoteWrite(std::string request) {
  SampleBatch batch;
  TRY(ReadProtobuf(*batch.held.emplace_back(std::make_unique<std::string>(std::move(request))),
                   [&](pbf_reader in) {
                     while (in.next(1)) TakeSeries(TakeBytes(in), batch);
                   }));
  return batch;
}

void AppendRemoteWrite(std::string_view key, std::span<const Sample> samples, std::string& request) {
  thread_local std::string series;
  series = key;
  protozero::pbf_writer fields(series);
  for (const Sample& sample : samples) {
    protozero::pbf_writer out(fields, kSample);
    out.add_double(1, sample.value);
    out.add_int64(2, sample.milliseconds);
  }
  protozero::pbf_writer(request).add_message(1, series);
}

}  // namespace walkdown::inline wire
