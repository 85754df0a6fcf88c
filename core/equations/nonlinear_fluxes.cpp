#include "core/equations/nonlinear_fluxes.hpp"

#include "core/formula/addends.hpp"
#include "core/formula/derivative.hpp"

namespace sim {

using formula::Op;

namespace {

// Unlike min() and max() of a formula, these take one instruction.
Symbol lesser(Symbol a, Symbol b) { return (a < b).select(a, b); }
Symbol greater(Symbol a, Symbol b) { return (a > b).select(a, b); }

} // namespace

bool NonlinearFluxes::lets_through(Edge edge) const {
    const Boundary& side = edge.of(of_);
    return !side.is_closed() && side.kind != Boundary::Kind::flux;
}

Symbol NonlinearFluxes::area(int axis, std::optional<Edge> edge) const {
    if (edge) return differences_.area(axis, edge->end) * medium_.pores(of_);
    return differences_.area(axis, 0) * medium_.face_pores(of_, axis);
}

Symbol NonlinearFluxes::on(Symbol value, int axis, std::optional<Edge> edge, Differences::Given given) {
    return edge ? differences_.on_edge(value, *edge, given) : differences_.on_face(value, axis, given);
}

// The cells have the slopes of the monotonised central limiter. Beyond an edge lies what its condition lets in.
NonlinearFluxes::Meeting NonlinearFluxes::meeting(int axis, std::optional<Edge> edge, bool with_slopes) {
    const auto velocity = [=, this](Symbol c) {
        return on(medium_.term(of_.nonlinear.drift[axis]), axis, edge, std::pair(number_, c));
    };
    if (edge) {
        const Boundary& side = edge->of(of_);
        const Symbol outer = side.kind == Boundary::Kind::gradient ? differences_.on_edge(c_, *edge)
                                                                   : differences_.condition_on(side.value, *edge);
        return edge->end == 0 ? Meeting{outer, c_, velocity} : Meeting{c_, outer, velocity};
    }
    const Symbol zero = c_.of(0), step = c_ - c_.shifted(axis, -2);
    const auto step_at = [&](int end) {
        return differences_.on_either(axis, end, step, [&](Edge /*edge*/) { return zero; });
    };
    const Symbol behind = step_at(0), ahead = step_at(1);
    const Symbol half_slope = with_slopes
                                  ? lesser(greater(0.25 * (behind + ahead), lesser(greater(behind, ahead), zero)),
                                           greater(lesser(behind, ahead), zero))
                                  : zero;
    return {(c_ + half_slope).shifted(axis, -2), c_ - half_slope, velocity};
}

// Godunov's flux is the least between the two values if they ascend, and else the greatest. Their mean stands for all
// that lies between, which is enough to open a fan.
Symbol NonlinearFluxes::drift_flux(int axis, std::optional<Edge> edge, bool upwinds) {
    if (!of_.nonlinear.drift[axis] || (edge && !lets_through(*edge))) return c_.of(0);
    const auto [below, above, velocity] = meeting(axis, edge, upwinds);
    const Symbol mean = 0.5 * (below + above), speed = velocity(mean), middle = speed * mean;
    if (!upwinds) return middle;
    if (speed.id() == velocity(below).id()) return speed * (speed > 0).select(below, above);
    const auto flux = [&](Symbol c) { return velocity(c) * c; };
    Symbol most = greater(greater(flux(below), flux(above)), middle),
           least = lesser(lesser(flux(below), flux(above)), middle);
    if (edge) { // a jump stays there, so its extreme is sought more closely, at the vertices of parabolas
        const Symbol low = lesser(below, above), high = greater(below, above);
        Symbol c = mean;
        for (const double share : {0.5, 0.1}) {
            const Symbol h = share * (high - low), around = lesser(greater(c, low + h), high - h);
            const Symbol bend = flux(around + h) - 2 * flux(around) + flux(around - h);
            c = (bend.apply(Op::abs) > 0)
                    .select(lesser(greater(around - 0.5 * h * (flux(around + h) - flux(around - h)) / bend, low), high),
                            c);
            most = greater(flux(c), most);
            least = lesser(flux(c), least);
        }
    }
    return (above < below).select(most, least);
}

Symbol NonlinearFluxes::drifting_rate() {
    return summed_over_faces([&](int axis, std::optional<Edge> edge) {
        if (!of_.nonlinear.drift[axis] || edge) return c_.of(0);
        const auto [below, above, velocity] = meeting(axis, edge, true);
        return velocity(0.5 * (below + above)).apply(Op::abs);
    });
}

Symbol NonlinearFluxes::diffusivity_at(Symbol value, Edge edge) {
    return greater(
        on(medium_.term(of_.nonlinear.diffusivity[edge.axis][edge.axis]), edge.axis, edge, std::pair(number_, value)),
        c_.of(0));
}

// The species take their mean, so that a front can advance into cells where the diffusivity is zero. What varies in
// space takes the harmonic mean, as in linear diffusion.
Symbol NonlinearFluxes::diffusivity(int axis, std::optional<Edge> edge) {
    const Symbol given = medium_.term(of_.nonlinear.diffusivity[axis][axis]), zero = c_.of(0);
    if (given.is(0) || (edge && !lets_through(*edge))) return zero;
    if (edge) {
        const Symbol outer = differences_.on_edge(c_, *edge);
        return diffusivity_at(edge->of(of_).kind == Boundary::Kind::gradient ? outer : 0.5 * (c_ + outer), *edge);
    }
    const Symbol below = differences_.on_face(given, axis, {}, -2), above = differences_.on_face(given, axis, {}, 0);
    if (below.id() == above.id()) return greater(below, zero);
    const Symbol length = differences_.length(axis), earlier = length.shifted(axis, -2);
    return (lesser(below, above) > 0)
        .select((earlier + length) * below * above / (earlier * above + length * below), zero);
}

Symbol NonlinearFluxes::diffusive_flux(int axis, std::optional<Edge> edge) {
    const Symbol along = diffusivity(axis, edge);
    if (edge && edge->of(of_).kind == Boundary::Kind::transfer && !along.is(0)) {
        // The film and the half cell are resistances in series.
        const Boundary& side = edge->of(of_);
        const Symbol value = differences_.condition_on(side.value, *edge);
        const Symbol film = differences_.condition_on(side.transfer, *edge) / medium_.term(model_.porosity);
        const auto resistance = [&](Symbol on_the_edge) {
            return 0.5 * differences_.length(axis) / diffusivity_at(0.5 * (c_ + on_the_edge), *edge);
        };
        const Symbol first = resistance(value),
                     estimate = (first < infinity).select(value + (c_ - value) / (1 + film * first), value);
        return (1 - 2 * edge->end) * (value - c_) / (1 / film + resistance(estimate));
    }
    if (edge)
        if (const Formula& entering = of_.nonlinear.entering[edge->against_land ? 1 : 0][axis][edge->end])
            return (1 - 2 * edge->end) * differences_.condition_on(entering, *edge) /
                   (medium_.term(model_.porosity) *
                    (entering.has_units && !of_.units_in_air.empty() ? medium_.density() : c_.of(1)));
    if (edge) return -along * differences_.slope_at(c_, *edge);
    Symbol flux = -along * differences_.slope(c_, axis);
    for (int other = 0; other < model_.grid.dimensions(); ++other)
        if (other != axis)
            flux = flux -
                   on(medium_.term(of_.nonlinear.diffusivity[axis][other]) * c_.apply(formula::derivative_along(other)),
                      axis, {});
    return flux;
}

Symbol NonlinearFluxes::written_flux(int axis, std::optional<Edge> edge) {
    Symbol flux = c_.of(0);
    if (!of_.nonlinear.rate || (edge && !lets_through(*edge))) return flux;
    for (const auto [factor, value] : addends_round_derivatives(model_.graph, of_.nonlinear.rate.id)) {
        const formula::Node node = model_.graph[value];
        if (node.op != Op::laplacian && node.op != formula::derivative_along(axis)) continue;
        const Symbol inner = medium_.term(node.operands[0]);
        flux =
            flux - medium_.term(factor) *
                       on(node.op == Op::laplacian ? inner.apply(formula::derivative_along(axis)) : inner, axis, edge);
    }
    // A rate is per mass that a cell holds, sorbed or not.
    const Symbol retardation = medium_.capacity(of_) / medium_.pores(of_);
    if (medium_.capacity(of_).id() == medium_.pores(of_).id()) return flux;
    return flux * (edge ? retardation : 0.5 * (retardation + retardation.shifted(axis, -2)));
}

NonlinearFluxes::Change NonlinearFluxes::change_with(bool upwinds) {
    const auto flux = [&](int axis, std::optional<Edge> edge) {
        return area(axis, edge) *
               (drift_flux(axis, edge, upwinds) + diffusive_flux(axis, edge) + written_flux(axis, edge));
    };
    const Symbol zero = c_.of(0);
    Symbol gained = zero, entered = zero, other = zero;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis) {
        const auto at_an_edge = [&](Edge edge) { return flux(axis, edge); };
        const auto net = [&](Symbol open) {
            return differences_.on_either(axis, 0, open, at_an_edge) -
                   differences_.on_either(axis, 1, open, at_an_edge);
        };
        gained = gained + net(shared(axis, flux(axis, {})));
        entered = entered + net(zero);
    }
    if (of_.nonlinear.rate)
        for (const auto [factor, value] : addends_round_derivatives(model_.graph, of_.nonlinear.rate.id))
            if (!model_.graph[value].is_a_derivative())
                other = other + medium_.term(factor) * differences_.centred(medium_.term(value));
    return {gained * (1 / mass()) + other, entered, other * mass()};
}

