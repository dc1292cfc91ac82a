// The answer of Prometheus's query API, and VictoriaMetrics' export with one series a line:
//
//     {"status":"success","data":{"resultType":"matrix","result":[{"metric":{...},"values":[[1772460190,"1"]]}]}}
//     {"metric":{"__name__":"up"},"values":[1,1],"timestamps":[1772460190000,1772460220000]}
#include <fmt/format.h>
#include <simdjson.h>

#include <cmath>

#include "base/text.h"
#include "formats/metrics/metric_sink.h"
#include "formats/metrics/queried_mark.h"
#include "formats/pattern.h"
#include "formats/registry.h"

namespace walkdown::inline formats {
namespace {

using simdjson::SUCCESS;
using simdjson::dom::element;

std::optional<double> Number(simdjson::simdjson_result<element> found) {
  element value;
  if (std::move(found).get(value) != SUCCESS) return std::nullopt;
  if (double number = 0; value.get(number) == SUCCESS) return number;
  if (std::string_view text; value.get(text) == SUCCESS) return ParseDouble(text);
  return value.is_null() ? std::optional(std::nan("")) : std::nullopt;
}

// Reads one object with "metric", in either encoding.
class SeriesReader {
 public:
  explicit SeriesReader(Sink& sink) : sink_(sink), metrics_(sink) {}

  Result<bool> Read(const Line& line) {
    element series;
    simdjson::dom::object metric;
    if (json_.parse(line.text.data(), line.text.size()).get(series) != SUCCESS ||
        series["metric"].get(metric) != SUCCESS) {
      return line.Malformed(line.text, R"(a complete JSON object with "metric")");
    }
    Labels labels;
    labels.pairs.reserve(metric.size());
    for (const auto [key, value] : metric) {
      if (std::string_view text; value.get(text) == SUCCESS) labels.pairs.emplace_back(key, text);
    }
    if (labels.Get({"__name__"}).empty()) {
      return line.Malformed(line.text, "a series with its __name__, which rate() and other functions remove");
    }

    const std::uint32_t place =
        sink_.queried() ? sink_.AddQuery(QueryFor(labels.Get({"__name__"}), labels)) : line.number;
    handle_ = metrics_.Open(labels.Get({"__name__"}), labels, place);
    if (!AddSamples(series, place)) return line.Malformed(line.text, "a time and a number for every sample");
    return true;
  }

 private:
  bool AddSamples(element series, std::uint32_t line) {
    simdjson::dom::array values;
    simdjson::dom::array stamps;
    if (series["values"].get(values) != SUCCESS)
      return Add(Number(series["value"].at(0)), 1, Number(series["value"].at(1)), line);
    handle_.expected_samples = values.size();
    bool whole = true;
    if (series["timestamps"].get(stamps) != SUCCESS) {
      for (const element pair : values) whole &= Add(Number(pair.at(0)), 1, Number(pair.at(1)), line);
      return whole;
    }
    auto stamp = stamps.begin();
    for (const element value : values) {
      if (stamp == stamps.end()) return false;
      whole &= Add(Number(*stamp), 1e-3, Number(element(value)), line);
      ++stamp;
    }
    return whole && stamp == stamps.end();
  }

  bool Add(std::optional<double> stamp, double seconds_a_unit, std::optional<double> value,
           std::uint32_t line) {
    return stamp && value && metrics_.Add(handle_, FromUnixSeconds(*stamp * seconds_a_unit), *value, line);
  }

  Sink& sink_;
  MetricSink metrics_;
  MetricSink::Handle handle_;
  simdjson::dom::parser json_;
};

class ExportParser : public Parser {
 public:
  explicit ExportParser(Sink& sink) : Parser(sink), reader_(sink) {}
  Result<bool> Feed(const Line& line) override { return Trim(line.text).empty() ? true : reader_.Read(line); }

 private:
  SeriesReader reader_;
};

// Cuts the answer into its series by counting brackets, so that a truncated one keeps all that is whole.
class QueryParser : public Parser {
 public:
  explicit QueryParser(Sink& sink) : Parser(sink), reader_(sink) {}

  Result<bool> Feed(const Line& line) override {
    constexpr std::size_t kEnvelopeBytes = std::size_t{1} << 22U;  // Two of its bytes stand for each series.
    constexpr int kSeriesDepth = 4;                                // {"data":{"result":[{
    if (last_line_ == 0 && line.text.starts_with(kQueriedMark)) sink().SetQueried();
    last_line_ = line.number;
    std::size_t start = 0;
    for (std::size_t i = 0; i < line.text.size(); ++i) {
      const char c = line.text[i];
      if (depth_ < kSeriesDepth && envelope_.size() < kEnvelopeBytes)
        envelope_ += c == '\\' ? line.text.substr(i, 2) : line.text.substr(i, 1);
      if (in_string_) {
        if (c == '\\') ++i;
        in_string_ = c != '"';
      } else if (c == '"') {
        in_string_ = true;
      } else if ((c == '{' || c == '[') && ++depth_ == kSeriesDepth) {
        start = i;
        series_line_ = line.number;
      } else if ((c == '}' || c == ']') && depth_-- == kSeriesDepth) {
        series_.append(line.text.substr(start, i + 1 - start));
        if (const Result<bool> read = reader_.Read({.number = series_line_, .text = series_}); !read)
          sink().Report(read.error());
        series_.clear();
      }
    }
    // A series that never ends is cut, and then is reported as incomplete.
    if (depth_ >= kSeriesDepth && series_.size() < ByteStream::kHeldLineBytes)
      series_.append(line.text.substr(start));
    return true;
  }

  void Finish() override {
    static const Pattern kServerError(R"re("error"\s*:\s*"((?:[^"\\]|\\.)*))re");
    // Thanos and Mimir warn when a store did not answer. VictoriaMetrics sets a flag.
    static const Pattern kPartial(R"re("warnings"\s*:\s*\[\s*"((?:[^"\\]|\\.)*)|"isPartial"\s*:\s*true)re");
    if (depth_ != 0) {
      sink().Report(last_line_, "the answer is cut short; the series before this point were read");
    } else if (const auto error = kServerError.Find(envelope_)) {
      sink().Report(last_line_, fmt::format("the query failed: {}", Excerpt((*error)[1], 200)));
    } else if (const auto partial = kPartial.Find(envelope_)) {
      sink().Report(0, fmt::format("the server's answer is partial: {}", (*partial)[1].empty()
                                                                             ? "a storage node did not answer"
                                                                             : Excerpt((*partial)[1], 200)));
    } else if (series_line_ == 0) {
      sink().Report(last_line_, std::string(kNoSeries));
    }
  }

 private:
  SeriesReader reader_;
  std::string series_;
  std::string envelope_;
  std::uint32_t series_line_ = 0;
  std::uint32_t last_line_ = 0;
  int depth_ = 0;
  bool in_string_ = false;
};

bool ClaimsExport(std::string_view head) {
  static const Pattern kStart(R"(^\s*\{\s*"metric"\s*:\s*\{)");
  return kStart.Find(head).has_value();
}

bool ClaimsQuery(std::string_view head) {
  return Trim(head).starts_with('{') &&
         (head.starts_with(kQueriedMark) || Mentions(head, {R"("resultType")", R"("errorType")"}));
}

}  // namespace

const TextFormat kVictoriaMetricsExport{"victoriametrics-export", ClaimsExport, MakeParser<ExportParser>};
const TextFormat kPrometheusQuery{"prometheus-query", ClaimsQuery, MakeParser<QueryParser>};

}  // namespace walkdown::inline formats
