# Finds the CUDA toolkit, on PATH or not, and sets SIM_HAS_CUDA.

set(SIM_HAS_CUDA OFF)
set(oldest_cuda 12.8) # the first whose runtime loads a CUBIN by itself

if(SIM_CUDA)
  if(DEFINED ENV{CUDACXX})
    set(SIM_NVCC "$ENV{CUDACXX}" CACHE FILEPATH "The CUDA compiler")
  endif()
  file(GLOB versioned_toolkits /usr/local/cuda-*/bin)
  list(SORT versioned_toolkits COMPARE NATURAL ORDER DESCENDING)
  find_program(SIM_NVCC nvcc
    HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda/bin ${versioned_toolkits} /opt/cuda/bin
    PATH_SUFFIXES bin
    DOC "The CUDA compiler")
  if(SIM_NVCC)
    execute_process(COMMAND "${SIM_NVCC}" --version OUTPUT_VARIABLE nvcc_banner)
    string(REGEX MATCH "release ([0-9.]+)" nvcc_banner "${nvcc_banner}")
    if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL oldest_cuda)
      set(SIM_HAS_CUDA ON)
    else()
      message(WARNING "${SIM_NVCC} is older than CUDA ${oldest_cuda}, and is not used")
    endif()
  endif()
endif()

if(NOT SIM_HAS_CUDA)
  message(NOTICE "sim: building for the CPU alone")
  return()
endif()

message(NOTICE "sim: building for GPU and CPU, with ${SIM_NVCC}")
if(NOT DEFINED CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${SIM_NVCC}")
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code serves every later GPU of its major version. Only a newer one compiles the PTX when it starts, which is
  # slow, and which a driver older than the toolkit refuses.
  set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90-real 100-real 120-real
    CACHE STRING "The GPUs that the modules' own kernels are built for")
endif()
enable_language(CUDA)

if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION) # CMake before 3.25.2 does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

find_package(CUDAToolkit REQUIRED)
