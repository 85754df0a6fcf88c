#include "core/stepping/accuracy_limit.hpp"

#include "core/formula/intervals.hpp"
#include "core/model/sampler.hpp"
#include "core/stepping/breakpoints.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace sim {

using formula::Id;
using formula::Node;
using formula::Op;

namespace {

constexpr int places = Sampler::places;

/// Returns the largest subexpressions of a formula that depend on time but on no species or field, and the largest that
/// depend on time alone. If there are several, it adds the whole formula.
std::set<Id> changing_parts(const Model& model, Id root) {
    const formula::Graph& graph = model.graph;
    const auto blends_records = [&](const Node& node) {
        return node.op == Op::subtract && std::ranges::count(model.fields, node.operands[1], &Field::earlier_time) > 0;
    };
    std::set<Id> parts;
    for (const unsigned others : {formula::on_species | formula::on_interval, ~formula::on_time}) {
        const auto is_whole = [&](const Node& node) { return (node.dependence & others) == 0; };
        for (const Id id :
             graph.needed({&root, 1}, [&](const Node& node) { return is_whole(node) || blends_records(node); }))
            if (is_whole(graph[id]) && graph.depends(id, formula::on_time)) parts.insert(id);
    }
    if (parts.size() > 1) parts.insert(root); // two switches can make a pulse
    return parts;
}

/// Returns a step that resolves a series of samples. Holding the midpoint value through steps of length dt gives an
/// integrated error of about dt / 4 times the total variation. This step keeps that to 2.5% of the area between the
/// samples and their median, which takes 63 steps for a period of a sine, and 20 for a pulse. Jumps that `switched`
/// marks do not count, since the steps land on them.
double step_for_samples(std::vector<double> values, const std::vector<bool>& switched, double spacing) {
    double variation = 0, area = 0;
    for (std::size_t n = 1; n < values.size(); ++n)
        if (!switched[n] && std::isfinite(values[n] - values[n - 1])) variation += std::abs(values[n] - values[n - 1]);
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) return infinity;

    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    for (const double value : values) area += std::abs(value - *middle) * spacing;
    const double round_off = 1e-12 * std::abs(*middle) * static_cast<double>(values.size());
    return variation > round_off ? 0.1 * area / variation : infinity;
}

bool is_mostly_level(const std::vector<double>& values) {
    const auto [least, most] = std::ranges::minmax(values);
    std::size_t changes = 0;
    for (std::size_t n = 1; n < values.size(); ++n)
        changes += std::abs(values[n] - values[n - 1]) > 1e-6 * (most - least) ? 1 : 0;
    return 50 * changes < values.size();
}

double step_that_follows(const Model& model, Id part, std::optional<Cell> only) {
    constexpr long long most_samples = 1 << 20;
    const double start = model.timing.start, duration = model.timing.end - start;
    std::vector<Id> roots{part};
    const unsigned unknown = formula::on_species | formula::on_memory | (only ? 0U : formula::on_axes);
    std::ranges::copy_if(formula::switches_of(model.graph, part), std::back_inserter(roots),
                         [&](Id state) { return !model.graph.depends(state, unknown); });
    // `Breakpoints` resolves the brief pulses of such a formula where they occur, so the steps between them may be
    // long.
    const bool has_landings = !model.timing.step && !model.graph.depends(part, unknown | formula::on_interval);
    Sampler sampler(model, roots);
    for (long long s = 0; double& value : sampler.species) value = scattered(++s);
    double step = infinity;
    for (int place = 0; place < (only || model.graph[part].is_scalar() ? 1 : places); ++place) {
        sampler.move_to(place, only);
        for (long long samples = 4096;; samples *= 16) {
            const double spacing = duration / static_cast<double>(samples);
            std::vector<double> values, states;
            std::vector<bool> switched;
            for (long long n = 0; n < samples; ++n) {
                values.push_back(sampler.at(start + (static_cast<double>(n) + scattered(n)) * spacing));
                switched.push_back(!std::ranges::equal(states, sampler.others()));
                states.assign(sampler.others().begin(), sampler.others().end());
            }
            if (has_landings && is_mostly_level(values)) break;
            const double found = step_for_samples(std::move(values), switched, spacing);
            if (found < spacing / 2 && samples < most_samples) continue;
            step = std::min(step, std::max(found, duration / most_samples));
            break;
        }
    }
    return step;
}

