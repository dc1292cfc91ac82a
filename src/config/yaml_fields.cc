#include "config/yaml_fields.h"

#include <fmt/format.h>

#include <absl/strings/str_replace.h>
#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.h"

namespace walkdown::inline config {
namespace {

Error At(const std::string& path, const YAML::Mark& mark, std::string message) {
  return {ErrorKind::kUsage, path, static_cast<std::uint32_t>(mark.line + 1),
          static_cast<std::uint32_t>(mark.column + 1), std::move(message)};
}

using Unit = std::pair<std::int64_t, std::string_view>;

// As a person writes it in the file. Zero stands for no default.
std::string InLargestUnit(std::int64_t amount, std::span<const Unit> units) {
  for (const auto& [size, name] : units) {
    if (amount != 0 && amount % size == 0) return fmt::format("{}{}", amount / size, name);
  }
  return "";
}

constexpr auto kMillisecondUnits =
    std::to_array<Unit>({{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1'000, "s"}, {1, "ms"}});
constexpr auto kAmountUnits = std::to_array<Unit>({{1 << 30, "GiB"}, {1 << 20, "MiB"}, {1, ""}});

}  // namespace

Result<void> YamlFields::Parse(const std::string& text, const Reader& read) {
  try {
    // YAML takes a lone carriage return for a line's end, and yaml-cpp does not.
    read(YAML::Load(absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}})));
  } catch (const YAML::Exception& failure) {
    if (!error_) error_ = At(path_, failure.mark, failure.msg);
  }
  if (error_) return std::unexpected(*error_);
  return {};
}

KeyDescription YamlFields::Describe(const Reader& read) {
  KeyDescription whole;
  // Each reader finds its value missing, and only the first error has a place.
  error_ = Error{.kind = ErrorKind::kUsage};
  describing_ = &whole;
  read(YAML::Node());
  describing_ = nullptr;
  return whole;
}

void YamlFields::NoteDefault(std::string value) {
  if (describing_ != nullptr) describing_->value = std::move(value);
}

void YamlFields::Fail(const YAML::Node& node, std::string message) {
  if (!error_) error_ = At(path_, node.Mark(), std::move(message));
}

void YamlFields::ReadMap(const YAML::Node& node, const Table& table) {
  if (KeyDescription* const parent = describing_) {
    for (const Field& field : table) {
      describing_ = &parent->keys.emplace_back(KeyDescription{field.key, std::string(field.help)});
      field.read(node);
    }
    describing_ = parent;
    return;
  }
  if (!node.IsMap()) {
    if (!node.IsNull()) Fail(node, "expected lines of 'key: value'");
    return;
  }
  std::vector<std::string> keys;
  for (const Field& field : table) keys.push_back(field.key);
  std::set<std::string> seen;
  for (const auto& entry : node) {
    const std::string key = Scalar(entry.first);
    const auto found = std::ranges::find(table, key, &Field::key);
    if (found == table.end()) {
      const std::optional<std::string> meant = ClosestMatch(key, keys);
      Fail(entry.first, fmt::format(R"(unknown key "{}"; {})", Excerpt(key),
                                    meant ? fmt::format("did you mean {}?", *meant)
                                          : "expected one of " + Join(keys, ", ")));
    } else if (!seen.insert(key).second) {
      Fail(entry.first, key + " is given twice");
    } else if (!entry.second.IsNull()) {
      found->read(entry.second);
    }
  }
}

std::string YamlFields::Scalar(const YAML::Node& node) {
  if (node.IsScalar()) return node.Scalar();
  Fail(node, "expected a single value");
  return {};
}

std::size_t YamlFields::Choice(const YAML::Node& node, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, Scalar(node));
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  Fail(node, fmt::format(R"(expected one of {}, found "{}")", fmt::join(words, ", "), Excerpt(Scalar(node))));
  return 0;
}

YamlFields::Reader YamlFields::Map(Table table) {
  return [this, table = std::move(table)](const YAML::Node& node) { ReadMap(node, table); };
}

YamlFields::Reader YamlFields::Each(Reader item) {
  return [this, item = std::move(item)](const YAML::Node& node) {
    if (describing_ != nullptr) {
      describing_->is_list = true;
      item(node);
    } else if (node.IsSequence()) {
      for (const YAML::Node& one : node) item(one);
    } else if (!node.IsNull()) {
      Fail(node, "expected a list");
    }
  };
}

YamlFields::Reader YamlFields::Text(std::string& into) {
  return [this, &into](const YAML::Node& node) { NoteDefault(std::exchange(into, Scalar(node))); };
}

YamlFields::Reader YamlFields::Texts(std::vector<std::string>& into) {
  return Each([this, &into](const YAML::Node& node) { into.push_back(Scalar(node)); });
}

YamlFields::Reader YamlFields::Pairs(std::map<std::string, std::string>& into) {
  return [this, &into](const YAML::Node& node) {
    if (!node.IsMap()) {
      Fail(node, "expected lines of 'name: value'");
      return;
    }
    for (const auto& entry : node) into[Scalar(entry.first)] = Scalar(entry.second);
  };
}

YamlFields::Reader YamlFields::Flag(bool& into) {
  return [this, &into](const YAML::Node& node) {
    NoteDefault(into ? "true" : "false");
    if (!YAML::convert<bool>::decode(node, into)) Fail(node, "expected true or false");
  };
}

YamlFields::Reader YamlFields::Length(Duration& into) {
  return [this, &into](const YAML::Node& node) {
    NoteDefault(InLargestUnit(into / 1ms, kMillisecondUnits));
    into = ParseDuration(Scalar(node)).value_or(0s);
    if (into < 1ms)
      Fail(node,
           fmt::format(R"(expected a duration such as 15s, 2h or 7d, found "{}")", Excerpt(Scalar(node))));
  };
}

YamlFields::Reader YamlFields::Amount(std::uint64_t& into) {
  return [this, &into](const YAML::Node& node) {
    NoteDefault(InLargestUnit(static_cast<std::int64_t>(into), kAmountUnits));
    constexpr double kLargest = 1e18;
    const std::map<std::string_view, double> units{{"", 1},         {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                                   {"GiB", 0x1p30}, {"TiB", 0x1p40}, {"MB", 1e6},
                                                   {"GB", 1e9},     {"TB", 1e12}};
    const std::string text = Scalar(node);
    const std::string_view number(text.begin(), std::ranges::find_if(text, IsLetter));
    const auto unit = units.find(std::string_view(text).substr(number.size()));
    const double amount = unit == units.end() ? 0 : ParseDouble(Trim(number)).value_or(0) * unit->second;
    if (amount >= 1 && amount <= kLargest) {
      into = static_cast<std::uint64_t>(amount);
    } else {
      Fail(node, fmt::format(R"(expected a number above zero, or a size such as 50GiB, found "{}")",
                             Excerpt(text)));
    }
  };
}

}  // namespace walkdown::inline config
