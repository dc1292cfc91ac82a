// The prefixes that stack up in front of a job's messages:
//
//     2026-03-02T14:03:10.1Z stdout F  12: [default4]:[rank12]:[E302 14:03:10.1 Group.cpp:632] text
//     [1,12]<stderr>:(Worker pid=33) ERROR 03-02 14:03:10 [executor.py:800] text
//     node06: [2026-03-02 14:03:10,123][rank 3][INFO] text
//
// Every line of a log of gigabytes comes through here, so nothing is allocated and no pattern is run.
#include "formats/job/job_line.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/line_prefix.h"
#include "formats/timestamps.h"

/// @formats A job's log
/// - The known launchers are srun, pyxis, torchrun with its closing table and `--log-dir` folders,
///   `mp.spawn`, Accelerate, DeepSpeed, mpirun, Ray, and `kubectl logs` and `describe`.
/// - The known frameworks are PyTorch, Lightning, Hugging Face, Megatron, NeMo, JAX, Horovod, vLLM and
///   SGLang, over NCCL, RCCL, gloo, UCX and EFA, on CUDA and ROCm.
/// - A line may have these prefixes in any order: a collector's time, a container's stream, a task, an MPI
///   tag, `[default3]:`, `[rank12]:`, an actor or worker, and a logger's time, level and file. It may also be
///   a JSON line.

namespace walkdown::inline formats {
namespace {

// No prefix is longer, and a message in brackets usually is.
constexpr std::size_t kLongestPrefix = 128;

std::size_t DigitsAt(std::string_view text, std::size_t at = 0) {
  std::size_t end = at;
  while (end < text.size() && IsDigit(text[end])) ++end;
  return end - at;
}

std::optional<int> NumberAt(std::string_view text) { return ParseInt(text.substr(0, DigitsAt(text))); }

// In `shape`, 0 stands for a digit and ? for any character.
bool HasShape(std::string_view text, std::string_view shape) {
  return text.size() >= shape.size() &&
         std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char c) {
           return wanted == '0' ? IsDigit(c) : wanted == '?' || wanted == c;
         });
}

// The length of the date and time at the front of `text`, or 0.
std::size_t TimeLength(std::string_view text) {
  if (text.empty() || !IsDigit(text.front())) return 0;
  static constexpr auto kShapes = std::to_array<std::string_view>(
      {"0000?00?00?00:00:00", "00?00?0000 00:00:00", "00/00/00 00:00:00", "00?00 00:00:00", "00:00:00"});
  for (const std::string_view shape : kShapes) {
    if (!HasShape(text, shape)) continue;
    std::size_t end = shape.size();
    if (HasShape(text.substr(end), "?0") && (text[end] == '.' || text[end] == ',' || text[end] == ':'))
      end += 1 + DigitsAt(text, end + 1);
    if (HasShape(text.substr(end), "Z")) return end + 1;
    if (end < text.size() && (text[end] == '+' || text[end] == '-') && HasShape(text.substr(end), "?00?0"))
      return std::min(text.find_first_not_of("0123456789:", end + 1), text.size());
    return end;
  }
  return 0;
}

// "E302 14:03:10", as glog writes a level and a time.
bool IsGlogStart(std::string_view text) {
  const std::size_t digits = DigitsAt(text, 1);
  return digits >= 3 && std::string_view("IWEF").contains(text.front()) &&
         HasShape(text.substr(1 + digits), " 00:00:00");
}

LogLevel LevelOfLetter(char letter) {
  if (letter == 'I') return LogLevel::kInfo;
  return letter == 'W' ? LogLevel::kWarning : LogLevel::kError;
}

// The level that `text` starts with, and its length.
std::pair<LogLevel, std::size_t> LevelAt(std::string_view text) {
  using enum LogLevel;
  static constexpr auto kLevels = std::to_array<std::pair<std::string_view, LogLevel>>({{"INFO", kInfo},
                                                                                        {"DEBUG", kInfo},
                                                                                        {"WARNING", kWarning},
                                                                                        {"WARN", kWarning},
                                                                                        {"ERROR", kError},
                                                                                        {"CRITICAL", kError},
                                                                                        {"FATAL", kError}});
  for (const auto& [word, level] : kLevels) {
    if (text.starts_with(word) &&
        (text.size() == word.size() || (!IsAlphanumeric(text[word.size()]) && text[word.size()] != '_')))
      return {level, word.size()};
  }
  return {kNone, 0};
}

class Peeler {
 public:
  explicit Peeler(JobLine& line) : line_(line), prefix_(line.prefix), rest_(line.message) {}

  void Run() {
    for (SkipSpaces(); !rest_.empty() && (TakeOne() || SkipToRankTag()); SkipSpaces()) line_.prefixed = true;
  }

