// The profiles that agents take of jobs with an incident.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "live/fleet/fleet_views.h"
#include "live/incidents/incidents.h"
#include "profile/stacks.h"
#include "server/profile_store.h"
#include "server/routes/parameters.h"
#include "server/routes/replies.h"
#include "server/routes/route_groups.h"

namespace walkdown::inline server {
namespace {

constexpr Duration kBetweenProfilesOfAJob = 10min;

// The host at fault, or for a fault that is no host's the job's first.
std::string HostToProfile(const Fleet& fleet, const Incident& incident) {
  return DeviceKey(incident.host.empty() ? FirstHostOf(fleet, incident.job) : incident.host);
}

}  // namespace

Result<HttpReply> ProfileRoutes::GetWantedProfiles(const HttpCall& call, std::string_view) const {
  std::set<std::string> jobs;
  for (const Incident& incident : incidents.Recent()) {
    if (incident.root_cause && !incident.resolved && !incident.job.empty() &&
        HostToProfile(fleet, incident) == DeviceKey(call.Query("host")))
      jobs.insert(incident.job);
  }
  TRY_ASSIGN(
      const std::vector<StoredProfile> recent,
      jobs.empty() ? std::vector<StoredProfile>() : ProfilesSince(stores, now() - kBetweenProfilesOfAJob));
  for (const StoredProfile& profile : recent) jobs.erase(profile.job);
  return HttpReply{.body = Dump({{"schema", "walkdown.wanted-profiles/1"}, {"jobs", jobs}})};
}

Result<HttpReply> ProfileRoutes::PostProfile(const HttpCall& call, std::string_view) const {
  constexpr std::size_t kLongestName = 255;
  const Time time = now();
  StoredProfile profile{.job = call.Query("job"),
                        .ci_run = call.Query("ci_run"),
                        .host = DeviceKey(call.Query("host")),
                        .time = time,
                        .folded = ParseFolded(call.body).has_value()};
  if (profile.job.empty() || call.body.empty() ||
      profile.job.size() + profile.ci_run.size() + profile.host.size() > 3 * kLongestName)
    return Failure(ErrorKind::kUsage, "expected a job's id, and a profile as the body", "job");
  profile.id = fmt::format(
      "{}-{:08x}", FormatTime("%Y%m%d-%H%M%S", time),
      static_cast<std::uint32_t>(std::hash<std::string>()(profile.job + profile.host + call.body)));
  TRY(StoreProfile(stores, *settings.Get(), profile, call.body));
  return HttpReply{.status = 204};
}

Result<HttpReply> ProfileRoutes::GetProfiles(const HttpCall& call, std::string_view) const {
  TRY_ASSIGN(std::vector<StoredProfile> profiles, ProfilesSince(stores, Time()));
  const auto differs = [&](const char* name, const std::string& value) {
    return !call.Query(name).empty() && call.Query(name) != value;
  };
  std::erase_if(profiles, [&](const StoredProfile& one) {
    return differs("job", one.job) || differs("ci_run", one.ci_run);
  });
  const auto json = [](const StoredProfile& one) {
    return Json{{"id", one.id},
                {"job", one.job},
                {"ci_run", TextOrNull(one.ci_run)},
                {"host", one.host},
                {"time", Rfc3339(one.time)},
                {"folded", one.folded}};
  };
  return HttpReply{.body = Dump({{"schema", "walkdown.profiles/1"}, {"profiles", ArrayOf(profiles, json)}})};
}

Result<HttpReply> ProfileRoutes::GetProfile(const HttpCall& call, std::string_view rest) const {
  TRY_ASSIGN(const std::string format, OneOf(call, "format", {"raw", "json", "pprof"}));
  TRY_ASSIGN(const StoredProfile profile, FindProfile(stores, rest));
  TRY_ASSIGN(std::string bytes, ReadProfile(stores, profile));
  if (format == "raw") return Download("profile", "application/octet-stream", std::move(bytes));
  const Result<Stacks> stacks = ParseFolded(bytes);
  if (!stacks)
    return Failure(ErrorKind::kUsage,
                   "it is in its profiler's own format, and can only be downloaded as it is", "format");
  if (format == "json") return CompactJson(call, *stacks);
  return Download("profile.pb.gz", "application/octet-stream", Pprof(*stacks, profile.time));
}

}  // namespace walkdown::inline server
