#include "formats/gpu/gpu_state.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/fabric/pasted_line.h"
#include "model/observations/property_names.h"

namespace walkdown::inline formats {

RefIndex GpuOrItsHost(PartRef keys, std::uint32_t line, Sink& sink) {
  if (!keys.name.empty() || keys.pci || keys.index) keys.kind = RefKind::kGpu;
  return sink.Ref(std::move(keys), line);
}

void ReportGpuState(const GpuState& state, RefIndex subject, std::string_view words, std::uint32_t line,
                    Sink& sink) {
  const bool unnamed = sink.ref(subject).kind == RefKind::kHost;
  sink.Condition(subject, state.cause, state.weight, SingleSpaced(words), line,
                 fmt::format("{}{}", unnamed ? "has a GPU that " : "", state.predicate));
}

void ReportGpuLost(RefIndex subject, std::string_view words, std::uint32_t line, Sink& sink) {
  if (sink.ref(subject).kind == RefKind::kHost) {
    ReportGpuState({"gpu.lost"_cause, Weight::kProof, "is lost to its driver"}, subject, words, line, sink);
    return;
  }
  const EventDetail event{
      .kind = EventKind::kGpuUnreachable, .fault = FaultClass::kBus, .text = Excerpt(words, 200)};
  sink.Add<EventDetail>({event, subject, {}, line});
}

void ReportGpusListed(std::size_t count, std::uint32_t line, Sink& sink) {
  // A job and a container see only the GPUs that they were given.
  const bool some =
      sink.speaker() == Speaker::kJob ||
      ContainsAny(sink.command(), {" -i", " --id", "head", "tail", "srun ", "docker ", "kubectl "});
  if (!some) sink.Property(sink.Ref({}, line), kGpusListed, std::to_string(count), line);
}

std::string_view GpuToolText(std::string_view line) {
  line = Trim(line);
  while (line.starts_with('>') || line.starts_with('`')) line = Trim(line.substr(1));
  while (line.ends_with('`')) line.remove_suffix(1);
  return line;
}

}  // namespace walkdown::inline formats
