# The compiler settings of every target.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

foreach(language CXX CUDA)
  set(CMAKE_${language}_STANDARD 20)
  set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Contraction is off so that every strategy gives the same bits; the code says fma() where it wants one. Without
# traps, selections vectorise. There is no fast-math, which would remove the tests for NaN.
set(SIM_HOST_OPTIONS -ffp-contract=off -fno-trapping-math -fno-math-errno -fno-semantic-interposition)
set(host_options ${SIM_HOST_OPTIONS} -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
set(SIM_DEVICE_OPTIONS -fmad=false)
if(SIM_WERROR)
  list(APPEND host_options -Werror)
  list(APPEND SIM_DEVICE_OPTIONS -Werror=all-warnings)
endif()
list(JOIN host_options "," through_nvcc)
add_compile_options(
  "$<$<CONFIG:>:-O3;-DNDEBUG>" # within a project that names no build type
  "$<$<COMPILE_LANGUAGE:CXX>:${host_options}>"
  "$<$<COMPILE_LANGUAGE:CUDA>:${SIM_DEVICE_OPTIONS};-Xcompiler=${through_nvcc}>")

set(SIM_LIGHT_OPTIMISATION "$<$<CONFIG:Release>:-O1>") # for code that is not in the way of the steps

set(SIM_PLAIN_ERRORS "${PROJECT_SOURCE_DIR}/cmake/plain-errors")
list(PREPEND CMAKE_CUDA_COMPILER_LAUNCHER "${SIM_PLAIN_ERRORS}")

# Adds files that hold code for both devices: as CUDA with separable compilation, or else as plain C++.
function(sim_add_kernel_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(SIM_HAS_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
    set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  else()
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  endif()
endfunction()

# Compiles the C++ files of each folder as one unit. Most of a file's time goes to the libraries' templates, which the
# files then share. So a name must be unique within its folder, even in an unnamed namespace.
function(sim_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SIM_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

# Precompiles the libraries' headers that most units include, and any others that are named. That saves a third of the
# time of each unit.
function(sim_precompile_libraries target)
  if(NOT SIM_UNITY)
    return()
  endif()
  foreach(header algorithm chrono cmath deque filesystem fstream functional future map memory numeric optional ranges
          set span string vector fmt/format.h fmt/ranges.h ${ARGN})
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

# Unites files of kernels, which CMake cannot do by itself before version 3.31. nvcc spends ten seconds on
# the headers of each unit.
function(sim_add_united_kernel_sources target name)
  if(NOT SIM_UNITY)
    sim_add_kernel_sources(${target} ${ARGN})
    return()
  endif()
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"" OUTPUT_VARIABLE lines)
  list(JOIN lines "\n" text)
  set(unit "${CMAKE_CURRENT_BINARY_DIR}/Unity/unity_${name}.cu")
  file(CONFIGURE OUTPUT "${unit}" CONTENT "${text}\n" @ONLY)
  sim_add_kernel_sources(${target} "${unit}")
endfunction()
