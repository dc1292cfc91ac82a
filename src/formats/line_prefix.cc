#include "formats/line_prefix.h"

#include <algorithm>

#include "base/text.h"
#include "formats/pattern.h"

namespace walkdown::inline formats {

std::optional<Prompt> ParsePrompt(std::string_view text) {
  static const Pattern kNamed(
      R"(^ *(?:\(\S+\) )?\[?[\w.-]+@([\w.-]+)(?::[^\s$#]*|[ \[][^\]$#]*\]|\]| [~/]\S*| [\w.-]+ )? ?[$#%>](?: (.*))?$)");
  // SUSE's and Gentoo's, for root.
  static const Pattern kHostOnly(R"(^([A-Za-z][\w.-]*)(?::[~/]\S*| [~/]\S*) # ?(.*))");
  // A bare '#' also starts a comment, so it is a prompt only before a command that we know.
  static const Pattern kBare(
      R"(^(?:(?:(?:(?:ba|z)?sh-[\d.]+|[~/]\S* ?)?[#$%]|❯|➜ +\S+) ?((?:sudo )?(?:nvidia-smi|dmesg|journalctl|systemctl|ethtool|lldpctl|ibdev2netdev|show_gids|scontrol|sinfo|mlxlink|ibstat(?:us)?|iblinkinfo|ibv_devinfo|lspci|dcgmi|perfquery|ibqueryerrors|amd-smi|rocm-smi|hl-smi|pdsh)\b.*)))");
  static const Pattern kSwitch(R"(^ *([\w.-]+)(?:\([\w-]+\))?[#>] ?(show .*))");
  static const Pattern kPowerShell(R"(^PS [^>]*> ?(.*))");
  text = WithoutQuoteMarks(text);
  const std::string_view start = text.substr(0, 64);
  const auto named = [&](const Pattern& pattern) -> std::optional<Prompt> {
    const auto match = pattern.Find(text);
    return match ? std::optional(Prompt{.device = (*match)[1], .command = (*match)[2]}) : std::nullopt;
  };
  if (text.starts_with("$ ")) return Prompt{.command = text.substr(2)};
  if (text.starts_with("PS ")) {
    const auto match = kPowerShell.Find(text);
    return match ? std::optional(Prompt{.command = (*match)[1]}) : std::nullopt;
  }
  if (start.contains('@')) {
    if (const std::optional<Prompt> prompt = named(kNamed)) return prompt;
  }
  if (start.contains('#')) {
    if (const std::optional<Prompt> prompt = named(kHostOnly)) return prompt;
  }
  const bool may_be_bare = !text.empty() && (std::string_view("#$%~/\xe2").contains(text.front()) ||
                                             text.substr(0, 5).contains("sh-"));
  if (const auto bare = may_be_bare ? kBare.Find(text) : std::nullopt) return Prompt{.command = (*bare)[1]};
  return (start.contains('#') || start.contains('>')) && start.contains("show ") ? named(kSwitch)
                                                                                 : std::nullopt;
}

std::string_view WithoutQuoteMarks(std::string_view text) {
  std::string_view rest = text;
  while (rest.starts_with("> >") || rest.starts_with(">>")) rest.remove_prefix(rest[1] == ' ' ? 2 : 1);
  if (rest == ">") return {};
  return rest.starts_with("> ") ? rest.substr(2) : text;
}

std::string LoginTarget(std::string_view command) {
  static const Pattern kLogin(
      R"(^(?:sudo )?ssh(?: -[tTqAXY]+| -[ilopJF] ?\S+)* (?:[\w.-]+@)?(\w[\w.-]*) *$)");
  const auto match = kLogin.Find(command);
  return match ? std::string((*match)[1]) : "";
}

std::string_view CommandName(std::string_view command) {
  static const Pattern kName(R"(^\s*(?:(?:sudo|env|time|\w+=[^\s'"\\]*) +)*(?:[\w.~/-]*/)?([\w.+-]+))");
  const auto match = kName.Find(command);
  return match ? (*match)[1] : std::string_view();
}

bool IsFence(std::string_view text) { return text.starts_with("```") || text.starts_with("~~~"); }

