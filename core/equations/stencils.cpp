#include "core/equations/stencils.hpp"

#include "core/formula/addends.hpp"
#include "core/formula/derivative.hpp"
#include "core/formula/scalar_factors.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {

using formula::Id;
using formula::Op;

namespace {

bool is_given(const formula::Node& node) { return (node.dependence & formula::on_species) == 0; }

/// Takes every neighbour for fluid. A formula tests that by comparing the neighbour's value with itself.
Id with_open_faces(formula::Graph& graph, Id root) {
    const auto is_a_test = [](const formula::Node& node) {
        return node.op == Op::equal && node.operands[0] == node.operands[1];
    };
    return graph.rebuild(root, is_a_test, [&](Id id) { return is_a_test(graph[id]) ? graph.constant(1) : id; });
}

} // namespace

Stencils::Stencils(const Model& model, const Medium& medium, CoefficientTable& coefficients)
    : model_(model), medium_(medium), coefficients_(coefficients) {
    for (int s = 0; s < std::ssize(model.species); ++s) {
        const std::vector<Formula> terms = model.species[s].nonlinear.all();
        if (terms.empty()) continue;
        if (species.empty()) origin = terms[0].origin;
        species.push_back(s);
        involves_the_immobile |= !model.species[s].mobile;
        if (model.species[s].nonlinear.carry_waves(model.graph)) stages = 3;
    }
    if (species.empty()) return;
    refuse_what_it_lacks();
    add_changes(/*is_inner=*/true);
    add_changes(/*is_inner=*/false);
    add_bounds();
    if (reach > max_radius) origin.reject(fmt::format("reaches {} cells far, and the limit is {}", reach, max_radius));
    code_ =
        fmt::format(R"(static constexpr int count = {}, stages = {}, reach = {}, bounds = {};
static constexpr int dimensions = {}, values_of_a_face = {};
static constexpr bool has_land = {};
SIM_POINT static constexpr int species(int n) {{ constexpr int numbers[] = {{{}}}; return numbers[n]; }}
template <int Axis, bool Inner, class Cells> SIM_POINT static void on_face(const Cells& cells, Clock clock, Real* values) {{
{}}}
template <bool Inner, class Cells, class Faces, class Changes>
SIM_POINT static void changes(const Cells& cells, const Faces& faces, Clock clock, Changes& changes) {{
{}}}
template <int Which, bool Inner, class Cells> SIM_POINT static Real bound(const Cells& cells, Clock clock) {{
{}return 0;
}}
)",
                    species.size(), stages, reach, bounds.size(), model.grid.dimensions(), values_of_a_face_,
                    model.has_land(), fmt::join(species, ", "), cases_of_faces_, cases_of_changes_, cases_of_bounds_);
}

// These conditions need the whole diffusivity in one stage.
void Stencils::refuse_split_boundaries(const Species& of) const {
    for (int face = 0; face < 4 * model_.grid.dimensions(); ++face) {
        const int axis = face / 4;
        const Formula& diffusivity = of.nonlinear.diffusivity[axis][axis];
        const Boundary& side = (face % 4 < 2 ? of.sides : of.against_land)[axis][face % 2];
        if (!diffusivity || side.kind == Boundary::Kind::flux) continue;
        if (side.into >= 0)
            diffusivity.origin.reject(
                "depends on a species, so `into` needs a `flux` or a `deposition` on its boundaries");
        if (side.kind == Boundary::Kind::transfer && !medium_.conductivity(of, axis).is(0))
            diffusivity.origin.reject("depends on a species, so a `transfer` cannot be combined with a dispersivity");
    }
}

void Stencils::refuse_what_it_lacks() const {
    constexpr std::string_view what = "depends on a species or holds a derivative of one, which";
    if (model_.has_layers()) origin.reject(fmt::format("{} the layers of [flow] do not support", what));
    if (model_.treatment.changes_volumes())
        origin.reject(fmt::format("{} a depth that changes does not support", what));
    for (const int s : species) {
        const NonlinearTerms& terms = model_.species[s].nonlinear;
        refuse_split_boundaries(model_.species[s]);
        for (int axis = 0; axis < 3; ++axis)
            for (const auto& [term, method] :
                 {std::pair(terms.drift[axis], &model_.advection), {terms.diffusivity[axis][axis], &model_.diffusion}})
                if (const std::string_view usual = default_module(method->module->kind);
                    term && (method->module->name != usual || method->replaces))
                    method->origin.reject(fmt::format("\"{}\" does not support {}, which depends on a species",
                                                      method->module->name, term.origin.key),
                                          fmt::format("use \"{}\"", usual));
    }
}

