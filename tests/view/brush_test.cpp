#include "core/config/read_config.hpp"
#include "core/io/netcdf.hpp"
#include "core/view/brush.hpp"
#include "tests/support/run.hpp"

#include <netcdf.h>

namespace sim::test {
namespace {

SIM_ON_EVERY_BACKEND(Brush);

/// Writes a still sea of 8 × 6 columns, a tenth of a degree apart, with levels at 1, 5, 12 and 30 m and a bed at 40 m.
std::filesystem::path write_still_sea() {
    const std::filesystem::path path = scratch() / "still_sea.nc";
    netcdf::File file = netcdf::File::create(path);
    std::vector<int> dimensions;
    const auto add = [&](const char* name, std::span<const int> over, const char* meaning, const char* units,
                         const Values& values) {
        netcdf::Variable variable{file.id()};
        netcdf::check(nc_def_var(file.id(), name, NC_DOUBLE, static_cast<int>(over.size()), over.data(), &variable.id));
        variable.set("standard_name", meaning);
        variable.set("units", units);
        netcdf::check(nc_put_var_double(file.id(), variable.id, values.data()));
    };
    const auto add_axis = [&](const char* name, const char* units, const Values& values) {
        netcdf::check(nc_def_dim(file.id(), name, values.size(), &dimensions.emplace_back()));
        add(name, {&dimensions.back(), 1}, name, units, values);
    };
    add_axis("depth", "m", {1, 5, 12, 30});
    add_axis("latitude", "degrees_north", {60, 60.1, 60.2, 60.3, 60.4, 60.5});
    add_axis("longitude", "degrees_east", {4, 4.1, 4.2, 4.3, 4.4, 4.5, 4.6, 4.7});
    add("u", dimensions, "eastward_sea_water_velocity", "m/s", Values(192));
    add("v", dimensions, "northward_sea_water_velocity", "m/s", Values(192));
    add("bed", std::span(dimensions).last(2), "sea_floor_depth_below_geoid", "m", Values(48, 40));
    file.close();
    return path;
}

TEST_P(Brush, FindsThePlaceAndTheDepthInAFlowModel) {
    const std::filesystem::path config = write_config(
        fmt::format("flow.file = '{}'\ntime.duration = 10\nspecies.c = {{}}\n", write_still_sea().string()));
    std::string why_not;
    Engine engine(read_config(options_for(config, {fmt::format("run.strategy={}", GetParam().strategy)})), {},
                  GetParam().device == std::string_view("gpu") ? open_gpu(why_not) : open_cpu(1));
    const auto placed = [&](graphics::Place at) {
        return on_the_grid(engine, {.at = at, .concentration = 3, .level = graphics::Level::depth});
    };
    EXPECT_FALSE(placed({5.2, 60.2, 11}));

    const std::optional<graphics::Dab> dab = placed({4.52, 60.19, 11});
    if (!dab) FAIL() << "the dab missed the grid";
    const double mass = release(engine.workspace(), *dab);

    // The level at 12 m stands for the water from 8.5 to 21 m, and is the second from the bed.
    const double side = 6371e3 * 0.1 * pi / 180;
    EXPECT_NEAR(mass / (3 * 12.5 * side * side * std::cos(60.2 * pi / 180)), 1, 1e-3);
    const Totals cell =
        engine.workspace().coefficients.totals(engine.workspace().state.present(0), 0, {{5, 2, 1}, {6, 3, 2}});
    EXPECT_EQ(cell.least, 3);
    EXPECT_EQ(cell.mass(), engine.workspace().totals(0).mass());
}

} // namespace
} // namespace sim::test
