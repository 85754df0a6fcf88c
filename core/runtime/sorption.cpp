#include "core/runtime/sorption.hpp"

#include "core/equations/generated_code.hpp"
#include "core/scheme/sorption.hpp"

namespace sim {
namespace {

unsigned open_faces(const Species::Sides& sides, const std::vector<int>& axes_of_flow) {
    unsigned bits = 0;
    for (unsigned face = 0; face < 6; ++face) {
        const Boundary& side = sides[face / 2][face % 2];
        const bool has_flow = std::ranges::count(axes_of_flow, static_cast<int>(face / 2)) > 0;
        if (side.is_fixed() || (has_flow && !side.is_closed() && side.kind != Boundary::Kind::periodic))
            bits |= 1U << face;
    }
    return bits;
}

} // namespace

Sorption::Sorption(const Coefficients& coefficients, const State& state)
    : coefficients_(coefficients), isotherms_(coefficients.equations.isotherms), subdomain_(coefficients.subdomain),
      state_(state) {
    if (isotherms_.all.empty()) return;
    program_ =
        std::async(std::launch::async, [&device = subdomain_.device,
                                        code = sorption_code(coefficients.equations, subdomain_.device.is_gpu())] {
            return device.compile(code);
        });
    std::vector<Store> volumes;
    for (const Isotherms::Sorbing& each : isotherms_.all) {
        excess_.push_back(subdomain_.allocate(coefficients.equations.model.value_bytes()));
        volumes.push_back(coefficients.array(each.sorbing_volume));
    }
    volumes_ = subdomain_.keep(volumes);
}

std::size_t Sorption::bytes(const Discretisation& equations, const Layout& layout) {
    return equations.isotherms.all.size() * layout.bytes(layout.full_shape(), equations.model.value_bytes());
}

void Sorption::load() {
    if (kernel_.cpu == nullptr && kernel_.gpu == nullptr && program_.valid())
        kernel_ = program_.get()->kernel("sim_sorb");
}

void Sorption::run(SorptionStep step, const Pass& pass) {
    load();
    const Discretisation& equations = coefficients_.equations;
    const Layout& layout = subdomain_.layout;
    const bool transports = step <= SorptionStep::after_transport;
    Cell depth{};
    for (int axis = 0; axis < layout.domain.dimensions; ++axis) depth = depth.with(axis, 1);
    for (int n = 0; n < std::ssize(isotherms_.all); ++n) {
        const Isotherms::Sorbing& own = isotherms_.all[n];
        if (!transports && !own.reacts) continue;
        if (step == SorptionStep::before_transport) state_.fill_halo(own.species, depth);
        const Species& species = equations.model.species[own.species];
        const SorptionPass arguments{pass,
                                     step,
                                     n,
                                     state_.present(own.species),
                                     coefficients_.array(own.sorbing_volume),
                                     coefficients_.array(own.dissolved_share),
                                     excess_[n].store,
                                     open_faces(species.sides, equations.sweep_axes),
                                     open_faces(species.against_land, equations.sweep_axes)};
        subdomain_.device.launch(kernel_, &arguments, layout.domain.box());
        if (step == SorptionStep::after_transport)
            subdomain_.operations.set(arguments.sorbing_volume, subdomain_.padded(), 0);
    }
    const auto& part = layout.domain.part;
    if (step == SorptionStep::before_transport)
        subdomain_.fill_halos(volumes_, static_cast<int>(isotherms_.all.size()),
                              layout.halo.with(part.axis, std::max(layout.halo[part.axis], part.margin)),
                              layout.full_shape());
    for (std::size_t n = 0; transports && n < isotherms_.all.size(); ++n) {
        const SpeciesArrays& own = equations.species[isotherms_.all[n].species];
        for (const int array : std::set{own.volume.rest, own.inverse_volume.rest, own.earlier_volume.rest})
            coefficients_.refill_one(array, pass.clock);
    }
}

std::optional<Store> Sorption::sorbed(int species) const {
    const Isotherms::Sorbing* own = isotherms_.of(species);
    if (own == nullptr) return {};
    coefficients_.fill(own->sorbed, excess_[0].store, subdomain_.layout.domain.box(),
                       coefficients_.clock.at(coefficients_.equations.model.timing.start));
    return excess_[0].store;
}

double Sorption::mass(int species) const {
    const std::optional<Store> values = sorbed(species);
    return values ? coefficients_.totals(*values, species, subdomain_.layout.domain.whole()).mass() : 0;
}

double Sorption::largest(int expression, int species, Clock when) const {
    const Box own = subdomain_.layout.domain.box();
    coefficients_.fill(expression, excess_[0].store, own, when);
    return subdomain_.communicator.max(
        subdomain_.operations.largest(excess_[0].store, coefficients_.geometry(species), own, false));
}

} // namespace sim
