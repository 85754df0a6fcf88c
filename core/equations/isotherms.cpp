#include "core/equations/isotherms.hpp"

#include "core/formula/derivative.hpp"
#include "core/model/registry.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sim {

using formula::Id;
using formula::Op;

Isotherms::Isotherms(const Model& model, const Medium& medium, CoefficientTable& coefficients)
    : model_(model), medium_(medium), coefficients_(coefficients) {
    for (int s = 0; s < std::ssize(model.species); ++s)
        if (const std::optional<Isotherm>& isotherm = model.species[s].isotherm) add(s, *isotherm);
    if (all.empty()) return;
    std::vector<Id> local = rates();
    for (const Source& source : model.sources) local.push_back(strength(source));
    const std::vector<Id> needed = model.graph.needed(local);
    for (Sorbing& each : all) {
        each.lags = std::ranges::count(needed, share(each).id()) > 0;
        each.reacts = each.lags || !model.graph.is(model.species[each.species].rate.id, 0) ||
                      std::ranges::count(model.sources, each.species, &Source::species) > 0;
    }
    code_ = fmt::format(R"(static constexpr int count = {};
template <int N, class Cells> SIM_POINT static void isotherm(const Cells& cells, Clock clock, Real& sorbed, Real& slope) {{
{}}}
template <int N, class Cells> SIM_POINT static Real pores(const Cells& cells, Clock clock) {{
{}return 0;
}}
)",
                        all.size(), isotherms_, volumes_);
}

void Isotherms::refuse_what_they_lack(const Species& species, const Origin& origin) const {
    const auto refuse_if = [&](bool holds, std::string_view what) {
        if (holds) origin.reject(fmt::format("is not linear, and so cannot be combined with {}", what));
    };
    refuse_if(model_.solves_columns(), "the layers of an ocean or an atmosphere");
    refuse_if(static_cast<bool>(model_.density), "a density of the air");
    refuse_if(!species.nonlinear.all().empty(), "nonlinear transport of the same species");
    for (const Method* method : {&model_.advection, &model_.diffusion})
        refuse_if(method->module->is_kernel_module(), fmt::format("the module \"{}\"", method->module->name));
    refuse_if(!model_.reaction.module->formulas_only, fmt::format("the module \"{}\"", model_.reaction.module->name));
}

void Isotherms::add(int s, const Isotherm& isotherm) {
    const Species& species = model_.species[s];
    refuse_what_they_lack(species, isotherm.sorbed.origin);
    const Symbol c = concentration(s), sorbed = this->sorbed(s, isotherm);
    const Id root = sorbed.id();
    const formula::Derivatives slopes = formula::derivatives(model_.graph, {&root, 1})[0];
    if (!slopes.contains(s))
        isotherm.sorbed.origin.reject(fmt::format("must rise with {} without a jump", species.name));
    const Symbol slope = medium_.term(slopes.at(s));
    const Symbol pores = medium_.term(model_.metrics->volume()) * medium_.capacity(species);
    const auto printed = [&](const std::vector<formula::Result>& results) {
        return fmt::format("if constexpr (N == {}) {{\n{}}}\n", all.size(),
                           coefficients_.print(results, formula::Context::stencil));
    };
    const unsigned shape = model_.grid.full_shape();
    isotherms_ += printed({{coefficients_.for_kernel(sorbed.id()), "sorbed = {};"},
                           {coefficients_.for_kernel(slope.id()), "slope = {};"}});
    volumes_ += printed({{stored(pores).id(), "return {};"}});

    const auto expression = [&](Symbol value) {
        return coefficients_.expression(medium_.fluid().select(value, 0).id(), false);
    };
    const Symbol is_sound = (c > 0).select((1 - (slope < 0)) * (1 - (sorbed < 0)) * (sorbed < infinity), 1);
    const Symbol when_clean = with_value(sorbed, c, c.of(0));
    const auto size_of = [&](const Formula& rate) {
        return expression(medium_.term(coefficients_.for_kernel(rate.id)).apply(Op::abs));
    };
    all.push_back(
        {.species = s,
         .isotherm = isotherm,
         .sorbing_volume = coefficients_.store_apart(c.of(0).id(), shape),
         .dissolved_share = coefficients_.store_apart(c.of(1).id(), shape),
         .sorbed = expression((c > 0).select(sorbed, 0)),
         .rate = size_of(species.rate),
         .bad_isotherm = expression(1 - is_sound * (1 - (when_clean.apply(Op::abs) > 0))),
         .too_steep = expression(
             model_.doubles ? c.of(0) : with_value(sorbed, c, c.of(1e-35)) > 1e-7 * with_value(sorbed, c, c.of(1))),
         .bad_rate = size_of(isotherm.rate_when_clean),
         .reacts = false});
}

