# find_package(sim) gives the library sim::sim, the program sim::program and the function sim_add_module.
include("${CMAKE_CURRENT_LIST_DIR}/sim-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SimAddModule.cmake")
get_filename_component(sim_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set_property(GLOBAL PROPERTY SIM_MODULE_PROGRAM "${sim_PREFIX}/bin/sim-module")
