#pragma once

#include "report/json_values.h"
#include "wire/otlp.h"

namespace walkdown::inline server {

Json ProvenanceJson(const Provenance& from);
Json SpanJson(const Span& span);

}  // namespace walkdown::inline server
