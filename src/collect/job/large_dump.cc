// The parsers of formats/ build the whole of a dump in memory, at about ten times its size. These two drop
// each operation as soon as it has been read.
#include "collect/job/large_dump.h"

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/text.h"

/// @limits The agent
/// - Of a flight-recorder dump over {kLargestWholeDump bytes}, it reads the groups, their progress, the
///   newest {kMostOperations} unfinished operations and each group's last finished one. A dump over
///   {kLargestDump bytes} is not read. The verdict says so in both cases.

namespace walkdown::inline collect {
namespace {

using DumpValue = nlohmann::json;

// A user wrote the file, so what is held of it has a bound.
constexpr std::size_t kMostHeldBytes = std::size_t{32} << 20U;
constexpr std::size_t kValueBytes = 64;
constexpr int kDeepestValue = 16;
// Twice PyTorch's usual buffer.
constexpr std::size_t kMostOperations = 4096;

class DumpOverLimit : public std::exception {};

class KeptOperations {
 public:
  void Add(const DumpValue& entry) {
    constexpr std::size_t kLongestEntry = 2048;
    DumpValue brief = DumpValue::object();
    for (const char* const key : {"process_group", "pg_id", "retired", "state", "profiling_name", "is_p2p",
                                  "collective_seq_id", "seq_id", "time_created_ns"}) {
      if (entry.contains(key)) brief[key] = entry[key];
    }
    Numbered numbered{count_++, TextOf(brief)};
    if (numbered.second.size() > kLongestEntry) return;
    if (brief["retired"] != true && brief["retired"] != 1 && brief["state"] != "completed") {
      unfinished_.push_back(std::move(numbered));
      if (unfinished_.size() > kMostOperations) unfinished_.pop_front();
    } else if (const std::string group = TextOf({brief["process_group"], brief["is_p2p"]});
               finished_.size() < kMostOperations || finished_.contains(group)) {
      finished_[group] = std::move(numbered);
    }
  }

  Result<ShortenedDump> Close(DumpValue root) const {
    if (!root.is_object()) return Failure(ErrorKind::kMalformed, "it is cut short, or is not a dump");
    std::map<std::uint64_t, std::string> kept(unfinished_.begin(), unfinished_.end());
    for (const auto& [group, numbered] : finished_) kept.insert(numbered);
    std::vector<std::string> entries;
    for (const auto& [number, text] : kept) entries.push_back(text);
    return ShortenedDump{R"({"pg_config":)" + TextOf(root["pg_config"]) + R"(,"pg_status":)" +
                             TextOf(root["pg_status"]) + R"(,"entries":[)" + Join(entries, ",") + "]}",
                         count_ - kept.size()};
  }

  static bool IsOne(const DumpValue& value) { return value.is_object() && value.contains("profiling_name"); }

 private:
  using Numbered = std::pair<std::uint64_t, std::string>;

  static std::string TextOf(const DumpValue& value) {
    return value.dump(-1, ' ', false, DumpValue::error_handler_t::replace);
  }

  std::uint64_t count_ = 0;
  std::deque<Numbered> unfinished_;
  std::map<std::string, Numbered> finished_;
};

DumpValue ReadJsonDump(std::istream& file, KeptOperations& operations) {
  using Event = DumpValue::parse_event_t;
  constexpr int kEntryDepth = 2;
  std::size_t held = 0;
  std::size_t held_before_entry = 0;
  const auto keeps = [&](int depth, Event event, DumpValue& value) {
    if (depth == kEntryDepth && event == Event::object_start) held_before_entry = held;
    held += kValueBytes + (value.is_string() ? value.get_ref<const std::string&>().size() : 0);
    if (held > kMostHeldBytes || depth > kDeepestValue) throw DumpOverLimit();
    if (depth != kEntryDepth || event != Event::object_end || !KeptOperations::IsOne(value)) return true;
    operations.Add(value);
    held = held_before_entry;
    return false;
  };
  return DumpValue::parse(file, keeps, false);
}

// The opcodes are those of formats/job/pickle.cc.
class PickledDump {
 public:
  PickledDump(std::istream& file, KeptOperations& operations) : file_(file), operations_(operations) {}

  // Null when it is damaged.
  DumpValue Read() {
    for (int opcode = file_.get(); file_ && sound_; opcode = file_.get()) {
      if (opcode == '.') return stack_.size() == 1 ? std::move(stack_.back().value) : DumpValue();
      sound_ = (PushScalar(opcode) || BuildContainer(opcode) || UseMemo(opcode)) && sound_;
      if (held_ + kValueBytes * marks_.size() > kMostHeldBytes) throw DumpOverLimit();
    }
    return {};
  }

 private:
  struct Item {
    DumpValue value;
    std::size_t bytes = kValueBytes;
    int depth = 0;
  };

  std::string Bytes(std::uint64_t size) {
    if (size > kMostHeldBytes) throw DumpOverLimit();
    std::string bytes(size, '\0');
    file_.read(bytes.data(), std::ssize(bytes));
    return bytes;
  }
  std::uint64_t Unsigned(std::uint64_t size) {
    std::uint64_t value = 0;
    for (std::uint64_t i = 0; i < size; ++i) {
      const auto byte = static_cast<std::uint64_t>(file_.get()) & 0xffU;
      value |= i < 8 ? byte << (8 * i) : 0;
    }
    return value;
  }
  bool Push(Item item) {
    held_ += item.bytes;
    stack_.push_back(std::move(item));
    return true;
  }
  bool PushSigned(std::uint64_t size) {
    const std::uint64_t sign = size == 0 || size >= 8 ? 0 : std::uint64_t{1} << (8 * size - 1);
    return Push({static_cast<std::int64_t>((Unsigned(size) ^ sign) - sign)});
  }
  bool PushText(std::uint64_t size) { return Push({Bytes(size), kValueBytes + size}); }

