// The module's two ways to show a scene.
#pragma once

#include <sim/module/graphics.hpp>

namespace sim::graphics {

std::unique_ptr<Window> open_window(const Scene& scene, bool has_gpu);
std::unique_ptr<Canvas> open_canvas(const Scene& scene, bool has_gpu);

} // namespace sim::graphics
