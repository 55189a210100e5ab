# Compiles src/kernels/isa once for each instruction set. src/kernels/dispatch.c chooses among them at run time.
sparsight_sources(kernel_sources src/kernels/isa)

function(sparsight_kernels isa)
    add_library(kernels_${isa} OBJECT ${kernel_sources})
    target_include_directories(kernels_${isa} PRIVATE include src)
    target_compile_definitions(kernels_${isa} PRIVATE SPS_VEC_HEADER="kernels/isa/vec_${isa}.h")
    target_compile_options(kernels_${isa} PRIVATE ${ARGN})
    target_sources(sparsight PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

sparsight_kernels(plain)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    sparsight_kernels(avx2 -mavx2 -mfma -mbmi)
    sparsight_kernels(avx512 -mavx512f -mavx2 -mfma -mbmi)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    sparsight_kernels(neon)
endif()
