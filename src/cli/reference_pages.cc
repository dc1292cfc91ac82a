#include "cli/reference_pages.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "collect/registry.h"
#include "config/descriptions.h"
#include "diagnose/catalogue.h"
#include "formats/job/signature.h"
#include "report/api_reference.h"
#include "report/key_table.h"
#include "report/markdown.h"
#include "report/reference.h"

namespace walkdown::inline cli {
namespace {

std::string CommandsPage(const Manual& manual) {
  std::string page =
      "# Commands and flags\n\n`walkdown reference commands` prints this page, and `walkdown COMMAND --help` "
      "one part of it.\n";
  for (const Manual::Command& command : manual.commands) {
    page += fmt::format("\n## {}\n\n{}.\n\n| Argument | Default | Meaning |\n|---|---|---|\n", command.name,
                        command.help);
    for (const auto& [name, value, help, usual, choices] : command.flags) {
      if (name == "--help") continue;
      const bool shows_value = name.starts_with('-') && choices.empty() && !value.empty();
      page += fmt::format("| `{}{}` | {} | {}{} |\n", name, shows_value ? " " + value : "",
                          usual.empty() ? "" : "`" + usual + "`", help,
                          choices.empty() ? "" : ". One of `" + Join(choices, "`, `") + "`");
    }
    if (!command.footer.empty()) page += fmt::format("\n```text\n{}\n```\n", command.footer);
  }
  return page;
}

std::string ConfigurationPage() {
  return fmt::format(R"(# Configuration

`walkdown reference configuration` prints this page.

The files are YAML, and every key is optional. A path is relative to the file. A flag wins over its key. An unknown key or a
bad value stops start-up and names its line. A dot in a key below stands for nesting, and `[]` for a list.

Beside any `url`, `token_file` holds a bearer token, `ca_file` holds a private authority's certificate in PEM, `headers` is a
map of more headers, and `timeout` is for each request.

## The server

SIGHUP makes the server read its file again.

{}
## The agent

Any change needs a restart.

{})",
                     KeyTable(DescribeServerConfig(), "Default"),
                     KeyTable(DescribeAgentConfig(CollectorNames()), "Default"));
}

std::string SignatureTable(const Signatures& signatures, bool (*is_shown)(const Signature&)) {
  std::vector<std::string> rows;
  for (const Signature& row : signatures.rows()) {
    if (!is_shown(row)) continue;
    rows.push_back(fmt::format("| `{}` | {} |\n", row.means.cause.name(),
                               absl::StrReplaceAll(MarkdownCode(row.example), {{"|", "\\|"}})));
  }
  std::ranges::sort(rows);
  return "| Cause | A line that it matches |\n|---|---|\n" + Join(rows, "");
}

std::string SignaturesPage() {
  const auto ends_job = [](const Signature& row) {
    return row.form == Signature::Form::kMessage && row.means.kind == MessageClass::kOrigin;
  };
  const auto shows_fault = [](const Signature& row) {
    return row.form == Signature::Form::kCondition && row.condition.weight <= Weight::kMinor;
  };
  return fmt::format(R"(# Signatures

`walkdown reference signatures` prints this page. It has one example of each known message that can name a cause.
[Site rules](../site-rules.md) add your own.

## In a job's log

A message counts only if [it ended the job](../job-logs.md#origin-echo-and-clean-up).

{}
## In a host's log

Some count only when they repeat, or follow another message. [The catalogue](catalogue.md#xids) has the Xids.

{})",
                     SignatureTable(JobSignatures(), ends_job),
                     SignatureTable(HostSignatures(), shows_fault));
}

}  // namespace

std::string ReferencePage(std::string_view name, const Manual& manual) {
  if (name == "commands") return CommandsPage(manual);
  if (name == "configuration") return ConfigurationPage();
  if (name == "api") return ApiMarkdown();
  return name == "signatures" ? SignaturesPage() : ReferenceMarkdown(CatalogueInUse().causes());
}

}  // namespace walkdown::inline cli
