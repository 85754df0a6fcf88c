// The part of `Discretisation` for the layers of an ocean or an atmosphere.
#include "core/equations/discretisation.hpp"

#include <algorithm>

namespace sim {

void Discretisation::add_vertical_mixing() {
    for (int n = 0; n < (layers.diffuses_on_levels ? 4 : 2); ++n)
        layers.scratch[n] = coefficients.keep(model.grid.full_shape());
    int shared = -1;
    for (std::size_t s = 0; s < species.size(); ++s) {
        if (!model.species[s].mobile) continue;
        SpeciesArrays& own = species[s];
        const Symbol conductance =
            medium.term(metrics_.area_over_distance(2)) * medium.face_conductivity(model.species[s], 2);
        const auto has_a_condition = [](const auto& faces) {
            return faces[2][0].side.condition > BoundaryKind::open || faces[2][1].side.condition > BoundaryKind::open;
        };
        if (conductance.is(0) && std::ranges::none_of(own.wall_fluxes, has_a_condition)) continue;
        layers.mixes = true;
        for (const auto& faces : own.wall_fluxes)
            for (const WallFluxArrays& face : faces[2])
                for (const int array : {face.side.value, face.side.exchange, face.deposition, face.outward})
                    layers.conditions_change |=
                        array >= 0 && coefficients.arrays()[array].refresh == CoefficientTable::Refresh::each_step;
        if (!conductance.depends(formula::changing)) {
            own.vertical_conductance = coefficients.store(conductance.id(), conductance.shape(), true);
            continue;
        }
        if (shared < 0) shared = coefficients.keep(model.grid.full_shape());
        own.vertical_conductance = shared;
        own.changing_conductance = coefficients.expression(conductance.id(), true);
    }
}

// The heights are stored for the faces above the highest cells too, which lie in the halo.
void Discretisation::add_level_diffusion() {
    const Symbol heights = medium.term(model.flow->heights.now).at(2, Stagger::lower);
    layers.heights = coefficients.store(heights.id(), model.grid.full_shape(), true);
    layers.thickness = store(medium.length(2));
    for (std::size_t s = 0; s < species.size(); ++s)
        for (int axis = 0; model.species[s].mobile && axis < 2; ++axis)
            species[s].conductance[axis] = store_product(metrics_.area_over_distance(axis),
                                                         medium.conductivity_per_height(model.species[s], axis));
}

} // namespace sim
