cmake_minimum_required(VERSION 3.18)
file(STRINGS include/sparsight/status.h version REGEX "define SPS_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(sparsight VERSION ${version} LANGUAGES C)

option(SPARSIGHT_RUNTIME_ONLY "Leave out file formats, importers and the command, and so their dependencies" OFF)
option(SPARSIGHT_BUILTIN "Put the built-in detector, whose weights are not for commercial use, into the command" ON)
option(SPARSIGHT_PYTHON_PACKAGE "Build the Python package, into python/ of the build folder" OFF)
option(SPARSIGHT_CUDA "Build the CUDA back end" OFF)
option(SPARSIGHT_TESTS "Build the tests" OFF)
option(SPARSIGHT_WERROR "Treat warnings as errors" OFF)
option(SPARSIGHT_SANITIZE "Build with ASan and UBSan" OFF)
# Machine code for each family, and PTX for later ones. 8.7 is Jetson Orin.
set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 87-real 89-real 90 CACHE STRING "Compute capabilities to build for")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.14)

include(cmake/flags.cmake)

# The C files of some folders.
function(sparsight_sources result)
    list(TRANSFORM ARGN APPEND /*.c)
    file(GLOB files CONFIGURE_DEPENDS ${ARGN})
    set(${result} ${files} PARENT_SCOPE)
endfunction()

sparsight_sources(runtime src/base src/tensor src/kernels src/geometry src/geometry/octree src/ops src/ops/drivers
                  src/ops/grids src/ops/octree src/ops/voxels src/graph src/points src/task src/task/calibration src/task/shapes src/task/simulation)
add_library(sparsight STATIC ${runtime})
add_library(sparsight::sparsight ALIAS sparsight)
target_include_directories(sparsight PUBLIC include PRIVATE src)
target_link_libraries(sparsight PRIVATE PkgConfig::JANSSON Threads::Threads m)
include(cmake/kernels.cmake)
include(cmake/cuda.cmake)

if(NOT SPARSIGHT_RUNTIME_ONLY)
    set(format_libraries yaml-0.1 libzip liblzf libzstd liblz4 libdeflate sqlite3 libprotobuf-c)
    pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET ${format_libraries})
    sparsight_sources(formats src/io src/io/formats src/io/octree src/io/recordings src/io/results src/io/writers
                      src/import src/import/detectors src/import/onnx)
    target_sources(sparsight PRIVATE ${formats})
    target_link_libraries(sparsight PRIVATE PkgConfig::FORMATS ${CMAKE_DL_LIBS})

    include(cmake/protobuf.cmake)

    add_subdirectory(cli)

    add_executable(fuzz EXCLUDE_FROM_ALL tests/fuzz/fuzz.c)
    target_link_libraries(fuzz PRIVATE sparsight -fsanitize=fuzzer)

    add_executable(bench_read EXCLUDE_FROM_ALL bench/read.c)
    target_link_libraries(bench_read PRIVATE sparsight)
endif()

add_library(sparsight_shared SHARED $<TARGET_OBJECTS:sparsight>)
set_target_properties(sparsight_shared PROPERTIES OUTPUT_NAME sparsight EXPORT_NAME sparsight)
# Its threads outlive a call, so it is never unloaded.
target_link_libraries(sparsight_shared PRIVATE sparsight -Wl,-z,nodelete)
if(NOT SKBUILD AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set_target_properties(sparsight_shared PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    include(cmake/install.cmake)
endif()

if(SPARSIGHT_PYTHON_PACKAGE AND NOT SPARSIGHT_RUNTIME_ONLY)
    add_subdirectory(python)
endif()

if(SPARSIGHT_TESTS)
    enable_testing()
    add_subdirectory(examples)
    add_subdirectory(tests)
endif()
