#include "formats/gpu/copy_speeds.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace walkdown::inline formats {

void CopySpeeds::Add(std::optional<int> from, std::optional<int> to, std::string_view gigabytes,
                     std::uint32_t line) {
  constexpr double kFasterThanAnyCopy = 1e6;
  const double speed = ParseDouble(gigabytes).value_or(0);
  const bool plausible = speed > 0 && speed < kFasterThanAnyCopy;
  if (from == to || !plausible) return;
  NodeTest test = NodeTest::kGpuToGpu;
  if (!from) test = NodeTest::kHostToGpu;
  if (!to) test = NodeTest::kGpuToHost;
  const auto keep = [&](Best& best) {
    if (speed > best.gigabytes) best = {speed, line};
  };
  if (from) keep(sent_[{test, *from}]);
  if (to) keep(received_[{test, *to}]);
}

void CopySpeeds::Report(Sink& sink) {
  for (const auto& [key, best] : std::exchange(received_, {})) {
    const auto [known, added] = sent_.try_emplace(key, best);
    if (best.gigabytes < known->second.gigabytes) known->second = best;
  }
  for (const auto& [key, best] : std::exchange(sent_, {})) {
    const PartRef& gpu = gpus_[key.second];
    const std::string device = gpu.kind == RefKind::kGpu ? "" : std::to_string(key.second);
    sink.Add<SpeedDetail>(
        {{key.first, best.gigabytes * 1e9, device}, sink.Ref(gpu, best.line), sink.now(), best.line});
  }
}

}  // namespace walkdown::inline formats
