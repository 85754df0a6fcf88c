#include "core/model/model.hpp"

#include "core/base/dates.hpp"
#include "core/base/text.hpp"
#include "core/formula/addends.hpp"
#include "core/formula/evaluator.hpp"
#include "core/formula/symbol.hpp"

#include <fmt/format.h>

namespace sim {

std::vector<std::filesystem::path> Model::inputs() const {
    std::vector<std::filesystem::path> paths = modules.plugins();
    paths.insert(paths.begin(), config_file);
    if (flow) paths.insert(paths.end(), flow->files->paths.begin(), flow->files->paths.end());
    if (!observations.empty()) paths.push_back(observations_file);
    for (const auto& file : mechanism_files) paths.emplace_back(file->name);
    for (const Field& field : fields)
        if (!field.is_of_the_flow) paths.insert(paths.end(), field.files.begin(), field.files.end());
    return paths;
}

std::vector<Formula> NonlinearTerms::all() const {
    std::vector<Formula> terms{rate};
    terms.insert(terms.end(), drift.begin(), drift.end());
    for (const auto& row : diffusivity) terms.insert(terms.end(), row.begin(), row.end());
    for (const auto& faces : entering)
        for (const auto& ends : faces) terms.insert(terms.end(), ends.begin(), ends.end());
    std::erase_if(terms, [](const Formula& term) { return !term; });
    return terms;
}

bool NonlinearTerms::carry_waves(const formula::Graph& graph) const {
    constexpr unsigned odd_orders = 0b1010;
    const auto is_no_gradient = [&](const Formula& along) {
        return along && !graph.depends(along.id, formula::on_neighbours);
    };
    return std::ranges::any_of(drift, is_no_gradient) ||
           (rate && (orders_of_derivatives(graph, rate.id) & odd_orders) != 0);
}

// A channel of constant section has no land in the way of a flow along it, and formulas can then see that.
formula::Id Model::fluid() const {
    if (!has_land()) return graph.constant(1);
    return graph.leaf(formula::Op::mask, 0,
                      like_fluid ? grid.full_shape() : graph[mask.id].dependence & formula::on_axes);
}

// The margin is for a tensor that mixes along one direction only.
std::optional<Formula> Species::least_minor_of_the_tensor(formula::Graph& graph) const {
    const auto term = [&](const Formula& each) { return formula::Symbol(graph, each ? each.id : graph.constant(0)); };
    const auto entry = std::ranges::find_if(cross_diffusivity, [&](const Formula& each) { return !term(each).is(0); });
    if (entry == cross_diffusivity.end()) return std::nullopt;
    const auto along = [&](int axis) { return (1 + 1e-6) * term(diffusivity[axis % 3]); };
    const auto across = [&](int axis) { return term(cross_diffusivity[axis]); };
    formula::Symbol determinant = along(0) * along(1) * along(2) + 2 * across(0) * across(1) * across(2),
                    least = determinant.of(infinity);
    for (int axis = 0; axis < 3; ++axis) {
        least = least.apply(formula::Op::min, along(axis + 1) * along(axis + 2) - across(axis) * across(axis));
        determinant = determinant - along(axis) * across(axis) * across(axis);
    }
    Origin of_the_tensor = entry->origin;
    of_the_tensor.key = "the determinant of " + of_the_tensor.key.substr(0, of_the_tensor.key.find('['));
    return Formula{least.apply(formula::Op::min, determinant).id(), of_the_tensor};
}

bool Species::is_a_ratio_by_volume() const {
    const std::string text = lower_case(trimmed(units));
    return (text.starts_with("pp") && !text.ends_with('w')) || text.find("mol") != std::string::npos;
}

Setting Parameter::setting(double value) const {
    if (is_table) return {"parameters." + name + ".value", fmt::format("{}", value)};
    return {"parameters." + name, units.empty() ? fmt::format("{}", value) : fmt::format("\"{} {}\"", value, ending)};
}

std::string Timing::describe(double time) const {
    return fmt::format("t = {:.9g} s{}", time, epoch ? " (" + date_text(*epoch + std::round(time)) + "Z)" : "");
}

std::vector<std::string> Model::species_names() const {
    std::vector<std::string> names;
    for (const Species& each : species) names.push_back(each.name);
    return names;
}

std::optional<Cell> cell_of(const Placement& source, const Grid& grid) {
    if (!source.at) return std::nullopt;
    Cell cell{};
    for (int axis = 0; axis < grid.dimensions(); ++axis)
        cell = cell.with(axis, grid.axis(axis).cell_holding(source.at->point[axis]).value_or(0));
    return cell;
}

double Model::uniform_background(std::size_t number) const {
    const Formula& background = species[number].background;
    if (!background || !graph[background.id].is_scalar() || graph.depends(background.id, formula::on_time)) return 0;
    double value = 0;
    const auto uniform = [&](const formula::Node& leaf) { return metrics->value_at(leaf, {0, 0, 0}); };
    formula::Evaluator(graph, {&background.id, 1}, uniform).evaluate(0, {&value, 1});
    return value;
}

bool Model::has_a_hold(std::optional<int> of_species) const {
    return std::ranges::any_of(sources, [&](const Source& source) {
        return source.kind == Source::Kind::hold && source.species == of_species.value_or(source.species);
    });
}

} // namespace sim
