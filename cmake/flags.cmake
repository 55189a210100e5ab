# Language, warning and floating-point settings for every target of the project.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions(_GNU_SOURCE)

function(add_c_options)
    add_compile_options("$<$<COMPILE_LANGUAGE:C>:${ARGN}>")
endfunction()

add_c_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
              -Wno-missing-field-initializers)
if(SPARSIGHT_WERROR)
    add_c_options(-Werror)
endif()

# Multiply-adds are fused only where the code says so: points must land in the cells that training gave them.
# The other flags change no result and let comparisons, square roots and marked sums be vectorised.
add_c_options(-ffp-contract=off -fno-trapping-math -fno-math-errno -fopenmp-simd)

if(SPARSIGHT_SANITIZE)
    set(sanitizers -fsanitize=address -fsanitize=undefined -fsanitize=float-cast-overflow -fno-sanitize-recover=all)
    add_c_options(${sanitizers} -O1 -g -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
endif()