// A part that is the same but for a shift by whole cells shares its array.
Id Stencils::for_a_kernel(Symbol value) {
    formula::Graph& graph = model_.graph;
    follows_time |= value.depends(formula::on_time);
    const Id stored = graph.rebuild(value.id(), is_given, [&](Id part) {
        if (graph[part].is_scalar() || !is_given(graph[part])) return part;
        formula::Shift whole{};
        for (int axis = 0; axis < 3; ++axis) {
            int least = std::numeric_limits<int>::max(), most = -least;
            for (const Id id : graph.needed({&part, 1}))
                if (graph[id].is_leaf() && graph.depends(id, 1U << axis)) {
                    least = std::min(least, graph[id].shift[axis]);
                    most = std::max(most, graph[id].shift[axis]);
                }
            if (least <= most) whole[axis] = 2 * static_cast<int>(std::floor((least + most + 2) / 4.0));
        }
        Id moved = part;
        for (int axis = 0; axis < 3; ++axis) moved = graph.shifted(moved, axis, -whole[axis]);
        Id array = graph.array(coefficients_.store(moved, graph[moved].dependence & formula::on_axes), moved, 0);
        for (int axis = 0; axis < 3; ++axis) array = graph.shifted(array, axis, whole[axis]);
        return array;
    });
    // In single precision, a product of factors that the formula keeps apart may be out of range.
    return model_.doubles ? formula::with_scalar_factors_joined(graph, stored) : stored;
}

std::string Stencils::printed(std::span<const formula::Result> results) {
    for (const formula::Result& result : results)
        reach = std::max(reach, reach_of_leaves(model_.graph, {&result.value, 1}));
    return coefficients_.print(results, formula::Context::stencil);
}

// Each part is cheap beside the bounds, and no more than those allow.
Symbol Stencils::strain_of(int s, Differences::Cells cells, const NonlinearFluxes::Share& share) const {
    NonlinearFluxes fluxes(model_, medium_, cells, s, share), unshared(model_, medium_, cells, s);
    Symbol strain = medium_.number(0);
    const auto take = [&](Symbol part) {
        if (part.depends(formula::on_species | formula::on_time))
            strain = strain.is(0) ? part : (part > strain).select(part, strain);
    };
    take(fluxes.exchange_rate());
    take(0.5 * fluxes.drifting_rate());
    if (model_.species[s].nonlinear.rate)
        take(0.5 * sensitivities(unshared.centred_rate(), true).try_emplace(s, strain.of(0)).first->second);
    return strain;
}

// What two cells share on their face is printed apart, so that a kernel can work it out once for both.
//
// A fused kernel gives some inner cells the general formulas, so both must round alike. Where inner cells meet no edge
// at all, the tests for one are therefore taken out only after the factors have been grouped.
void Stencils::add_changes(bool is_inner) {
    const bool meets_no_edge = is_inner && !model_.has_land();
    const auto cells = is_inner && !meets_no_edge ? Differences::Cells::inner_ones : Differences::Cells::of_a_step;
    const auto finished = [&](Symbol value) {
        for (const Id root = value.id(); const Id id : model_.graph.needed({&root, 1}))
            involves_the_immobile |=
                model_.graph[id].op == Op::species && !model_.species[model_.graph[id].index].mobile;
        return meets_no_edge ? with_open_faces(model_.graph, for_a_kernel(value)) : for_a_kernel(value);
    };
    std::array<std::vector<Id>, 3> on_faces;
    const auto share = [&](int axis, Symbol open) {
        if (!open.depends(formula::on_species)) return open;
        std::vector<Id>& known = on_faces[axis];
        const auto place = static_cast<int>(std::ranges::find(known, open.id()) - known.begin());
        if (place == std::ssize(known)) known.push_back(open.id());
        return medium_.term(model_.graph.kept(3 * place + axis, false, model_.grid.full_shape(), formula::on_species));
    };
    std::vector<formula::Result> results;
    bool books = false;
    for (int n = 0; const int s : species) {
        const auto [rate, entered, made] = NonlinearFluxes(model_, medium_, cells, s, share).change();
        for (const auto& [value, name] :
             {std::pair(rate, "rate"), {entered, "entered"}, {made, "made"}, {strain_of(s, cells, share), "strain"}})
            results.push_back({finished(value), fmt::format("changes.{}[{}] = {{}};", name, n)});
        books |= !model_.graph.is(finished(entered), 0) || !made.is(0);
        ++n;
    }
    cases_of_changes_ +=
        fmt::format("if constexpr (Inner == {}) {{\n{}changes.books = {};\n}}\n", is_inner, printed(results), books);

    for (int axis = 0; axis < 3; ++axis) {
        results.clear();
        for (const Id open : on_faces[axis]) {
            const Id lower = finished(medium_.term(open)), upper = model_.graph.shifted(lower, axis, 2);
            reach = std::max(reach, reach_of_leaves(model_.graph, {&upper, 1}));
            results.push_back({lower, fmt::format("values[{}] = {{}};", results.size())});
        }
        values_of_a_face_ = std::max(values_of_a_face_, results.size());
        cases_of_faces_ +=
            fmt::format("if constexpr (Axis == {} && Inner == {}) {{\n{}}}\n", axis, is_inner, printed(results));
    }
}

