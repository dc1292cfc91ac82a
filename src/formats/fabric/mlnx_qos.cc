// `mlnx_qos -i INTERFACE`. The output does not name its interface; the command or the file's name has to.
//
//     Priority trust state: dscp
//     dscp2prio mapping:
//         prio:3 dscp:31,30,29,28,27,26,25,24,
//     PFC configuration:
//         priority    0   1   2   3   4   5   6   7
//         enabled     0   0   0   1   0   0   0   0
//     tc: 3 ratelimit: unlimited, tsa: vendor
//          priority:  3
#include "base/text.h"
#include "formats/fabric/interface_of_output.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "model/catalogue/traffic_class.h"

namespace walkdown::inline formats {
namespace {

class MlnxQosParser : public Parser {
 public:
  using Parser::Parser;

  Result<bool> Feed(const Line& line) override {
    const std::string_view text = Trim(line.text);
    if (text.starts_with("Priority trust state:")) {
      Finish();
      interface_ = Interface(line.number);
      first_line_ = line.number;
      return true;
    }
    if (!interface_) return false;
    if (text.starts_with("prio:")) return ReadDscps(line, text);
    if (text.starts_with("PFC configuration")) in_pfc_ = true;
    if (in_pfc_ && text.starts_with("enabled")) return ReadLossless(line, text);
    if (text.starts_with("tc:") && text.contains("ratelimit")) {
      const std::vector<std::string_view> words = Words(After(text, ":"));
      queue_ = words.empty() ? std::nullopt : ParseInt(words.front());
      return true;
    }
    if (!queue_ || !text.starts_with("priority:")) return false;
    const std::optional<int> priority = Below(After(text, ":"), kPriorities);
    if (!priority) return line.Malformed(text, "a priority from 0 to 7");
    settings_.queues[*priority] = *queue_;
    return true;
  }

  void Finish() override {
    if (!interface_) return;
    for (const auto& [name, value] : PropertiesOf(settings_))
      sink().Property(*interface_, name, value, first_line_);
    interface_.reset();
    settings_ = {};
    queue_.reset();
    in_pfc_ = false;
  }

 private:
  static std::optional<int> Below(std::string_view text, int bound) {
    const std::optional<int> number = ParseInt(Trim(text));
    return number >= 0 && number < bound ? number : std::nullopt;
  }

  std::optional<RefIndex> Interface(std::uint32_t line) {
    static const Pattern kInCommand(R"(mlnx_qos\s(?:.*?\s)?(?:-i|--interface)[\s=]*([\w.:-]+))");
    const auto match = kInCommand.Find(sink().command());
    if (!match) return InterfaceOfOutput(sink(), line);
    return sink().Ref({.kind = RefKind::kInterface, .netdev = std::string((*match)[1])}, line);
  }

  Result<bool> ReadDscps(const Line& line, std::string_view text) {
    constexpr int kDscps = 64;
    const std::optional<int> priority = Below(Before(After(text, ":"), "dscp:"), kPriorities);
    if (!priority) return line.Malformed(text, "'prio:N dscp:N,N,'");
    std::vector<std::string_view> values = Split(After(text, "dscp:"), ',');
    // Each value ends in a comma, so what follows the last one is empty or cut short.
    if (!values.empty()) values.pop_back();
    for (const std::string_view value : values) {
      const std::optional<int> dscp = Below(value, kDscps);
      if (!dscp) return line.Malformed(value, "a DSCP from 0 to 63");
      settings_.priorities[*dscp] = *priority;
    }
    return true;
  }

  Result<bool> ReadLossless(const Line& line, std::string_view text) {
    in_pfc_ = false;
    const std::vector<std::string_view> flags = Words(After(text, "enabled"));
    if (flags.size() != kPriorities) return line.Malformed(text, "a 0 or 1 for each of eight priorities");
    std::set<int>& lossless = settings_.lossless.emplace();
    for (std::size_t priority = 0; priority < flags.size(); ++priority) {
      if (flags[priority] == "1") lossless.insert(static_cast<int>(priority));
    }
    return true;
  }

  std::optional<RefIndex> interface_;
  std::uint32_t first_line_ = 0;
  QosSettings settings_;
  std::optional<int> queue_;
  bool in_pfc_ = false;
};

}  // namespace

const TextFormat kMlnxQos{.name = "mlnx_qos", .make = MakeParser<MlnxQosParser>};

}  // namespace walkdown::inline formats
