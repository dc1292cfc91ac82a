#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <protozero/pbf_reader.hpp>
#include <set>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/registry.h"
#include "formats/stream/fields.h"
#include "formats/stream/protobuf.h"
#include "formats/stream/splice.h"
#include "formats/stream/version_1.h"

namespace walkdown::inline formats {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr std::string_view kFamily = "walkdown.observations/";

// As wide as the default Interval, so that no sum of a few overflows.
Duration Bounded(std::int64_t microseconds) {
  return std::clamp(Duration(microseconds), Interval{}.from.time_since_epoch(),
                    Interval{}.to.time_since_epoch());
}

class Decoder {
 public:
  explicit Decoder(std::size_t most_records) : records_left_(most_records) {}

  template <typename Struct>
  void TakeFields(pbf_reader in, Struct& value) {
    while (in.next()) {
      const std::uint32_t wanted = in.tag();
      bool taken = false;
      VisitFields(value, [&](std::uint32_t tag, auto& field) {
        if (tag != wanted) return;
        Take(in, field);
        taken = true;
      });
      if (taken) continue;
      // In a source, an unknown message is a record. Elsewhere it is a new field of a known one.
      if (std::is_same_v<Struct, Observations> && in.wire_type() == pbf_wire_type::length_delimited)
        ++skipped_;
      in.skip();
    }
    if constexpr (std::is_same_v<Struct, Observations>) CloseSource(value);
  }

 private:
  template <typename T>
  void Take(pbf_reader& in, T& value) {
    if constexpr (std::is_enum_v<T>) {
      const std::int64_t number = As(in, pbf_wire_type::varint).get_sint64();
      const bool known = number >= 0 && number <= static_cast<std::int64_t>(LastOf(value));
      if (known) value = static_cast<T>(number);
      unknown_ = unknown_ || !known;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(As(in, pbf_wire_type::varint).get_sint64());
    } else if constexpr (std::is_same_v<T, double>) {
      value = Finite(As(in, pbf_wire_type::fixed64).get_double());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = TakeBytes(in);
    } else if constexpr (std::is_same_v<T, CauseId>) {
      value = CauseId(TakeBytes(in));
    } else if constexpr (kIsA<T, std::variant>) {
      for (pbf_reader held = TakeMessage(in); held.next();) TakeAlternative<1>(held, value);
    } else if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Time>) {
      value = T(Bounded(As(in, pbf_wire_type::varint).get_sint64()));
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      const auto items = As(in, pbf_wire_type::length_delimited).get_packed_double();
      if (value.empty()) value.reserve(items.size());
      for (const double item : items) value.push_back(Finite(item));
    } else if constexpr (std::is_same_v<T, std::vector<Time>>) {
      const auto gaps = As(in, pbf_wire_type::length_delimited).get_packed_sint64();
      if (value.empty()) value.reserve(gaps.size());
      Duration time{};
      for (const std::int64_t gap : gaps) value.emplace_back(time = Bounded((time + Bounded(gap)).count()));
    } else if constexpr (std::is_same_v<T, std::vector<std::vector<LabelRequirement>>>) {
      Spend();
      TakeFields(TakeMessage(in), value.emplace_back());
    } else if constexpr (kIsA<T, std::optional>) {
      Take(in, value.emplace());
    } else if constexpr (kIsA<T, std::vector>) {
      Spend();
      TakeItem(in, value);
    } else if constexpr (kIsA<T, std::map>) {
      Spend();
      std::pair<typename T::key_type, typename T::mapped_type> entry;
      TakeFields(TakeMessage(in), entry);
      value.insert(std::move(entry));
    } else {
      TakeFields(TakeMessage(in), value);
    }
  }

  template <std::size_t kPosition, typename Variant>
  void TakeAlternative(pbf_reader& in, Variant& value) {
    if constexpr (kPosition == std::variant_size_v<Variant>) {
      unknown_ = true;
      in.skip();
    } else if (in.tag() == kPosition) {
      Take(in, value.template emplace<kPosition>());
    } else {
      TakeAlternative<kPosition + 1>(in, value);
    }
  }

  // A record with a value that a newer walkdown added is skipped whole.
  template <typename Item>
  void TakeItem(pbf_reader& in, std::vector<Item>& list) {
    constexpr bool kIsRecord =
        kIsA<Item, Reported> || std::is_same_v<Item, RawSeries> || std::is_same_v<Item, SpecEntry>;
    constexpr bool kIsPart = std::is_same_v<Item, PartRef>;
    if constexpr (kIsRecord || kIsPart) unknown_ = false;
    Take(in, list.emplace_back());
    if (!unknown_) return;
    if constexpr (kIsPart) unknown_parts_.insert(static_cast<RefIndex>(list.size() - 1));
    if constexpr (kIsRecord) {
      list.pop_back();
      ++skipped_;
    }
  }