 private:
  void SkipSpaces() {
    const std::size_t spaces = std::min(rest_.find_first_not_of(" \t"), rest_.size());
    line_.indented = spaces > (line_.prefixed ? 1U : 0U);
    rest_.remove_prefix(spaces);
  }

  bool Skip(std::size_t length) {
    rest_.remove_prefix(std::min(length, rest_.size()));
    return length > 0;
  }
  bool Skip(std::string_view word) { return rest_.starts_with(word) && Skip(word.size()); }

  void NoteTime(std::string_view text) {
    if (prefix_.time.empty()) prefix_.time = text;
  }

  bool TakeOne() {
    const char first = rest_.front();
    if (first == '[') return TakeBracket();
    if (first == '(') return TakeActor();
    if (IsDigit(first)) return TakeTime() || TakeTaskLabel() || TakeHostLabel();
    if (first == '*' || first == '`') return !rest_.starts_with("***") && (Skip("**") || Skip("`"));
    if (first == '-' || first == '|') return line_.prefixed && HasShape(rest_, "? ") && Skip(1);
    return TakeLevel() || TakeGlog() || Skip("stdout F") || Skip("stderr F") || TakeHostLabel();
  }

  // A logger's name often stands between its time and its level.
  bool TakeTime() {
    const std::size_t length = TimeLength(rest_);
    if (length == 0) return false;
    NoteTime(rest_);
    Skip(length);
    if (HasShape(rest_, ": ? ") && std::string_view("IWEF").contains(rest_[2]) && rest_.contains(']')) {
      prefix_.level = LevelOfLetter(rest_[2]);
      return Skip(rest_.find(']') + 1);
    }
    Skip(":");
    if (!rest_.starts_with(" - ") || LevelAt(rest_.substr(3)).second != 0) return true;
    const std::size_t name = rest_.substr(0, kLongestPrefix).find(" - ", 3);
    if (name != std::string_view::npos && LevelAt(rest_.substr(name + 3)).second != 0) Skip(name + 3);
    return true;
  }

  bool TakeTaskLabel() {
    const std::size_t digits = DigitsAt(rest_);
    const std::string_view after = rest_.substr(digits);
    if (after != ":" && !after.starts_with(": ")) return false;
    // Horovod lists a missing rank in the same way.
    if (prefix_.mpi_task) return false;
    prefix_.task = NumberAt(rest_);
    return Skip(digits + 1);
  }

  bool TakeHostLabel() {
    if (!prefix_.host.empty() || prefix_.NamesWriter() || prefix_.level != LogLevel::kNone) return false;
    const std::optional<std::string_view> host = HostLabel(rest_, false);
    if (host) prefix_.host = *host;
    return host && Skip(host->size() + 1);
  }

  // "INFO ", "ERROR: " or Python's default "WARNING:name:".
  bool TakeLevel() {
    const auto [level, length] = LevelAt(rest_);
    if (length == 0) return false;
    prefix_.level = std::max(prefix_.level, level);
    Skip(length);
    if (!Skip(":")) return true;
    const std::size_t end = rest_.find_first_of(": ");
    if (end != std::string_view::npos && rest_[end] == ':' && !HasShape(rest_.substr(end), ": "))
      Skip(end + 1);
    return true;
  }

  bool TakeGlog() {
    const std::size_t end =
        IsGlogStart(rest_) ? rest_.substr(0, 2 * kLongestPrefix).find(']') : std::string_view::npos;
    if (end == std::string_view::npos) return false;
    prefix_.level = LevelOfLetter(rest_.front());
    NoteTime(rest_);
    return Skip(end + 1);
  }

  // Ray's and vLLM's "(Worker pid=33, ip=10.0.0.2)".
  bool TakeActor() {
    const std::size_t end = rest_.substr(0, kLongestPrefix).find(')');
    const std::string_view inside = rest_.substr(0, end);
    if (end == std::string_view::npos || !(inside.contains("pid=") || inside.starts_with("(raylet")))
      return false;
    prefix_.pid = NumberAt(After(inside, "pid="));
    return Skip(end + 1);
  }

  bool TakeRankTag(std::string_view inside, std::string_view after) {
    std::string_view number = inside.substr(4);
    const bool bare = DigitsAt(number) > 0;
    // After glog's prefix, PyTorch's "[Rank 3]" is a rank within a group, and part of the message.
    if (!bare && (after_glog_ || inside.starts_with("Rank "))) return false;
    number.remove_prefix(std::min(number.find_first_not_of(" :=_"), number.size()));
    if (DigitsAt(number) == 0) return false;
    if (!prefix_.torch_tag) prefix_.rank = NumberAt(number);
    prefix_.torch_tag = prefix_.torch_tag || (bare && after.starts_with(':'));
    return true;
  }

