#include "core/runtime/sources.hpp"

#include "core/model/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace sim {
namespace {

template <class Placements> std::vector<double> edges_of(const Placements& sources) {
    std::vector<double> edges;
    for (const Placement& source : sources) edges.insert(edges.end(), {source.start, source.end});
    std::ranges::sort(edges);
    return edges;
}

/// Unlike the edges, these leave out the moments at which a moving source only goes on to its next piece.
std::vector<double> switches_of_sources(const Model& model) {
    std::vector<double> switches{model.timing.start};
    for (const Source& source : model.sources) {
        if (source.continues)
            switches.back() = source.end;
        else
            switches.insert(switches.end(), {source.start, source.end});
    }
    std::ranges::sort(switches);
    return switches;
}

double next_among(const std::vector<double>& edges, double now) {
    const auto next = std::ranges::partition_point(edges, [&](double edge) { return has_come(edge, now); });
    return next == edges.end() ? infinity : *next;
}

[[noreturn]] void refuse_weight(const Source& source, bool is_finite, Cell at, const Grid& grid) {
    source.region.origin.reject(fmt::format("is {} at {}", is_finite ? "negative" : "not finite", grid.place(at)));
}

[[noreturn]] void refuse_empty_region(const Source& source) {
    source.region.origin.reject("is zero at the centre of every fluid cell", "widen it, refine the grid, or use `at`");
}

} // namespace

Sources::Sources(const Coefficients& coefficients, BudgetSums& sums)
    : coefficients_(coefficients), subdomain_(coefficients.subdomain), model_(coefficients.equations.model),
      edges_(edges_of(model_.sources)), edges_of_wells_(edges_of(model_.wells)), switches_(switches_of_sources(model_)),
      by_start_(model_.sources.size()) {
    if (model_.sources.empty()) return;
    for (std::size_t n = 0; n < model_.sources.size(); ++n) {
        const Source& source = model_.sources[n];
        const SourceArrays& arrays = coefficients_.equations.sources[n];
        placed_.push_back({{.formula = arrays.formula,
                            .slot = -1,
                            .species = source.species,
                            .holds = source.kind == Source::Kind::hold,
                            .is_steady = !model_.graph.depends(source.strength.id, formula::changing) &&
                                         !model_.species[source.species].isotherm}});
        gains_.push_back(source.at || arrays.cells ? place_cells(n) : place_region(n));
        const Box own = subdomain_.layout.domain.box();
        if (Placed& placed = placed_.back(); source.line >= 0)
            placed.term.account = sums.open_account(source.species, source.line,
                                                    placed.region >= 0 ? own.count() : std::ssize(placed.cells));
        if (source.kind == Source::Kind::hold) {
            if (placed_.back().region >= 0) hull_ = own;
            for (const WeightedCell& cell : placed_.back().cells)
                if (own.holds(cell.at))
                    hull_ = hull_.hull_with({cell.at, {cell.at.x + 1, cell.at.y + 1, cell.at.z + 1}});
        }
        if (source.kind == Source::Kind::rate && model_.graph.depends(source.strength.id, formula::on_species))
            feedbacks_.push_back({source.strength.id, gains_.back(), source.species, source.strength.origin.key,
                                  cell_of(source, model_.grid)});
    }
    if (!model_.packages.empty()) sums.clear();
    std::iota(by_start_.begin(), by_start_.end(), 0);
    std::ranges::stable_sort(by_start_, {}, [&](int n) { return model_.sources[n].start; });

    const Box padded = subdomain_.padded();
    rows_ = {padded.begin.with(0, 0), padded.end.with(0, 1)};
    region_table_ = subdomain_.device.upload(regions_);
    point_table_ = subdomain_.device.allocate(cells_.size() * sizeof(SourceTerm));
    row_table_ = subdomain_.device.allocate((static_cast<std::size_t>(rows_.count()) + 1) * sizeof(int));
    table_ = {static_cast<const SourceTerm*>(region_table_.get()), static_cast<int>(regions_.size()),
              static_cast<const SourceTerm*>(point_table_.get()), packed_array(row_table_.get(), rows_, sizeof(int))};
    table_.first_point.stride[0] = 0;
}

