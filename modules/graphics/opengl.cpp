#include "opengl.hpp"

#include "colour_maps.hpp"

namespace sim::graphics {
namespace {

const Registration registration({.name = "opengl",
                                 .summary = "a window with GLFW and Dear ImGui, and pictures through EGL",
                                 .colormaps = colour_map_names(),
                                 .open_window = open_window,
                                 .open_canvas = open_canvas});

} // namespace
} // namespace sim::graphics
