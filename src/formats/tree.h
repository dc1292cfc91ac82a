// Nested plain data, as JSON and pickles hold it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/parser.h"

namespace walkdown::inline formats {

// Nodes refer to each other by position, so neither depth nor a cycle can overflow the stack.
struct TreeNode {
  enum class Type : std::uint8_t { kNothing, kInteger, kReal, kText, kList, kMap };

  Type type = Type::kNothing;
  std::int64_t integer = 0;  // Booleans too.
  double real = 0;
  std::string text;
  std::vector<std::size_t> children;  // A map alternates keys and values.
};

// A view of one node. Asking for something that is not there gives an empty value, so lookups chain.
class Value {
 public:
  Value() = default;
  Value(const std::vector<TreeNode>& nodes, std::size_t index) : nodes_(&nodes), node_(&nodes[index]) {}

  explicit operator bool() const { return !Is(TreeNode::Type::kNothing); }
  bool Is(TreeNode::Type type) const {
    return (node_ == nullptr ? TreeNode::Type::kNothing : node_->type) == type;
  }
  Value operator[](std::string_view key) const;
  // A list's items. Any other value counts as a list of itself, as JSON made from XML often needs.
  std::vector<Value> Items() const;
  Value First() const;
  std::vector<std::pair<std::string, Value>> Members() const;
  // These convert between integers and their digits.
  std::string Text() const;
  std::optional<std::int64_t> Integer() const;
  // A number, or the one in front of a text such as "31.0 C".
  std::optional<double> Number() const;

 private:
  const std::vector<TreeNode>* nodes_ = nullptr;
  const TreeNode* node_ = nullptr;
};

struct Tree {
  std::vector<TreeNode> nodes;
  std::size_t root = 0;

  Value Root() const { return {nodes, root}; }
};

Result<Tree> ParseJson(const std::string& text);

// Gathers the lines of a small JSON document, and reads it whole. Several may follow one another.
class JsonDocumentParser : public Parser {
 public:
  using Parser::Parser;
  Result<bool> Feed(const Line& line) final;
  void Finish() override;

 protected:
  virtual void Read(Value root) = 0;
  // The next line that holds `text`, else the first that does, else the document's first.
  std::uint32_t LineWith(std::string_view text) const;
  std::uint32_t first_line() const { return first_line_; }

 private:
  void ReadGathered();

  std::string text_;
  int depth_ = 0;
  // Where the last search ended. Lookups mostly go down the document, so the next one starts there.
  mutable std::size_t found_at_ = 0;
  mutable std::uint32_t lines_before_found_ = 0;
  std::uint32_t first_line_ = 0;
  std::uint32_t last_line_ = 0;
};

}  // namespace walkdown::inline formats