const Isotherms::Sorbing* Isotherms::of(int species) const {
    const auto found = std::ranges::find(all, species, &Sorbing::species);
    return found == all.end() ? nullptr : &*found;
}

Symbol Isotherms::stored(Symbol value) const {
    return medium_.term(model_.graph.array(coefficients_.store(value.id(), value.shape()), value.id(), 0));
}

// As with a retardation, the solids that sorb do not change as the water rises and falls.
Symbol Isotherms::sorbed(int s, const Isotherm& isotherm) const {
    const Species& species = model_.species[s];
    const Symbol given = medium_.term(isotherm.sorbed), wetted = medium_.initial_over_present_depth(species);
    return wetted.is(1) ? given : given * stored(wetted);
}

Symbol Isotherms::sorbing_volume(const Sorbing& sorbing) const {
    return medium_.term(model_.graph.kept(sorbing.sorbing_volume, true, model_.grid.full_shape(), formula::on_depth));
}

Id Isotherms::strength(const Source& source) const {
    const Symbol given = medium_.term(in_the_local_stage(source.strength.id));
    const Sorbing* own = of(source.species);
    if (source.kind != Source::Kind::hold || own == nullptr) return given.id();
    return (given + with_value(sorbed(source.species, own->isotherm), concentration(source.species), max(given, 0)))
        .id();
}

Symbol Isotherms::concentration(int s) const {
    return medium_.term(model_.graph.leaf(Op::species, s, model_.grid.full_shape()));
}

Symbol Isotherms::share(const Sorbing& sorbing) const {
    return medium_.term(model_.graph.kept(sorbing.dissolved_share, true, model_.grid.full_shape(), formula::on_time));
}

// The sums over a column are taken before the stage, and so see the concentrations themselves.
Id Isotherms::in_the_local_stage(Id value) const {
    if (all.empty()) return value;
    std::map<Id, Id> replaced;
    for (const Sorbing& each : all) {
        replaced[concentration(each.species).id()] = (share(each) * concentration(each.species)).id();
        replaced[model_.species[each.species].total_over_dissolved()] = (1 / share(each)).id();
    }
    const auto is_whole = [&](const formula::Node& node) {
        return node.op == Op::sum_above || (node.dependence & formula::on_species) == 0 ||
               std::ranges::any_of(replaced, [&](const auto& each) {
                   return model_.graph[each.first].op == node.op && model_.graph[each.first].operands == node.operands;
               });
    };
    return model_.graph.rebuild(value, is_whole, [&](Id id) { return replaced.contains(id) ? replaced[id] : id; });
}

// A rate that is proportional to the concentration is exact in the total, whatever share of that is dissolved.
std::vector<Id> Isotherms::rates() const {
    std::vector<Id> rates;
    for (int s = 0; s < std::ssize(model_.species); ++s) {
        const Symbol rate = medium_.term(model_.species[s].rate);
        const Sorbing* own = of(s);
        if (own != nullptr && model_.graph.is_linear_in(rate.id(), formula::on_species))
            rates.push_back(rate.id());
        else
            rates.push_back(
                (medium_.term(in_the_local_stage(rate.id())) / (own != nullptr ? share(*own) : rate.of(1))).id());
    }
    return rates;
}

} // namespace sim