Symbol NonlinearFluxes::summed_over_faces(const std::function<Symbol(int, std::optional<Edge>)>& across) {
    Symbol sum = c_.of(0);
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
        for (const int end : {0, 1})
            sum = sum + differences_.on_either(axis, end, shared(axis, area(axis, {}) * across(axis, {})),
                                               [&](Edge edge) { return area(axis, edge) * across(axis, edge); });
    return sum * (1 / mass());
}

// The fastest wave may belong to a value between the two, as it does for the flux of Buckley and Leverett.
Symbol NonlinearFluxes::crossing_rate() {
    const int stand_in = static_cast<int>(model_.species.size());
    const Symbol unknown = differences_.species(stand_in);
    return summed_over_faces([&](int axis, std::optional<Edge> edge) {
        Symbol fastest = c_.of(0);
        if (!of_.nonlinear.drift[axis] || (edge && !lets_through(*edge))) return fastest;
        const auto [below, above, velocity] = meeting(axis, edge, false);
        const formula::Id flux = (velocity(unknown) * unknown).id();
        formula::Derivatives slopes = formula::derivatives(model_.graph, {&flux, 1})[0];
        const formula::Id wave = slopes.try_emplace(stand_in, fastest.id()).first->second;
        for (const Symbol c : {below, 0.5 * (below + above), above}) {
            const auto is_whole = [](const formula::Node& node) {
                return (node.dependence & formula::on_species) == 0;
            };
            const Symbol speed =
                medium_
                    .term(model_.graph.rebuild(wave, is_whole,
                                               [&](formula::Id id) { return id == unknown.id() ? c.id() : id; }))
                    .apply(Op::abs);
            fastest = greater((speed < infinity).select(speed, 0), greater(fastest, velocity(c).apply(Op::abs)));
        }
        return fastest;
    });
}

Symbol NonlinearFluxes::exchange_rate() {
    return summed_over_faces([&](int axis, std::optional<Edge> edge) {
        if (!edge) return diffusivity(axis, edge) * (1 / differences_.distance(axis));
        return edge->of(of_).is_fixed() ? diffusivity(axis, edge) * (2 / differences_.length(axis)) : c_.of(0);
    });
}

std::pair<Symbol, Symbol> NonlinearFluxes::range_of_diffusivities() {
    const auto entry = [&](int row, int column) {
        return differences_.centred(medium_.term(of_.nonlinear.diffusivity[row][column]));
    };
    Symbol least = entry(0, 0), most = least;
    for (int axis = 0; axis < model_.grid.dimensions(); ++axis)
        for (int other = 0; other < axis; ++other) {
            const Symbol a = entry(axis, axis), b = entry(other, other), across = entry(axis, other);
            least = least.apply(
                Op::min, across.is(0) ? a : (a + b) / 2 - (power((a - b) / 2, 2) + power(across, 2)).apply(Op::sqrt));
            most = most.apply(Op::max, a);
        }
    return {least, most};
}

} // namespace sim