// Each cell of each species stands in as a species of its own, so that the formula can be differentiated by it.
std::map<int, Symbol> Stencils::sensitivities(Symbol rate, bool of_the_cell_alone) const {
    formula::Graph& graph = model_.graph;
    const int first = static_cast<int>(model_.species.size());
    std::vector<Id> cells;
    const Id apart = graph.rebuild(rate.id(), is_given, [&](Id id) {
        if (graph[id].op != Op::species) return id;
        cells.push_back(id);
        return graph.leaf(Op::species, first + static_cast<int>(cells.size()) - 1, model_.grid.full_shape());
    });
    std::map<int, Symbol> sums;
    const std::vector<formula::Derivatives> slopes = formula::derivatives(graph, {&apart, 1});
    for (const auto& [by, slope] : slopes[0]) {
        if (by == formula::by_time || (of_the_cell_alone && graph[cells[by - first]].shift != formula::Shift{}))
            continue;
        const Symbol size =
            medium_
                .term(graph.rebuild(
                    slope, is_given,
                    [&](Id id) { return graph[id].op == Op::species ? cells[graph[id].index - first] : id; }))
                .apply(Op::abs);
        Symbol& sum = sums.try_emplace(graph[cells[by - first]].index, medium_.number(0)).first->second;
        sum = sum + (size < infinity).select(size, 0);
    }
    return sums;
}

void Stencils::add_bound(Bound bound, const std::function<Symbol(Differences::Cells)>& value) {
    constexpr std::size_t most_bounds = 200;
    if (bounds.size() == most_bounds)
        origin.reject("is one of more than 200 couplings between species through nonlinear terms, which is the limit");
    for (const auto cells : {Differences::Cells::inner_ones, Differences::Cells::of_a_step}) {
        const formula::Result result{for_a_kernel(value(cells)), "return {};"};
        cases_of_bounds_ += fmt::format("if constexpr (Which == {} && Inner == {}) {{\n{}}}\n", bounds.size(),
                                        cells == Differences::Cells::inner_ones, printed({&result, 1}));
    }
    bounds.push_back(bound);
}

// Gershgorin's theorem bounds the spectrum by the sums of the Jacobian's rows. An upwind drift must keep to a Courant
// number of one half, and diffusion to the step that keeps it positive.
void Stencils::add_bounds() {
    using Cells = Differences::Cells;
    const double weight_of_crossing = stages == 3 ? 1.2 : 1.5;
    std::set<int> involved(species.begin(), species.end());
    bool are_coupled = false;
    for (const int s : species) {
        const auto fluxes = [&](Cells cells) { return NonlinearFluxes(model_, medium_, cells, s); };
        std::map<Cells, std::map<int, Symbol>> follows;
        for (const Cells cells : {Cells::inner_ones, Cells::of_a_step}) {
            Symbol& own = (follows[cells] = sensitivities(fluxes(cells).centred_rate()))
                              .try_emplace(s, medium_.number(0))
                              .first->second;
            own = formula::max(own, 2 * fluxes(cells).exchange_rate()) +
                  weight_of_crossing * fluxes(cells).crossing_rate();
        }
        for (const auto& each : follows[Cells::of_a_step]) {
            const int by = each.first;
            if (each.second.is(0)) continue;
            add_bound({Bound::Of::terms, s, by}, [&](Cells cells) {
                return follows[cells].contains(by) ? follows[cells].at(by) : medium_.number(0);
            });
            are_coupled |= by != s;
            involved.insert(by);
        }
        const auto [least, most] = fluxes(Cells::of_a_step).range_of_diffusivities();
        if (least.is(0) && most.is(0)) continue;
        add_bound({Bound::Of::diffusivity, s, s},
                  [&](Cells cells) { return formula::max(fluxes(cells).range_of_diffusivities().second, 0); });
        add_bound({Bound::Of::negative_diffusivity, s, s},
                  [&](Cells cells) { return formula::max(-fluxes(cells).range_of_diffusivities().first, 0); });
    }
    // A reaction can close a loop, as du/dt = v does in the wave equation.
    for (const int s : are_coupled ? involved : std::set<int>())
        for (const auto& each : model_.graph.depends(model_.species[s].rate.id, formula::on_column)
                                    ? std::map<int, Symbol>()
                                    : sensitivities(medium_.term(model_.species[s].rate)))
            if (each.first != s && involved.contains(each.first))
                add_bound({Bound::Of::reaction, s, each.first}, [&](Cells /*cells*/) { return each.second; });
}

} // namespace sim
