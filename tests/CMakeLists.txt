# runtime/ is cmocka and needs only the runtime, so it also runs cross-built. command/ drives the built command.
# python/ tests the package, and ocnn/ whatever needs PyTorch.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

sparsight_sources(support support)
add_library(test_support OBJECT ${support})
target_include_directories(test_support PUBLIC . ../src)
target_link_libraries(test_support PUBLIC sparsight PkgConfig::CMOCKA PkgConfig::JANSSON Threads::Threads m)

sparsight_sources(programs runtime)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

if(NOT SPARSIGHT_RUNTIME_ONLY)
    add_subdirectory(cuda)

    set(wrapped malloc calloc realloc reallocarray posix_memalign strdup open_memstream fopen)
    list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
    add_executable(sparsight_starved tools/starve.c)
    target_link_libraries(sparsight_starved PRIVATE sparsight_commands ${wrapped})

    add_executable(run_graph tools/run_graph.c)
    target_link_libraries(run_graph PRIVATE sparsight)
    set_target_properties(run_graph sparsight_starved PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

    set(SPARSIGHT_PYTHON python3 CACHE FILEPATH "A Python with tests/requirements.txt installed")
    # In two parts, for two cores.
    set(slower "test_precision or test_onnx or test_dialects or test_octrees or test_plots or test_cuda or test_faults or test_builtin")
    set(pytest -m pytest -q -p no:cacheprovider)
    add_test(NAME command_slower COMMAND ${SPARSIGHT_PYTHON} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/command -k ${slower}
             --basetemp written/slower)
    add_test(NAME command_others COMMAND ${SPARSIGHT_PYTHON} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/command -k "not (${slower})"
             --basetemp written/others)
    set_tests_properties(command_slower command_others PROPERTIES ENVIRONMENT "SPARSIGHT_BUILD=${PROJECT_BINARY_DIR}")

    # The files that those write are the seeds for fuzzing.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/written)
    if(SPARSIGHT_SANITIZE)
        add_executable(mutate fuzz/mutate.c fuzz/fuzz.c)
        target_link_libraries(mutate PRIVATE sparsight)
        set_target_properties(mutate PROPERTIES RUNTIME_OUTPUT_DIRECTORY mutations)
        add_test(NAME mutations COMMAND ${SPARSIGHT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run.py mutations written --mutations 500)
        set_tests_properties(mutations PROPERTIES DEPENDS "command_slower;command_others")
    endif()

    set(environment "SPARSIGHT_BUILD=${PROJECT_BINARY_DIR}" "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
    set(SPARSIGHT_OCNN_PYTHON python3 CACHE FILEPATH "A Python with what scripts/ocnn.sh installs")
    if(SPARSIGHT_SANITIZE)
        # Python loads the library, so ASan must come before it, and C++'s runtime with ASan. That one goes by its name,
        # so that Python finds its own, which PyTorch needs.
        execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                        OUTPUT_STRIP_TRAILING_WHITESPACE)
        list(APPEND environment "LD_PRELOAD=${asan} libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0)
        list(APPEND pytest -k "not test_training and not test_ray") # they add no C, and take minutes under ASan
    endif()
    add_test(NAME python COMMAND ${SPARSIGHT_PYTHON} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python)
    add_test(NAME ocnn COMMAND ${SPARSIGHT_OCNN_PYTHON} ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/ocnn)
    set_tests_properties(python ocnn PROPERTIES ENVIRONMENT "${environment}")
endif()
