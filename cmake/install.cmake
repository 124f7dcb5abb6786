# Libraries from outside the system's folders, such as conda's, are still found once installed. A
# path of the build's own would end in an empty entry, which the loader reads as the current folder.
set_target_properties(diffbound library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                                   BUILD_WITH_INSTALL_RPATH ON)

# A wheel holds the program and the library side by side, inside the Python package.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR diffbound)
  set(CMAKE_INSTALL_LIBDIR diffbound)
  install(TARGETS diffbound library)
  install(FILES python/_diffbound_command.py DESTINATION .)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set_target_properties(library PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR})
install(TARGETS diffbound)
install(TARGETS library EXPORT diffbound INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/diffbound.h TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/diffbound)
install(EXPORT diffbound NAMESPACE diffbound:: FILE diffbound-config.cmake
        DESTINATION ${package_directory})
write_basic_package_version_file(diffbound-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/diffbound-config-version.cmake DESTINATION ${package_directory})

# Its paths start from its own folder, so `cmake --install --prefix` can put it anywhere.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/diffbound.pc.in diffbound.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/diffbound.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
