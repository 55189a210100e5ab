# What `cmake --install` gives: the headers, both libraries, the command, a CMake package and a pkg-config file.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# One object in which all but the public names are local, so that none can clash with a program's own.
set(sealed ${PROJECT_BINARY_DIR}/sealed/libsparsight.a)
add_custom_command(OUTPUT ${sealed} DEPENDS sparsight VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E make_directory sealed
                   COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:sparsight> -o sealed/sparsight.o
                   COMMAND ${CMAKE_OBJCOPY} --localize-hidden sealed/sparsight.o
                   COMMAND ${CMAKE_AR} rcs ${sealed} sealed/sparsight.o)
add_custom_target(sparsight_sealed ALL DEPENDS ${sealed})

set(requires jansson)
set(libraries pthread m)
if(NOT SPARSIGHT_RUNTIME_ONLY)
    list(APPEND requires ${format_libraries})
    list(APPEND libraries ${CMAKE_DL_LIBS})
    install(TARGETS sparsight_cli)
endif()
if(SPARSIGHT_CUDA)
    set(folders " -L${CUDAToolkit_LIBRARY_DIR}")
    list(APPEND libraries cudart_static stdc++ rt ${CMAKE_DL_LIBS})
endif()
list(JOIN requires " " requires)
list(JOIN libraries " -l" libraries)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/sparsight)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/sparsight.pc.in sparsight.pc @ONLY)
write_basic_package_version_file(sparsight-config-version.cmake COMPATIBILITY SameMinorVersion)

install(DIRECTORY include/sparsight TYPE INCLUDE)
install(TARGETS sparsight_shared EXPORT sparsight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT sparsight NAMESPACE sparsight:: FILE sparsight-config.cmake DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/sparsight-config-version.cmake DESTINATION ${package})
install(FILES ${sealed} TYPE LIB)
install(FILES ${PROJECT_BINARY_DIR}/sparsight.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
