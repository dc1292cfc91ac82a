#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "model/evidence/graph.h"

namespace walkdown::inline model {

// A part outside any graph, such as "nic/node06/mlx5_6". Any text is one, so an id of a kind that this
// walkdown does not know is kept.
class PartId {
 public:
  PartId() = default;
  explicit PartId(std::string text) : text_(std::move(text)) {}
  PartId(PartKind kind, std::string_view name);

  const std::string& text() const { return text_; }
  bool empty() const { return text_.empty(); }
  bool Is(PartKind kind) const;
  // "node06/mlx5_6"
  std::string_view name() const;
  // A GPU itself, or an NVLink's.
  std::optional<PartId> Gpu() const;

  auto operator<=>(const PartId&) const = default;

 private:
  std::string text_;
};

}  // namespace walkdown::inline model
