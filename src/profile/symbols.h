#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>
#include "base/descriptor.h"

namespace walkdown::inline profile {

// The functions of one ELF file, from its symbol tables.
class SymbolTable {
 public:
  // Empty for what is no readable ELF file.
  explicit SymbolTable(const std::string& path);

  // Demangled. Empty when no symbol covers that byte of the file.
  std::string NameAt(std::uint64_t file_offset) const;

 private:
  struct Segment {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t address = 0;
  };
  struct Symbol {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t name =
        0;  // Its place in the file: the names of a large library would take tens of megabytes.
  };

  Descriptor file_;
  std::vector<Segment> segments_;
  std::vector<Symbol> symbols_;
};

// Which file each process has at each address.
class AddressSpaces {
 public:
  void Map(int pid, std::uint64_t start, std::uint64_t length, std::uint64_t offset, const std::string& path);
  void Fork(int parent, int child);
  void Exec(int pid, const std::string& name) { processes_[pid] = {name}; }
  void End(int pid) { processes_.erase(pid); }

  const std::string& NameOf(int pid) { return Of(pid).name; }
  // The function, or else the file in brackets.
  std::string FrameAt(int pid, std::uint64_t address);

 private:
  struct Mapping {
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;
  };
  struct Process {
    std::string name;
    std::map<std::uint64_t, Mapping> mappings;
  };

  // One that was running already is read from /proc.
  Process& Of(int pid);

  std::map<int, Process> processes_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, SymbolTable> tables_;  // By device and inode.
  std::map<std::pair<int, std::string>, const SymbolTable*> by_path_;
};

}  // namespace walkdown::inline profile
