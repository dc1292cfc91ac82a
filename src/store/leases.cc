#include "store/leases.h"

#include <xxhash.h>

#include <algorithm>
#include <ranges>

#include "store/stored_json.h"

namespace walkdown::inline store {

Result<Leases::Roll> Leases::Amend(const std::function<void(Roll&)>& change) {
  constexpr int kTries = 8;
  for (int tries = 0; tries < kTries; ++tries) {
    Roll roll;
    const auto fields = [&](const auto& field) {
      field("servers", roll.servers);
      field("leader", roll.leader);
      field("term", roll.term);
    };
    TRY_ASSIGN(const std::optional<Document> stored, state_.Get("leases", ""));
    const Document before = stored.value_or(Document{.body = "{}"});
    TRY(FromDocument(before.body, fields));
    change(roll);
    const Document after{.kind = "leases", .rank = before.rank + 1, .body = ToDocument(fields)};
    TRY_ASSIGN(const bool put, state_.PutIf({"leases", before.rank, after.rank}, std::span(&after, 1)));
    if (put) return roll;
  }
  return Failure(ErrorKind::kUnavailable, "other servers keep changing the leases");
}

void Leases::DropSilent(Roll& roll) {
  const Duration now = steady_();
  std::erase_if(watched_, [&](const auto& one) { return !roll.servers.contains(one.first); });
  for (const auto& [name, server] : roll.servers) {
    auto& [beat, since] = watched_.try_emplace(name, server.second, now).first->second;
    if (std::exchange(beat, server.second) != server.second) since = now;
  }
  std::erase_if(roll.servers,
                [&](const auto& one) { return now - watched_.at(one.first).second >= length_; });
}

Result<bool> Leases::Beat(const std::string& url) {
  const Duration began = steady_();
  const Result<Roll> roll = Amend([&](Roll& next) {
    next.servers[name_] = {url, began.count()};
    DropSilent(next);
    if (next.servers.contains(next.leader)) return;
    next.leader = name_;
    ++next.term;
  });
  // While the database is away, nobody can beat, and silence says nothing.
  if (!roll) watched_.clear();
  TRY(roll);
  const std::scoped_lock lock(mutex_);
  const bool changed =
      !std::ranges::equal(roll->servers | std::views::keys, roll_.servers | std::views::keys);
  roll_ = *roll;
  until_ = began + length_ * 2 / 3;
  return changed;
}

Result<void> Leases::Leave() {
  {
    const std::scoped_lock lock(mutex_);
    until_.reset();
  }
  TRY(Amend([&](Roll& next) { next.servers.erase(name_); }));
  return {};
}

bool Leases::Held() const {
  const std::scoped_lock lock(mutex_);
  return steady_() < until_;
}

std::optional<std::int64_t> Leases::Term() const {
  const std::scoped_lock lock(mutex_);
  return steady_() < until_ && roll_.leader == name_ ? std::optional(roll_.term) : std::nullopt;
}

// The highest score wins, so a server that comes or goes moves only its own keys.
std::string Leases::OwnerOf(std::string_view key) const {
  const std::uint64_t seed = XXH3_64bits(key.begin(), key.size());
  const std::scoped_lock lock(mutex_);
  const auto owner = std::ranges::max_element(roll_.servers, {}, [&](const auto& server) {
    return XXH3_64bits_withSeed(server.first.data(), server.first.size(), seed);
  });
  return owner == roll_.servers.end() || owner->first == name_ ? "" : owner->second.first;
}

std::string Leases::Leader() const {
  const std::scoped_lock lock(mutex_);
  return roll_.leader.empty() || roll_.leader == name_ ? "" : roll_.servers.at(roll_.leader).first;
}

std::size_t Leases::servers() const {
  const std::scoped_lock lock(mutex_);
  return roll_.servers.size();
}

}  // namespace walkdown::inline store
