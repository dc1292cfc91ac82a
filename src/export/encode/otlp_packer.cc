// The field numbers are those of opentelemetry-proto 1.x.
#include "export/encode/otlp_packer.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "formats/stream/protobuf.h"
#include "wire/compression.h"
#include "wire/otlp_attributes.h"

namespace walkdown::inline exporting {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

constexpr int kCumulative = 2;
constexpr int kSeverityWarning = 13;
constexpr int kSeverityInfo = 9;

std::string EncodeAttributes(std::uint32_t field, const LabelList& labels) {
  std::string bytes;
  pbf_writer out(bytes);
  for (const auto& [label, value] : labels) {
    if (label == "le" || value.empty()) continue;
    pbf_writer attribute(out, field);
    attribute.add_string(1, std::string(AttributeName(label)));
    pbf_writer(attribute, 2).add_string(1, value);
  }
  return bytes;
}

// The items of one scope, each already a field.
EncodedBatch Wrapped(BatchKind kind, const std::string& host, const std::string& items, std::uint64_t count) {
  std::string group;
  pbf_writer(group).add_message(
      1, EncodeAttributes(
             1, {{"host.name", host}, {"service.name", "walkdown-agent"}, {"service.instance.id", host}}));
  pbf_writer(group).add_message(2, items);
  std::string request;
  pbf_writer(request).add_message(1, group);
  return {kind, Gzip(request), count};
}

// A server believes a host's log only under its full path.
std::string FullPathOf(const std::string& log) {
  if (log == "kmsg") return "/dev/kmsg";
  return log == "fabricmanager.log" ? "/var/log/" + log : log;
}

class OtlpPacker : public Packer {
 public:
  void Add(std::size_t, const CollectorOutput& collected, const SharedEnricher& enricher) override {
    constexpr std::size_t kMostRemembered = 20'000;
    if (std::exchange(enricher_, enricher) != enricher || attributes_.size() > kMostRemembered)
      attributes_.clear();
    for (const Measurement& measurement : collected.measurements) {
      measurement.family->histogram ? AddBucket(measurement, collected.time)
                                    : AddNumber(measurement, collected.time);
    }
    if (bytes_ >= kEncodedBatchBytes) CloseMetrics();
    for (const Observations& said : collected.records) {
      for (const Reported<EventDetail>& event : said.events) AddEvent(said, event, collected.time);
      for (const Reported<FailureDetail>& failure : said.failures) AddFailure(said, failure, collected.time);
    }
  }

  void Take(Time, std::vector<EncodedBatch>& into) override {
    CloseMetrics();
    CloseLogs();
    std::ranges::move(std::exchange(closed_, {}), std::back_inserter(into));
  }

 private:
  void AddPoint(const Family& family, const std::string& point) {
    pbf_writer(points_[&family]).add_message(1, point);
    bytes_ += point.size();
    ++samples_;
  }

  void AddNumber(const Measurement& measurement, Time time) {
    std::string& attributes = attributes_[measurement.labels.key()];
    if (attributes.empty()) attributes = EncodeAttributes(7, enricher_->Labels(measurement.labels));
    std::string point = attributes;
    pbf_writer out(point);
    out.add_fixed64(3, ToNanoseconds(time));
    out.add_double(4, measurement.value);
    AddPoint(*measurement.family, point);
  }

  // A histogram's buckets come in order, and then its sum.
  void AddBucket(const Measurement& measurement, Time time) {
    if (const std::string_view bound = measurement.labels.Get("le"); !bound.empty()) {
      if (bound != "+Inf") bounds_.push_back(ParseDouble(bound).value_or(0));
      // A restart within a merged histogram can leave a bucket under the one before it.
      const auto below = std::max(static_cast<std::uint64_t>(measurement.value), counted_);
      counts_.push_back(below - std::exchange(counted_, below));
      return;
    }
    std::string point = EncodeAttributes(9, enricher_->Labels(measurement.labels));
    pbf_writer out(point);
    out.add_fixed64(3, ToNanoseconds(time));
    out.add_fixed64(4, std::exchange(counted_, 0));
    out.add_double(5, measurement.value);
    out.add_packed_fixed64(6, counts_.begin(), counts_.end());
    out.add_packed_double(7, bounds_.begin(), bounds_.end());
    counts_.clear();
    bounds_.clear();
    AddPoint(*measurement.family, point);
  }

  void AddEvent(const Observations& said, const Reported<EventDetail>& reported, Time now) {
    const auto& [event, subject, stamp, line] = reported;
    LabelSet own = LabelsOf(said, subject, event.pid).With("event.kind", ToString(event.kind));
    if (event.code) own = own.With("event.code", std::to_string(*event.code));
    const bool routine = event.kind == EventKind::kLinkUp || event.kind == EventKind::kCheckpoint ||
                         event.kind == EventKind::kBoot || event.kind == EventKind::kFabricReady ||
                         event.weight >= Weight::kClear;
    AddRecord(own, routine ? kSeverityInfo : kSeverityWarning, event.text, stamp, now);
  }

