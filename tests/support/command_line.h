#pragma once

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "cli/command_line.h"
#include "report/json_values.h"
#include "support/files.h"

// Runs commands in this process, on files in a folder of their own.
namespace walkdown {

namespace fs = std::filesystem;
class CommandLine : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = (fs::temp_directory_path() / "walkdown-test-XXXXXX").string();
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { fs::remove_all(folder_); }

  std::string Save(const std::string& path, const std::string& content) const {
    fs::create_directories((fs::path(folder_) / path).parent_path());
    std::ofstream(fs::path(folder_) / path, std::ios::binary) << content;
    return folder_ + "/" + path;
  }
  void Save(const Files& files) const {
    for (const auto& [path, content] : files) Save(path, content);
  }

  int Run(const std::vector<std::string>& arguments, bool terminal = false) {
    std::ostringstream out;
    std::ostringstream err;
    Time now = At("2026-06-01T00:00:00Z");
    const ExitStatus status =
        RunCommandLine(arguments, {out, err, terminal, terminal, true, [&] { return now += 1s; }});
    out_ = out.str();
    err_ = err.str();
    return static_cast<int>(status);
  }

  std::string Load(const std::string& path) const {
    std::ostringstream text;
    text << std::ifstream(fs::path(folder_) / path, std::ios::binary).rdbuf();
    return text.str();
  }

  Json RunJson(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    Run(arguments);
    EXPECT_EQ(err_, "");
    return Json::parse(out_);
  }

  std::string folder_;
  std::string out_;
  std::string err_;
};

}  // namespace walkdown
