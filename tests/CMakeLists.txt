# runtime/ is cmocka and needs only the runtime, so it also runs cross-built. command/ drives the built command.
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
    set(SPARSIGHT_PYTHON python3 CACHE FILEPATH "A Python with tests/requirements.txt installed")
    add_test(NAME command COMMAND ${SPARSIGHT_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/command)
    set_tests_properties(command PROPERTIES ENVIRONMENT "SPARSIGHT_BUILD=${PROJECT_BINARY_DIR}")
endif()
