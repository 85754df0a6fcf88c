# sim_add_module(NAME [CPU] SOURCE... [OPTIONS ...]) builds modules into the plug-in NAME.so, in the present binary
# folder. With CPU it serves the CPU alone. OPTIONS go to the compiler. The project need not enable CUDA.
function(sim_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 given "CPU" "" "OPTIONS")
  get_property(program GLOBAL PROPERTY SIM_MODULE_PROGRAM)
  set(plugin "${CMAKE_CURRENT_BINARY_DIR}/${name}.so")
  set(sources)
  foreach(source IN LISTS given_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH source)
    list(APPEND sources "${source}")
  endforeach()
  add_custom_command(
    OUTPUT "${plugin}"
    COMMAND "${program}" "$<$<BOOL:${given_CPU}>:--cpu>" --output "${plugin}" --depfile "${plugin}.d" ${sources}
            -- ${given_OPTIONS}
    DEPENDS ${sources} sim::sim
    DEPFILE "${plugin}.d"
    COMMENT "Building the plug-in ${name}.so"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${plugin}" SOURCES ${sources})
endfunction()
