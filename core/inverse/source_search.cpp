#include "core/inverse/source_search.hpp"

#include "core/model/schedule.hpp"

namespace sim {

SourceSearch::SourceSearch(BackwardRun& run, const Evidence& evidence, int released, std::optional<Release> only,
                           double temperature, const GoesOn& progress)
    : steady(run.engine().model().grid, temperature), sudden(run.engine().model().grid, temperature), run_(run),
      evidence_(evidence), released_(released), only_(only), temperature_(temperature),
      first_(run.engine().model().timing.start), last_(evidence.last_time()), tried_(last_),
      fits_{SourceFits(run.engine().workspace()), SourceFits(run.engine().workspace())} {
    constexpr double most_starts = 1000;
    const auto visit = [&](double time) {
        if (tried_ - time >= (last_ - first_) / most_starts || has_come(time, first_)) try_a_start(time);
    };
    run.run({visit, visit, progress});
}

std::vector<CellFit> SourceSearch::good_fits(Release release) {
    if (only_.value_or(release) != release) return {};
    std::vector<SourceFits::Receptor> receptors;
    for (std::size_t n = 0; const Evidence::Receptor& each : evidence_.receptors)
        if (const std::optional<BackwardRun::Footprint> own = run_.footprint(n++, released_))
            receptors.push_back({(release == Release::steady ? own->steady : own->sudden).array,
                                 run_.per_volume() / each.sigma, each.excess / each.sigma});
    SourceFits& fits = fits_[static_cast<std::size_t>(release)];
    const double gain = fits.fit(receptors, best_gain);
    best_gain = std::max(best_gain, gain);
    const double least = std::max(best_gain - Posterior::negligible * temperature_, best_gain / 2);
    return gain > least ? fits.above(least) : std::vector<CellFit>();
}

void SourceSearch::try_a_start(double time) {
    const double gap = std::exchange(tried_, time) - time, share = gap / (last_ - first_);
    longest_gap = std::max(longest_gap, gap);
    sudden.add(good_fits(Release::sudden), time, share, 1);
    const std::vector<CellFit> fits = good_fits(Release::steady);
    if (!has_come(time, first_)) return steady.add(fits, time, share / 2, last_ - time);
    Posterior throughout(run_.engine().model().grid, temperature_);
    throughout.add(fits, time, (1 + share) / 2, last_ - time);
    steady.add(throughout);
}

} // namespace sim
