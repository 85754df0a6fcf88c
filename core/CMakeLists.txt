add_library(sim_core_libraries INTERFACE)
target_link_libraries(sim_core_libraries INTERFACE
  date::date Eigen3::Eigen fmt::fmt tomlplusplus::tomlplusplus PkgConfig::hdf5 PkgConfig::netcdf
  PkgConfig::proj PkgConfig::xxhash PkgConfig::yaml nlohmann_json::nlohmann_json "${SIM_CSV}" "${SIM_UDUNITS}"
  OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})

# A folder whose name begins with "gpu" holds host code that needs the CUDA toolkit.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp device/cpu/*.cpp)
file(GLOB stage_kernels CONFIGURE_DEPENDS runtime/*.cu)
file(GLOB other_kernels CONFIGURE_DEPENDS */*.cu)
list(REMOVE_ITEM other_kernels ${stage_kernels})
file(GLOB gpu_sources CONFIGURE_DEPENDS */gpu*/*.cpp)
# These folders set a run up and steer it. They hold no loop over the cells that matters, so they are optimised less,
# which builds them a third sooner.
set(setup_folders "/core/(config|ensemble|equations|inverse|mechanisms|model|output|simulation|stepping|tools|view)/[^/]*$")
set(setup_sources ${sources})
list(FILTER setup_sources INCLUDE REGEX "${setup_folders}")
list(FILTER sources EXCLUDE REGEX "${setup_folders}")
add_library(sim_setup OBJECT ${setup_sources})
target_link_libraries(sim_setup PRIVATE sim_module_api sim_core_libraries)
target_compile_options(sim_setup PRIVATE ${SIM_LIGHT_OPTIMISATION})
# In a build that is not optimised, a pragma of fmt makes GCC's headers act as if it were, and Eigen then fails to compile.
target_compile_options(sim_setup PRIVATE "$<$<NOT:$<CONFIG:Release>>:-DFMT_GCC_PRAGMA(pragma)=>")
sim_unite_by_folder(sim_setup ${setup_sources})
sim_precompile_libraries(sim_setup)

add_library(sim_core OBJECT ${sources})
sim_add_united_kernel_sources(sim_core stage_kernels ${stage_kernels})
sim_add_united_kernel_sources(sim_core other_kernels ${other_kernels})
target_link_libraries(sim_core PRIVATE sim_module_api sim_core_libraries)
sim_unite_by_folder(sim_core ${sources} ${gpu_sources})
sim_precompile_libraries(sim_core)
# Its functions of symbols would hide those of <cmath> from the files after it.
set_source_files_properties(formula/derivative.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(sim_setup PRIVATE "SIM_VERSION=\"${PROJECT_VERSION}\"")

if(SIM_HAS_CUDA)
  target_sources(sim_core PRIVATE ${gpu_sources})
  set_source_files_properties(device/without_cuda.cpp strategies/without_cuda.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_link_libraries(sim_core_libraries INTERFACE CUDA::cudart_static)
  # Where NVRTC is looked for, here and on another machine.
  target_link_options(sim_core_libraries INTERFACE
    "$<HOST_LINK:LINKER:-rpath=${CUDAToolkit_LIBRARY_DIR}:/usr/local/cuda/lib64>")
  set(samplers "${CMAKE_CURRENT_BINARY_DIR}/samplers.fatbin")
  sim_link_time_code("${PROJECT_SOURCE_DIR}/textures/samplers.cu" "${samplers}")
  set_source_files_properties(device/gpu/compiler.cpp PROPERTIES
    OBJECT_DEPENDS "${samplers}" COMPILE_DEFINITIONS "SIM_SAMPLERS_IR=\"${samplers}\"")
endif()

# Defines a function that gives the names and the texts of some files.
function(sim_embed function)
  foreach(file IN LISTS ARGN)
    file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${file}")
    string(REGEX REPLACE "^include/" "" name "${name}")
    string(MAKE_C_IDENTIFIER "sim_text_of_${name}" symbol)
    string(APPEND embeddings "SIM_EMBED(${symbol}, \"${file}\")\n")
    string(APPEND entries "        {\"${name}\", ${symbol}()},\n")
  endforeach()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  configure_file(embedded.cpp.in "${source}" @ONLY)
  set_source_files_properties("${source}" PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(sim_core PRIVATE "${source}")
endfunction()

# The headers that a run's own kernels are compiled from.
file(GLOB headers CONFIGURE_DEPENDS
  ${SIM_KERNEL_BASE_HEADERS} formula/functions.hpp formula/slopes.hpp scheme/*.hpp scheme/*/*.hpp
  kernels/cpu/cells_abreast.hpp kernels/cpu/exponential.hpp kernels/cpu/land.hpp kernels/cpu/model_kernels.hpp
  kernels/cpu/nonlinear_kernels.hpp
  kernels/cpu/pack.hpp kernels/cpu/reacting_block.hpp kernels/cpu/same_width.hpp kernels/gpu/*.* kernels/gpu/fused/*.*
  "${PROJECT_SOURCE_DIR}/textures/samplers.hpp"
  "${PROJECT_SOURCE_DIR}/include/sim/module/point.hpp" "${PROJECT_SOURCE_DIR}/include/sim/module/reaction.hpp")
sim_embed(embedded_headers ${headers})

file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/configs/*.toml")
sim_embed(embedded_examples ${examples})
