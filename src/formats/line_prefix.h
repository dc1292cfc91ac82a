#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/parser.h"

// What shells, terminals and launchers put around a command's output.
namespace walkdown::inline formats {

struct Prompt {
  std::string_view device;
  std::string_view command;
};

std::optional<Prompt> ParsePrompt(std::string_view text);

// The program that a command runs, or the variable that it sets. Its arguments may hold a secret.
std::string_view CommandName(std::string_view command);

// Whether the line starts or ends a block of Markdown.
bool IsFence(std::string_view text);

// Where `ssh` or a launcher ran the command: a host, or a stand-in. Empty for a local command.
std::string RemoteDevice(std::string_view command);

// Whether the command prints a host's own state, so that its output is no job's.
bool RunsHostTool(std::string_view command);

// Without colour and window-title codes, and with plain spaces for the no-break ones of a web page or a chat.
std::string PlainText(std::string_view text);
// What a terminal is left showing of a line that a progress bar drew again and again.
std::string AsLastDrawn(std::string_view line);

// Without the "> " of a mail that quotes it.
std::string_view WithoutQuoteMarks(std::string_view text);

// The host on which `ssh` opens a shell. Empty for any other command.
std::string LoginTarget(std::string_view command);

// Moves the label of `srun --label` or `mpirun --tag-output` into `task`.
Line WithoutTaskLabel(Line line);

// The "node06" of pdsh's or clush's "node06: text". Unless `certain`, it must look like a host's name.
std::optional<std::string_view> HostLabel(std::string_view text, bool certain);

}  // namespace walkdown::inline formats
