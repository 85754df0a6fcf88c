#include "core/grid/grid.hpp"

#include <gtest/gtest.h>

namespace sim::test {
namespace {

// Longitude turns sharply beside the pole and jumps at the date line, so neither may be interpolated over.
TEST(PlacesOfARow, AreThoseOfTheProjectionRoundThePoleAndAcrossTheDateLine) {
    const auto axis = [](Direction direction, double first, double size, int cells) {
        std::vector<double> edges;
        for (int edge = 0; edge <= cells; ++edge) edges.push_back(first + size * edge);
        return Axis::from_edges(direction, false, edges);
    };
    const Grid grid{{axis(Direction::east, -700e3, 500, 2000), axis(Direction::north, -60e3, 16e3, 41)},
                    Projection::defined_by("EPSG:3413")};
    double miss = 0;
    for (int y = 0; y < 41; ++y)
        for (int x = 0; const Pair& place : grid.places_of_row(y)) {
            const Pair exact = grid.projection->to_earth({grid.axis(0).centre(x++), grid.axis(1).centre(y)});
            miss = std::max({miss, std::abs(place[0] - exact[0]), std::abs(place[1] - exact[1])});
        }
    EXPECT_LT(miss, 2e-7);
}

} // namespace
} // namespace sim::test
