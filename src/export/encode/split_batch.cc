#include "export/encode/split_batch.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>
#include <span>

#include "base/text.h"
#include "export/encode/stream_packer.h"
#include "formats/stream/protobuf.h"
#include "formats/stream/splice.h"
#include "formats/stream/stream.h"
#include "wire/compression.h"

namespace walkdown::inline exporting {
namespace {

// For each depth of a request, the numbers of the fields that hold its repeated parts.
using Nesting = std::vector<std::vector<std::uint32_t>>;
using Depths = std::span<const std::vector<std::uint32_t>>;

Nesting NestingOf(BatchKind kind) {
  // Series or metadata, and samples.
  if (kind == BatchKind::kRemoteWrite) return {{1, 3}, {2}};
  // Resources, scopes, metrics, the one kind of data that each has, and points.
  if (kind == BatchKind::kOwnMetrics || kind == BatchKind::kRelayedMetrics)
    return {{1}, {2}, {2}, {5, 7, 9, 10, 11}, {1}};
  // Resources, scopes, and log records or spans.
  return {{1}, {2}, {2}};
}

struct Fields {
  std::vector<std::pair<std::uint32_t, std::string_view>> parts;
  std::string others;  // As they were encoded.
};

Fields FieldsOf(std::string_view message, const std::vector<std::uint32_t>& repeated) {
  Fields fields;
  protozero::pbf_reader in(message.begin(), message.size());
  for (std::size_t start = 0; in.next(); start = message.size() - in.length()) {
    if (const std::uint32_t tag = in.tag(); std::ranges::count(repeated, tag) > 0) {
      fields.parts.emplace_back(tag, TakeBytes(in));
    } else {
      in.skip();
      fields.others += message.substr(start, message.size() - in.length() - start);
    }
  }
  return fields;
}

std::uint64_t InnermostIn(std::string_view message, Depths depths) {
  if (depths.empty()) return 1;
  std::uint64_t count = 0;
  for (const auto& [tag, part] : FieldsOf(message, depths.front()).parts)
    count += InnermostIn(part, depths.subspan(1));
  return count;
}

// Both keep what the parts share, such as a resource's attributes or a series' labels.
std::optional<std::array<std::string, 2>> HalveMessage(std::string_view message, Depths depths) {
  if (depths.empty()) return std::nullopt;
  const Fields fields = FieldsOf(message, depths.front());
  if (fields.parts.empty()) return std::nullopt;
  std::array halves{fields.others, fields.others};
  if (fields.parts.size() > 1) {
    for (std::size_t i = 0; const auto& [tag, part] : fields.parts)
      protozero::pbf_writer(halves.at(2 * i++ / fields.parts.size()))
          .add_bytes(tag, part.begin(), part.size());
    return halves;
  }
  const auto inner = HalveMessage(fields.parts.front().second, depths.subspan(1));
  if (!inner) return std::nullopt;
  for (std::size_t i = 0; i < halves.size(); ++i)
    protozero::pbf_writer(halves.at(i)).add_bytes(fields.parts.front().first, inner->at(i));
  return halves;
}

std::optional<std::pair<EncodedBatch, EncodedBatch>> SplitProtobuf(const EncodedBatch& encoded_batch) {
  const bool snappy = encoded_batch.kind == BatchKind::kRemoteWrite;
  const std::string request =
      Decompress(snappy ? "snappy" : "gzip", encoded_batch.body, kLargestEncodedBatch).value_or("");
  const Nesting nesting = NestingOf(encoded_batch.kind);
  const auto pack = snappy ? Snappy : Gzip;
  std::optional<std::pair<EncodedBatch, EncodedBatch>> split;
  // What cannot be read stays whole.
  std::ignore = ReadProtobuf(request, [&](protozero::pbf_reader) {
    const auto halves = HalveMessage(request, nesting);
    if (!halves) return;
    const std::uint64_t items = std::min(InnermostIn(halves->front(), nesting), encoded_batch.items);
    split = {{encoded_batch.kind, pack(halves->front()), items},
             {encoded_batch.kind, pack(halves->back()), encoded_batch.items - items}};
  });
  return split;
}

// Moves the later half of its series and records of a moment out. What holds until it is replaced stays
// together, since a server keeps only the last of it.
std::optional<Observations> TakeLaterHalf(Observations& source) {
  Observations later = TakeTimed(source);
  // A workload is a label of its GPU's utilisation.
  auto workloads = std::exchange(source.workloads, {});
  std::size_t timed = later.series.size();
  ForEachKind([&](KindOfRecord, const auto& records) { timed += records.size(); }, later);
  if (timed < (HasRecords(source) ? 1U : 2U)) return std::nullopt;
  std::size_t stay = timed / 2;
  const auto move_back = [&](KindOfRecord, auto& from, auto& to) {
    const auto end = from.begin() + static_cast<std::ptrdiff_t>(std::min(stay, from.size()));
    stay -= static_cast<std::size_t>(end - from.begin());
    std::move(from.begin(), end, std::back_inserter(to));
    from.erase(from.begin(), end);
  };
  move_back({}, later.series, source.series);
  ForEachKind(move_back, later, source);
  for (auto& workload : workloads) {
    const bool moved = std::ranges::any_of(later.series, [&](const RawSeries& series) {
      return series.subject == workload.subject && series.signal == Signal::kGpuUtilisation;
    });
    (moved ? later : source).workloads.push_back(std::move(workload));
  }
  DropUnusedRefs(later);
  // A reference may say by itself that two names are of one part.
  if (source.attributes.empty() && source.aliases.empty()) DropUnusedRefs(source);
  return later;
}

std::optional<std::pair<EncodedBatch, EncodedBatch>> SplitObservations(const EncodedBatch& encoded_batch) {
  Result<StreamBatch> first =
      DecodeBatch(Decompress("zstd", encoded_batch.body, kLargestEncodedBatch).value_or(""));
  if (!first || first->sources.empty()) return std::nullopt;
  std::vector<Observations>& sources = first->sources;
  if (sources.size() == 1) {
    std::optional<Observations> later = TakeLaterHalf(sources.front());
    if (!later) return std::nullopt;
    sources.push_back(std::move(*later));
  }
  // The second keeps the batch's place in its stream, and the first is a stream of its own.
  StreamBatch second{first->agent, first->boot_id, first->sequence};
  const auto middle = sources.begin() + std::ssize(sources) / 2;
  std::move(middle, sources.end(), std::back_inserter(second.sources));
  sources.erase(middle, sources.end());
  const std::string content = EncodeBatch(*first);
  first->boot_id =
      fmt::format("{}/{:016x}", Before(second.boot_id, "/"), XXH3_64bits(content.data(), content.size()));
  first->sequence = 1;
  std::uint64_t items = 0;
  for (const Observations& source : sources) items += ItemsIn(source);
  items = std::min(items, encoded_batch.items);
  return std::pair(EncodedBatch{encoded_batch.kind, Zstd(EncodeBatch(*first)), items},
                   EncodedBatch{encoded_batch.kind, Zstd(EncodeBatch(second)), encoded_batch.items - items});
}

}  // namespace

std::optional<std::pair<EncodedBatch, EncodedBatch>> SplitBatch(const EncodedBatch& encoded_batch) {
  return encoded_batch.kind == BatchKind::kObservations ? SplitObservations(encoded_batch)
                                                        : SplitProtobuf(encoded_batch);
}

}  // namespace walkdown::inline exporting
