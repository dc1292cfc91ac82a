#include "export/encode/remote_write_packer.h"

#include <map>
#include <unordered_map>

#include "export/encode/page.h"
#include "wire/compression.h"
#include "wire/sample_batch.h"

namespace walkdown::inline exporting {
namespace {

class RemoteWritePacker : public Packer {
 public:
  void Add(std::size_t collector, const CollectorOutput& collected, const SharedEnricher& enricher) override {
    if (std::exchange(enricher_, enricher) != enricher) found_.clear();
    const std::int64_t milliseconds = Milliseconds(collected.time);
    passes_[collector] = milliseconds;
    const auto append = [&](const Measurement& measurement, std::string_view suffix) {
      Series& series = Find(measurement, suffix);
      series.collector = collector;
      // A receiver refuses a sample that is not newer than the last, as after a step of the clock.
      if (milliseconds <= series.newest) return;
      series.newest = milliseconds;
      series.samples.push_back({milliseconds, measurement.value});
    };
    for (const Measurement& measurement : collected.measurements) {
      append(measurement, SuffixOf(measurement));
      if (measurement.family->histogram && measurement.labels.Get("le") == "+Inf")
        append(measurement, "_count");
    }
  }

  void Take(Time, std::vector<EncodedBatch>& into) override {
    std::string request;
    std::uint64_t samples = 0;
    const auto close = [&] {
      if (samples > 0) into.push_back({BatchKind::kRemoteWrite, Snappy(request), std::exchange(samples, 0)});
      request.clear();
    };
    const auto ended = [&](const auto& entry) {
      return entry.second.newest < passes_[entry.second.collector];
    };
    for (auto& entry : series_) {
      std::vector<Sample>& pending = entry.second.samples;
      if (ended(entry)) pending.push_back({passes_[entry.second.collector], StaleMarker()});
      if (!pending.empty()) AppendRemoteWrite(entry.first, pending, request);
      samples += pending.size();
      pending.clear();
      if (request.size() >= kEncodedBatchBytes) close();
    }
    close();
    if (std::erase_if(series_, ended) > 0) found_.clear();
  }

 private:
  struct Series {
    std::size_t collector = 0;
    std::int64_t newest = 0;
    std::vector<Sample> samples;
  };

  Series& Find(const Measurement& measurement, std::string_view suffix) {
    Series*& known = found_[measurement.labels.key()][{measurement.family, suffix}];
    if (known != nullptr) return *known;
    const LabelList own = enricher_->Labels(measurement.labels);
    Labels labels{{{"__name__", std::string(measurement.family->name).append(suffix)}}};
    for (const auto& [name, value] : own) {
      if (name != "le" || suffix != "_count") labels.pairs.emplace_back(name, value);
    }
    known = &series_[KeyOf(std::move(labels))];
    return *known;
  }

  SharedEnricher enricher_;
  std::unordered_map<std::string, Series> series_;
  std::unordered_map<std::string, std::map<std::pair<const Family*, std::string_view>, Series*>> found_;
  std::map<std::size_t, std::int64_t> passes_;  // The time of each collector's last.
};

}  // namespace

std::unique_ptr<Packer> MakeRemoteWritePacker() { return std::make_unique<RemoteWritePacker>(); }

}  // namespace walkdown::inline exporting
