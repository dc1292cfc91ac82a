#include "cli/service.h"

#include <fmt/format.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ostream>
#include <span>

#include "base/redact.h"
#include "base/text.h"

namespace walkdown::inline cli {

Signals::Signals() {
  sigemptyset(&held_);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&held_, number);
  pthread_sigmask(SIG_BLOCK, &held_, &before_);
  // A closed log and a file-size limit are errors to report, and no reason to die.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::ignore = std::signal(number, SIG_IGN);
  // Each connection and scrape target takes a descriptor, and the usual soft limit is 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Else each thread keeps a heap of its own at its largest.
  mallopt(M_ARENA_MAX, 2);
  // Else, once one large block has been freed, the next ones come from the heap and leave holes in it.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  // Else the pages of each request go back to the kernel, and are cleared again for the next.
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

Signals::~Signals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

std::optional<int> Signals::Wait(Duration patience) const {
  patience = std::max<Duration>(patience, 0s);
  const timespec wait{.tv_sec = patience / 1s, .tv_nsec = patience % 1s / 1ns};
  const int number = sigtimedwait(&held_, nullptr, &wait);
  return number < 0 ? std::nullopt : std::optional(number);
}

void ReleaseStartUpPages() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void*) {
        const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
          const std::uintptr_t from = (start + page - 1) / page * page;
          const std::uintptr_t to = (start + segment.p_memsz) / page * page;
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0 || from >= to) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          madvise(reinterpret_cast<void*>(from), to - from, MADV_DONTNEED);
        }
        return 0;
      },
      nullptr);
}

Log LogTo(const Console& console, Clock now) {
  return [&err = console.err, now = std::move(now),
          mutex = std::make_shared<std::mutex>()](const std::string& text) {
    const std::scoped_lock lock(*mutex);
    err << fmt::format("{} {}\n", Rfc3339(now()), Printable(Redact(text))) << std::flush;
  };
}

void Announce(const ServerAddresses& addresses, bool json, const Console& console, const Log& log) {
  Announce("serve", addresses.url,
           {{"sflow", addresses.sflow}, {"ipfix", addresses.ipfix}, {"otlp_grpc", addresses.otlp_grpc}}, json,
           console, log);
}

void Announce(std::string_view command, const std::string& url,
              const std::vector<std::pair<std::string_view, std::optional<ListenAddress>>>& others, bool json,
              const Console& console, const Log& log) {
  std::string text = "listening on " + url;
  std::string fields;
  for (const auto& [name, address] : others) {
    if (address) text += fmt::format(", {} on {}", name, ToString(*address));
    fields +=
        fmt::format(R"(, "{}": {})", name, address ? fmt::format(R"("{}")", ToString(*address)) : "null");
  }
  log(text);
  if (json)
    console.Answer(fmt::format(R"({{"schema": "walkdown.{}/1", "url": "{}"{}}})"
                               "\n",
                               command, url, fields));
}

}  // namespace walkdown::inline cli