  // "1,12", which is followed by the name of the stream. mpirun and horovodrun may leave out the first
  // number.
  bool TakeMpiTag(std::string_view inside, std::string_view after) {
    if (!after.starts_with("<std") || !after.substr(0, 8).ends_with('>')) return false;
    prefix_.task = NumberAt(inside.contains(',') ? After(inside, ",") : inside);
    prefix_.mpi_task = true;
    Skip(8);
    return true;
  }

  // UCX's "node01:157 :0:157" and Open MPI's "node01:00157".
  bool TakeHostAndPid(std::string_view inside) {
    const std::string_view host = Before(inside, ":");
    const std::string_view numbers = After(inside, ":");
    const auto of_name = [](char c) { return IsAlphanumeric(c) || c == '-' || c == '.'; };
    const bool is_file = ContainsAny(host, {".py", ".c", ".h"}) && std::ranges::count(host, '.') == 1;
    if (host.empty() || is_file || !std::ranges::all_of(host, of_name) || DigitsAt(numbers) == 0 ||
        numbers.find_first_not_of("0123456789: ") != std::string_view::npos)
      return false;
    if (std::ranges::count(numbers, ':') == 2 || DigitsAt(numbers) >= 5) {
      prefix_.host = host;
      prefix_.pid = NumberAt(numbers);
    }
    return true;
  }

  bool TakeBracket() {
    const std::size_t end = rest_.substr(0, kLongestPrefix).find(']');
    if (end == std::string_view::npos || end < 2) return false;
    const std::string_view whole = rest_;
    const std::string_view inside = rest_.substr(1, end - 1);
    Skip(end + 1);
    if (!ReadBracket(inside)) {
      rest_ = whole;
      return false;
    }
    Skip(":");
    return true;
  }

  bool ReadBracket(std::string_view inside) {
    if (Lower(inside.substr(0, 4)) == "rank") return TakeRankTag(inside, rest_);
    if (inside.starts_with("default") && DigitsAt(inside, 7) > 0) {
      prefix_.local_rank = NumberAt(inside.substr(7));
      return true;
    }
    if (TakeMpiTag(inside, rest_)) return true;
    // Before version 2.4, PyTorch wrote no time: "[E ProcessGroupNCCL.cpp:455]".
    if (IsGlogStart(inside) ||
        (HasShape(inside, "? ") && std::string_view("IWEF").contains(inside.front()))) {
      prefix_.level = LevelOfLetter(inside.front());
      if (IsGlogStart(inside)) NoteTime(inside);
      return after_glog_ = true;
    }
    if (TimeLength(inside) > 0) {
      NoteTime(inside);
      inside = Trim(inside.substr(TimeLength(inside)));
      inside.remove_prefix(std::min(inside.find_first_not_of(":- "), inside.size()));
      prefix_.level = std::max(prefix_.level, LevelAt(inside).first);
      return true;
    }
    if (const LogLevel level = LevelAt(inside).first; level != LogLevel::kNone) {
      prefix_.level = std::max(prefix_.level, level);
      return true;
    }
    // NeMo's "[NeMo W 2026-03-02 14:03:10 file:12]".
    if (HasShape(inside, "NeMo ? 0")) {
      prefix_.level = LevelOfLetter(inside[5]);
      NoteTime(inside.substr(7));
      return true;
    }
    // What is left is a logger's name or place, or the start of a message such as "[12/100]" or "[Errno 5]".
    return TakeHostAndPid(inside) || (IsLetter(inside.front()) && !inside.contains(' '));
  }

  // Behind a prefix that is not known, one that is may still follow.
  bool SkipToRankTag() {
    if (prefix_.rank) return false;
    const std::size_t at = rest_.substr(0, kLongestPrefix).find("[rank");
    if (at == std::string_view::npos || at == 0) return false;
    const std::string_view tag = rest_.substr(at + 5);
    const bool glued = rest_.substr(0, at).contains("%|") || rest_.substr(0, at).contains("rror");
    return !glued && DigitsAt(tag) > 0 && tag.substr(DigitsAt(tag)).starts_with("]:") && Skip(at);
  }

  JobLine& line_;
  LinePrefix& prefix_;
  std::string_view& rest_;
  bool after_glog_ = false;
};

}  // namespace

Stamp LinePrefix::When() const {
  std::string_view text = time;
  if (text.empty()) return {};
  if (IsDigit(text.front())) return TakeIsoTime(text).value_or(Stamp{});
  text.remove_prefix(1);
  return TakeGlogTime(text).value_or(Stamp{});
}

JobLine PeelPrefixes(std::uint32_t number, std::string_view text, const LinePrefix& known) {
  JobLine line{.number = number, .prefix = known, .message = text};
  Peeler(line).Run();
  return line;
}

PartRef WriterOf(const LinePrefix& prefix) {
  return {.kind = prefix.task ? RefKind::kTask : RefKind::kJob, .index = prefix.task};
}

}  // namespace walkdown::inline formats
