#include "server/profile_store.h"

#include <algorithm>

#include "base/disk.h"
#include "base/text.h"
#include "store/stored_json.h"

namespace walkdown::inline server {
namespace {

constexpr const char* kProfileKind = "profile";

auto ProfileFields(auto& profile) {
  return [&](const auto& field) {
    field("id", profile.id);
    field("job", profile.job);
    field("ci_run", profile.ci_run);
    field("host", profile.host);
    field("time", profile.time);
    field("folded", profile.folded);
  };
}

std::string ProfilePath(const std::string& id) { return "profiles/" + id; }

}  // namespace

Result<std::vector<StoredProfile>> ProfilesSince(Stores& stores, Time since) {
  TRY_ASSIGN(const std::vector<Document> documents,
             stores.state.List({.kind = kProfileKind, .from = since.time_since_epoch().count()}));
  std::vector<StoredProfile> profiles;
  for (const Document& document : documents) {
    TRY(FromDocument(document.body, ProfileFields(profiles.emplace_back())));
  }
  return profiles;
}

// In the data folder they take at most a sixteenth of the disk cap.
Result<void> AgeProfiles(Stores& stores, const ServerConfig& config) {
  const StoreConfig& store = config.store;
  TRY_ASSIGN(std::vector<StoredProfile> profiles, ProfilesSince(stores, Time()));
  std::uint64_t bytes = 0;
  for (const StoredProfile& profile : profiles) {
    const Duration age = stores.clock.Ageing() - profile.time;
    bytes += BytesUnder(config.data + "/" + ProfilePath(profile.id));
    if (bytes <= store.disk_cap / 16 && age <= store.full_resolution) continue;
    Result<void> done = stores.RetireFile(ProfilePath(profile.id), profile.time);
    if (done && (!stores.cold || age > std::max(store.retention, store.full_resolution)))
      done = stores.state.Put({.kind = kProfileKind, .key = profile.id});
    if (!done) return done;
  }
  return {};
}

Result<void> StoreProfile(Stores& stores, const ServerConfig& config, const StoredProfile& profile,
                          std::string_view bytes) {
  TRY(stores.Room());
  TRY(stores.PutFile(ProfilePath(profile.id), bytes, profile.time));
  TRY(stores.state.Put({.kind = kProfileKind,
                        .key = profile.id,
                        .rank = profile.time.time_since_epoch().count(),
                        .body = ToDocument(ProfileFields(profile))}));
  // A cold store that is away must not fail a write.
  return stores.cold ? Result<void>() : AgeProfiles(stores, config);
}

Result<StoredProfile> FindProfile(Stores& stores, std::string_view id) {
  TRY_ASSIGN(const std::optional<Document> document, stores.state.Get(kProfileKind, id));
  if (!document) return Failure(ErrorKind::kNotFound, "there is no profile " + Excerpt(id));
  StoredProfile profile;
  TRY(FromDocument(document->body, ProfileFields(profile)));
  return profile;
}

Result<std::string> ReadProfile(Stores& stores, const StoredProfile& profile) {
  return stores.ReadFile(ProfilePath(profile.id));
}

}  // namespace walkdown::inline server
