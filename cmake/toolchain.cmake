# Language level, warnings, sanitizers, and the tools that keep a two-core build short.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

# Designated initialisers leave out the fields that keep their defaults, which -Wextra would reject.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -Wno-missing-field-initializers)

set(WALKDOWN_SANITIZERS "" CACHE STRING "The value of -fsanitize, or empty")
if(WALKDOWN_SANITIZERS)
  # g++ 12 reports false uninitialised reads inside std::optional once it is instrumented, and warns
  # that TSan does not follow Asio's fences.
  add_compile_options(-fsanitize=${WALKDOWN_SANITIZERS} -fno-sanitize-recover=all -Wno-maybe-uninitialized -Wno-tsan)
  add_link_options(-fsanitize=${WALKDOWN_SANITIZERS})
endif()

# Most of a source's time goes to the templates that its neighbours use too. So no two files of a layer may
# give one name to different things, even in unnamed namespaces.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile the sources of a layer in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
