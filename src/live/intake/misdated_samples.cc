#include "live/intake/misdated_samples.h"

#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

constexpr const char* kMisdatedKind = "misdated";

Result<MisdatedTimes> MisdatedIn(const std::optional<Document>& document) {
  MisdatedTimes times;
  if (document) TRY(FromDocument(document->body, [&](const auto& field) { field("milliseconds", times); }));
  return times;
}

Result<MisdatedTimes> MisdatedMilliseconds(StateStore& state, const std::string& device) {
  TRY_ASSIGN(const std::optional<Document> known, state.Get(kMisdatedKind, device));
  return MisdatedIn(known);
}

}  // namespace

Result<std::map<std::string, MisdatedTimes>> MisdatedAfter(StateStore& state, Time time) {
  TRY_ASSIGN(const std::vector<Document> documents,
             state.List({.kind = kMisdatedKind, .from = time.time_since_epoch().count()}));
  std::map<std::string, MisdatedTimes> all;
  for (const Document& document : documents) {
    TRY_ASSIGN(all[document.key], MisdatedIn(document));
  }
  return all;
}

Result<MisdatedTimes> NoteMisdated(StateStore& state, const std::string& device, const DeviceSeries& ahead) {
  // An hour of several exporters at a sample a second.
  constexpr std::size_t kMostTimes = 20'000;
  TRY_ASSIGN(MisdatedTimes times, MisdatedMilliseconds(state, device));
  const std::size_t known = times.size();
  for (const auto& [key, stored] : ahead) {
    for (const Sample& sample : stored.samples) times.insert(sample.milliseconds);
  }
  if (times.size() == known) return times;
  while (times.size() > kMostTimes) times.erase(times.begin());
  TRY(state.Put({.kind = kMisdatedKind,
                 .key = device,
                 .rank = Sample{*times.rbegin()}.time().time_since_epoch().count(),
                 .body = ToDocument([&](const auto& field) { field("milliseconds", times); })}));
  return times;
}

Result<void> LeaveOutMisdated(StateStore& state, const std::string& device, DeviceSeries& series) {
  TRY_ASSIGN(const MisdatedTimes times, MisdatedMilliseconds(state, device));
  if (times.empty()) return {};
  for (auto& [key, stored] : series)
    std::erase_if(stored.samples, [&](const Sample& sample) { return times.contains(sample.milliseconds); });
  ClipTo({}, series);
  return {};
}

Result<void> ForgetMisdated(StateStore& state, Time before) {
  return state.DropBelow(kMisdatedKind, before.time_since_epoch().count());
}

}  // namespace walkdown::inline live
