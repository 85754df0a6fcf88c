# find_package(sim) gives the library sim::sim, the program sim::program, the function sim_add_module, and in
# sim_FORTRAN the file that a Fortran target adds to its sources.
include("${CMAKE_CURRENT_LIST_DIR}/sim-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SimAddModule.cmake")
get_filename_component(sim_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set_property(GLOBAL PROPERTY SIM_MODULE_PROGRAM "${sim_PREFIX}/bin/sim-module")
set(sim_FORTRAN "${sim_PREFIX}/include/sim/sim.f90")