/// Finds the longest step that resolves all the formulas given to `follow`.
class ForcingSurvey {
public:
    AccuracyLimit limit;
    std::set<int> fields;

    explicit ForcingSurvey(const Model& model) : model_(model) {}

    void follow(const Formula& formula, std::optional<Cell> only = {}) {
        if (!formula) return;
        fields.merge(fields_in(model_.graph, formula.id));
        if (const double step = only ? infinity : duration_of_moving_pulses(model_, formula.id) / 40; step < limit.step)
            limit = {step, "a pulse that moves in " + formula.origin.key};
        for (const Id part : changing_parts(model_, formula.id)) {
            const bool is_new = (only && !model_.graph[part].is_scalar()) || seen_.insert(part).second;
            if (const double step = is_new ? step_that_follows(model_, part, only) : infinity; step < limit.step)
                limit = {step, "the changes of " + formula.origin.key + " in time"};
        }
    }

private:
    const Model& model_;
    std::set<Id> seen_;
};

bool jumps_with_a_species(const formula::Graph& graph, Id root) {
    constexpr Op jumps[] = {Op::less, Op::less_equal, Op::sign, Op::floor, Op::ceil};
    return std::ranges::any_of(graph.needed({&root, 1}), [&](Id id) {
        return std::ranges::count(jumps, graph[id].op) > 0 && graph.depends(id, formula::on_species);
    });
}

/// Estimates the largest |∂gain/∂c| of a feedback, per second, where c is the cell's own value. Starting from zero and
/// from the largest initial value, it moves c in the direction of the gain in doubling strides, until the gain changes
/// sign or c has moved as far as it could in the whole run.
double responsiveness(const Model& model, const Feedback& feedback, std::span<const Totals> initial,
                      std::span<const FieldRange> fields) {
    constexpr int strides = 40;
    const double duration = model.timing.end - model.timing.start;
    Sampler sampler(model, feedback.gain, fields);
    std::ranges::transform(initial, sampler.species.begin(), &Totals::most);
    double steepest = 0;
    for (int sample = 0; sample < 16 * places; ++sample) {
        sampler.move_to(sample % places, feedback.at);
        const auto gain_at = [&](double value) {
            sampler.species[feedback.species] = value;
            return feedback.scale * sampler.at(model.timing.start + scattered(sample) * duration);
        };
        for (const double start : {0.0, initial[feedback.species].most}) {
            double stride = std::ldexp(gain_at(start) * duration, -strides);
            const double near = start + stride, gain = gain_at(near); // past a switch at the start itself
            for (int n = 0; n < strides && gain * stride > 0; ++n) {
                stride *= 2;
                const double far = start >= 0 ? std::max(0.0, near + stride) : near + stride, further = gain_at(far);
                if (const double slope = std::abs((further - gain) / (far - near)); std::isfinite(slope))
                    steepest = std::max(steepest, slope);
                if (further * gain <= 0 || far == 0) break;
            }
        }
    }
    return steepest;
}

} // namespace

