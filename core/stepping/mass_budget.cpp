#include "core/stepping/mass_budget.hpp"

namespace sim {

MassBudget::MassBudget(const Workspace& workspace, TimeIntegrator& integrator)
    : workspace_(workspace), integrator_(integrator) {
    for (const Totals& totals : workspace.ranges.initial) initial_masses.push_back(totals.mass());
}

std::vector<Totals> MassBudget::measure() {
    std::vector<Totals> all;
    for (int s = 0; s < workspace_.state.species(); ++s) all.push_back(integrator_.checked_totals(s));
    return all;
}

std::vector<Budget> MassBudget::budgets(std::span<const Totals> measured) const {
    const double unit = workspace_.model.metrics->reference_volume();
    const std::vector<double> sums = workspace_.sums.totals(), by_package = workspace_.sums.by_package();
    const std::vector<std::string>& packages = workspace_.model.packages;
    std::vector<Budget> all;
    for (std::size_t s = 0; s < measured.size(); ++s) {
        const Species& species = workspace_.model.species[s];
        const auto term = [&](Term which) { return unit * sums[s * term_count + which]; };
        all.push_back({species.name, species.mass_units, unit * initial_masses[s], unit * measured[s].mass(),
                       term(term_inflow), term(term_outflow), term(term_sources), term(term_reaction),
                       term(term_divergence), term(term_upwelling), term(term_sinking)});
        for (std::size_t n = 0; n < packages.size(); ++n)
            all.back().packages.emplace_back(packages[n], unit * by_package[s * packages.size() + n]);
    }
    return all;
}

} // namespace sim
