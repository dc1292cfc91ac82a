find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/fakes/|/libfuzzer.cc")
add_executable(walkdown_tests ${sources})
target_include_directories(walkdown_tests PRIVATE .)
target_compile_definitions(walkdown_tests PRIVATE WALKDOWN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves triples their build time and gains nothing.
target_compile_options(walkdown_tests PRIVATE -O0)
target_link_libraries(walkdown_tests PRIVATE walkdown_cli GTest::gmock_main ${RAPIDCHECK} nlohmann_json::nlohmann_json LibArchive::LibArchive)
# The tests of a folder are compiled together, so no two of them may give one name to different things.
set_target_properties(walkdown_tests PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
target_precompile_headers(walkdown_tests PRIVATE <algorithm> <array> <chrono> <expected> <functional> <map> <memory> <optional>
  <set> <span> <string> <string_view> <unordered_map> <vector> <fmt/format.h> <gmock/gmock.h> <nlohmann/json.hpp>)
gtest_discover_tests(walkdown_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
