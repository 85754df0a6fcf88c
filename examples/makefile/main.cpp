// A tide runs past a pier. This program works out the flow, and sim carries a spill in it. g++ builds this file.
#include "kernels.hpp"

#include <sim/sim.hpp>

#include <cmath>
#include <iostream>
#include <numbers>

namespace {

constexpr int nx = 120, ny = 40;
constexpr double cell_size = 5; // as channel.toml has them

bool is_pier(int i, int j) { return i >= 56 && i < 64 && j >= 16 && j < 24; }

template <class Real> class Flow {
public:
    sim::DeviceArray<Real> u{(nx + 1) * ny}, v{nx * (ny + 1)};

    void solve(Real mean_velocity) {
        const Corners<Real> corners{psi_.data(), held_.data(), nx, ny, psi_.on_gpu()};
        relax(corners, mean_velocity * Real(ny * cell_size), 150);
        differentiate(corners, Real(cell_size), u.data(), v.data());
    }

private:
    static std::vector<Real> held() {
        std::vector<Real> shares;
        for (int j = 0; j <= ny; ++j)
            for (int i = 0; i <= nx; ++i) {
                const bool on_pier = is_pier(i, j) || is_pier(i - 1, j) || is_pier(i, j - 1) || is_pier(i - 1, j - 1);
                shares.push_back(i % nx == 0 || j % ny == 0 ? Real(j) / ny : (on_pier ? Real(0.5) : -1));
            }
        return shares;
    }

    sim::DeviceArray<Real> psi_{(nx + 1) * (ny + 1)}, held_{held()};
};

} // namespace

int main() try {
    std::vector<float> wet;
    for (int j = 0; j < ny; ++j)
        for (int i = 0; i < nx; ++i) wet.push_back(is_pier(i, j) ? 0 : 1);
    sim::Simulation simulation({.config = "channel.toml", .fields = {{"wet", wet}}});
    simulation.open_output(true);

    Flow<double> flow;
    constexpr double interval = 30, period = 3600;
    while (simulation.time() < simulation.end_time()) {
        flow.solve(0.3 * std::sin(2 * std::numbers::pi * (simulation.time() + interval / 2) / period));
        simulation.feed("u", flow.u);
        simulation.feed("v", flow.v);
        simulation.advance_to(simulation.time() + interval);
    }

    const sim::Budget spill = simulation.budget("spill");
    std::cout << "On the " << simulation.overview().device << ": " << spill.sources << " kg spilt, " << spill.outflow
              << " kg gone, " << spill.mass << " kg left. Wrote channel.h5\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
