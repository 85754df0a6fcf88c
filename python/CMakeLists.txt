find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

Python_add_library(sim_python MODULE WITH_SOABI bindings.cpp)
target_link_libraries(sim_python PRIVATE libsim pybind11::headers)
target_compile_options(sim_python PRIVATE ${SIM_LIGHT_OPTIMISATION})
set(package "${PROJECT_BINARY_DIR}/python/sim")
set_target_properties(sim_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}" CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/lib")

# With build/python on PYTHONPATH, the package works without being installed.
file(GLOB sources CONFIGURE_DEPENDS sim/*.*)
file(MAKE_DIRECTORY "${package}")
foreach(source IN LISTS sources ITEMS "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
endforeach()

# A wheel has the whole installed tree inside the package.
if(SKBUILD)
  install(TARGETS sim_python LIBRARY DESTINATION .)
endif()