AccuracyLimit accuracy_limit_of(const Discretisation& equations, std::span<const Feedback> feedbacks,
                                std::span<const Totals> initial, std::span<const FieldRange> fields) {
    const Model& model = equations.model;
    ForcingSurvey survey(model);
    for (const auto& [formula, only] : forcings_of(model)) survey.follow(formula, only);

    AccuracyLimit limit = survey.limit;
    limit.of_formulas = limit.step;
    // Tidal currents use the depth at the start of a step, which is only first order in time.
    if (model.treatment.depth == FlowTreatment::Depth::tidal) limit.step /= 4;

    // A feedback may change a cell by a tenth in a step, which is the margin that the default `courant` leaves. A
    // feedback that jumps needs shorter steps, since trial steps cannot foresee the jump.
    for (const Feedback& feedback : feedbacks) {
        double step = 0.1 / responsiveness(model, feedback, initial, fields);
        if (jumps_with_a_species(model.graph, feedback.gain))
            step = std::min(step / 20, (model.timing.end - model.timing.start) / 200);
        if (step < limit.step)
            limit = {step, "how fast " + feedback.key + " changes a cell's " + model.species[feedback.species].name};
    }
    if (const double step = (model.timing.end - model.timing.start) / 1000;
        step < limit.step && equations.coefficients.refreshes(CoefficientTable::Refresh::before_reactions))
        limit = {step, "integral_above(), which is held for a step"};
    // The limit of nonlinear terms is known only between steps, so a reaction must not raise and lower it within one.
    const bool follows_reactions = (equations.has_stencils() && equations.chemistry.reacts()) ||
                                   !model.advection.named_species.empty() || !model.diffusion.named_species.empty();
    if (const double step = (model.timing.end - model.timing.start) / 200; step < limit.step && follows_reactions)
        limit = {step, "the reactions that the transport depends on"};
    limit.fields = std::move(survey.fields);
    return limit;
}

Slopes own_slopes(const Model& model, int species, std::span<const Totals> initial,
                  std::span<const FieldRange> fields) {
    constexpr int mixtures = 16;
    const Id root = model.species[species].rate.id;
    const auto range_of = [&](int s) {
        std::pair range(initial[s].least, initial[s].most);
        for (const Species::Sides* sides : {&model.species[s].sides, &model.species[s].against_land})
            for (int face = 0; face < 2 * model.grid.dimensions(); ++face) {
                const Boundary& side = (*sides)[face / 2][face % 2];
                if (side.kind != Boundary::Kind::open && !side.is_fixed()) continue;
                const double value = Sampler(model, side.value.id, fields).at(model.timing.start);
                range = {std::fmin(range.first, value), std::fmax(range.second, value)};
            }
        return range;
    };
    std::map<int, std::pair<double, double>> ranges{{species, range_of(species)}};
    for (const Id id : model.graph.needed({&root, 1}))
        if (model.graph[id].op == Op::species) ranges[model.graph[id].index] = range_of(model.graph[id].index);

    Sampler rate(model, root, fields);
    const double nudge = 1e-6 * (ranges[species].second - ranges[species].first);
    Slopes slopes;
    for (int n = 0; nudge > 0 && n <= mixtures; ++n) {
        for (const auto& [s, range] : ranges)
            rate.species[s] = std::lerp(range.first, range.second, 1.0 * n / mixtures);
        const double before = rate.at(model.timing.start);
        rate.species[species] += nudge;
        const double slope = (rate.at(model.timing.start) - before) / nudge;
        slopes = {std::fmin(slopes.least, slope), std::fmax(slopes.most, slope)};
    }
    return slopes;
}

// A front needs growth that saturates, so a growth rate that is the same at every value does not count.
double growth_at_fronts(const Model& model, int species, std::span<const Totals> initial,
                        std::span<const FieldRange> fields) {
    const Species& own = model.species[species];
    if (!own.mobile || !model.graph.depends(own.rate.id, formula::on_species)) return 0;
    const auto [slowest, fastest] = own_slopes(model, species, initial, fields);
    return slowest < fastest / 2 ? fastest : 0;
}

double unresolved_growth(const Discretisation& equations, int species, std::span<const Totals> initial,
                         std::span<const FieldRange> fields) {
    const Model& model = equations.model;
    const Species& own = model.species[species];
    const double fastest = equations.sweep_axes.empty() ? 0 : growth_at_fronts(model, species, initial, fields);
    if (fastest == 0) return 0;
    const auto at_start = [&](Id root) { return Sampler(model, root, fields).at(model.timing.start); };
    const int axis = equations.sweep_axes[0];
    const double diffusivity = at_start((equations.medium.conductivity(own, axis) / equations.medium.pores(own)).id());
    const double length = at_start(model.metrics->length(axis));
    return diffusivity < fastest * length * length ? fastest : 0;
}

double longest_substep_of(const Model& model) {
    constexpr double evaluations_in_a_step = 6;
    ForcingSurvey survey(model);
    for (const Species& species : model.species) survey.follow(species.rate);
    return evaluations_in_a_step * survey.limit.step;
}

} // namespace sim
