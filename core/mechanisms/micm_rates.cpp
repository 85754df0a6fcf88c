#include "core/mechanisms/micm_rates.hpp"

#include "core/base/physical_constants.hpp"

#include <cmath>
#include <numbers>
#include <ranges>

namespace sim::micm {

using formula::Op;
using formula::Symbol;

namespace {

constexpr double molecules_per_mole = avogadro_constant * 1e-6; // in a cm³, for one mol/m³

Symbol constant_in(Surroundings& run, double number) { return {run.graph(), run.graph().constant(number)}; }

} // namespace

RateLaw::RateLaw(Item reaction, bool is_for_molecules, double order)
    : reaction_(std::move(reaction)), per_mole_(is_for_molecules ? molecules_per_mole : 1), order_(order) {}

double RateLaw::number(const std::string& key, double fallback) {
    keys.push_back(key);
    return reaction_[key].number_or(fallback);
}

double RateLaw::factor(const std::string& key, int more) {
    return number(key, 1) * std::pow(per_mole_, order_ + more - 1);
}

Mechanism::Expression RateLaw::arrhenius(const std::string& prefix, int more, double usual_reference,
                                         bool takes_a_reference) {
    const double a = factor(prefix + "A", more), b = number(prefix + "B", 0);
    const double d = takes_a_reference ? number(prefix + "D", usual_reference) : usual_reference;
    double c = number(prefix + "C", 0);
    if (const double energy = prefix.empty() ? number("Ea", 0) : 0; energy != 0) {
        if (c != 0) reaction_["Ea"].origin().fail("'Ea' and 'C' say the same, so give only one of them");
        c = -energy / boltzmann_constant;
    }
    return [=, origin = reaction_.origin()](Surroundings& run) {
        Symbol value = constant_in(run, a);
        if (c != 0) value = value * (c / run.temperature(origin)).apply(Op::exp);
        return b != 0 ? value * power(run.temperature(origin) / d, b) : value;
    };
}

Mechanism::Expression RateLaw::with_pressure() {
    return [plain = arrhenius("", 0, 300, true), e = number("E", 0), origin = reaction_.origin()](Surroundings& run) {
        return e != 0 ? plain(run) * (1 + e * run.pressure(origin)) : plain(run);
    };
}

// Troe's law is for an association. In the other two, the excited complex falls apart unless the air quenches it.
Mechanism::Expression RateLaw::falloff(std::string_view type) {
    const bool is_of_jpl = type.ends_with("JPL19"), is_troe = type == "TROE";
    const double reference = is_of_jpl ? 298 : 300;
    const int more = is_troe || is_of_jpl ? 1 : 0;
    const Mechanism::Expression low = arrhenius("k0_", more, reference, is_of_jpl),
                                high = arrhenius("kinf_", more - 1, reference, is_of_jpl),
                                activated = is_of_jpl ? arrhenius("kint_", 0, reference, true) : nullptr;
    const double broadening = number("Fc", 0.6), width = number("N", 1);
    return [=, origin = reaction_.origin()](Surroundings& run) {
        const Symbol air = run.air(origin),
                     associated = sim::falloff(low(run) * air, high(run), air.of(broadening), air.of(width));
        if (!is_troe && !is_of_jpl) return associated / air;
        return is_troe ? associated : associated + activated(run) * (1 - associated / high(run));
    };
}

Mechanism::Expression RateLaw::of_the_air(std::string_view type) {
    const Origin& origin = reaction_.origin();
    if (type == "ARRHENIUS") return with_pressure();
    if (type == "TROE" || type == "TERNARY_CHEMICAL_ACTIVATION" || type == "TERNARY_CHEMICAL_ACTIVATION_JPL19")
        return falloff(type);
    if (type == "TUNNELING" || type == "WENNBERG_TUNNELING")
        return [a = factor("A"), b = number("B", 0), c = number("C", 0), origin](Surroundings& run) {
            const Symbol kelvins = run.temperature(origin);
            return a * (c / power(kelvins, 3) - b / kelvins).apply(Op::exp);
        };
    if (type != "TAYLOR_SERIES") return nullptr;
    std::vector<double> coefficients;
    for (const Item& each : reaction_[keys.emplace_back("taylor coefficients")].parts())
        coefficients.push_back(each.number());
    return [plain = with_pressure(), coefficients, origin](Surroundings& run) {
        Symbol series = constant_in(run, coefficients.empty() ? 1 : 0);
        for (const double each : std::views::reverse(coefficients)) series = series * run.temperature(origin) + each;
        return series * plain(run);
    };
}

Mechanism::Expression RateLaw::branch(bool to_nitrate) {
    for (const char* key : {"X", "Y", "a0", "n"}) reaction_.required(key);
    const double x = factor("X"), y = number("Y", 0), a0 = number("a0", 0), heavy_atoms = number("n", 0);
    return [=, origin = reaction_.origin()](Surroundings& run) {
        const auto nitrate = [&](Symbol kelvins, Symbol molecules) {
            const Symbol low = 2e-22 * std::exp(heavy_atoms) * molecules;
            return sim::falloff(low, 0.43 * power(kelvins / 298, -8), low.of(0.41), low.of(1));
        };
        const Symbol kelvins = run.temperature(origin), here = nitrate(kelvins, molecules_per_mole * run.air(origin));
        const Symbol alkoxy = nitrate(kelvins.of(293), kelvins.of(2.45e19)) * (1 - a0) / a0;
        return x * (-y / kelvins).apply(Op::exp) * (to_nitrate ? here : alkoxy) / (here + alkoxy);
    };
}

Mechanism::Expression RateLaw::left_open(const std::string& name) {
    return [name, scale = number("scaling factor", 1), order = order_, origin = reaction_.origin()](Surroundings& run) {
        return scale * run.open_rate(name, static_cast<int>(order), origin);
    };
}

// Diffusion to the particles and collisions with them are resistances in series.
Mechanism::Expression RateLaw::on_a_surface(const std::string& name, double molar_mass, double diffusivity) {
    using std::numbers::pi;
    return [=, probability = number("reaction probability", 1), origin = reaction_.origin()](Surroundings& run) {
        const Symbol radius = run.open_rate(name + ".radius", 1, origin),
                     count = run.open_rate(name + ".number", 1, origin);
        const Symbol speed = (8 * gas_constant / (pi * molar_mass) * run.temperature(origin)).apply(Op::sqrt);
        return 4 * pi * count * radius * radius / (radius / diffusivity + 4 / (speed * probability));
    };
}

} // namespace sim::micm
