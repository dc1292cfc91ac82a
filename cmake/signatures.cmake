# Compiles the tables of messages into the formats layer, as text.
foreach(speaker job host)
  file(GLOB signature_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/formats/${speaker}/signatures/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signature_files})
  set(${speaker}_rows "")
  foreach(file ${signature_files})
    file(READ ${file} rows)
    string(APPEND ${speaker}_rows "${rows}")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/signature_rows.cc @ONLY CONTENT [[
#include "formats/job/signature.h"
std::string_view walkdown::formats::BuiltInSignatureRows() { return R"yaml(@job_rows@)yaml"; }
std::string_view walkdown::formats::HostSignatureRows() { return R"yaml(@host_rows@)yaml"; }
]])
target_sources(walkdown_formats PRIVATE ${PROJECT_BINARY_DIR}/signature_rows.cc)
set_source_files_properties(${PROJECT_BINARY_DIR}/signature_rows.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
