#include "collect/gpu/nvlinks.h"

#include <algorithm>
#include "model/catalogue/gpu_families.h"

namespace walkdown::inline collect {
namespace {

constexpr Family kBytes{"walkdown_nvlink_bytes_total", "Data on one link, in one direction"};
constexpr Family kShare{"walkdown_nvlink_utilization_ratio", "That data, as a share of the link's speed"};

constexpr Family kRemote{"walkdown_nvlink_info", "The link's far end"};

// More than any GPU has.
constexpr double kMostLinks = 64;

struct LinkField {
  unsigned id;
  Nvlinks::Quantity quantity;
  double scale = 1;
};

// Of two for one quantity, the first that is supported is kept.
constexpr auto kLinkFields = std::to_array<LinkField>({
    {nvml::kFieldLinkSentKib, Nvlinks::kSent, 1024},
    {nvml::kFieldLinkSentBytes, Nvlinks::kSent},
    {nvml::kFieldLinkReceivedKib, Nvlinks::kReceived, 1024},
    {nvml::kFieldLinkReceivedBytes, Nvlinks::kReceived},
    {nvml::kFieldLinkReplays, Nvlinks::kReplays},
    {nvml::kFieldLinkRecoveries, Nvlinks::kRecoveries},
    {nvml::kFieldLinkRecoveryEvents, Nvlinks::kRecoveries},
    {nvml::kFieldLinkCrcErrors, Nvlinks::kCrcErrors},
    {nvml::kFieldLinkBadPackets, Nvlinks::kCrcErrors},
    {nvml::kFieldLinkSpeed, Nvlinks::kSpeed, 1e6},
    {nvml::kFieldLinkState, Nvlinks::kState},
});

constexpr std::array kErrors{std::pair(Nvlinks::kReplays, Signal::kNvlinkReplays),
                             std::pair(Nvlinks::kRecoveries, Signal::kNvlinkRecoveries),
                             std::pair(Nvlinks::kCrcErrors, Signal::kNvlinkCrcErrors)};

std::string_view RemoteKind(std::optional<unsigned> type) {
  if (type == nvml::kRemoteGpu) return "gpu";
  return type == nvml::kRemoteSwitch ? "nvswitch" : "other";
}

}  // namespace

void Nvlinks::Discover(NvmlDevice& device, const LabelSet& gpu) {
  std::array<nvml::Field, 2> whole{{{.id = nvml::kFieldLinkCount}, {.id = nvml::kFieldCommonLinkSpeed}}};
  device.Fill(whole);
  if (const std::optional<double> speed = ValueOf(whole[1])) common_speed_ = *speed * 1e6;
  // The count never falls, since a link that has gone is what matters.
  links_.resize(std::max(
      links_.size(), static_cast<std::size_t>(std::clamp(ValueOf(whole[0]).value_or(0), 0.0, kMostLinks))));
  fields_.clear();
  for (unsigned number = 0; number < links_.size(); ++number) {
    PartRef ref = gpu.part();
    ref.kind = RefKind::kNvlink;
    ref.link = static_cast<int>(number);
    Link& link = links_[number];
    if (link.labels.part() != ref) link.labels = LabelSet(ref);
    if (const std::optional<PciAddress> far =
            AddressOf(device.Get<nvml::PciInfo>(device.api.remote_pci, number)))
      link.far_end =
          link.labels.With("remote_kind", RemoteKind(device.Get<unsigned>(device.api.remote_type, number)))
              .With("remote_pci_bus_id", ToString(*far));
    for (const LinkField& field : kLinkFields) fields_.push_back({.id = field.id, .scope = number});
  }
}

std::vector<Nvlinks::Values> Nvlinks::Ask(NvmlDevice& device) {
  std::vector<Values> links(links_.size());
  device.Fill(fields_);
  std::erase_if(fields_, [&](const nvml::Field& field) {
    const auto* const known = std::ranges::find(kLinkFields, field.id, &LinkField::id);
    if (known == kLinkFields.end() || field.scope >= links.size()) return true;
    std::optional<double>& value = links[field.scope].at(known->quantity);
    if (value) return true;
    if (const std::optional<double> read = ValueOf(field)) value = *read * known->scale;
    return field.status == nvml::kNotSupported || field.status == nvml::kInvalidArgument;
  });
  for (unsigned number = 0; number < links.size(); ++number) {
    Values& link = links[number];
    if (!link[kState]) link[kState] = device.Number(device.api.link_state, number);
    if (!link[kSpeed] && link[kState]) link[kSpeed] = common_speed_;
    if (link[kState] == 0) link[kSpeed] = 0;
    // A link that sleeps to save power may have no speed, and is not down.
    if (link[kState] > 0 && link[kSpeed] == 0)
      link[kSpeed] = links_[number].last[kSpeed] > 0 ? links_[number].last[kSpeed] : std::nullopt;
  }
  return links;
}

// The server gets each GPU's sums at every pass, and of a single link only what singles it out.
void Nvlinks::Read(NvmlDevice& device, const LabelSet& gpu, Duration steady, CollectorOutput& out) {
  const bool discovered = discovery_.IsDue(steady);
  if (discovered) Discover(device, gpu);
  const std::vector<Values> read = Ask(device);
  const double elapsed = Seconds(steady - std::exchange(last_read_, steady));
  Values sums;
  for (std::size_t i = 0; i < read.size(); ++i) {
    const Values& now = read[i];
    Link& link = links_[i];
    for (const auto& [quantity, direction] : {std::pair(kSent, "sent"), std::pair(kReceived, "received")}) {
      const LabelSet labels = link.labels.With("direction", direction);
      out.Add(kBytes, labels, now.at(quantity));
      if (!link.last.at(quantity) || now.at(quantity) < link.last.at(quantity) || elapsed <= 0) continue;
      const double rate = (*now.at(quantity) - *link.last.at(quantity)) / elapsed;
      if (now[kSpeed] > 0) out.Add(kShare, labels, rate / *now[kSpeed]);
      sums.at(quantity) = sums.at(quantity).value_or(0) + rate;
    }
    for (const auto& [quantity, signal] : kErrors) {
      out.Add(signal, link.labels, now.at(quantity), 1, now.at(quantity) > 0);
      // A link that has gone down keeps its count, or the sum would fall.
      if (const std::optional<double> count = now.at(quantity) ? now.at(quantity) : link.last.at(quantity))
        sums.at(quantity) = sums.at(quantity).value_or(0) + *count;
    }
    out.Add(Signal::kNvlinkSpeed, link.labels, now[kSpeed], 1,
            discovered || now[kSpeed] != link.last[kSpeed]);
    if (now[kState]) out.Add(kNvlinkUp, link.labels, now[kState] > 0 ? 1 : 0);
    if (link.far_end) out.Add(kRemote, *link.far_end, 1);
    // An inactive link supports fewer fields.
    if (!discovered && now[kState] != link.last[kState]) discovery_.Hasten();
    for (std::size_t quantity = 0; quantity < now.size(); ++quantity) {
      if (now.at(quantity) || quantity <= kReceived) link.last.at(quantity) = now.at(quantity);
    }
  }
  if (device.lost()) return;
  out.Add(Signal::kNvlinkThroughput, gpu, sums[kSent]);
  for (const auto& [quantity, signal] : kErrors) out.Add(signal, gpu, sums.at(quantity));
}

}  // namespace walkdown::inline collect
