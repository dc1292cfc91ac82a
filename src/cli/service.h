#pragma once

#include <csignal>
#include <optional>

#include "cli/console.h"
#include "server/server.h"

// What the commands that run until they are stopped have in common.
namespace walkdown::inline cli {

// Holds SIGHUP, SIGINT and SIGTERM back from every thread that starts after it, for Wait to take.
class Signals {
 public:
  Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals();

  // Empty when none came in time.
  std::optional<int> Wait(Duration patience) const;

 private:
  sigset_t held_{};
  sigset_t before_{};
};

// Dated lines on standard error.
Log LogTo(const Console& console, Clock now);

// On standard error, or with `json` as one line on standard output.
void Announce(std::string_view command, const std::string& url,
              const std::vector<std::pair<std::string_view, std::optional<ListenAddress>>>& others, bool json,
              const Console& console, const Log& log);
void Announce(const ServerAddresses& addresses, bool json, const Console& console, const Log& log);

// Loading the libraries maps some 15 MiB of their files, most of which a service never uses again. The kernel
// maps a page again when it is next needed.
void ReleaseStartUpPages();

}  // namespace walkdown::inline cli
