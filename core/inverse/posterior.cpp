#include "core/inverse/posterior.hpp"

#include "core/base/cell_loops.hpp"

#include <numbers>
#include <numeric>

namespace sim {
namespace {

constexpr double tail = 0.025;

template <class Key> double total_of(const std::map<Key, double>& weights) {
    return std::accumulate(weights.begin(), weights.end(), 0.0,
                           [](double sum, const auto& each) { return sum + each.second; });
}

} // namespace

Posterior::Posterior(const Grid& grid, double temperature)
    : grid_(grid), temperature_(temperature), by_cell_(static_cast<std::size_t>(grid.domain().whole().count())) {}

void Posterior::count_from(double gain) {
    constexpr double room = 400;
    if (gain < reference_ + room * temperature_) return;
    const double factor = std::exp((std::exchange(reference_, gain) - gain) / (2 * temperature_));
    for (double& weight : by_cell_) weight *= factor;
    for (auto& [start, weight] : by_start_) weight *= factor;
    for (auto& [bin, weight] : by_size_) weight *= factor;
}

void Posterior::add(std::span<const CellFit> fits, double start, double prior, double mass_per_size) {
    if (fits.empty()) return;
    count_from(std::ranges::max(fits, {}, &CellFit::gain).gain);
    const Box whole = grid_.domain().whole();
    double& of_the_start = by_start_[start];
    for (const CellFit& fit : fits) {
        const double merit = fit.gain - temperature_ * std::log(fit.size * mass_per_size);
        if (merit > best_merit_) std::tie(best_, best_start_, best_merit_) = std::tuple(fit, start, merit);
        const double weight = prior * grid_.volume(fit.at) * std::exp((merit - reference_) / (2 * temperature_));
        by_cell_[whole.rank(fit.at)] += weight;
        by_size_[std::lround(bins_of_size * std::log(fit.size))] += weight;
        of_the_start += weight;
    }
}

// The best fit is that of the more probable of the two.
void Posterior::add(const Posterior& other) {
    if (other.is_empty()) return;
    if (other.log_evidence() > log_evidence()) {
        best_ = other.best_;
        best_start_ = other.best_start_;
    }
    count_from(other.reference_);
    const double factor = std::exp((other.reference_ - reference_) / (2 * temperature_));
    for (std::size_t n = 0; n < by_cell_.size(); ++n) by_cell_[n] += factor * other.by_cell_[n];
    for (const auto& [start, weight] : other.by_start_) by_start_[start] += factor * weight;
    for (const auto& [bin, weight] : other.by_size_) by_size_[bin] += factor * weight;
}

double Posterior::log_evidence() const { return std::log(total_of(by_start_)) + reference_ / (2 * temperature_); }

Pair Posterior::range_of_starts() const {
    const double total = total_of(by_start_);
    Pair range{best_start_, best_start_};
    double before = 0;
    for (const auto& [start, weight] : by_start_) {
        if (before <= (1 - tail) * total && before + weight >= tail * total)
            range = {std::min(range[0], start), std::max(range[1], start)};
        before += weight;
    }
    return range;
}

// The size of each fit has the relative error √(T / gain), which is nearly the same in all that matter.
Pair Posterior::range_of_sizes() const {
    const double error = std::sqrt(temperature_ / best_.gain), total = total_of(by_size_);
    const auto quantile = [&](double share) {
        double low = static_cast<double>(by_size_.begin()->first) / bins_of_size - 3 * error,
               high = static_cast<double>(by_size_.rbegin()->first) / bins_of_size + 3 * error;
        for (int halving = 0; halving < 40; ++halving) {
            const double middle = std::midpoint(low, high);
            double below = 0;
            for (const auto& [bin, weight] : by_size_)
                below += weight *
                         std::erfc((static_cast<double>(bin) / bins_of_size - middle) / error / std::numbers::sqrt2) /
                         2;
            (below < share * total ? low : high) = middle;
        }
        return std::exp(low);
    };
    return {std::min(best_.size, quantile(tail)), std::max(best_.size, quantile(1 - tail))};
}

std::vector<double> Posterior::map(const Geometry& cells) const {
    const Box whole = cells.domain.whole();
    const double total = total_of(by_start_);
    std::vector<double> values = by_cell_;
    for (int axis = 0; axis < cells.domain.dimensions; ++axis) {
        const std::vector<double> before = values;
        cpu::each_cell(whole, [&](Cell at) {
            for (int end = 0; end < 2 && before[whole.rank(at)] > 0; ++end) {
                if (cells.beyond(at, axis, end) != Beyond::fluid) continue;
                values[whole.rank(at)] -= before[whole.rank(at)] / 4;
                values[whole.rank(cells.domain.wrapped(at.moved(axis, 2 * end - 1)))] += before[whole.rank(at)] / 4;
            }
        });
    }
    cpu::each_cell(whole, [&](Cell at) { values[whole.rank(at)] /= cells.is_fluid(at) ? total : std::nan(""); });
    return values;
}

std::vector<Cell> credible_region(std::span<const double> map, const Box& cells) {
    std::vector<Cell> region;
    cpu::each_cell(cells, [&](Cell at) {
        if (map[cells.rank(at)] > 0) region.push_back(at);
    });
    std::ranges::stable_sort(region, std::greater(), [&](Cell at) { return map[cells.rank(at)]; });
    std::size_t count = 0;
    for (double sum = 0; count < region.size() && sum < 1 - 2 * tail; ++count) sum += map[cells.rank(region[count])];
    region.resize(count);
    return region;
}

} // namespace sim
