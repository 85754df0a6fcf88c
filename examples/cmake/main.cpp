// Carries a wave once around a ring under two modules, side by side in one process. Run it beside koren.so.
#include <sim/sim.hpp>

#include <cmath>
#include <iostream>

constexpr const char* ring = R"toml(
grid.x = { range = [0, 1], cells = 100 }
time = { duration = 1, courant = 0.4 }
boundary.all = "periodic"
advection.velocity = [1]
species.c.initial = "sin(2 * pi * x)"
run.plugins = ["koren.so"]
)toml";

int main() try {
    std::vector<sim::Simulation> runs;
    for (const char* module : {"mc", "koren"})
        runs.push_back(sim::Simulation::from_text(ring, {{"advection.module", module}}));
    const std::vector<double> start = runs[0].read("c");

    for (sim::Simulation& run : runs) {
        run.advance_to(run.end_time());
        const std::vector<double> end = run.read("c");
        double error = 0;
        for (std::size_t n = 0; n < end.size(); ++n)
            error += std::abs(end[n] - start[n]) / static_cast<double>(end.size());
        std::cout << run.overview().methods << ": the mean error is " << error << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
