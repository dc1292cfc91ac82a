#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "model/evidence/evidence.h"
#include "model/verdict/verdict.h"

// The pieces that several JSON documents share. It is slow to compile, so few headers include it.
namespace walkdown::inline report {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& document);

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Range, typename Convert>
Json ArrayOf(const Range& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json TextOrNull(const std::string& text);
Json TimeJson(const std::optional<Time>& time);
Json WindowJson(const std::optional<Interval>& window);
Json HostId(const std::string& name);
Json HopJson(const Hop& hop);
Json CitationJson(const Citation& citation);
Json SourceJson(const SourceReport& source);
Json PartJson(const Graph& graph, PartIndex index);
Json VerdictValue(const Verdict& verdict);

}  // namespace walkdown::inline report
