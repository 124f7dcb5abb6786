include(GNUInstallDirs)

# add_module(NAME SOURCE...) makes the target diffbound-NAME, which base/module.h loads. It is built
# with the program, and installed as the component NAME. One that is slow to compile is APART: only
# a build of everything makes it.
function(add_module name)
  cmake_parse_arguments(module APART "" "" ${ARGN})
  add_library(diffbound-${name} MODULE ${module_UNPARSED_ARGUMENTS})
  set_target_properties(diffbound-${name} PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON
                        BUILD_WITH_INSTALL_RPATH ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(diffbound-${name} PRIVATE LINKER:--no-undefined)
  if(NOT module_APART)
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
                                             CALL add_dependencies diffbound diffbound-${name})")
  endif()
  set(folder ${CMAKE_INSTALL_LIBDIR}/diffbound)
  if(SKBUILD)
    set(folder diffbound)
  endif()
  install(TARGETS diffbound-${name} DESTINATION ${folder} COMPONENT ${name})
endfunction()
