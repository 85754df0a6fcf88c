# Every file in a folder here is a module. It is an OBJECT library, since an archive would drop their registrations.
file(GLOB sources CONFIGURE_DEPENDS */*.cu */*.cpp)
list(FILTER sources EXCLUDE REGEX "/graphics/[^/]*$")
add_library(sim_modules OBJECT)
sim_add_modules(sim_modules ${sources})

if(SIM_GRAPHICS AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/graphics")
  add_subdirectory(graphics)
endif()
