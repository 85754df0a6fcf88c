#pragma once

#include "core/runtime/coefficients.hpp"

#include <future>

namespace sim {

enum class SorptionStep : unsigned char;

/// Runs the stages of the species that have an isotherm. Outside those stages, the state holds their concentrations in
/// equilibrium, and their storage volumes are those of the fluid alone.
class Sorption {
public:
    /// Starts compiling its kernel.
    Sorption(const Coefficients& coefficients, const State& state);
    static std::size_t bytes(const Discretisation& equations, const Layout& layout);

    /// Waits for the kernel. It must not be called first while a CUDA graph is recorded.
    void load();
    void run(SorptionStep step, const Pass& pass);

    /// Returns the sorbed mass per volume of fluid, if the species has an isotherm. It lasts until the next call.
    std::optional<Store> sorbed(int species) const;
    /// Returns the sorbed mass of a species over all ranks, in units of the reference volume.
    double mass(int species) const;
    /// Returns the largest value of one of the expressions of `Isotherms::Sorbing`, over all ranks.
    double largest(int expression, int species, Clock when) const;

private:
    const Coefficients& coefficients_;
    const Isotherms& isotherms_;
    Subdomain& subdomain_;
    const State& state_;
    std::shared_future<std::shared_ptr<Program>> program_;
    Kernel kernel_;
    std::vector<OwnedStore> excess_; ///< the first is scratch between the steps
    const Store* volumes_ = nullptr; ///< their arrays `sorbing_volume`, as a table on the device
};

} // namespace sim
