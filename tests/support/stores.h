#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/disk.h"
#include "live/stores.h"
#include "support/files.h"

namespace walkdown {

// Fresh stores for each test: the embedded ones, or those that the file in WALKDOWN_TEST_STORES configures.
// tests/integration/test_cluster.py gives it PostgreSQL, VictoriaMetrics or Prometheus, and SeaweedFS.
class StoreContract : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string name = "t" + RandomName(8);
    if (const char* const file = std::getenv("WALKDOWN_TEST_STORES")) {
      config_ = ReadServerConfig(file, ReadWholeFile).value();
      config_.cluster.value().name = name;
      config_.cold.s3.url += "/" + name;
    }
    config_.data = std::filesystem::temp_directory_path() / ("walkdown-" + name);
    config_.store.fsync = false;
    if (!config_.cluster) config_.cold.folder = config_.data + "/cold";
    ASSERT_TRUE(MakeFolder(config_.data));
    Reopen();
  }
  void TearDown() override {
    stores_.reset();
    Remove(config_.data);
  }

  void Reopen() {
    const auto opened = stores_.emplace(config_).Open(config_, [this] { return now_; });
    ASSERT_TRUE(opened) << ToString(opened.error());
  }
  // As another server would.
  void Attach(auto& store, const std::string& name) {
    const Result<void> opened =
        config_.cluster ? store.Connect({config_.cluster->postgres, config_.cluster->name + "_" + name})
                        : store.Open(config_.data + "/" + name + ".db", false);
    ASSERT_TRUE(opened) << ToString(opened.error());
  }

  StateStore& state() { return stores_->state; }
  RecordStore& records() { return stores_->records; }
  ColdStore& cold() { return stores_->cold.value(); }

  // A remote store takes only what is recent.
  Time now_ = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  ServerConfig config_;
  std::optional<Stores> stores_;
};

}  // namespace walkdown
