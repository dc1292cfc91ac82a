#pragma once

#include "config/cardinality.h"
#include "config/yaml_fields.h"

namespace walkdown::inline config {

YamlFields::Reader CardinalityFields(YamlFields& yaml, Cardinality& into);

}  // namespace walkdown::inline config
