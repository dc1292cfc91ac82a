#pragma once

#include "config/server_config.h"
#include "config/service_fields.h"

namespace walkdown::inline config {

YamlFields::Reader ClusterFields(ServiceFields& yaml, std::optional<ClusterConfig>& into);
YamlFields::Reader ColdFields(ServiceFields& yaml, ColdConfig& into);

}  // namespace walkdown::inline config