std::size_t Sources::bytes_of_accounts(const Discretisation& equations, const Layout& layout) {
    std::size_t arrays = 0;
    for (std::size_t n = 0; const Source& source : equations.model.sources)
        arrays += !equations.sources[n++].cells && source.region && source.line >= 0 ? 2 : 0;
    return arrays * layout.bytes(layout.full_shape(), sizeof(double));
}

// A cell on land gives zero.
std::vector<double> Sources::values_at(const Array& array, const std::vector<WeightedCell>& cells) const {
    const Domain& domain = subdomain_.layout.domain;
    std::vector<Cell> own;
    std::vector<std::size_t> places;
    for (std::size_t n = 0; n < cells.size(); ++n)
        if (domain.box().holds(cells[n].at) && coefficients_.land().is_fluid(cells[n].at)) {
            own.push_back(cells[n].at);
            places.push_back(n);
        }
    std::vector<double> values(cells.size());
    if (!own.empty()) {
        Device& device = subdomain_.device;
        const Memory store = device.upload(std::vector<Store>{{.array = array}}), where = device.upload(own),
                     found = device.allocate(own.size() * sizeof(double));
        subdomain_.operations.gather(static_cast<const Store*>(store.get()), 1, static_cast<const Cell*>(where.get()),
                                     static_cast<int>(own.size()), static_cast<double*>(found.get()));
        for (std::size_t n = 0; const double value : device.download<double>(found.get(), own.size()))
            values[places[n++]] = value;
    }
    return subdomain_.communicator.sum(std::move(values));
}

double Sources::place_cells(std::size_t number) {
    const Source& source = model_.sources[number];
    const SourceArrays& arrays = coefficients_.equations.sources[number];
    std::vector<WeightedCell> cells = arrays.cells.value_or(std::vector<WeightedCell>());
    if (source.at && source.kind == Source::Kind::hold)
        cells = {{coefficients_.land().cell_at(*source.at), 1}};
    else if (source.at)
        for (const auto& [at, weight] : coefficients_.land().shares_of(*source.at)) cells.push_back({at, weight});

    const Product volume = coefficients_.geometry(source.species).volume;
    std::vector<double> capacities = values_at(volume.along, cells);
    std::ranges::transform(capacities, values_at(volume.rest, cells), capacities.begin(), std::multiplies());
    double total = 1;
    if (!source.at) { // a region's total is shared out by the volume of fluid
        const std::vector<double> fluid_shares = values_at(coefficients_.array(arrays.weight).array, cells);
        total = 0;
        for (std::size_t n = 0; n < cells.size(); ++n) {
            double& weight = cells[n].weight;
            if (capacities[n] > 0 && !(weight >= 0 && weight < infinity))
                refuse_weight(source, std::isfinite(weight), cells[n].at, model_.grid);
            total += weight = capacities[n] > 0 ? weight * capacities[n] * fluid_shares[n] : 0;
        }
        if (total <= 0) refuse_empty_region(source);
    }

    const Domain& domain = subdomain_.layout.domain;
    double gain = 0;
    for (std::size_t n = 0; n < cells.size(); ++n) {
        if (cells[n].weight == 0) continue;
        const double scale = cells[n].weight / total / model_.metrics->reference_volume();
        gain = std::max(gain, scale / capacities[n]);
        for (const int turn : {-1, 0, 1}) // the halo may hold a periodic image of the cell
            if (const Cell image = cells[n].at.moved(domain.part.axis, turn * domain.cells[domain.part.axis]);
                domain.held().holds(image)) {
                placed_[number].cells.push_back({image, scale});
                cells_.push_back(image);
            }
    }
    return gain;
}

double Sources::place_region(std::size_t number) {
    const Source& source = model_.sources[number];
    const Store weight = coefficients_.array(coefficients_.equations.sources[number].weight);
    const Totals totals = coefficients_.totals(weight, source.species, subdomain_.layout.domain.whole());
    if (totals.least < 0) refuse_weight(source, totals.all_finite(), totals.least_at, model_.grid);
    if (totals.most <= 0) refuse_empty_region(source);
    const auto sum = [&](double scale) {
        return subdomain_.communicator.all_reduce(
            subdomain_.operations.exact_total(weight, coefficients_.geometry(source.species), scale));
    };
    SourceTerm& term = placed_[number].term;
    term.weight = weight.array;
    term.scale = 1 / (sum(sum(0).scale()).value() * model_.metrics->reference_volume());
    placed_[number].region = static_cast<int>(regions_.size());
    regions_.push_back(term);
    return term.scale * totals.most;
}

