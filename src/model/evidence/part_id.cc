#include "model/evidence/part_id.h"

#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline model {

PartId::PartId(PartKind kind, std::string_view name) : text_(fmt::format("{}/{}", ToString(kind), name)) {}

bool PartId::Is(PartKind kind) const { return Before(text_, "/") == ToString(kind); }

std::string_view PartId::name() const { return After(text_, "/"); }

std::optional<PartId> PartId::Gpu() const {
  if (Is(PartKind::kGpu)) return *this;
  if (Is(PartKind::kNvlink)) return PartId(PartKind::kGpu, name().substr(0, name().rfind('/')));
  return std::nullopt;
}

}  // namespace walkdown::inline model
