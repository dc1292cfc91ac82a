#include "wire/otlp_attributes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "model/observations/scheduling.h"

/// @limits What the server takes in
/// - An OTLP item has at most {kMostAttributes} attributes, and a request at most 128 MiB once each item has
///   its resource's. More gets 400. Values in maps that are over 14 deep are left out.

/// @metrics OTLP's attributes
/// - The host of a log or a span is `k8s.node.name`, `host.name`, or the journal's `_HOSTNAME`.
/// - Its file is `log.file.path` or `log.file.name`.
/// - Its job is `slurm.job.id`, `hpc_job`, `job.id`, the owner of `k8s.pod.name`, or the number of a file
///   named `slurm-ID.out`. Without these, it is the job on its host, or else `unknown`.
/// - Its CI run is `cicd.pipeline.run.id`, `ci_run`, `ci_job_id` or `github_run_id`. The same labels work on
///   GPU metrics.
/// - The names of metrics are translated as Prometheus does it. Sums must be cumulative.

namespace walkdown::inline wire {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

std::string PrometheusName(std::string_view name) {
  std::string plain(name);
  std::ranges::replace_if(plain, [](char c) { return !IsAlphanumeric(c) && c != ':'; }, '_');
  return plain;
}

void TakeAttribute(pbf_reader key_value, Attributes& into) {
  constexpr std::size_t kMostAttributes = 1024;
  if (into.size() == kMostAttributes)
    throw BadProtobuf(fmt::format("an item has more than {} attributes", kMostAttributes));
  auto& [name, value] = into.emplace_back();
  while (key_value.next()) {
    if (key_value.tag() == 1) {
      name = PrometheusName(TakeBytes(key_value));
    } else if (key_value.tag() == 2) {
      value = TakeValue(TakeMessage(key_value));
    } else {
      key_value.skip();
    }
  }
}

std::string TakeValue(pbf_reader value, Attributes* members) {
  if (!value.next()) return {};
  switch (value.tag()) {
    case 1:
    case 7: return std::string(TakeBytes(value));
    case 2: return As(value, pbf_wire_type::varint).get_uint64() != 0 ? "true" : "false";
    case 3: return std::to_string(As(value, pbf_wire_type::varint).get_int64());
    case 4: return fmt::format("{}", As(value, pbf_wire_type::fixed64).get_double());
    case 6:
      for (pbf_reader list = TakeMessage(value); members != nullptr && list.next(1);)
        TakeAttribute(TakeMessage(list), *members);
      return {};
    default: return {};
  }
}

Labels Combined(const Attributes& item, const Attributes& resource) {
  Labels labels;
  labels.pairs.reserve(item.size() + resource.size() + 2);
  for (const Attributes* const attributes : {&item, &resource})
    labels.pairs.insert(labels.pairs.end(), attributes->begin(), attributes->end());
  return labels;
}

Provenance ProvenanceOf(const Labels& labels) {
  constexpr std::size_t kLongest = 512;
  const auto get = [&](std::initializer_list<std::string_view> names) {
    return std::string(labels.Get(names).substr(0, kLongest));
  };
  const std::string pod = get({"k8s_pod_name"});
  const std::string job = get({"slurm_job_id", "hpc_job", "job_id"});
  return {.host = get({"k8s_node_name", "host_name", "hostname", "_HOSTNAME", "host"}),
          .file = get({"log_file_path", "log_file_name"}),
          .job = job.empty() && !pod.empty() ? OwnerOfPod(pod) : job,
          .ci_run = std::string(CiRunOf(labels).substr(0, kLongest))};
}

// Signed, nanoseconds would overflow in the year 2262.
std::uint64_t ToNanoseconds(Time time) {
  return static_cast<std::uint64_t>(time.time_since_epoch() / 1us) * 1000;
}

std::optional<Time> TakeNanoseconds(pbf_reader& in) {
  const std::uint64_t nanoseconds = As(in, pbf_wire_type::fixed64).get_fixed64();
  return nanoseconds == 0 ? std::nullopt : std::optional(Time(Duration(nanoseconds / 1000)));
}

void ForEachItem(pbf_reader request, const std::function<void(const Attributes&, pbf_reader)>& visit) {
  while (request.next(1)) {
    const pbf_reader group = TakeMessage(request);
    Attributes resource;
    for (pbf_reader in = group; in.next(1);) {
      for (pbf_reader fields = TakeMessage(in); fields.next(1);) TakeAttribute(TakeMessage(fields), resource);
    }
    for (pbf_reader in = group; in.next(2);) {
      for (pbf_reader scope = TakeMessage(in); scope.next(2);) visit(resource, TakeMessage(scope));
    }
  }
}

}  // namespace walkdown::inline wire
