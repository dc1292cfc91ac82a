#include "profile/symbols.h"

#include <cxxabi.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/descriptor.h"
#include "base/host_fs.h"
#include "base/text.h"

namespace walkdown::inline profile {
namespace {

// Without its arguments, which would fill a flame graph.
std::string Demangled(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr) : nullptr,
      std::free);
  if (!plain) return name;
  const std::string_view whole(plain.get());
  int depth = 0;
  for (std::size_t i = whole.rfind(')') + 1; i-- > 0;) {
    depth += static_cast<int>(whole[i] == ')') - static_cast<int>(whole[i] == '(');
    if (depth == 0) return std::string(whole.substr(0, i));
  }
  return std::string(whole);
}

}  // namespace

SymbolTable::SymbolTable(const std::string& path) {
  // Opening a device can act on it.
  if (struct stat status{}; ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  file_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(file_ ? elf_begin(*file_, ELF_C_READ, nullptr) : nullptr,
                                                elf_end);
  std::size_t headers = 0;
  if (!elf || elf_getphdrnum(elf.get(), &headers) != 0) return;
  for (int i = 0; std::cmp_less(i, headers); ++i) {
    if (GElf_Phdr header; gelf_getphdr(elf.get(), i, &header) != nullptr && header.p_type == PT_LOAD)
      segments_.push_back({header.p_offset, header.p_filesz, header.p_vaddr});
  }
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr table;
    GElf_Shdr names;
    if (gelf_getshdr(section, &table) == nullptr ||
        (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        gelf_getshdr(elf_getscn(elf.get(), table.sh_link), &names) == nullptr)
      continue;
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
        symbols_.push_back({symbol.st_value, symbol.st_size, names.sh_offset + symbol.st_name});
    }
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::address);
}

std::string SymbolTable::NameAt(std::uint64_t file_offset) const {
  const auto segment = std::ranges::find_if(
      segments_, [&](const Segment& one) { return file_offset - one.offset < one.size; });
  if (segment == segments_.end()) return {};
  const std::uint64_t address = file_offset - segment->offset + segment->address;
  auto symbol = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (symbol == symbols_.begin()) return {};
  --symbol;
  if (address - symbol->address >= symbol->size) return {};
  std::array<char, 1024> name{};
  return ::pread(*file_, name.data(), name.size() - 1, static_cast<off_t>(symbol->name)) > 0
             ? Demangled(name.data())
             : "";
}

AddressSpaces::Process& AddressSpaces::Of(int pid) {
  const auto [entry, added] = processes_.try_emplace(pid);
  if (!added) return entry->second;
  HostFs fs("/");
  entry->second.name = fs.Text(fmt::format("proc/{}/comm", pid));
  // "55d0c3a00000-55d0c3a21000 r-xp 00002000 fd:01 1312 /usr/bin/python3"
  const std::string maps = fs.Text(fmt::format("proc/{}/maps", pid));
  for (const std::string_view line : Split(maps, '\n')) {
    const std::vector<std::string_view> cells = Words(line);
    if (cells.size() < 6 || !cells[1].contains('x')) continue;
    entry->second.mappings[ParseHex(Before(cells[0], "-")).value_or(0)] = {
        ParseHex(After(cells[0], "-")).value_or(0), ParseHex(cells[2]).value_or(0),
        std::string(cells[5].begin(), line.end())};
  }
  return entry->second;
}

void AddressSpaces::Map(int pid, std::uint64_t start, std::uint64_t length, std::uint64_t offset,
                        const std::string& path) {
  std::map<std::uint64_t, Mapping>& mappings = Of(pid).mappings;
  mappings.erase(mappings.lower_bound(start), mappings.lower_bound(std::max(start, start + length)));
  mappings[start] = {start + length, offset, path};
}

void AddressSpaces::Fork(int parent, int child) {
  if (parent != child && processes_.contains(parent)) processes_[child] = processes_[parent];
}

std::string AddressSpaces::FrameAt(int pid, std::uint64_t address) {
  constexpr std::size_t kMostFiles = 400;
  const std::map<std::uint64_t, Mapping>& mappings = Of(pid).mappings;
  const auto after = mappings.upper_bound(address);
  if (after == mappings.begin()) return "[unknown]";
  const auto& [start, mapping] = *std::prev(after);
  if (address >= mapping.end) return "[unknown]";
  if (by_path_.size() > kMostFiles * kMostFiles) by_path_.clear();
  const auto [known, added] = by_path_.try_emplace({pid, mapping.path});
  // A container's files are under its own root, which goes when the process does.
  for (const std::string& path : {fmt::format("/proc/{}/root{}", pid, mapping.path), mapping.path}) {
    struct stat status{};
    if (!added || known->second != nullptr || ::stat(path.c_str(), &status) != 0) continue;
    const std::pair<std::uint64_t, std::uint64_t> file(status.st_dev, status.st_ino);
    if (tables_.size() < kMostFiles || tables_.contains(file))
      known->second = &tables_.try_emplace(file, path).first->second;
  }
  std::string name = known->second == nullptr ? "" : known->second->NameAt(address - start + mapping.offset);
  if (!name.empty()) return name;
  return mapping.path.starts_with('[') ? mapping.path : fmt::format("[{}]", FileName(mapping.path));
}

}  // namespace walkdown::inline profile
