file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sim ${sources})
target_link_libraries(sim PRIVATE libsim CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
