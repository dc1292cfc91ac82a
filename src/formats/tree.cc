#include "formats/tree.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown::inline formats {
namespace {

using Type = TreeNode::Type;

// A log's lines start with a bracket too.
bool StartsList(std::string_view text) {
  return text == "[" || text == "[]" || (text.starts_with('[') && Trim(text.substr(1)).starts_with('{'));
}

// simdjson refuses documents nested deeper than 1024, which bounds the recursion.
std::size_t Copy(simdjson::dom::element element, std::vector<TreeNode>& nodes) {
  TreeNode node;
  simdjson::dom::array array;
  simdjson::dom::object object;
  std::string_view text;
  bool flag = false;
  if (element.get(array) == simdjson::SUCCESS) {
    node.type = Type::kList;
    for (const simdjson::dom::element item : array) node.children.push_back(Copy(item, nodes));
  } else if (element.get(object) == simdjson::SUCCESS) {
    node.type = Type::kMap;
    for (const auto [key, value] : object) {
      node.children.push_back(nodes.size());
      nodes.push_back({.type = Type::kText, .text = std::string(key)});
      node.children.push_back(Copy(value, nodes));
    }
  } else if (element.get(text) == simdjson::SUCCESS) {
    node = {.type = Type::kText, .text = std::string(text)};
  } else if (element.get(flag) == simdjson::SUCCESS) {
    node = {.type = Type::kInteger, .integer = flag ? 1 : 0};
  } else if (element.get(node.integer) == simdjson::SUCCESS) {
    node.type = Type::kInteger;
  } else if (element.get(node.real) == simdjson::SUCCESS) {
    node.type = Type::kReal;
  }
  nodes.push_back(std::move(node));
  return nodes.size() - 1;
}

}  // namespace

Value Value::operator[](std::string_view key) const {
  if (!Is(Type::kMap)) return {};
  for (std::size_t i = 0; i + 1 < node_->children.size(); i += 2) {
    if ((*nodes_)[node_->children[i]].text == key) return {*nodes_, node_->children[i + 1]};
  }
  return {};
}

std::vector<Value> Value::Items() const {
  std::vector<Value> items;
  if (Is(Type::kList)) {
    for (const std::size_t child : node_->children) items.emplace_back(*nodes_, child);
  } else if (*this) {
    items.push_back(*this);
  }
  return items;
}

Value Value::First() const {
  if (!Is(Type::kList)) return *this;
  return node_->children.empty() ? Value() : Value(*nodes_, node_->children.front());
}

std::vector<std::pair<std::string, Value>> Value::Members() const {
  std::vector<std::pair<std::string, Value>> members;
  for (std::size_t i = 0; Is(Type::kMap) && i + 1 < node_->children.size(); i += 2) {
    members.emplace_back(Value(*nodes_, node_->children[i]).Text(), Value(*nodes_, node_->children[i + 1]));
  }
  return members;
}

std::string Value::Text() const {
  if (Is(Type::kInteger)) return std::to_string(node_->integer);
  return Is(Type::kText) ? node_->text : std::string();
}

std::optional<std::int64_t> Value::Integer() const {
  if (Is(Type::kInteger)) return node_->integer;
  return Is(Type::kText) ? ParseInt64(node_->text) : std::nullopt;
}

std::optional<double> Value::Number() const {
  if (Is(Type::kInteger)) return static_cast<double>(node_->integer);
  if (Is(Type::kReal)) return node_->real;
  return Is(Type::kText) ? ParseQuantity(node_->text) : std::nullopt;
}

Result<Tree> ParseJson(const std::string& text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const simdjson::error_code failure = parser.parse(text).get(root)) {
    return Failure(ErrorKind::kMalformed,
                   fmt::format("the JSON is cut short or invalid: {}", simdjson::error_message(failure)));
  }
  Tree tree;
  tree.root = Copy(root, tree.nodes);
  return tree;
}

Result<bool> JsonDocumentParser::Feed(const Line& line) {
  const std::string_view text = Trim(line.text);
  if (text_.empty() && !text.starts_with('{') && !StartsList(text)) {
    return text.empty() ? Result<bool>(true) : line.Malformed(text, "another JSON document");
  }
  if (text_.empty()) first_line_ = line.number;
  last_line_ = line.number;
  text_.append(line.text).push_back('\n');
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      in_string = !in_string;
    } else if (!in_string) {
      depth_ += static_cast<int>(text[i] == '{' || text[i] == '[') -
                static_cast<int>(text[i] == '}' || text[i] == ']');
    }
  }
  if (depth_ <= 0) ReadGathered();
  return true;
}

void JsonDocumentParser::Finish() {
  if (!text_.empty()) ReadGathered();
}

void JsonDocumentParser::ReadGathered() {
  if (const Result<Tree> tree = ParseJson(text_)) {
    Read(tree->Root());
  } else {
    sink().Report(last_line_, tree.error().message);
  }
  text_.clear();
  depth_ = 0;
  found_at_ = lines_before_found_ = 0;
}

std::uint32_t JsonDocumentParser::LineWith(std::string_view text) const {
  std::size_t at = text_.find(text, found_at_);
  if (at == std::string::npos) {
    at = text_.find(text);
    found_at_ = lines_before_found_ = 0;
  }
  if (at == std::string::npos) return first_line_;
  const std::string_view skipped = std::string_view(text_).substr(found_at_, at - found_at_);
  lines_before_found_ += static_cast<std::uint32_t>(std::ranges::count(skipped, '\n'));
  found_at_ = at;
  return first_line_ + lines_before_found_;
}

}  // namespace walkdown::inline formats
