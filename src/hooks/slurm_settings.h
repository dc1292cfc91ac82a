// What Slurm's hooks can be told. slurm_settings.cc describes each key.
#pragma once

#include <string>

#include "config/file_reader.h"
#include "model/observations/node_tests.h"
#include "net/http_client.h"

namespace walkdown::inline hooks {

inline constexpr const char* kUsualSlurmSettings = "/etc/walkdown/slurm.yml";

struct SlurmHookSettings {
  std::uint64_t most_nodes_held = 0;
  std::uint64_t most_requeues = 0;
  CheckLevel epilog_level = CheckLevel::kDefault;
  Duration timeout = 50s;
  std::string spec;
  HttpSettings server;
};

Result<SlurmHookSettings> ReadSlurmHookSettings(const std::string& path, const FileReader& read);

}  // namespace walkdown::inline hooks
