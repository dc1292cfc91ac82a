#include "live/fleet/fleet_replicator.h"

#include <fmt/format.h>

#include <ranges>

#include "store/stored_json.h"

namespace walkdown::inline live {
namespace {

// A server that starts reads this much, and so knows what was flagged before it came.
constexpr Duration kNewsLasts = 5min;
constexpr std::size_t kMostUntold = 600;

auto TopFields(auto& top) {
  return [&](const auto& field) {
    field("source", top.packet.source_ip);
    field("destination", top.packet.destination_ip);
    field("destination_port", top.packet.destination_port);
    field("queue_pair", top.packet.queue_pair);
    field("dscp", top.packet.dscp);
    field("device", top.device);
    if constexpr (requires { top.reason; }) {
      field("reason", top.reason);
      field("packets", top.packets);
    } else {
      field("port", top.port);
      field("bytes", top.bytes);
      field("vlan", top.vlan);
      field("vxlan", top.vxlan);
      field("opcode", top.opcode);
      field("samples", top.samples);
      field("marked", top.marked);
      field("cnps", top.cnps);
    }
  };
}

nlohmann::json NewsOf(const TrafficSecond& second) {
  nlohmann::json told{
      {"span", Stored(second.span)}, {"flows", nlohmann::json::array()}, {"drops", nlohmann::json::array()}};
  for (const TopFlow& flow : second.flows) told["flows"].push_back(ToFields(TopFields(flow)));
  for (const TopDrop& drop : second.drops) told["drops"].push_back(ToFields(TopFields(drop)));
  return told;
}

TrafficSecond SecondIn(const nlohmann::json& told) {
  TrafficSecond second;
  Restore(told.at("span"), second.span);
  for (const nlohmann::json& flow : told.at("flows"))
    FromFields(flow, TopFields(second.flows.emplace_back()));
  for (const nlohmann::json& drop : told.at("drops"))
    FromFields(drop, TopFields(second.drops.emplace_back()));
  return second;
}

}  // namespace

Result<void> FleetReplicator::Tell() {
  const std::scoped_lock lock(telling_);
  if (untold_.size() < kMostUntold) {
    nlohmann::json news = fleet_.Edit()->TakeNews();
    for (const TrafficSecond& second : traffic_.TakeUntold()) news["traffic"].push_back(NewsOf(second));
    if (!news.empty()) untold_.push_back(StoredText(news));
  }
  const std::string& name = stores_.leases->name();
  for (; !untold_.empty(); untold_.pop_front()) {
    TRY(stores_.state.Append({.kind = "news",
                              .key = fmt::format("{} {}", name, ++told_),
                              .group = name,
                              .body = untold_.front()}));
  }
  return {};
}

Result<Receipt> FleetReplicator::TellFlags(Result<Receipt> receipt) {
  if (!receipt || !stores_.shared()) return receipt;
  {
    const std::scoped_lock lock(telling_);

    if (untold_.empty() && !fleet_.flags().HasUntold()) return receipt;
  }
  // The write itself is stored, and a second try would repeat it. The flags are told as soon as they can be.
  std::ignore = Tell();
  return receipt;
}

Result<void> FleetReplicator::Hear(Time now) {
  const std::scoped_lock lock(hearing_);
  TRY_ASSIGN(const std::vector<Document> fresh, stores_.state.List({.kind = "news", .from = heard_ + 1}));
  // Each server stores what it learned itself, and the leader what they learned together.
  const bool leads = stores_.Term().has_value();
  for (const Document& document : std::views::reverse(fresh)) {
    heard_ = document.rank;
    if (document.group == stores_.leases->name()) continue;
    nlohmann::json news;
    Result<void> heard = ReadingJson([&] {
      news = nlohmann::json::parse(document.body);
      for (const nlohmann::json& second : news["traffic"]) traffic_.Hear(SecondIn(second));
    });

    if (heard) heard = fleet_.Edit()->Hear(news, leads);
    if (!heard) return heard;
  }
  if (past_.empty() || now - past_.back().first >= 1min) past_.emplace_back(now, heard_);
  if (now - past_.front().first < kNewsLasts) return {};
  const std::int64_t old = past_.front().second;
  past_.pop_front();
  return leads ? stores_.state.DropBelow("news", old) : Result<void>();
}

}  // namespace walkdown::inline live
