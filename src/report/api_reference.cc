#include "report/api_reference.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <map>
#include <vector>

#include "base/key_description.h"
#include "base/text.h"
#include "report/json_values.h"
#include "report/key_table.h"
#include "report/web_assets.h"

namespace walkdown::inline report {
namespace {

KeyDescription DescribeField(const std::string& name, const Json& schema) {
  KeyDescription field{.name = name};
  if (schema.contains("anyOf")) {
    std::vector<std::string> values;
    for (const Json& choice : schema["anyOf"]) {
      KeyDescription one = DescribeField(name, choice);
      values.push_back(one.value);
      if (values.size() == 1) field = std::move(one);
    }
    field.value = Join(values, " or ");
  } else if (schema.contains("items")) {
    field = DescribeField(name, schema["items"]);
    field.is_list = true;
  } else if (schema.contains("const")) {
    field.value = fmt::format("`{}`", schema["const"].get<std::string>());
  } else {
    field.value = schema.value("format", schema.value("type", ""));
    const Json members = schema.value("properties", Json::object());
    for (const auto& [key, member] : members.items()) field.keys.push_back(DescribeField(key, member));
  }
  field.help = schema.value("description", field.help);
  return field;
}

// The names of a body's schemas, or its media types.
std::string BodyOf(const Json& message) {
  std::vector<std::string> forms;
  const Json content = message.value("content", Json::object());
  for (const auto& [type, body] : content.items()) {
    forms.push_back(body.contains("schema") ? std::string(FileName(body["schema"]["$ref"].get<std::string>()))
                                            : type);
  }
  return Join(forms, ", ");
}

}  // namespace

std::string ApiMarkdown() {
  const Json api = Json::parse(OpenApiDescription());
  std::string routes;
  std::map<std::string, std::string> parameters;
  for (const auto& [path, methods] : api["paths"].items()) {
    for (const auto& [method, route] : methods.items()) {
      std::vector<std::string> names;
      for (const Json& parameter : route["parameters"]) {
        const std::string name = parameter["name"];
        parameters[name] = parameter["description"];
        if (parameter["in"] == "query") names.push_back(fmt::format("`{}`", name));
      }
      routes += fmt::format("| `{} {}` | {} | {} | {} | {} | {} |\n", absl::AsciiStrToUpper(method), path,
                            route["summary"].get<std::string>(), route["x-token"].get<std::string>(),
                            Join(names, ", "), BodyOf(route.value("requestBody", Json::object())),
                            BodyOf(route["responses"].front()));
    }
  }
  std::string page = fmt::format(R"(# Routes and JSON

`walkdown reference api` prints this page. The server's `/api/v1/openapi.json` describes every document in full.

## Routes

| Route | Does | Token | Parameters | Takes | Answers |
|---|---|---|---|---|---|
{}
## Parameters

| Parameter | Meaning |
|---|---|
)",
                                 routes);
  for (const auto& [name, help] : parameters) page += fmt::format("| `{}` | {} |\n", name, help);
  for (const auto& [name, schema] : api["components"]["schemas"].items()) {
    if (!schema.contains("description")) continue;
    const KeyDescription document = DescribeField(name, schema);
    page += fmt::format("\n## {}\n\n{}.\n\n{}", name, document.help, KeyTable(document, "Type"));
  }
  return page;
}

}  // namespace walkdown::inline report