  bool PushScalar(int opcode) {
    switch (opcode) {
      case 'N': return Push({});
      case 'G': return !Bytes(8).empty() && Push({});
      case 0x88: return Push({true});
      case 0x89: return Push({false});
      case 'K': return Push({Unsigned(1)});
      case 'M': return Push({Unsigned(2)});
      case 'J': return PushSigned(4);
      case 0x8a: return PushSigned(Unsigned(1));
      case 0x8c:
      case 'C': return PushText(Unsigned(1));
      case 'X':
      case 'B': return PushText(Unsigned(4));
      case 0x80: return !Bytes(1).empty();
      case 0x95: return !Bytes(8).empty();
      default: return false;
    }
  }

  std::size_t SinceMark() {
    sound_ = !marks_.empty() && marks_.back() <= stack_.size();
    if (!sound_) return 0;
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  // Moves the top `count` items into the container under them.
  bool Fill(std::size_t count, DumpValue::value_t type) {
    if (count >= stack_.size()) return false;
    const auto first = stack_.end() - static_cast<std::ptrdiff_t>(count);
    Item& into = *std::prev(first);
    if (into.value.type() != type || (into.value.is_object() && count % 2 != 0)) return false;
    for (auto item = first; item != stack_.end(); ++item) {
      into.bytes += item->bytes;
      into.depth = std::max(into.depth, item->depth + 1);
      if (into.value.is_array()) {
        into.value.push_back(std::move(item->value));
      } else if ((item - first) % 2 == 1) {
        const DumpValue& key = std::prev(item)->value;
        const std::string number = key.is_number() ? key.dump() : "";
        into.value[key.is_string() ? key.get<std::string>() : number] = std::move(item->value);
      }
    }
    if (into.depth > kDeepestValue) throw DumpOverLimit();
    stack_.erase(first, stack_.end());
    return true;
  }

  bool PushTuple(std::size_t count) {
    if (count > stack_.size()) return false;
    held_ += kValueBytes;
    stack_.insert(stack_.end() - static_cast<std::ptrdiff_t>(count), Item{DumpValue::array()});
    return Fill(count, DumpValue::value_t::array);
  }

  // An operation leaves the stack as soon as it is whole, so its list never gets it.
  bool FillMap() {
    if (!Fill(SinceMark(), DumpValue::value_t::object)) return false;
    if (!KeptOperations::IsOne(stack_.back().value)) return true;
    operations_.Add(stack_.back().value);
    held_ -= stack_.back().bytes;
    stack_.pop_back();
    // A list of one is filled by APPEND, which then has nothing to take.
    if (file_.peek() == 'a') file_.get();
    return true;
  }

  bool BuildContainer(int opcode) {
    switch (opcode) {
      case '(': marks_.push_back(stack_.size()); return true;
      case '}': return Push({DumpValue::object()});
      case ']':
      case ')': return Push({DumpValue::array()});
      case 't': return PushTuple(SinceMark());
      case 0x85:
      case 0x86:
      case 0x87: return PushTuple(static_cast<std::size_t>(opcode - 0x84));
      case 'a': return Fill(1, DumpValue::value_t::array);
      case 'e': return Fill(SinceMark(), DumpValue::value_t::array);
      case 's': return Fill(2, DumpValue::value_t::object);
      case 'u': return FillMap();
      default: return false;
    }
  }

  // Keys and the names of groups are short. A list or a map is still empty when it is remembered, and those
  // that are used twice are frames, which are not kept.
  bool UseMemo(int opcode) {
    constexpr std::size_t kLargestRemembered = 512;
    constexpr std::size_t kMostRemembered = std::size_t{1} << 16U;
    if (opcode == 'q' || opcode == 'r' || opcode == 0x94) {
      const std::uint64_t key = opcode == 0x94 ? remembered_ : Unsigned(opcode == 'q' ? 1 : 4);
      ++remembered_;
      if (stack_.empty()) return false;
      const Item& top = stack_.back();
      if (!top.value.empty() && top.bytes <= kLargestRemembered && memo_.size() < kMostRemembered)
        memo_[key] = top;
      return true;
    }
    if (opcode != 'h' && opcode != 'j') return false;
    const auto found = memo_.find(Unsigned(opcode == 'h' ? 1 : 4));
    return Push(found == memo_.end() ? Item{} : found->second);
  }

  std::istream& file_;
  KeptOperations& operations_;
  std::vector<Item> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Item> memo_;
  std::uint64_t remembered_ = 0;
  std::size_t held_ = 0;  // Of the stack.
  bool sound_ = true;
};

}  // namespace

Result<ShortenedDump> ShortenDump(const std::string& path) try {
  constexpr int kPickleStart = 0x80;
  std::ifstream file(path, std::ios::binary);
  KeptOperations operations;
  return operations.Close(file.peek() == kPickleStart ? PickledDump(file, operations).Read()
                                                      : ReadJsonDump(file, operations));
} catch (const DumpOverLimit&) {
  return Failure(ErrorKind::kTooLarge, "it holds too much besides its operations");
}

}  // namespace walkdown::inline collect