// Within a cell, regions come before points, so a point's hold prevails.
void Sources::switch_on(std::vector<int> numbers) {
    std::ranges::sort(numbers, {}, [&](int n) { return std::pair(model_.sources[n].at.has_value(), n); });
    if (numbers == switched_on_) return;
    switched_on_ = std::move(numbers);
    for (SourceTerm& term : regions_) term.is_on = false;
    std::vector<std::pair<Index, SourceTerm>> points; // by row
    std::vector<formula::Id> timed;
    for (const int number : switched_on_) {
        const Placed& placed = placed_[number];
        SourceTerm term = placed.term;
        term.is_on = true;
        const formula::Id strength = model_.sources[number].strength.id;
        if (coefficients_.equations.sources[number].needs_a_slot) {
            term.slot = coefficients_.equations.first_strength_slot + static_cast<int>(timed.size());
            timed.push_back(strength);
        } else if (term.formula < 0) {
            formula::Evaluator(model_.graph, {&strength, 1}, {}).evaluate(0, {&term.strength, 1});
        }
        if (placed.region >= 0) regions_[placed.region] = term;
        for (const auto& [at, scale] : placed.cells) {
            term.x = at.x;
            term.scale = scale;
            points.emplace_back(rows_.rank(at.with(0, 0)), term);
            if (term.account >= 0) ++term.account;
        }
    }
    coefficients_.clock.follow_sources(timed);
    std::ranges::stable_sort(points, {}, [](const auto& point) { return std::pair(point.first, point.second.x); });
    std::vector<int> first(static_cast<std::size_t>(rows_.count()) + 1);
    std::vector<SourceTerm> sources;
    for (const auto& [row, term] : points) {
        ++first[static_cast<std::size_t>(row) + 1];
        sources.push_back(term);
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    Device& device = subdomain_.device;
    device.upload_to(region_table_.get(), regions_.data(), regions_.size() * sizeof(SourceTerm));
    device.upload_to(point_table_.get(), sources.data(), sources.size() * sizeof(SourceTerm));
    device.upload_to(row_table_.get(), first.data(), first.size() * sizeof(int));
}

void Sources::forget_strengths() { switch_on(std::exchange(switched_on_, {})); }

double Sources::next_edge(double now) const { return std::min(next_among(edges_, now), next_edge_of_a_well(now)); }

double Sources::last_switch(double now) const {
    return std::ranges::partition_point(switches_, [&](double time) { return has_come(time, now); })[-1];
}

double Sources::next_edge_of_a_well(double now) const { return next_among(edges_of_wells_, now); }

std::size_t Sources::begun_by(double time) const {
    const auto has_begun = [&](int n) { return has_come(model_.sources[n].start, time); };
    return static_cast<std::size_t>(std::ranges::partition_point(by_start_, has_begun) - by_start_.begin());
}

void Sources::skip_to(double time) { released_ = begun_by(time); }

bool Sources::switch_on_releases(double now) {
    std::vector<int> due;
    for (const std::size_t begun = begun_by(now); released_ < begun; ++released_) {
        const Source& source = model_.sources[by_start_[released_]];
        if (source.kind == Source::Kind::release ? has_come(now, source.start)
                                                 : source.kind == Source::Kind::hold && !has_come(source.end, now))
            due.push_back(by_start_[released_]);
    }
    if (due.empty()) return false;
    switch_on(std::move(due));
    return true;
}

void Sources::activate(double now, bool with_given) {
    if (now < std::exchange(last_time_, now)) {
        started_ = 0;
        running_.clear();
    }
    for (const std::size_t begun = begun_by(now); started_ < begun; ++started_) running_.push_back(by_start_[started_]);
    std::erase_if(running_, [&](int n) { return has_come(model_.sources[n].end, now); });
    std::vector<int> numbers = running_;
    std::erase_if(numbers, [&](int n) {
        const Source& source = model_.sources[n];
        return !with_given && source.kind != Source::Kind::hold &&
               !model_.graph.depends(source.strength.id, formula::on_species);
    });
    switch_on(std::move(numbers));
}

} // namespace sim
