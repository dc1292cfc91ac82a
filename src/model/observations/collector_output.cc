#include "model/observations/collector_output.h"

#include <algorithm>

#include "base/text.h"
#include "model/catalogue/exported_metric.h"

namespace walkdown::inline model {
namespace {

std::vector<Family> SignalFamilies() {
  std::vector<Family> families(AllSignals().size());
  for (const ExportedMetric& metric : AgentMetrics())
    families[static_cast<std::size_t>(metric.signal)] = {metric.name, Describe(metric.signal).name, false,
                                                         metric.signal, metric.scale};
  return families;
}

std::string Number(std::optional<int> number) { return number ? std::to_string(*number) : ""; }

// Labels come from other users' environments, and every receiver demands UTF-8.
std::string LabelValue(std::string_view value) { return Excerpt(value, 200); }

}  // namespace

MetricType Family::type() const {
  if (histogram) return MetricType::kHistogram;
  return name.ends_with("_total") ? MetricType::kCounter : MetricType::kGauge;
}

const Family* FamilyOf(Signal signal) {
  static const std::vector<Family> kFamilies = SignalFamilies();
  const Family& family = kFamilies[static_cast<std::size_t>(signal)];
  return family.name.empty() ? nullptr : &family;
}

void LabelSet::Data::Add(std::string_view name, std::string_view value) {
  if (value.empty()) return;
  labels.emplace_back(name, LabelValue(value));
  key.append(name).append("=").append(labels.back().second).push_back('\n');
}

LabelSet::LabelSet(const PartRef& part) : data_(std::make_shared<Data>(Data{.part = part})) {
  if (part.kind == RefKind::kGpu || part.kind == RefKind::kNvlink) {
    data_->Add("gpu_uuid", part.name);
    data_->Add("gpu", Number(part.index));
    data_->Add("pci_bus_id", part.pci ? ToString(*part.pci) : "");
    data_->Add("nvlink_id", Number(part.link));
  } else if (part.kind == RefKind::kDisk || part.kind == RefKind::kMount) {
    data_->Add(part.kind == RefKind::kDisk ? "storage_device" : "nfs_export", part.name);
  } else {
    data_->Add("ibdev", part.name);
    data_->Add("netdev", part.netdev);
  }
}

LabelSet LabelSet::With(std::string_view name, std::string_view value) const {
  constexpr std::size_t kMostRemembered = 64;
  if (value.empty()) return *this;
  for (const LabelSet& child : data_->children) {
    if (child.labels().back().second == value && child.labels().back().first == name) return child;
  }
  const auto child = std::make_shared<Data>(Data{data_->part, data_->labels, data_->key, data_->variant});
  child->Add(name, value);
  child->variant.append(child->variant.empty() ? "" : " ").append(child->labels.back().second);
  if (data_->children.size() == kMostRemembered) data_->children.clear();
  data_->children.push_back(LabelSet(child));
  return data_->children.back();
}

LabelSet LabelSet::With(const JobContext& context) const {
  LabelSet labels = *this;
  for (const ContextKey& key : ContextKeys()) labels = labels.With(key.label, context.*key.field);
  return labels;
}

std::string_view LabelSet::Get(std::string_view name) const {
  const auto found = std::ranges::find(data_->labels, name, &LabelList::value_type::first);
  return found == data_->labels.end() ? std::string_view() : found->second;
}

void CollectorOutput::Add(const Family& family, const LabelSet& labels, std::optional<double> value,
                          double scale) {
  if (value) measurements.push_back({&family, labels, *value * scale});
}

void CollectorOutput::Add(Signal signal, const LabelSet& labels, std::optional<double> value, double scale,
                          bool streamed) {
  const Family* const family = value ? FamilyOf(signal) : nullptr;
  if (family != nullptr) measurements.push_back({family, labels, *value * scale / family->scale, streamed});
}

void CollectorOutput::Report(const std::string& source, PartRef part, EventDetail event) {
  records.push_back({.report = {.path = source, .formats = {"agent"}, .status = SourceStatus::kRead},
                     .refs = {std::move(part)},
                     .ref_lines = {0}});
  records.back().events.push_back({std::move(event), RefIndex{0}, {ClockBase::kHostUtc, time}});
}

void CollectorOutput::Gap(const Error& error) {
  if (!gap && error.kind != ErrorKind::kNotFound) gap = error;
}

void CollectorOutput::Take(CollectorOutput other) {
  std::ranges::move(other.measurements, std::back_inserter(measurements));
  std::ranges::move(other.records, std::back_inserter(records));
  if (other.gap) Gap(*other.gap);
}

}  // namespace walkdown::inline model
