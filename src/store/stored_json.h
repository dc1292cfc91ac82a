#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/result.h"
#include "base/time.h"

// Moves a struct's fields to and from the JSON of a stored document, by one list of their names. A field that
// a document lacks keeps its default, so new ones need no migration. Times are microseconds.
namespace walkdown::inline store {

template <typename T>
nlohmann::json Stored(const T& value) {
  if constexpr (std::is_same_v<T, Duration>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, Time>) {
    return value.time_since_epoch().count();
  } else if constexpr (std::is_same_v<T, Interval>) {
    return nlohmann::json::array({Stored(value.from), Stored(value.to)});
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Stored(*value) : nlohmann::json();
  } else {
    return value;
  }
}

template <typename T>
void Restore(const nlohmann::json& json, T& value) {
  if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Time>) {
    value = T(Duration(json.get<std::int64_t>()));
  } else if constexpr (std::is_same_v<T, Interval>) {
    Restore(json.at(0), value.from);
    Restore(json.at(1), value.to);
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) Restore(json, value.emplace());
  } else {
    json.get_to(value);
  }
}

// `list` calls its argument with each field's name and the field.
nlohmann::json ToFields(const auto& list) {
  nlohmann::json json = nlohmann::json::object();
  list([&](const char* name, const auto& field) { json[name] = Stored(field); });
  return json;
}

// It throws, and belongs inside ReadingJson.
void FromFields(const nlohmann::json& json, const auto& list) {
  list([&](const char* name, auto& field) {
    if (json.contains(name)) Restore(json[name], field);
  });
}

template <typename T, typename Wanted>
concept RecordOf = std::same_as<std::remove_const_t<T>, Wanted>;

struct NoField {
  void operator()(const char* /*name*/, const auto& /*field*/) const {}
};

// A struct with an overload of EachField may be a field of another, also in a list or a map. The overload is
// found by its argument, so it may be static, but not in an unnamed namespace.
template <typename T>
concept StoredRecord = requires(T& record) { EachField(record, NoField()); };

auto FieldsOf(StoredRecord auto& record) {
  return [&](const auto& field) { EachField(record, field); };
}

Result<void> ReadingJson(const auto& read) {
  try {
    read();
    return {};
  } catch (const nlohmann::json::exception& failure) {
    return Failure(ErrorKind::kUnreadable, std::string("a stored document is damaged: ") + failure.what());
  }
}

inline std::string StoredText(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string ToDocument(const auto& list) { return StoredText(ToFields(list)); }

Result<void> FromDocument(const std::string& body, const auto& list) {
  return ReadingJson([&] { FromFields(nlohmann::json::parse(body), list); });
}

}  // namespace walkdown::inline store

template <walkdown::StoredRecord T>
struct nlohmann::adl_serializer<T> {
  static void to_json(json& into, const T& record) { into = walkdown::ToFields(walkdown::FieldsOf(record)); }
  static void from_json(const json& from, T& record) {
    walkdown::FromFields(from, walkdown::FieldsOf(record));
  }
};
