find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Modules that only the tests use. They are built outside the library, as a user's would be.
file(GLOB test_modules CONFIGURE_DEPENDS modules/*.cu)
add_library(sim_test_modules OBJECT)
sim_add_modules(sim_test_modules ${test_modules})

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
if(SIM_HAS_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS */gpu/*.cpp)
endif()
add_executable(sim_tests ${sources} ${gpu_sources}
  $<TARGET_OBJECTS:sim_core> $<TARGET_OBJECTS:sim_setup> $<TARGET_OBJECTS:sim_modules>
  $<TARGET_OBJECTS:sim_test_modules>)
sim_unite_by_folder(sim_tests ${sources} ${gpu_sources})
sim_precompile_libraries(sim_tests gmock/gmock.h)
target_link_libraries(sim_tests PRIVATE sim_module_api sim_core_libraries GTest::gmock_main rapidcheck)
target_compile_options(sim_tests PRIVATE -O0) # the work is in the core, and this shortens the build
if(SIM_HAS_CUDA)
  target_sources(sim_tests PRIVATE $<TARGET_OBJECTS:sim_textures>)
  set_target_properties(sim_tests PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endif()

# The tests that draw many models at random are long, so they start early.
set(drawn "Properties.*:Defaults.*")
set(discovery WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(sim_tests ${discovery} TEST_FILTER "-${drawn}")
gtest_discover_tests(sim_tests ${discovery} TEST_FILTER "${drawn}" PROPERTIES COST 100)

# The system's Python has the packages that ./dev installs; another may be first on PATH.
find_program(SIM_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS test_*.py */test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name "${script}" NAME_WE)
  add_test(NAME "python.${name}" COMMAND "${SIM_TEST_PYTHON}" -m pytest -q -rs -p no:cacheprovider "${script}")
  set(environment "SIM=$<TARGET_FILE:sim>" SIM_CUDA=${SIM_HAS_CUDA} SIM_MPI=${SIM_HAS_MPI} PYTHONDONTWRITEBYTECODE=1
    "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
  set_tests_properties("python.${name}" PROPERTIES ENVIRONMENT "${environment}" COST 100)
endforeach()
