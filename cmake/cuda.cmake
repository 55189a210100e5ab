# The CUDA back end, or the stand-in that refuses the device.
if(NOT SPARSIGHT_CUDA)
    target_sources(sparsight PRIVATE src/cuda/absent/absent.c)
    return()
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)

sparsight_sources(launchers src/cuda)
file(GLOB kernels CONFIGURE_DEPENDS src/cuda/kernels/*.cu)
add_library(sparsight_cuda OBJECT ${launchers} ${kernels})
target_include_directories(sparsight_cuda PRIVATE include src)
target_link_libraries(sparsight_cuda PRIVATE PkgConfig::JANSSON CUDA::toolkit)
set_target_properties(sparsight_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
# As on the CPU, multiply-adds are fused only where the code says so.
target_compile_options(sparsight_cuda PRIVATE
                       "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-lineinfo;$<$<BOOL:${SPARSIGHT_WERROR}>:-Werror=all-warnings>>")
target_sources(sparsight PRIVATE $<TARGET_OBJECTS:sparsight_cuda>)
target_link_libraries(sparsight PRIVATE CUDA::cudart_static stdc++)
