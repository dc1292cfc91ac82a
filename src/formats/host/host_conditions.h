#pragma once

#include <map>
#include <optional>
#include <string>

#include "formats/host/system_line.h"
#include "formats/job/signature.h"

namespace walkdown::inline formats {

// Adds an event with the line's host, time and words.
void AddEventOfLine(Sink& sink, const SystemLine& line, PartRef subject, EventDetail event);
// A log names an NVMe controller, whose first namespace is the disk in all but rare set-ups.
std::string DiskNamed(std::string_view name);

// Holds the messages of a log against the rows of host/signatures/.
class HostConditions {
 public:
  explicit HostConditions(Sink& sink) : sink_(sink) {}

  // Whether any row matches.
  bool Read(const SystemLine& line);

 private:
  struct Moment {
    std::uint32_t line = 0;
    Stamp stamp;
  };
  struct Context {
    std::string_view name;
    std::optional<PciAddress> pci;
    Moment set;
  };
  struct Repeats {
    int count = 0;
    Moment last;
  };
  struct Told {
    const Signature* row = nullptr;
    Moment when;
  };

  bool Holds(const Signature& row, const SystemLine& line, const PartRef& subject);
  void Tell(const SignatureMatch& match, const SystemLine& line, PartRef subject);

  Sink& sink_;
  std::map<std::string, Context, std::less<>> contexts_;  // By host.
  std::map<std::pair<const Signature*, PartRef>, Repeats> repeats_;
  std::map<std::tuple<CauseId, PartRef, std::string>, Told> told_;
};

}  // namespace walkdown::inline formats
