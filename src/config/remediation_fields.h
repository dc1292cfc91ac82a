#pragma once

#include "config/remediation_policy.h"
#include "config/service_fields.h"

namespace walkdown::inline config {

YamlFields::Reader RemediationFields(ServiceFields& yaml, RemediationPolicy& into);

}  // namespace walkdown::inline config