  void AddFailure(const Observations& said, const Reported<FailureDetail>& reported, Time now) {
    const auto& [failure, subject, stamp, line] = reported;
    if (!failure.IsError()) return;
    const LabelSet own = LabelsOf(said, subject, failure.pid)
                             .With("event.kind", "job_message")
                             .With("event.class", ToString(failure.kind))
                             .With("event.cause", failure.cause.name());
    AddRecord(own, kSeverityWarning, failure.text, stamp, now);
  }

  LabelSet LabelsOf(const Observations& said, RefIndex subject, std::optional<int> pid) const {
    const PartRef& part = said.ref(subject);
    if (part.pid) pid = part.pid;
    const LabelSet own = enricher_->Named(part).With("log.file.path", FullPathOf(said.report.path));
    if (const LocalProcess* const process = pid ? enricher_->node().Process(*pid) : nullptr)
      return own.With("pid", std::to_string(process->pid));
    return own.With("job_id", said.job_id).With("ci_job_id", said.ci_run);
  }

  void AddRecord(const LabelSet& own, int severity, const std::string& text, const Stamp& stamp, Time now) {
    std::string record = EncodeAttributes(6, enricher_->Labels(own));
    pbf_writer out(record);
    out.add_fixed64(1, ToNanoseconds(stamp.base == ClockBase::kHostUtc ? stamp.reading : now));
    out.add_enum(2, severity);
    pbf_writer(out, 5).add_string(1, Printable(text));
    out.add_fixed64(11, ToNanoseconds(now));
    pbf_writer(records_).add_message(2, record);
    ++events_;
    if (records_.size() >= kEncodedBatchBytes) CloseLogs();
  }

  void CloseMetrics() {
    std::string metrics;
    for (auto& [family, points] : points_) {
      if (family->type() != MetricType::kGauge) pbf_writer(points).add_enum(2, kCumulative);
      if (family->type() == MetricType::kCounter) pbf_writer(points).add_bool(3, true);
      pbf_writer scope(metrics);
      pbf_writer metric(scope, 2);
      metric.add_string(1, std::string(family->name));
      metric.add_string(2, std::string(family->help));
      constexpr auto kFields = std::to_array<std::uint32_t>({5, 7, 9});
      metric.add_message(kFields.at(static_cast<std::size_t>(family->type())), points);
    }
    if (samples_ > 0)
      closed_.push_back(Wrapped(BatchKind::kOwnMetrics, enricher_->hostname(), metrics, samples_));
    points_.clear();
    bytes_ = samples_ = 0;
  }

  void CloseLogs() {
    if (events_ > 0)
      closed_.push_back(Wrapped(BatchKind::kOwnLogs, enricher_->hostname(), records_, events_));
    records_.clear();
    events_ = 0;
  }

  SharedEnricher enricher_;
  std::unordered_map<std::string, std::string> attributes_;
  std::map<const Family*, std::string> points_;
  std::vector<double> bounds_;
  std::vector<std::uint64_t> counts_;
  std::uint64_t counted_ = 0;
  std::size_t bytes_ = 0;
  std::uint64_t samples_ = 0;
  std::string records_;
  std::uint64_t events_ = 0;
  std::vector<EncodedBatch> closed_;
};

// A group is a resource, its scopes and a schema's URL.
std::string GroupWithContext(pbf_reader in, LabelList labels, std::uint64_t& items) {
  std::string resource;
  std::string group;
  while (in.next()) {
    const std::uint32_t field = in.tag();
    const std::string value(TakeBytes(in));
    if (field == 1) resource += value;
    if (field != 1) pbf_writer(group).add_bytes(field, value);
    for (pbf_reader scope(value); field == 2 && scope.next(2); scope.skip()) ++items;
  }
  for (pbf_reader fields(resource); fields.next(1);) {
    pbf_reader attribute = TakeMessage(fields);
    const std::string_view name = attribute.next(1) ? TakeBytes(attribute) : "";
    std::erase_if(labels, [&](const auto& label) { return AttributeName(label.first) == name; });
  }
  std::string whole;
  pbf_writer(whole).add_message(1, resource + EncodeAttributes(1, labels));
  return whole + group;
}

}  // namespace

std::unique_ptr<Packer> MakeOtlpPacker() { return std::make_unique<OtlpPacker>(); }

Result<EncodedBatch> WithContext(BatchKind kind, std::string_view request, const LabelList& labels) {
  std::string enriched;
  std::uint64_t items = 0;
  TRY(ReadProtobuf(request, [&](pbf_reader in) {
    while (in.next(1)) {
      const std::uint64_t before = items;
      const std::string group = GroupWithContext(TakeMessage(in), labels, items);
      if (items > before) pbf_writer(enriched).add_message(1, group);
      if (enriched.size() > 2 * request.size() + kEncodedBatchBytes)
        throw BadProtobuf("it has too many resources");
    }
  }));
  return EncodedBatch{kind, Gzip(enriched), items};
}

}  // namespace walkdown::inline exporting
