#include "hooks/slurm_settings.h"

#include <span>

#include "config/service_fields.h"

/// @settings Slurm's hooks
/// `/etc/walkdown/slurm.yml` has these keys:
///
/// - `hold_nodes` (0) is how many faulty nodes the hooks may hold at once, in the whole cluster.
/// - `requeues` (0) lets a job be requeued while it has had fewer restarts than this.
/// - `epilog_level` is `default`, or `quick`, which keeps the node from its next job for a minute or two.
/// - `timeout` (50s) is for each hook. A `quick` epilog gets five minutes more.
/// - `spec` (`/etc/walkdown/spec.json`) is [the spec](../check.md#the-spec).
/// - `server` has the `url`, `token_file` and `ca_file` of a server.

namespace walkdown::inline hooks {

Result<SlurmHookSettings> ReadSlurmHookSettings(const std::string& path, const FileReader& read) {
  TRY_ASSIGN(const std::string text, read(path));
  SlurmHookSettings settings;
  settings.server.timeout = 10s;
  ServiceFields yaml(path, read);
  const auto level = [&](const YAML::Node& node) {
    settings.epilog_level = static_cast<CheckLevel>(yaml.Choice(node, std::span(kCheckLevelNames).first(2)));
  };
  const auto count = [&](std::uint64_t& into) {
    return [&](const YAML::Node& node) {
      if (yaml.Scalar(node) != "0") yaml.Amount(into)(node);
    };
  };
  TRY(yaml.Parse(
      text, yaml.Map({{"hold_nodes", count(settings.most_nodes_held)},
                      {"requeues", count(settings.most_requeues)},
                      {"epilog_level", level},
                      {"timeout", yaml.Length(settings.timeout)},
                      {"spec", yaml.Path(settings.spec)},
                      {"server", [&](const YAML::Node& node) { yaml.ReadClient(node, settings.server); }}})));
  return settings;
}

}  // namespace walkdown::inline hooks
