#pragma once

#include <string>
#include <vector>

namespace walkdown::inline base {

// A key of a configuration file or a field of a JSON object, for the reference.
struct KeyDescription {
  std::string name;
  std::string help;   // A key without any is only named, beside the key that holds it.
  std::string value;  // A key's default, or a field's type.
  bool is_list = false;
  std::vector<KeyDescription> keys;
};

}  // namespace walkdown::inline base
