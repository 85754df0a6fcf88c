#include "core/stepping/breakpoints.hpp"

#include "core/formula/intervals.hpp"
#include "core/model/schedule.hpp"

#include <algorithm>
#include <numeric>

namespace sim {
namespace {

using formula::Id;
using formula::Interval;
using formula::IntervalEvaluator;
using formula::Node;
using formula::Op;

constexpr std::size_t most_landings = 10'000'000;

/// Calls `is_done(piece)` for the pieces of a span in order, and halves those for which it returns false. Interval
/// arithmetic can give bounds too wide ever to decide, as for t − t, so it gives up if `found` has not grown in many
/// pieces.
template <class IsDone> void bisect(Interval span, const std::vector<double>& found, std::size_t most, IsDone is_done) {
    constexpr int most_in_vain = 200'000;
    std::vector<Interval> waiting{span};
    for (int in_vain = 0; !waiting.empty() && in_vain < most_in_vain && found.size() <= most;) {
        const Interval piece = waiting.back();
        waiting.pop_back();
        const std::size_t before = found.size();
        const double middle = std::midpoint(piece.low, piece.high);
        if (!is_done(piece) && middle > piece.low && middle < piece.high)
            waiting.insert(waiting.end(), {{middle, piece.high}, {piece.low, middle}});
        in_vain = found.size() > before ? 0 : in_vain + 1;
    }
}

void find_switches(IntervalEvaluator state, Interval span, std::vector<double>& found,
                   std::size_t most = most_landings) {
    bisect(span, found, most, [&](Interval piece) {
        if (state.over(piece).width() == 0) return true;
        if (std::nextafter(piece.low, infinity) < piece.high && piece.width() > 1e-24 * span.width()) return false;
        const double before = state.over({piece.low, piece.low}).low, after = state.over({piece.high, piece.high}).low;
        if (before != after) found.push_back(piece.high);
        return true;
    });
}

/// Returns the width of the range of a value over a span, bounded by interval arithmetic on many small pieces.
double range_of(IntervalEvaluator& value, Interval span) {
    constexpr int pieces = 4096;
    Interval all{infinity, -infinity};
    for (int n = 0; n < pieces; ++n) {
        const Interval own = value.over(
            {std::lerp(span.low, span.high, 1.0 * n / pieces), std::lerp(span.low, span.high, (n + 1.0) / pieces)});
        if (std::isfinite(own.width())) all = {std::min(all.low, own.low), std::max(all.high, own.high)};
    }
    return all.width();
}

/// Cuts a smooth stretch into pieces in which a value changes by at most `little`, and adds the ends of those shorter
/// than `brief` to `found`.
void find_pulses(IntervalEvaluator& value, Interval stretch, double little, double brief, std::vector<double>& found) {
    const auto at = [&](double time) { return value.over({time, time}).low; };
    bisect(stretch, found, most_landings, [&](Interval piece) {
        const double change = value.over(piece).width();
        if (change > little && std::isfinite(change)) return false;
        const double middle = at(std::midpoint(piece.low, piece.high));
        const bool moves = std::max(std::abs(at(piece.low) - middle), std::abs(at(piece.high) - middle)) > little / 8;
        if (piece.width() < brief && moves) found.insert(found.end(), {piece.low, piece.high});
        return true;
    });
}

} // namespace

// It takes the median over some cells, since those that a pulse only grazes see it for almost no time.
double duration_of_moving_pulses(const Model& model, Id root) {
    constexpr int most_places = 512, enough = 9;
    formula::Graph& graph = model.graph;
    std::vector<Id> jumps = formula::switches_of(graph, root);
    const std::vector<Id> parts = graph.needed({&root, 1});
    std::erase_if(jumps, [&](Id state) { // a switch that is not a subexpression marks a kink, not a jump
        return !graph.depends(state, formula::on_axes) ||
               graph.depends(state, formula::on_species | formula::on_memory) || std::ranges::count(parts, state) == 0;
    });

    const Cell cells = model.grid.domain().cells;
    std::vector<double> durations;
    for (int place = 1; !jumps.empty() && place <= most_places && durations.size() < enough; ++place) {
        const auto along = [&](int axis, double stride) {
            return static_cast<int>(std::fmod(place * stride, 1) * cells[axis]);
        };
        const Cell at{along(0, 0.819173), along(1, 0.671044), along(2, 0.549700)}; // a low-discrepancy sequence
        std::vector<double> times;
        for (const Id state : jumps)
            find_switches({graph, state, [&](const Node& leaf) { return model.metrics->value_at(leaf, at); }},
                          {model.timing.start, model.timing.end}, times, times.size() + 64);
        std::ranges::sort(times);
        double briefest = infinity;
        for (std::size_t n = 1; n < times.size(); ++n)
            if (times[n] > times[n - 1]) briefest = std::min(briefest, times[n] - times[n - 1]);
        if (briefest < infinity) durations.push_back(briefest);
    }
    std::ranges::sort(durations);
    return durations.empty() ? infinity : durations[durations.size() / 2];
}

std::vector<Forced> forcings_of(const Model& model) {
    std::vector<Forced> all{{model.streamfunction}, {model.breadth}};
    for (const Formula& component : model.velocity) all.push_back({component});
    for (const Source& source : model.sources) all.push_back({source.strength, cell_of(source, model.grid)});
    for (const Well& well : model.wells) {
        all.push_back({well.flow, cell_of(well, model.grid)});
        for (const Formula& concentration : well.concentration)
            all.push_back({concentration, cell_of(well, model.grid)});
    }
    for (const Species& species : model.species) {
        if (model.treatment.exchanges()) all.push_back({species.background});
        for (const Formula& term : species.nonlinear.all()) all.push_back({term});
        for (const Formula& entry : species.cross_diffusivity) all.push_back({entry});
        for (int axis = 0; axis < model.grid.dimensions(); ++axis) {
            all.insert(all.end(), {{species.diffusivity[axis]}, {species.drift[axis]}});
            for (const Species::Sides* sides : {&species.sides, &species.against_land})
                for (const Boundary& side : (*sides)[axis])
                    all.insert(all.end(), {{side.value}, {side.transfer}, {side.deposition}});
        }
    }
    std::erase_if(all, [](const Forced& each) { return !each.formula; });
    return all;
}

/// Collects the largest subexpressions that the host can evaluate, and that are the same in every cell in which the
/// formula applies.
void Breakpoints::add_parts(const Forced& forced, std::set<std::pair<Id, Index>>& seen, std::vector<Part>& steady) {
    formula::Graph& graph = model_.graph;
    const Id root = forced.formula.id;
    if (!graph.depends(root, formula::on_time)) return;
    std::map<Id, bool> is_known{{-1, true}};
    for (const Id id : graph.needed({&root, 1})) {
        const Node& node = graph[id];
        const bool is_a_series = node.op == Op::record && (node.dependence & formula::on_axes) == 0;
        const bool is_a_place = forced.only && (node.op == Op::position || node.op == Op::size);
        is_known[id] = node.is_leaf()
                           ? node.is_scalar() || is_a_series || is_a_place
                           : node.op != Op::sum_above &&
                                 std::ranges::all_of(node.operands, [&](Id operand) { return is_known[operand]; });
    }

    std::vector<Id> waiting{root};
    for (std::set<Id> visited; !waiting.empty();) {
        const Id id = waiting.back();
        waiting.pop_back();
        if (id < 0 || !graph.depends(id, formula::on_time) || !visited.insert(id).second) continue;
        const bool reads_series = graph.depends(id, formula::on_interval);
        const Cell at = graph.depends(id, formula::on_axes) ? forced.only.value_or(Cell{}) : Cell{};
        // A factor of a time series is also searched by itself, to find its pulses.
        const bool is_a_blend = std::ranges::count(model_.fields, graph[id].operands[1], &Field::earlier_time) > 0;
        if (!is_a_blend && (!is_known[id] || reads_series))
            waiting.insert(waiting.end(), graph[id].operands.begin(), graph[id].operands.end());
        if (!is_known[id] || !seen.emplace(id, model_.grid.domain().whole().rank(at)).second) continue;

        Part part{id, formula::switches_of(graph, id), at, forced.formula.origin};
        if (!reads_series) {
            steady.push_back(std::move(part));
            continue;
        }
        std::erase_if(part.switches, [&](Id state) {
            return !graph.depends(state, formula::on_interval) || !seen.emplace(state, -1).second;
        });
        if (!part.switches.empty()) of_series_.push_back(std::move(part));
    }
}

void Breakpoints::search(const Part& part, Span span, double longest_step, std::vector<double>& found) const {
    const auto leaf_value = [&](const Node& leaf) {
        return leaf.op == Op::record ? forcing_.series_value(leaf.index, leaf.record)
                                     : model_.metrics->value_at(leaf, part.at);
    };
    std::vector<double> edges{span.start, span.end};
    for (const Id state : part.switches)
        find_switches({model_.graph, state, leaf_value}, {span.start, span.end}, edges);
    std::ranges::sort(edges);
    found.insert(found.end(), edges.begin() + 1, edges.end() - 1);

    IntervalEvaluator value(model_.graph, part.value, leaf_value);
    const double brief = std::min(longest_step, span.length() / 100) / 8;
    double little = 0;
    for (std::size_t n = 1; brief > 0 && n < edges.size() && found.size() <= most_landings; ++n) {
        const Interval stretch{std::nextafter(edges[n - 1], infinity), std::nextafter(edges[n], -infinity)};
        if (stretch.width() <= 0 || value.over(stretch).width() == 0) continue;
        if (little == 0) little = 0.02 * range_of(value, {span.start, span.end});
        if (little > 0) find_pulses(value, stretch, little, brief, found);
    }
    if (found.size() > most_landings)
        part.origin.reject("switches or pulses more than 10 million times in the run", "give its mean instead");
}

Breakpoints::Breakpoints(const Model& model, const ForcingStream& forcing, double longest_step, double longest_substep)
    : model_(model), forcing_(forcing) {
    std::set<std::pair<Id, Index>> seen;
    const auto add = [&](const std::vector<Forced>& formulas, double longest) {
        std::vector<Part> parts;
        for (const Forced& forced : formulas) add_parts(forced, seen, parts);
        for (const Part& part : parts)
            search(part, {model.timing.start, model.timing.end}, model.timing.step ? 0 : longest, times_);
    };
    add(forcings_of(model), longest_step);
    for (const Species& species : model.species) add({{species.rate}}, longest_substep / 6);
    std::ranges::sort(times_);
}

double Breakpoints::next(double now) {
    if (const double until = std::min(forcing_.next_change(), model_.timing.end);
        !of_series_.empty() && (until != searched_.end || now < searched_.start)) {
        searched_ = {now, until};
        of_records_.clear();
        for (const Part& part : of_series_)
            if (searched_.length() > 0) search(part, searched_, 0, of_records_);
        std::ranges::sort(of_records_);
    }

    const double slack = 1e-14 * (model_.timing.end - model_.timing.start);
    double next = infinity;
    for (const std::vector<double>* times : {&times_, &of_records_}) {
        const auto first =
            std::ranges::partition_point(*times, [&](double time) { return has_come(time - slack, now); });
        if (first != times->end()) next = std::min(next, *first);
    }
    return next;
}

} // namespace sim
