# What `cmake --install` puts under the prefix. tools/bundle adds the libraries to it.
include(GNUInstallDirs)

install(TARGETS walkdown)

# The binary writes these from the definitions that give `--help`.
function(walkdown_manual format path)
  set(written ${PROJECT_BINARY_DIR}/manual/${format})
  add_custom_command(
    TARGET walkdown POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/manual
    COMMAND walkdown reference --format ${format} > ${written})
  cmake_path(GET path PARENT_PATH folder)
  cmake_path(GET path FILENAME name)
  install(FILES ${written} DESTINATION ${folder} RENAME ${name})
endfunction()

walkdown_manual(man ${CMAKE_INSTALL_MANDIR}/man1/walkdown.1)
walkdown_manual(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions/walkdown)
walkdown_manual(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions/_walkdown)
walkdown_manual(fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/walkdown.fish)

install(FILES deploy/systemd/walkdown-agent.service deploy/systemd/walkdown-server.service DESTINATION lib/systemd/system)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME walkdown.conf)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY deploy/ DESTINATION ${CMAKE_INSTALL_DATADIR}/walkdown USE_SOURCE_PERMISSIONS REGEX "/(debian|rpm|source|Containerfile|rules_test.yml)$" EXCLUDE)