std::string RemoteDevice(std::string_view command) {
  static const Pattern kSsh(R"(^ssh(?: -[tTnqA]+| -[ilopJF] ?\S+)* (?:[\w.-]+@)?(\w[\w.-]*) )");
  static const Pattern kOneNode(R"(^srun .*(?:-w ?|--nodelist[= ])([\w.-]+) )");
  static const Pattern kLauncher(R"(^(?:srun|mpirun|mpiexec|kubectl exec) )");
  if (const auto match = (command.starts_with("ssh") ? kSsh : kOneNode).Find(command))
    return std::string((*match)[1]);
  return kLauncher.Find(command) ? "unknown-remote" : "";
}

std::string PlainText(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string plain;
  // A title ends in a bell or in ESC \, and `tput sgr0` starts with ESC ( B.
  static const Pattern kCode(R"(\x1b(?:\[[0-9;?]*.?|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([AB0]))");
  for (auto code = text.contains('\x1b') ? kCode.Find(text) : std::nullopt; code; code = kCode.Find(text)) {
    const std::string_view rest = Rest(text, (*code)[0]);
    plain += text.substr(0, text.size() - rest.size() - (*code)[0].size());
    text = rest;
  }
  plain += text;
  std::string spaced;
  for (text = plain; text.contains(kNoBreakSpace); text = After(text, kNoBreakSpace))
    spaced.append(Before(text, kNoBreakSpace)).push_back(' ');
  return spaced += text;
}

std::string AsLastDrawn(std::string_view line) {
  while (!line.empty()) {
    const std::size_t start = line.rfind('\r') + 1;
    if (std::string drawn = PlainText(line.substr(start)); !Trim(drawn).empty()) return drawn;
    line = line.substr(0, start == 0 ? 0 : start - 1);
  }
  return {};
}

Line WithoutTaskLabel(Line line) {
  static const Pattern kLabel(R"(^(?: *(\d+):(?: |$)|\[\d+,(\d+)\]<std(?:out|err)>: ?))");
  // Every line of every file comes through here, and most can be told by their first character.
  const char first = line.text.empty() ? '\0' : line.text.front();
  if (first != ' ' && first != '[' && !IsDigit(first)) return line;
  if (const auto match = kLabel.Find(line.text)) {
    line.task = ParseInt((*match)[1].empty() ? (*match)[2] : (*match)[1]);
    line.text.remove_prefix((*match)[0].size());
  }
  return line;
}

std::optional<std::string_view> HostLabel(std::string_view text, bool certain) {
  static const Pattern kLabel(R"(^(?:[A-Za-z][\w.-]*|\d+\.\d+\.\d+\.\d+)$)");
  // These start lines too, and are ports, devices, ranks, files and exceptions.
  static const Pattern kNoHost(
      R"((?i)^(?:eth|en[ops]|ib|swp|bond|mlx|nvme|nic|rank|bin|port)(?:ernet)?\d|(?-i:Error|Exception)$|\.(?:py|sh|so)\b|^python)");
  // Most lines are told without a pattern.
  const auto of_name = [](char c) { return IsAlphanumeric(c) || c == '_' || c == '.' || c == '-'; };
  const std::string_view label(text.begin(), std::ranges::find_if_not(text, of_name));
  const std::string_view after = text.substr(label.size());
  if (after != ":" && !after.starts_with(": ")) return std::nullopt;
  const bool plausible =
      certain || (std::ranges::any_of(label, IsDigit) && !label.contains('_') && !kNoHost.Find(label));
  return plausible && kLabel.Find(label) ? std::optional(label) : std::nullopt;
}

bool RunsHostTool(std::string_view command) {
  static const Pattern kTool(
      R"((?:^|[ /'"])(?:dmesg|journalctl|nvidia-smi|rocm-smi|amd-smi|hl-smi|dcgmi|ethtool|ibstat|ibstatus|iblinkinfo|ibv_devinfo|perfquery|ibqueryerrors|lspci|mlxlink)\b|^show |/var/log/(?:syslog|messages|kern|fabricm))");
  return !command.empty() && kTool.Find(command) && !ContainsAny(command, {"python", "torchrun", " -u "});
}

}  // namespace walkdown::inline formats