  void CloseSource(Observations& source) {
    if (!unknown_parts_.empty()) skipped_ += DropParts(source, std::exchange(unknown_parts_, {}));
    if (skipped_ == 0) return;
    source.counts.unknown_records += skipped_;
    source.report.status = SourceStatus::kPartial;
    source.report.problems.push_back(
        {.message = fmt::format("skipped {} of a kind that this walkdown does not know: upgrade it",
                                Count(std::exchange(skipped_, 0), "record"))});
  }

  static double Finite(double value) {
    if (!std::isfinite(value)) throw BadProtobuf("a value is not a finite number");
    return value;
  }

  // Two bytes on the wire can stand for hundreds in memory.
  void Spend() {
    if (records_left_-- == 0) throw BadProtobuf("it holds more records than the limit");
  }

  std::size_t records_left_;
  bool unknown_ = false;  // Of the record that is being read.
  std::size_t skipped_ = 0;
  std::set<RefIndex> unknown_parts_;
};

// What the parsers guarantee of their own output. Empty when all of it holds.
std::string_view Flaw(Observations& source) {
  bool dangling = false;
  ForEachRef(source, [&](RefIndex& ref) { dangling |= static_cast<std::size_t>(ref) >= source.refs.size(); });
  if (dangling) return "a record refers to no part";
  source.ref_lines.resize(source.refs.size());
  for (const PartRef& ref : source.refs) {
    if (ref.kind == RefKind::kRank && !IsRank(ref.index.value_or(0))) return "a rank is out of range";
    const bool keyless = ref.name.empty() && !ref.pci && !ref.index;
    if ((ref.kind == RefKind::kGpu || ref.kind == RefKind::kNvlink) && keyless)
      return "a GPU has no UUID, PCI address or index";
  }
  for (const RawSeries& series : source.series) {
    if (series.times.empty() || series.times.size() != series.values.size())
      return "a series is empty, or has not one time for each value";
  }
  for (const auto& membership : source.memberships) {
    if (!IsRank(membership.detail.rank, membership.detail.size)) return "a rank is outside its communicator";
  }
  for (const auto& [collective, subject, stamp, line] : source.collectives) {
    if (!IsRank(collective.member, collective.members) || !IsPossibleLength(collective.duration))
      return "a collective has a rank outside its communicator, or an impossible duration";
  }
  for (const auto& [work, subject, stamp, line] : source.work) {
    if (!IsPossibleLength(work.length)) return "a traced step has an impossible duration";
  }
  for (const auto& step : source.steps) {
    if (!IsPossibleLength(step.detail.duration)) return "a step has an impossible duration";
  }
  const auto has_false_rank = [](const Reported<FailureDetail>& failure) {
    const CommError* const comm = failure.detail.comm();
    return !IsRank(failure.detail.rank.value_or(0)) || !IsRank(failure.detail.local_rank.value_or(0)) ||
           !IsRank(failure.detail.task.value_or(0)) ||
           (comm != nullptr && !std::ranges::all_of(comm->absent, [](int rank) { return IsRank(rank); }));
  };
  const auto in_reasons = [&](const auto& job) {
    return std::ranges::any_of(job.detail.reasons, has_false_rank);
  };
  if (std::ranges::any_of(source.failures, has_false_rank) || std::ranges::any_of(source.jobs, in_reasons))
    return "a rank is out of range";
  return {};
}

bool ClaimsStream(std::string_view head) { return head.starts_with(kFamily); }

void ReadStream(ByteStream& stream, Sink& sink) {
  Result<StreamBatch> batch = DecodeBatch(stream.Take(ByteStream::kMaxLineBytes));
  if (!batch) {
    sink.Report(batch.error());
    return;
  }
  for (Observations& source : batch->sources) sink.AddPiece(std::move(source));
}

}  // namespace

Result<StreamBatch> DecodeBatch(std::string_view bytes, std::size_t most_records) {
  const std::string_view version = Before(bytes.substr(0, 40), "\n");
  if (!version.starts_with(kFamily))
    return Failure(ErrorKind::kMalformed, fmt::format("expected a first line of {}2", kFamily));
  const std::string_view number = version.substr(kFamily.size());
  if (number != "1" && number != "2")
    return Failure(ErrorKind::kMalformed,
                   fmt::format("{} was written by a newer walkdown: upgrade this one", Excerpt(version)));
  StreamBatch batch;
  TRY(ReadProtobuf(After(bytes, "\n"), [&](pbf_reader in) { Decoder(most_records).TakeFields(in, batch); }));
  for (Observations& source : batch.sources) {
    if (const std::string_view flaw = Flaw(source); !flaw.empty())
      return Failure(ErrorKind::kMalformed, std::string(flaw), Excerpt(source.report.path));
    if (number == "1") UpgradeJobEvents(source);
  }
  return batch;
}

// Its words were parsed elsewhere, perhaps by a release that redacted nothing.
const BinaryFormat kObservationStream{"walkdown-observations", ClaimsStream, ReadStream, Kept::kRecords};

}  // namespace walkdown::inline formats
