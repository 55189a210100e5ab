# A project of its own, as a robot's would be. It takes an installed Sparsight, or else builds the runtime alone.
cmake_minimum_required(VERSION 3.18)
project(sparsight_examples LANGUAGES C)

if(NOT TARGET sparsight::sparsight)
    find_package(sparsight QUIET)
endif()
if(NOT TARGET sparsight::sparsight)
    set(SPARSIGHT_RUNTIME_ONLY ON)
    add_subdirectory(.. sparsight)
endif()

foreach(example detect classify)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE sparsight::sparsight)
endforeach()
