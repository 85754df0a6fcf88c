#pragma once

#include <array>
#include <span>
#include <string>

namespace sim::graphics {

/// Evenly spaced colours as 0xRRGGBB, which are blended.
using ColourMap = std::array<unsigned, 9>;

std::span<const std::string> colour_map_names();
const ColourMap& colour_map(const std::string& name, bool has_clean_water);

} // namespace sim::graphics
