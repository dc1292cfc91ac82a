#include "report/key_table.h"

#include <fmt/format.h>

#include <vector>

#include "base/text.h"

namespace walkdown::inline report {
namespace {

// Those of a key's own keys that get no row.
std::string NamesWithin(const KeyDescription& parent) {
  std::vector<std::string> names;
  for (const KeyDescription& key : parent.keys) {
    if (key.help.empty())
      names.push_back(fmt::format("`{}`{}", key.name, key.value.empty() ? "" : " (" + key.value + ")"));
  }
  return Join(names, ", ");
}

void AddKeyRows(const KeyDescription& parent, const std::string& prefix, std::string& table) {
  for (const KeyDescription& key : parent.keys) {
    if (key.help.empty()) continue;
    const std::string path = prefix + key.name + (key.is_list ? "[]" : "");
    const std::string names = NamesWithin(key);
    table += fmt::format("| `{}` | {} | {}{} |\n", path, key.value, key.help,
                         names.empty() ? "" : ". Keys: " + names);
    AddKeyRows(key, path + ".", table);
  }
}

}  // namespace

std::string KeyTable(const KeyDescription& whole, std::string_view value_title) {
  std::string table = fmt::format("| Key | {} | Meaning |\n|---|---|---|\n", value_title);
  AddKeyRows(whole, "", table);
  if (const std::string names = NamesWithin(whole); !names.empty())
    table += fmt::format("\nOther keys: {}.\n", names);
  return table;
}

}  // namespace walkdown::inline report
