pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)

# The viewer's files become the C arrays VIEWER_HTML and VIEWER_JS.
set(embedded "")
foreach(kind html js)
    set(asset ${CMAKE_CURRENT_SOURCE_DIR}/plot/viewer.${kind})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
    file(READ ${asset} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
    string(TOUPPER ${kind} name)
    string(APPEND embedded "const unsigned char VIEWER_${name}[] = {${bytes}0};\n")
endforeach()
file(CONFIGURE OUTPUT viewer.c CONTENT "${embedded}")

sparsight_sources(sources . plot selftest)
add_library(sparsight_commands OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/viewer.c)
target_include_directories(sparsight_commands PRIVATE .)
target_link_libraries(sparsight_commands PUBLIC sparsight PkgConfig::JANSSON PkgConfig::CAIRO Threads::Threads m)

add_executable(sparsight_cli)
set_target_properties(sparsight_cli PROPERTIES OUTPUT_NAME sparsight RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# scripts/laszip.sh may put LASzip there.
set_target_properties(sparsight_cli PROPERTIES BUILD_RPATH "$ORIGIN/laszip/only")
target_link_libraries(sparsight_cli PRIVATE sparsight_commands)

if(SPARSIGHT_BUILTIN)
    set(builtin ${PROJECT_SOURCE_DIR}/models/builtin.safetensors)
    set_source_files_properties(engine.c PROPERTIES COMPILE_DEFINITIONS BUILTIN_MODEL="${builtin}" OBJECT_DEPENDS ${builtin})
endif()
