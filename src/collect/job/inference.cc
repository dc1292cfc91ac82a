// The metrics of vLLM, SGLang, TGI and Triton, under one set of names. Series that differ in anything but
// the model are added up.
#include <map>

#include "base/text.h"
#include "collect/programs.h"
#include "collect/registry.h"
#include "formats/metrics/exposition.h"
#include "model/catalogue/gpu_families.h"

/// @collectors `inference`
/// Every 5 s it reads vLLM, SGLang, TGI and Triton, and gives their outputs, latency, time to first token,
/// queue and cache as `walkdown_inference_*`. It is tested on made-up pages.

namespace walkdown::inline collect {
namespace {

constexpr Family kPromptTokens{"walkdown_inference_prompt_tokens_total", "Tokens of input"};
constexpr Family kFirstTokens{"walkdown_inference_first_tokens_total",
                              "Requests that have had their first token"};
constexpr Family kFirstTokenTime{"walkdown_inference_first_token_seconds_total",
                                 "Their time to the first token"};
constexpr Family kRunning{"walkdown_inference_requests_running", "Requests that are being served"};
constexpr Family kWaiting{"walkdown_inference_requests_waiting", "Requests in the queue"};
constexpr Family kCacheUse{"walkdown_inference_cache_usage_ratio",
                           "The share of the fullest key-value cache that is in use"};

struct Translation {
  std::string_view name;
  const Family* family;
  double scale = 1;
};

// Of an engine's names for one family, the first that it has counts.
std::vector<Translation> Translations() {
  const Family* const outputs = FamilyOf(Signal::kServedWork);
  const Family* const requests = FamilyOf(Signal::kRequests);
  const Family* const time = FamilyOf(Signal::kRequestTime);
  std::vector<Translation> names{{"vllm_num_requests_running", &kRunning},
                                 {"vllm_num_requests_waiting", &kWaiting},
                                 {"vllm_kv_cache_usage_perc", &kCacheUse},
                                 {"vllm_gpu_cache_usage_perc", &kCacheUse},
                                 {"sglang_num_running_reqs", &kRunning},
                                 {"sglang_num_queue_reqs", &kWaiting},
                                 {"sglang_token_usage", &kCacheUse},
                                 {"tgi_batch_current_size", &kRunning},
                                 {"tgi_queue_size", &kWaiting},
                                 {"nv_inference_pending_request_count", &kWaiting},
                                 {"vllm_prompt_tokens_total", &kPromptTokens},
                                 {"vllm_request_prompt_tokens_sum", &kPromptTokens},
                                 {"sglang_prompt_tokens_total", &kPromptTokens},
                                 {"tgi_request_input_length_sum", &kPromptTokens},
                                 {"vllm_time_to_first_token_seconds_count", &kFirstTokens},
                                 {"vllm_time_to_first_token_seconds_sum", &kFirstTokenTime},
                                 {"sglang_time_to_first_token_seconds_count", &kFirstTokens},
                                 {"sglang_time_to_first_token_seconds_sum", &kFirstTokenTime},
                                 {"nv_inference_first_response_histogram_ms_count", &kFirstTokens},
                                 {"nv_inference_first_response_histogram_ms_sum", &kFirstTokenTime, 1e-3},
                                 {"vllm_e2e_request_latency_seconds_count", requests},
                                 {"vllm_e2e_request_latency_seconds_sum", time},
                                 {"sglang_e2e_request_latency_seconds_count", requests},
                                 {"sglang_e2e_request_latency_seconds_sum", time},
                                 {"tgi_request_duration_count", requests},
                                 {"tgi_request_duration_sum", time},
                                 {"nv_inference_request_success", requests},
                                 {"nv_inference_request_duration_us", time, 1e-6}};
  for (const std::string_view name : {"vllm_generation_tokens_total", "vllm_request_generation_tokens_sum",
                                      "sglang_generation_tokens_total", "tgi_request_generated_tokens_sum"}) {
    names.push_back({name, outputs});
    names.push_back({name, &kGeneratedTokens});
  }
  names.push_back({"nv_inference_count", outputs});
  return names;
}

class InferenceCollector : public Collector {
 public:
  using Collector::Collector;

  Result<void> Collect(const NodeFacts&, CollectorOutput& out) override {
    if (config().inference.empty()) return Absent("no inference server is configured");
    for (std::size_t i = endpoints_.size(); i < config().inference.size(); ++i)
      endpoints_.emplace_back(machine(), config().inference[i]);
    for (const Endpoint& endpoint : endpoints_) {
      const Result<std::string> page = endpoint.Get();
      const Result<void> read = IfOk(page, [&] { return Read(endpoint.name(), *page, out); });
      if (!read) out.Gap(read.error());
    }
    return {};
  }

 private:
  struct Total {
    const Translation* from = nullptr;
    double value = 0;
  };
  using Totals = std::map<std::pair<std::string, std::string_view>, Total>;  // By model and family.

  Result<void> ReadLine(const Line& line, Totals& totals) const {
    std::string name(line.text.substr(0, line.text.find_first_of("{ ")));
    std::ranges::replace(name, ':', '_');
    for (const Translation& translation : translations_) {
      if (translation.name != name) continue;
      TRY_ASSIGN(const SeriesName series, ParseSeriesName(line));
      TRY_ASSIGN(const SampleText sample, ParseSample(line, line.text.substr(series.text.size())));
      Total& total =
          totals[{std::string(series.labels.Get({"model_name", "model"})), translation.family->name}];
      if (total.from == nullptr || &translation < total.from) total = {&translation};
      if (total.from != &translation) continue;
      total.value =
          translation.family == &kCacheUse ? std::max(total.value, sample.value) : total.value + sample.value;
    }
    return {};
  }

  Result<void> Read(const std::string& server, std::string_view page, CollectorOutput& out) const {
    Totals totals;
    std::uint32_t number = 0;
    for (const std::string_view text : Split(page, '\n')) {
      Result<void> read = ReadLine({++number, text}, totals);
      if (read) continue;
      read.error().source = server;
      return read;
    }
    if (totals.empty())
      return Failure(ErrorKind::kMalformed, "its page has no metric of vLLM, SGLang, TGI or Triton", server);
    for (const auto& [key, total] : totals)
      out.Add(*total.from->family, host_.With("server", server).With("model", key.first), total.value,
              total.from->scale);
    return {};
  }

  const std::vector<Translation> translations_ = Translations();
  std::vector<Endpoint> endpoints_;
  LabelSet host_;
};

}  // namespace

constexpr CollectorInfo kInferenceCollector{
    .name = "inference", .make = MakeCollector<InferenceCollector>, .period = 5s};

}  // namespace walkdown::inline collect
