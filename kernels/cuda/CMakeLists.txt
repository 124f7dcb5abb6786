# The module is built where nvcc, cuBLAS and cuDNN 9 are found.
find_package(CUDAToolkit 12 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NOT (CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY))
  message(STATUS "No module for --device cuda: it needs the CUDA toolkit and cuDNN 9")
  return()
endif()

# The tests compile the same sources for the processor.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
add_library(cuda_sources INTERFACE)
target_sources(cuda_sources INTERFACE ${sources})
target_include_directories(cuda_sources SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                                                         ${CUDNN_INCLUDE_DIR})
if(DIFFBOUND_SANITIZE)
  return()
endif()

# Later cards compile the last one's PTX when they first run.
set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs to compile for")
if(NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "No module for --device cuda: nvcc does not work with this C++ compiler")
  return()
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
add_compile_options(--extended-lambda --ftz=true
                    -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
if(DIFFBOUND_WERROR)
  add_compile_options(--Werror=all-warnings -Xcompiler=-Werror)
endif()

add_module(cuda APART)
target_link_libraries(diffbound-cuda PRIVATE cuda_sources CUDA::cublas ${CUDNN_LIBRARY})
# A process may hold another CUDA runtime, such as PyTorch's. The cache tells builds apart by the id.
target_link_options(diffbound-cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--build-id=sha1)
# CMake takes the toolkit's folder for a system one, which the loader may not know.
set_target_properties(diffbound-cuda PROPERTIES INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
