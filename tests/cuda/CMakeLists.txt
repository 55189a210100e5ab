# The CUDA back end with its kernels compiled as C. Linked before the library, it takes the place of the stand-in.
sparsight_sources(sources emulator ${PROJECT_SOURCE_DIR}/src/cuda)
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cuda/kernels/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE C COMPILE_OPTIONS -xc)
add_library(emulated_cuda OBJECT ${sources} ${kernels})
target_include_directories(emulated_cuda PUBLIC emulator ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_cuda PUBLIC sparsight PkgConfig::JANSSON)

add_executable(sparsight_emulated)
target_link_libraries(sparsight_emulated PRIVATE emulated_cuda sparsight_commands)
set_target_properties(sparsight_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(test_backend test_backend.c)
target_link_libraries(test_backend PRIVATE emulated_cuda test_support)
add_test(NAME cuda COMMAND test_backend)
