#include "formats/tree.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "base/text.h"

namespace walkdown {
namespace {

using Type = TreeNode::Type;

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
  if (text_.empty()) first_line_ = line.number;
  last_line_ = line.number;
  text_.append(line.text).push_back('\n');
  return true;
}

void JsonDocumentParser::Finish() {
  if (const Result<Tree> tree = ParseJson(text_)) {
    Read(tree->Root());
  } else {
    sink().Report(last_line_, tree.error().message);
  }
}

std::uint32_t JsonDocumentParser::LineWith(std::string_view text) const {
  if (!std::string_view(text_).contains(text)) return first_line_;
  return first_line_ + static_cast<std::uint32_t>(std::ranges::count(Before(text_, text), '\n'));
}

}  // namespace walkdown
