// A pickle is a program for a stack machine. This one knows only the opcodes that build plain data.
#include "formats/job/pickle.h"

#include <fmt/format.h>

#include <unordered_map>

namespace walkdown::inline formats {
namespace {

using Type = TreeNode::Type;

class Unpickler {
 public:
  explicit Unpickler(ByteStream& stream) : stream_(stream) {}

  Result<Tree> Run() {
    while (true) {
      const std::size_t at = position_;
      const auto opcode = static_cast<std::uint8_t>(Unsigned(1));
      if (opcode == '.' && stack_.size() == 1) return Tree{.nodes = std::move(nodes_), .root = stack_.back()};
      const bool known = PushScalar(opcode) || BuildContainer(opcode) || UseMemo(opcode);
      if (truncated_)
        return Failure(ErrorKind::kTruncated, fmt::format("byte {}: the pickle is cut short", at));
      if (!known && opcode != '.') {
        return Failure(
            ErrorKind::kUnreadable,
            fmt::format("byte {}: pickle opcode {:#04x} is not plain data, and is never run", at, opcode));
      }
      if (!known || malformed_)
        return Failure(ErrorKind::kMalformed, fmt::format("byte {}: the pickle is damaged", at));
    }
  }

 private:
  std::string_view Bytes(std::size_t size) {
    const std::string_view bytes = stream_.Take(size);
    position_ += bytes.size();
    truncated_ = truncated_ || bytes.size() < size;
    return bytes;
  }

  // Little-endian, keeping the low 64 bits.
  std::uint64_t Unsigned(std::size_t size) {
    const std::string_view bytes = Bytes(size).substr(0, 8);
    std::uint64_t value = 0;
    for (std::size_t i = bytes.size(); i > 0; --i)
      value = (value << 8U) | static_cast<unsigned char>(bytes[i - 1]);
    return value;
  }

  std::int64_t Signed(std::size_t size) {
    const std::uint64_t value = Unsigned(size);
    const std::uint64_t sign = size == 0 || size >= 8 ? 0 : std::uint64_t{1} << (8 * size - 1);
    return static_cast<std::int64_t>((value ^ sign) - sign);
  }

  bool Push(TreeNode node) {
    stack_.push_back(nodes_.size());
    nodes_.push_back(std::move(node));
    return true;
  }
  bool PushInteger(std::int64_t value) { return Push({.type = Type::kInteger, .integer = value}); }
  bool PushText(std::size_t size) { return Push({.type = Type::kText, .text = std::string(Bytes(size))}); }

  bool PushScalar(std::uint8_t opcode) {
    switch (opcode) {
      case 'N': return Push({});                       // NONE
      case 'G': return !Bytes(8).empty() && Push({});  // BINFLOAT, which no reader needs
      case 0x88: return PushInteger(1);                // NEWTRUE
      case 0x89: return PushInteger(0);                // NEWFALSE
      case 'K': return PushInteger(static_cast<std::int64_t>(Unsigned(1)));  // BININT1
      case 'M': return PushInteger(static_cast<std::int64_t>(Unsigned(2)));  // BININT2
      case 'J': return PushInteger(Signed(4));                               // BININT
      case 0x8a: return PushInteger(Signed(Unsigned(1)));                    // LONG1
      case 0x8c:                                                             // SHORT_BINUNICODE
      case 'C': return PushText(Unsigned(1));                                // SHORT_BINBYTES
      case 'X':                                                              // BINUNICODE
      case 'B': return PushText(Unsigned(4));                                // BINBYTES
      case 0x80: return !Bytes(1).empty();                                   // PROTO
      case 0x95: return !Bytes(8).empty();                                   // FRAME
      default: return false;
    }
  }

  std::vector<std::size_t> Pop(std::size_t count) {
    malformed_ = malformed_ || count > stack_.size();
    if (malformed_) return {};
    std::vector<std::size_t> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<std::size_t> PopToMark() {
    malformed_ = malformed_ || marks_.empty() || marks_.back() > stack_.size();
    if (malformed_) return {};
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return Pop(count);
  }

  bool Extend(Type type, const std::vector<std::size_t>& items) {
    malformed_ = malformed_ || stack_.empty() || nodes_[stack_.back()].type != type;
    if (malformed_) return true;
    std::vector<std::size_t>& children = nodes_[stack_.back()].children;
    children.insert(children.end(), items.begin(), items.end());
    return true;
  }

  bool BuildContainer(std::uint8_t opcode) {
    switch (opcode) {
      case '(': marks_.push_back(stack_.size()); return true;                 // MARK
      case '}': return Push({.type = Type::kMap});                            // EMPTY_DICT
      case ']':                                                               // EMPTY_LIST
      case ')': return Push({.type = Type::kList});                           // EMPTY_TUPLE
      case 't': return Push({.type = Type::kList, .children = PopToMark()});  // TUPLE
      case 0x85:                                                              // TUPLE1 to TUPLE3
      case 0x86:
      case 0x87: return Push({.type = Type::kList, .children = Pop(opcode - 0x84U)});
      case 'a': return Extend(Type::kList, Pop(1));       // APPEND
      case 'e': return Extend(Type::kList, PopToMark());  // APPENDS
      case 's': return Extend(Type::kMap, Pop(2));        // SETITEM
      case 'u': return Extend(Type::kMap, PopToMark());   // SETITEMS
      default: return false;
    }
  }

  bool UseMemo(std::uint8_t opcode) {
    if (opcode == 'q' || opcode == 'r' || opcode == 0x94) {  // BINPUT, LONG_BINPUT, MEMOIZE
      const std::uint64_t key = opcode == 0x94 ? memo_.size() : Unsigned(opcode == 'q' ? 1 : 4);
      malformed_ = malformed_ || stack_.empty();
      if (!malformed_) memo_[key] = stack_.back();
      return true;
    }
    if (opcode != 'h' && opcode != 'j') return false;  // BINGET, LONG_BINGET
    const auto found = memo_.find(Unsigned(opcode == 'h' ? 1 : 4));
    malformed_ = malformed_ || found == memo_.end();
    if (!malformed_) stack_.push_back(found->second);
    return true;
  }

  ByteStream& stream_;
  std::size_t position_ = 0;
  bool truncated_ = false;
  bool malformed_ = false;
  std::vector<TreeNode> nodes_;
  std::vector<std::size_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, std::size_t> memo_;
};

}  // namespace

Result<Tree> ParsePickle(ByteStream& stream) { return Unpickler(stream).Run(); }

}  // namespace walkdown::inline formats
