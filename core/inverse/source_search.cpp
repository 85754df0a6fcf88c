#include "core/inverse/source_search.hpp"

#include "core/model/schedule.hpp"

namespace sim {

SourceSearch::SourceSearch(BackwardRun& run, const Evidence& evidence, int released, std::optional<Release> only,
                           double temperature, const GoesOn& progress)
    : steady(run.engine().model().grid, temperature), sudden(run.engine().model().grid, temperature), run_(run),
      evidence_(evidence), released_(released), only_(only), temperature_(temperature),
      first_(run.engine().model().timing.start), last_(evidence.last_time()), tried_(last_),
      fits_{SourceFits(run.engine().workspace()), SourceFits(run.engine().workspace())} {
    // Every step is tried, unless so many cells fit that the next few steps can hardly differ.
    constexpr double fewest_starts = 100, starts_of_a_vague_source = 1000;
    constexpr std::size_t many_cells = 2000;
    const auto visit = [&](double time) {
        const bool is_due = fitting_cells_ < many_cells || tried_ - time >= (last_ - first_) / starts_of_a_vague_source;
        if (time < tried_ && (is_due || has_come(time, first_))) try_a_start(time);
    };
    run.run({visit, visit, progress}, (last_ - first_) / fewest_starts);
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
    std::vector<CellFit> good = gain > least ? fits.above(least) : std::vector<CellFit>();
    fitting_cells_ += good.size();
    return good;
}

void SourceSearch::try_a_start(double time) {
    const double gap = std::exchange(tried_, time) - time, share = gap / (last_ - first_);
    fitting_cells_ = 0;
    sudden.add(good_fits(Release::sudden), time, share, 1);
    const std::vector<CellFit> fits = good_fits(Release::steady);
    if (fitting_cells_ > 0) longest_gap = std::max(longest_gap, gap);
    if (!has_come(time, first_)) return steady.add(fits, time, share / 2, last_ - time);
    Posterior throughout(run_.engine().model().grid, temperature_);
    throughout.add(fits, time, (1 + share) / 2, last_ - time);
    steady.add(throughout);
}

} // namespace sim
