# Compiles the eBPF program with clang, and embeds the object in the collect layer.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${OBJECT} hex HEX)
  string(LENGTH "${hex}" digits)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  file(WRITE ${SOURCE} "#include <string_view>\nnamespace walkdown::inline collect {\nalignas(8) static const char kBytes[] = \"${bytes}\";\n"
                       "extern const std::string_view kBlockLatencyObject(kBytes, ${digits} / 2);\n}\n")
  return()
endif()

find_program(BPF_CLANG NAMES clang-14 clang REQUIRED)
set(program ${PROJECT_SOURCE_DIR}/src/collect/host/block_latency.bpf.c)
set(object ${PROJECT_BINARY_DIR}/block_latency.bpf.o)

# The debug information becomes BTF, by which libbpf fits the program to the running kernel.
add_custom_command(
  OUTPUT ${object}.cc
  COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -Werror -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
          -I${PROJECT_SOURCE_DIR}/src -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE} -c ${program} -o ${object}
  COMMAND ${CMAKE_COMMAND} -DOBJECT=${object} -DSOURCE=${object}.cc -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${program} ${PROJECT_SOURCE_DIR}/src/collect/host/block_latency_map.h ${CMAKE_CURRENT_LIST_FILE}
  COMMENT "Compiling the eBPF program")

target_sources(walkdown_collect PRIVATE ${object}.cc)
set_source_files_properties(${object}.cc PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
