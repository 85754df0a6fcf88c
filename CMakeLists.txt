cmake_minimum_required(VERSION 3.22)
project(sim VERSION 0.1.0 DESCRIPTION "Advection, diffusion and reaction on GPUs and CPUs" LANGUAGES C CXX)

option(SIM_CUDA "Use the CUDA toolkit where there is one" ON)
option(SIM_GRAPHICS "Build the window and the pictures where their libraries are installed" ON)
option(SIM_MPI "Let the program share a run among ranks where MPI is installed" ON)
option(SIM_PYTHON "Build the Python package" OFF)
option(SIM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SIM_INSTALL "Define what is installed and packaged" ${PROJECT_IS_TOP_LEVEL})
option(SIM_UNITY "Compile each folder as one unit, which takes a third of the time" ON)
option(SIM_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Cuda.cmake)
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

add_subdirectory(textures)
add_subdirectory(core)
add_subdirectory(modules)

# The core names no module. They meet here, and a module registers itself when the library is loaded.
add_library(libsim SHARED $<TARGET_OBJECTS:sim_core> $<TARGET_OBJECTS:sim_setup> $<TARGET_OBJECTS:sim_modules>)
add_library(sim::sim ALIAS libsim)
target_include_directories(libsim PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(libsim PRIVATE sim_core_libraries)
set_target_properties(libsim PROPERTIES OUTPUT_NAME sim EXPORT_NAME sim SOVERSION ${PROJECT_VERSION_MAJOR})
if(SKBUILD) # a wheel cannot hold links, and nothing outside it links with this library
  set_property(TARGET libsim PROPERTY SOVERSION)
endif()
set(exports "${PROJECT_SOURCE_DIR}/cmake/exports.map")
target_link_options(libsim PRIVATE "$<HOST_LINK:LINKER:--no-undefined,LINKER:--version-script=${exports}>")
set_target_properties(libsim PROPERTIES LINK_DEPENDS "${exports}")
if(SIM_HAS_CUDA)
  target_sources(libsim PRIVATE $<TARGET_OBJECTS:sim_textures>)
  set_target_properties(libsim PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endif()

set(sim_FORTRAN "${PROJECT_SOURCE_DIR}/include/sim/sim.f90" CACHE INTERNAL "For a Fortran target to add to its sources")

add_subdirectory(app)
include(cmake/Plugins.cmake)
if(SIM_PYTHON)
  add_subdirectory(python)
endif()

if(SIM_INSTALL)
  include(cmake/Install.cmake)
endif()

if(SIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
