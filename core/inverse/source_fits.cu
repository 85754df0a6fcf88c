#include "core/device/launch.hpp"
#include "core/inverse/source_fits.hpp"

namespace sim {
namespace work {

/// A cell has so many trial places along each axis. A place's number has a digit for each axis, with that base.
constexpr int places_in_a_cell = 5;

SIM_POINT double offset_of(int place, int axis) {
    for (int n = 0; n < axis; ++n) place /= places_in_a_cell;
    return (place % places_in_a_cell + 0.5) / places_in_a_cell - 0.5;
}

struct FitSources {
    struct Result {
        double gain = 0, sharpness = 0;

        SIM_POINT void merge(const Result& other) { *this = {max(gain, other.gain), max(sharpness, other.sharpness)}; }
    };

    struct Best {
        double gain, size;
        int place;
    };

    Geometry cells;
    const SourceFits::Receptor* receptors;
    int count;
    double least_sharpness, gain_to_look_closer;
    Array gains, sizes, places;

    SIM_POINT int middle() const {
        int all = 1;
        for (int axis = 0; axis < cells.domain.dimensions; ++axis) all *= places_in_a_cell;
        return all / 2;
    }

    /// A source between centres is shared among them linearly. So its footprint is the cell's, plus shares of the
    /// differences to the neighbours.
    SIM_RARE Best between_centres(Cell at, Best best) const {
        constexpr int most_terms = 7;
        const int axes = cells.domain.dimensions, terms = 1 + 2 * axes;
        Cell beside[most_terms] = {at};
        for (int face = 0; face < 2 * axes; ++face)
            beside[1 + face] = cells.beyond(at, face / 2, face % 2) == Beyond::fluid
                                   ? cells.domain.wrapped(at.moved(face / 2, 2 * (face % 2) - 1))
                                   : at;
        double products[most_terms][most_terms] = {}, with_excess[most_terms] = {};
        for (int n = 0; n < count; ++n) {
            double values[most_terms];
            for (int i = 0; i < terms; ++i) {
                values[i] =
                    receptors[n].per_sigma * receptors[n].footprint.load<double>(beside[i]) - (i > 0 ? values[0] : 0);
                with_excess[i] += values[i] * receptors[n].excess_in_sigmas;
                for (int k = 0; k <= i; ++k) products[i][k] += values[i] * values[k];
            }
        }
        for (int place = 0; place <= 2 * middle(); ++place) {
            int term[4] = {0};
            double share[4] = {1}, sharpness = 0, match = 0;
            bool is_possible = true;
            for (int axis = 0; axis < axes; ++axis) {
                const double offset = offset_of(place, axis);
                term[1 + axis] = 1 + 2 * axis + (offset > 0 ? 1 : 0);
                share[1 + axis] = fabs(offset);
                is_possible &= offset == 0 || !(beside[term[1 + axis]] == at);
            }
            for (int i = 0; i <= axes; ++i) {
                match += share[i] * with_excess[term[i]];
                for (int k = 0; k <= i; ++k)
                    sharpness += (k < i ? 2 : 1) * share[i] * share[k] * products[term[i]][term[k]];
            }
            if (is_possible && match > 0 && sharpness > 0.01 * products[0][0] && match * match > best.gain * sharpness)
                best = {match * match / sharpness, match / sharpness, place};
        }
        return best;
    }

    SIM_POINT void operator()(Result& result, Cell at) const {
        double sharpness = 0, match = 0;
        for (int n = 0; n < count; ++n) {
            const double value = receptors[n].per_sigma * receptors[n].footprint.load<double>(at);
            sharpness += value * value;
            match += value * receptors[n].excess_in_sigmas;
        }
        Best best{0, 0, middle()};
        if (match > 0 && sharpness > least_sharpness) best = {match * match / sharpness, match / sharpness, middle()};
        if (best.gain > gain_to_look_closer) best = between_centres(at, best);
        *gains.address<double>(at) = best.gain;
        *sizes.address<double>(at) = best.size;
        *places.address<double>(at) = best.place;
        if (is_fluid(sharpness)) result.merge({best.gain, sharpness});
    }
};

} // namespace work

SourceFits::SourceFits(Workspace& workspace)
    : workspace_(workspace), gain_(workspace.subdomain.allocate(sizeof(double))),
      size_(workspace.subdomain.allocate(sizeof(double))), place_(workspace.subdomain.allocate(sizeof(double))) {}

// The far tail of a footprint is mostly the scheme's error, and would fit by chance with a source of absurd size.
double SourceFits::fit(const std::vector<Receptor>& receptors, double gain_to_beat) {
    constexpr double faintest_footprint = 1e-6, near = 0.7;
    Device& device = workspace_.device;
    if (receptors.size() > room_) receptors_ = device.allocate((room_ = 2 * receptors.size()) * sizeof(Receptor));
    device.upload_to(receptors_.get(), receptors.data(), receptors.size() * sizeof(Receptor));
    const work::FitSources work{workspace_.coefficients.geometry(0),
                                static_cast<const Receptor*>(receptors_.get()),
                                static_cast<int>(receptors.size()),
                                faintest_footprint * faintest_footprint * sharpest_,
                                near * gain_to_beat,
                                gain_.store.array,
                                size_.store.array,
                                place_.store.array};
    work::FitSources::Result all;
    for (const Box& box : workspace_.active.boxes()) all.merge(reduce(device, box, work));
    sharpest_ = all.sharpness;
    return all.gain;
}

std::vector<CellFit> SourceFits::above(double gain) const {
    const Operations& operations = workspace_.subdomain.operations;
    std::vector<CellFit> found;
    for (const Box& region : workspace_.active.boxes()) {
        const Box box = operations.hull_of_departures(gain_.store, 0, gain, region).box;
        if (box.count() == 0) continue;
        const auto count = static_cast<std::size_t>(box.count());
        const Memory packed = workspace_.device.allocate(count * sizeof(double));
        const auto values_of = [&](const OwnedStore& own) {
            operations.copy(own.store, {.array = packed_array(packed.get(), box, sizeof(double))}, box);
            return workspace_.device.download<double>(packed.get(), count);
        };
        const std::vector<double> gains = values_of(gain_), sizes = values_of(size_), places = values_of(place_);
        cpu::each_cell(box, [&](Cell at) {
            const auto n = static_cast<std::size_t>(box.rank(at));
            if (gains[n] <= gain) return;
            CellFit& fit = found.emplace_back(CellFit{at, gains[n], sizes[n], {}});
            for (int axis = 0; axis < workspace_.layout.domain.dimensions; ++axis)
                fit.offset[axis] = work::offset_of(static_cast<int>(places[n]), axis);
        });
    }
    return found;
}

} // namespace sim
