# Bundles web/ with esbuild, and compiles the result into the report layer.
find_program(NPM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${web}/src/*)

add_custom_command(
  OUTPUT ${web}/node_modules/.package-lock.json
  COMMAND ${NPM} ci --no-audit --no-fund --ignore-scripts --loglevel=error
  DEPENDS ${web}/package-lock.json
  WORKING_DIRECTORY ${web}
  COMMENT "Installing the packages of web/")

add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/web_assets.cc
  COMMAND node build.mjs ${PROJECT_BINARY_DIR}/web_assets.cc
  DEPENDS ${web}/build.mjs ${web}/tsconfig.json ${web_sources} ${web}/node_modules/.package-lock.json
  WORKING_DIRECTORY ${web}
  COMMENT "Bundling web/")

add_custom_target(web DEPENDS ${PROJECT_BINARY_DIR}/web_assets.cc)
add_dependencies(walkdown_report web)
target_sources(walkdown_report PRIVATE ${PROJECT_BINARY_DIR}/web_assets.cc)
set_source_files_properties(${PROJECT_BINARY_DIR}/web_assets.cc PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
