#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/key_description.h"
#include "base/result.h"
#include "base/time.h"

namespace walkdown::inline config {

// Reads YAML into typed fields, and remembers the first thing that is wrong with its place.
class YamlFields {
 public:
  using Reader = std::function<void(const YAML::Node&)>;
  struct Field {
    Field(std::string name, Reader reader, std::string_view meaning = {})
        : key(std::move(name)), read(std::move(reader)), help(meaning) {}

    std::string key;
    Reader read;
    std::string_view help;  // In Markdown, for the reference.
  };
  using Table = std::vector<Field>;

  explicit YamlFields(std::string path) : path_(std::move(path)) {}

  Result<void> Parse(const std::string& text, const Reader& read);
  // Calls every reader once with no value, and notes the keys that it takes. Nothing can be parsed after it.
  KeyDescription Describe(const Reader& read);
  void Fail(const YAML::Node& node, std::string message);
  // The value, or an empty one after noting the error at the node.
  template <typename T>
  T Checked(const YAML::Node& node, Result<T> result) {
    if (!result) Fail(node, ToString(result.error()));
    return result ? std::move(*result) : T();
  }

  // A key that is not in the table, or stands twice, is an error.
  void ReadMap(const YAML::Node& node, const Table& table);
  std::string Scalar(const YAML::Node& node);
  // The position of the node's word.
  std::size_t Choice(const YAML::Node& node, std::span<const std::string_view> words);

  Reader Map(Table table);
  Reader Each(Reader item);
  Reader Text(std::string& into);
  Reader Texts(std::vector<std::string>& into);
  Reader Pairs(std::map<std::string, std::string>& into);
  Reader Flag(bool& into);
  Reader Length(Duration& into);
  // A count, or bytes with a unit such as MiB.
  Reader Amount(std::uint64_t& into);

 protected:
  // While describing, what the current key's field holds is its default.
  void NoteDefault(std::string value);

 private:
  std::string path_;
  KeyDescription* describing_ = nullptr;
  std::optional<Error> error_;
};

}  // namespace walkdown::inline config
