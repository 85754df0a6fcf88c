# A program and a plug-in, built against an installed sim or, with -DSIM_REPOSITORY=URL, against one that CMake fetches.
cmake_minimum_required(VERSION 3.22)
project(limiters LANGUAGES CXX)

if(SIM_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(sim GIT_REPOSITORY "${SIM_REPOSITORY}" GIT_TAG HEAD)
  FetchContent_MakeAvailable(sim)
else()
  find_package(sim 0.1 REQUIRED)
endif()

sim_add_module(koren koren.cu)

add_executable(limiters main.cpp)
target_compile_features(limiters PRIVATE cxx_std_20)
target_link_libraries(limiters PRIVATE sim::sim)
