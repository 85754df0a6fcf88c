#include "core/runtime/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

namespace sim {

using formula::Id;
using formula::Node;
using formula::Op;

namespace {

constexpr int places = 5;

/// In [0, 1), and with no period.
double scattered(long long n) { return std::fmod(static_cast<double>(n) * std::numbers::phi, 1); }

/// A formula on the host, at one of a few cells.
class Sampler {
public:
    std::vector<double> species;

    Sampler(const Model& model, Id root, std::span<const FieldRange> fields = {})
        : species(model.species.size()), model_(model), fields_(fields),
          evaluator_(model.graph, {&root, 1}, [this](const Node& leaf) { return value_of(leaf); }) {}

    /// The first and the last place are corners of the grid.
    void move_to(int place) {
        const Cell cells = model_.grid.domain().cells;
        for (int axis = 0; axis < 3; ++axis) {
            const double share = place == places - 1 ? 1 : scattered(place * (axis + 1));
            at_ = at_.with(axis, std::min(cells[axis] - 1, static_cast<int>(share * cells[axis])));
        }
    }

    double at(double time) {
        double value = 0;
        evaluator_.evaluate(time, {&value, 1});
        return value;
    }

private:
    double value_of(const Node& leaf) const {
        if (leaf.op == Op::position || leaf.op == Op::size) return model_.metrics->value_at(leaf, at_);
        if (leaf.op == Op::species) return species[leaf.index];
        if (leaf.op != Op::record) return 1;
        const auto range = std::ranges::find(fields_, model_.fields[leaf.index].name, &FieldRange::name);
        return range == fields_.end() ? 1 : (range->most > -range->least ? range->most : range->least);
    }

    const Model& model_;
    std::span<const FieldRange> fields_;
    Cell at_{};

    formula::Evaluator evaluator_;
};

/// The largest parts of a formula that depend on time and on no species or field, and those of them that are the same
/// in every cell. The middle of a step gets a part that is linear in time exactly right, so that is left out.
std::set<Id> changing_parts(const formula::Graph& graph, Id root) {
    std::set<Id> parts;
    for (const unsigned others : {formula::on_species | formula::on_window, ~formula::on_time}) {
        const auto is_whole = [&](const Node& node) { return (node.dependence & others) == 0; };
        for (const Id id : graph.needed({&root, 1}, is_whole))
            if (is_whole(graph[id]) && !graph.is_linear_in_time(id)) parts.insert(id);
    }
    return parts;
}

/// Steps of length dt that take their middle's value are off by about dt / 4 times the total variation. This keeps that
/// to 2.5% of the integral, which is 63 steps for a period of a sine, and 20 for a pulse.
double step_that_follows(const Model& model, Id part) {
    constexpr long long most_samples = 1 << 20;
    const double start = model.timing.start, duration = model.timing.end - start;
    Sampler sampler(model, part);
    double step = infinity;
    for (int place = 0; place < (model.graph[part].is_scalar() ? 1 : places); ++place) {
        sampler.move_to(place);
        for (long long samples = 4096;; samples *= 16) {
            const double spacing = duration / static_cast<double>(samples);
            double integral = 0, variation = 0, before = std::nan("");
            for (long long n = 0; n < samples; ++n) {
                const double value = sampler.at(start + (static_cast<double>(n) + scattered(n)) * spacing);
                if (!std::isfinite(value)) continue;
                integral += std::abs(value) * spacing;
                if (!std::isnan(before)) variation += std::abs(value - before);
                before = value;
            }
            const double found = variation > 0 ? 0.1 * integral / variation : infinity;
            if (found < spacing / 2 && samples < most_samples) continue;
            step = std::min(step, std::max(found, duration / most_samples));
            break;
        }
    }
    return step;
}

double step_that_follows(const Model& model, const std::vector<Formula>& formulas, std::string* key = nullptr) {
    double step = infinity;
    std::set<Id> seen;
    for (const Formula& formula : formulas)
        for (const Id part : formula ? changing_parts(model.graph, formula.id) : std::set<Id>()) {
            const double found = seen.insert(part).second ? step_that_follows(model, part) : infinity;
            if (found < step && key != nullptr) *key = formula.origin.key;
            step = std::min(step, found);
        }
    return step;
}

/// How fast a cell's own value changes what it is given, per second: at no and at the largest concentration.
double responsiveness(const Model& model, const Feedback& feedback, std::span<const Totals> initial,
                      std::span<const FieldRange> fields) {
    Sampler sampler(model, feedback.gain, fields);
    const double peak = initial[feedback.species].most, nudge = 1e-6 * (peak > 0 ? peak : 1);
    double fastest = 0;
    for (int sample = 0; sample < 16 * places; ++sample) {
        const double time = std::lerp(model.timing.start, model.timing.end, scattered(sample));
        sampler.move_to(sample % places);
        std::ranges::transform(initial, sampler.species.begin(), &Totals::most);
        for (const double value : {0.0, peak}) {
            sampler.species[feedback.species] = value;
            const double before = sampler.at(time);
            sampler.species[feedback.species] += nudge;
            // A jump, as of a switch on the concentration, is no slope.
            const double first = sampler.at(time) - before;
            sampler.species[feedback.species] += nudge;
            const double slope = std::min(std::abs(first), std::abs(sampler.at(time) - before - first)) / nudge;
            if (std::isfinite(slope)) fastest = std::max(fastest, slope);
        }
    }
    return fastest * feedback.scale;
}

} // namespace

Pace pace_of_steps(const Equations& equations, const Sources& sources, std::span<const Totals> initial,
                   std::span<const FieldRange> fields) {
    const Model& model = equations.model;
    std::vector<Formula> formulas(model.velocity.begin(), model.velocity.end());
    formulas.push_back(model.streamfunction);
    for (const Source& source : model.sources)
        if (source.kind != Source::Kind::release) formulas.push_back(source.strength);
    for (const Species& species : model.species)
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            formulas.push_back(species.diffusivity[axis]);
            for (const Boundary& side : species.sides[axis])
                formulas.insert(formulas.end(), {side.value, side.transfer});
        }
    std::string key;
    Pace pace{step_that_follows(model, formulas, &key)};
    pace.cause = "the changes of " + key + " in time";

    // A tenth of a cell in a step is what the default `courant` leaves over from transport.
    for (const std::vector<Feedback>* feedbacks : {&equations.feedbacks, &sources.feedbacks()})
        for (const Feedback& feedback : *feedbacks)
            if (const double step = 0.1 / responsiveness(model, feedback, initial, fields); step < pace.step)
                pace = {step, "how " + feedback.key + " depends on " + model.species[feedback.species].name};
    return pace;
}

double pace_of_rates(const Model& model) {
    constexpr double evaluations_in_a_step = 6;
    std::vector<Formula> rates;
    for (const Species& species : model.species) rates.push_back(species.rate);
    return evaluations_in_a_step * step_that_follows(model, rates);
}

} // namespace sim
