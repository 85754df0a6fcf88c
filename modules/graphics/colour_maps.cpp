// Lightness runs one way through each of these, or from the middle outwards in coolwarm. They are samples of the maps
// of van der Walt and Smith (viridis to plasma), Nuñez et al. (cividis), Brewer (water, her YlGnBu) and Moreland
// (coolwarm). Plume is magma reversed, and begins with the colour of clear water.
#include "colour_maps.hpp"

#include <algorithm>
#include <vector>

namespace sim::graphics {
namespace {

constexpr std::pair<const char*, ColourMap> maps[] = {
    {"plume", {0xe9f2f8, 0xfde9a9, 0xfec488, 0xfc9b6b, 0xef5d5e, 0xc43c75, 0x8c2981, 0x55137d, 0x221150}},
    {"viridis", {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}},
    {"magma", {0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779, 0xe75263, 0xfc8961, 0xfec488, 0xfcfdbf}},
    {"inferno", {0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4}},
    {"plasma", {0x0d0887, 0x4c02a1, 0x7e03a8, 0xaa2395, 0xcc4778, 0xe66c5c, 0xf89540, 0xfdc527, 0xf0f921}},
    {"cividis", {0x00224e, 0x1a386f, 0x434e6c, 0x61656f, 0x7d7c78, 0x9b9476, 0xbcae6c, 0xdec958, 0xfee838}},
    {"water", {0xffffd9, 0xedf8b1, 0xc7e9b4, 0x7fcdbb, 0x41b6c4, 0x1d91c0, 0x225ea8, 0x253494, 0x081d58}},
    {"coolwarm", {0x3b4cc0, 0x6282ea, 0x8db0fe, 0xb9d0f9, 0xdddcdc, 0xf5c4ac, 0xf4987a, 0xdd5f4b, 0xb40426}},
    {"grey", {0xffffff, 0xdbdbdb, 0xb9b9b9, 0x979797, 0x777777, 0x585858, 0x3b3b3b, 0x202020, 0x000000}},
};

} // namespace

std::span<const std::string> colour_map_names() {
    static const std::vector<std::string> names = [] {
        std::vector<std::string> all{"auto"};
        for (const auto& map : maps) all.emplace_back(map.first);
        return all;
    }();
    return names;
}

const ColourMap& colour_map(const std::string& name, bool has_clean_water) {
    const std::string_view own = name != "auto" ? std::string_view(name) : (has_clean_water ? "plume" : "viridis");
    return std::ranges::find(maps, own, &std::pair<const char*, ColourMap>::first)->second;
}

} // namespace sim::graphics
