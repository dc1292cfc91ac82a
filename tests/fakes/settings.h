// What a fake vendor library answers. The file that FAKE_GPUS names has a line "KEY VALUE" for each setting,
// or "GPU.KEY VALUE" for one GPU's, and is read again when it changes.
#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace walkdown::fake {

inline double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double Setting(int gpu, std::string_view key, double otherwise = 0) {
  static std::mutex mutex;
  static std::map<std::string, std::map<int, double>, std::less<>> settings;
  static double looked = 0;
  static std::pair<ino_t, long> version;
  const std::scoped_lock lock(mutex);
  if (const double now = Now(); now - looked > 0.02) {
    looked = now;
    const char* const path = std::getenv("FAKE_GPUS");  // NOLINT(concurrency-mt-unsafe)
    struct stat status{};
    if (path != nullptr && ::stat(path, &status) == 0 &&
        version != std::pair(status.st_ino, status.st_mtim.tv_nsec)) {
      version = {status.st_ino, status.st_mtim.tv_nsec};
      settings.clear();
      std::ifstream file(path);
      std::string name;
      for (double value = 0; file >> name >> value;) {
        const std::size_t dot = name.find('.');
        settings[name.substr(dot + 1)][dot == std::string::npos ? -1 : std::stoi(name)] = value;
      }
    }
  }
  const auto found = settings.find(key);
  if (found == settings.end()) return otherwise;
  const auto own = found->second.contains(gpu) ? found->second.find(gpu) : found->second.find(-1);
  return own == found->second.end() ? otherwise : own->second;
}

}  // namespace walkdown::fake
