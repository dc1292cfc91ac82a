#pragma once

#include "config/cardinality.h"
#include "config/yaml_fields.h"

namespace walkdown {

YamlFields::Reader CardinalityFields(YamlFields& yaml, Cardinality& into);

}  // namespace walkdown
