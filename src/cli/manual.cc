#include "cli/manual.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"

namespace walkdown::inline cli {
namespace {

// The first character keeps a line from being read as a request.
std::string Roff(std::string_view text) {
  return "\\&" +
         absl::StrReplaceAll(std::string(text),
                             {{"\\", "\\e"}, {"-", "\\-"}, {"`", "\\(ga"}, {"'", "\\(aq"}, {"\n", "\n\\&"}});
}

bool TakesPath(const Manual::Flag& flag) {
  return flag.value == "FILE" || flag.value == "DIR" || flag.value == "PATH";
}

std::string ManPage(const Manual& manual) {
  std::string page = fmt::format(
      ".TH WALKDOWN 1 \"\" \"walkdown {}\"\n.SH NAME\nwalkdown \\- find the part at fault in a GPU cluster\n"
      ".SH SYNOPSIS\n.B walkdown\n.I COMMAND\n.RI [ FLAG ...]\n.SH DESCRIPTION\n{}\n"
      "The guides are in share/doc/walkdown, beside the folder of the binary.\n.SH COMMANDS\n",
      manual.version, Roff(manual.help));
  for (const Manual::Command& command : manual.commands) {
    page += fmt::format(".SS {}\n{}.\n", command.name, Roff(command.help));
    for (const auto& [name, value, help, usual, choices] : command.flags) {
      if (name == "--help") continue;
      const std::string shown = choices.empty() ? value : Join(choices, "|");
      page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", Roff(name),
                          Roff(name.starts_with('-') || !choices.empty() ? shown : ""),
                          Roff(usual.empty() ? help : fmt::format("{} ({})", help, usual)));
    }
    if (!command.footer.empty()) page += fmt::format(".PP\n.nf\n{}\n.fi\n", Roff(command.footer));
  }
  return page;
}

// With no word to offer, `-o default` completes a path.
std::string BashCompletions(const Manual& manual) {
  std::vector<std::string> commands;
  std::string cases;
  for (const Manual::Command& command : manual.commands) {
    commands.push_back(command.name);
    std::vector<std::string> flags;
    for (const Manual::Flag& flag : command.flags) {
      if (flag.name.starts_with('-')) flags.push_back(flag.name);
      if (!flag.choices.empty())
        cases += fmt::format("  {}:{}:*) words='{}' ;;\n", command.name, flag.name, Join(flag.choices, " "));
    }
    cases += fmt::format("  {}:*:-*) words='{}' ;;\n", command.name, Join(flags, " "));
  }
  return fmt::format(R"(_walkdown() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}}:$typed in
{}  esac
  ((COMP_CWORD > 1)) || words='{} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _walkdown walkdown
)",
                     cases, Join(commands, " "));
}

std::string ZshCompletions(const Manual& manual) {
  std::string commands;
  std::string cases;
  for (const Manual::Command& command : manual.commands) {
    commands += " " + ShellQuoted(command.name + ":" + command.help);
    cases += fmt::format("  {}) _arguments", command.name);
    for (const Manual::Flag& flag : command.flags) {
      if (!flag.name.starts_with('-')) continue;
      const std::string offered = flag.choices.empty() ? " " : "(" + Join(flag.choices, " ") + ")";
      cases += " \\\n    " +
               ShellQuoted(fmt::format(
                   "*{}[{}]{}", flag.name, absl::StrReplaceAll(flag.help, {{"[", "\\["}, {"]", "\\]"}}),
                   flag.value.empty() ? "" : ":value:" + (TakesPath(flag) ? "_files" : offered)));
    }
    cases += " '*:path:_files' ;;\n";
  }
  return fmt::format(R"(#compdef walkdown
local -a known=({} )
if ((CURRENT == 2)); then
  _describe command known
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     commands, cases);
}

std::string FishCompletions(const Manual& manual) {
  std::string lines;
  for (const Manual::Command& command : manual.commands) {
    lines += fmt::format("complete -c walkdown -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                         ShellQuoted(command.help));
    for (const Manual::Flag& flag : command.flags) {
      if (!flag.name.starts_with("--")) continue;
      lines += fmt::format("complete -c walkdown -n '__fish_seen_subcommand_from {}' -l {} -d {}",
                           command.name, flag.name.substr(2), ShellQuoted(flag.help));
      if (!flag.value.empty()) lines += TakesPath(flag) ? " -r" : " -x";
      lines += flag.choices.empty() ? "\n" : fmt::format(" -a '{}'\n", Join(flag.choices, " "));
    }
  }
  return lines;
}

}  // namespace

std::string RenderManual(const Manual& manual, std::string_view format) {
  if (format == "man") return ManPage(manual);
  if (format == "bash") return BashCompletions(manual);
  return format == "zsh" ? ZshCompletions(manual) : FishCompletions(manual);
}

}  // namespace walkdown::inline cli
