#include "export/labels/remote_write_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "formats/stream/protobuf.h"
#include "wire/compression.h"
#include "wire/sample_batch.h"

namespace walkdown::inline exporting {
namespace {

struct AddedLabel {
  std::string name;
  std::string field;  // As a series holds it.
};

// In the order of their names.
std::vector<AddedLabel> AddedFor(const LabelSet& part, const Enricher& enricher) {
  std::vector<AddedLabel> added;
  for (const auto& [name, value] : enricher.Labels(part))
    added.push_back({std::string(name), KeyOf({{{name, value}}})});
  return added;
}

class SeriesLabeller {
 public:
  explicit SeriesLabeller(const Enricher& enricher) : of_host_(AddedFor(LabelSet(), enricher)) {
    for (const LocalGpu& gpu : enricher.node().gpus) {
      if (!gpu.ref.name.empty()) of_gpus_[gpu.ref.name] = AddedFor(LabelSet(gpu.ref), enricher);
    }
  }

  // Returns the number of its samples.
  std::uint64_t Append(std::string_view series, std::string& request) {
    const std::uint64_t samples = Scan(series);
    const auto gpu = of_gpus_.find(uuid_);
    labelled_.clear();
    const char* copied = series.begin();
    for (const auto& [name, field] : gpu == of_gpus_.end() ? of_host_ : gpu->second) {
      if (std::ranges::find(labels_, name, &Label::name) != labels_.end()) continue;
      // Receivers demand the order of their names.
      const auto later =
          std::ranges::find_if(labels_, [&, &added = name](const Label& one) { return one.name > added; });
      const char* const place = later == labels_.end() ? labels_.back().field.end() : later->field.begin();
      labelled_.append(std::exchange(copied, place), place).append(field);
    }
    labelled_.append(copied, series.end());
    protozero::pbf_writer(request).add_message(1, labelled_);
    return samples;
  }

 private:
  struct Label {
    std::string_view name;
    std::string_view field;
  };

  void TakeLabel(protozero::pbf_reader& in, const char* field) {
    if (labels_.size() == kMostLabels)
      throw BadProtobuf(fmt::format("a series has more than {} labels", kMostLabels));
    std::string_view name;
    std::string_view value;
    for (protozero::pbf_reader label = TakeMessage(in); label.next();) {
      std::string_view& text = label.tag() == 1 ? name : value;
      text = TakeBytes(label);
    }
    if (std::ranges::count(kGpuUuidLabels, name) > 0) uuid_ = value;
    labels_.push_back({name, {field, in.data().data()}});
  }

  [[gnu::flatten]] std::uint64_t Scan(std::string_view series) {
    constexpr std::uint32_t kLabelTag = 1;
    constexpr std::uint32_t kSampleTag = 2;
    constexpr std::uint32_t kHistogramTag = 4;
    labels_.clear();
    uuid_ = {};
    std::uint64_t samples = 0;
    protozero::pbf_reader in(series.begin(), series.size());
    for (const char* field = series.begin(); in.next(); field = in.data().data()) {
      samples += in.tag() == kSampleTag || in.tag() == kHistogramTag ? 1U : 0U;
      in.tag() == kLabelTag ? TakeLabel(in, field) : in.skip();
    }
    if (labels_.empty()) throw BadProtobuf("a series has no labels");
    return samples;
  }

  std::vector<AddedLabel> of_host_;
  std::map<std::string, std::vector<AddedLabel>, std::less<>> of_gpus_;  // By UUID.
  // These three are of the series at hand.
  std::vector<Label> labels_;
  std::string_view uuid_;
  std::string labelled_;
};

}  // namespace

Result<std::vector<EncodedBatch>> WithNodeLabels(std::string_view request, const Enricher& enricher) {
  SeriesLabeller labeller(enricher);
  std::vector<EncodedBatch> encoded_batches;
  std::string labelled;
  labelled.reserve(std::min(request.size() + request.size() / 2, kEncodedBatchBytes));
  std::uint64_t samples = 0;
  const auto close = [&] {
    encoded_batches.push_back({BatchKind::kRemoteWrite, Snappy(labelled), std::exchange(samples, 0)});
    labelled.clear();
  };
  TRY(ReadProtobuf(request, [&](protozero::pbf_reader in) {
    for (const char* field = request.begin(); in.next(); field = in.data().data()) {
      if (in.tag() == 1) {
        samples += labeller.Append(TakeBytes(in), labelled);
      } else {
        in.skip();
        labelled.append(field, in.data().data());
      }
      if (labelled.size() >= kEncodedBatchBytes) close();
    }
  }));
  if (!labelled.empty()) close();
  return encoded_batches;
}

}  // namespace walkdown::inline exporting
