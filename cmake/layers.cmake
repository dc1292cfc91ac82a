# Builds every source file under src/NAME into the library walkdown_NAME.
function(walkdown_layer name)
  cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cc)
  list(TRANSFORM ARG_USES PREPEND walkdown_)
  add_library(walkdown_${name} STATIC ${sources})
  target_include_directories(walkdown_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(walkdown_${name} PUBLIC fmt::fmt ${ARG_USES} PRIVATE ${ARG_LIBRARIES})
  # Larger batches repeat fewer templates. The sanitizers keep small ones, because their compiles take more memory.
  if(NOT WALKDOWN_SANITIZERS)
    set_target_properties(walkdown_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 48)
  endif()
endfunction()
