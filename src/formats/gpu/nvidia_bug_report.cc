// nvidia-bug-report.log, whole or in part. A rule starts each section, whose first line names a file or a
// command:
//
//     ____________________________________________
//
//     Start of NVIDIA bug report log file.  Please include this file, along
//     Date: Thu Oct 27 08:50:11 PM UTC 2022
//     uname: Linux node06 6.0.1 #1 SMP ...
//     ____________________________________________
//
//     /usr/bin/nvidia-smi --query
#include "base/text.h"
#include "formats/pattern.h"
#include "formats/registry.h"
#include "formats/section.h"
#include "formats/timestamps.h"

/// @formats Other inputs
/// - `nvidia-bug-report.log` may be whole, compressed or in part. It gives the host, the date, and its
///   sections of the kernel log, nvidia-smi, lspci and Fabric Manager. X's log, the installer's log and core
///   dumps are left out.

namespace walkdown::inline formats {
namespace {

constexpr std::string_view kBugReportRule = "____________________________________________";
constexpr std::string_view kBugReportBanner = "Start of NVIDIA bug report";

// The rest are left out. The installer's log and the core dumps may be months old, and the lines of X's log
// look like the kernel's.
bool IsBugReportSectionRead(std::string_view title) {
  return ContainsAny(title,
                     {"dmesg", "kernel log", "kernel messages", "kern.log", "/var/log/messages", "journalctl",
                      "NVRM", "nvidia-smi", "NVSMI", "lspci", "fabricmanager", "ibstat", "dcgmi"}) &&
         !ContainsAny(title, {"_COMM=", "coredump", "Skipping", "does not exist", ".cfg"});
}

class BugReportParser : public Parser {
 public:
  explicit BugReportParser(Sink& sink) : Parser(sink), command_(sink.command()) { Open(command_); }

  // No rule or banner reaches a section, so a report is never found inside another.
  Result<bool> Feed(const Line& line) override {
    const std::string_view text = Trim(line.text);
    if (text.starts_with(kBugReportRule)) {
      Close();
      awaits_title_ = true;
      in_banner_ = false;
    } else if (text.contains(kBugReportBanner)) {
      // An excerpt may go on from the banner with no rule.
      Open(command_);
      in_banner_ = true;
    } else if (in_banner_ && (text.starts_with("Date: ") || text.starts_with("uname: "))) {
      ReadBanner(text, line.number);
    } else if (!text.empty() && (awaits_title_ || IsSmiCommand(text))) {
      ReadTitle(line, text);
    } else if (section_) {
      section_->Add(line);
    }
    return true;
  }

  void Finish() override {
    Close();
    sink().SetCommand(command_);
  }

 private:
  // One section may hold several runs of nvidia-smi.
  static bool IsSmiCommand(std::string_view text) {
    return text.starts_with('/') && Before(text, " ").ends_with("/nvidia-smi");
  }

  void ReadBanner(std::string_view text, std::uint32_t number) {
    if (text.starts_with("Date: ")) {
      if (const std::optional<Stamp> now = ParseDateOutput(After(text, ": "))) sink().SetClock(*now);
      return;
    }
    const std::vector<std::string_view> words = Words(text);
    if (words.size() > 3 && !words[2].starts_with("localhost")) sink().SetDevice(words[2]);
    sink().Ref({}, number);
  }

  void ReadTitle(const Line& line, std::string_view title) {
    Close();
    if (!IsBugReportSectionRead(title)) return;
    // The script filters the journal and the system's logs, so they rule nothing out.
    Open(title.starts_with("Scanning") ? "journalctl -k | grep NVRM" : title);
    if (section_ && ContainsAny(title, {"NVRM", "NVSMI"})) section_->Add(line);
  }

  void Open(std::string_view command) {
    Close();
    sink().SetCommand(command);
    section_.emplace(sink(), [](const Line&) { return false; });
  }

  void Close() {
    if (section_) section_->Finish();
    section_.reset();
    awaits_title_ = false;
  }

  std::string command_;
  std::optional<Section> section_;
  bool awaits_title_ = false;
  bool in_banner_ = false;
};

bool ClaimsBugReport(std::string_view head) {
  static const Pattern kSection(
      R"((?m)^[ \t]*_{44}\s+(?:\*\*\* /|/\w*/?\w*bin/|Scanning kernel|dmesg:|journalctl -))");
  return Mentions(head, {kBugReportBanner}) || (Mentions(head, {kBugReportRule}) && kSection.Find(head));
}

}  // namespace

const TextFormat kNvidiaBugReport{"nvidia-bug-report", ClaimsBugReport, MakeParser<BugReportParser>};

}  // namespace walkdown::inline formats
