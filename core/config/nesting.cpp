// A run that is nested in another gets that one's values at its records, and straight lines between them.
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace sim {
namespace {

/// What a field does in the part of its file that the grid covers.
struct Passage {
    double at_first = 0, peak = 0;
    double briefest = 0; ///< the height of the largest pulse that comes within one record and goes within two
    double spacing = 0;  ///< of the records there
};

Passage passage_of(const Field& field, const Timing& timing) {
    constexpr std::size_t most_values = std::size_t{1} << 25U;
    Dataset::Region region = field.region;
    for (std::size_t n = 0; n < field.data->axes.size(); ++n)
        region[n].first = field.data->axes[n].stored(region[n].first);

    Passage passage;
    std::deque<std::vector<double>> last_four;
    auto record = static_cast<std::size_t>(std::ranges::lower_bound(field.times, timing.start) - field.times.begin());
    for (std::size_t read = 0; record < field.times.size() && field.times[record] <= timing.end && read < most_values;
         ++record) {
        last_four.push_back(field.data->read(record % field.data->records(), region));
        for (const double value : last_four.back()) passage.peak = std::fmax(passage.peak, value);
        if (read == 0) passage.at_first = passage.peak;
        read += last_four.back().size();
        if (last_four.size() < 4) continue;

        for (std::size_t n = 0; n < last_four[0].size(); ++n) {
            const double height =
                last_four[1][n] - std::max(last_four[0][n], std::min(last_four[2][n], last_four[3][n]));
            if (!(height > passage.briefest)) continue;
            passage.briefest = height;
            passage.spacing = field.times[record - 2] - field.times[record - 3];
        }
        last_four.pop_front();
    }
    return passage;
}

} // namespace

// A pulse that starts within the grid, or is released there, need not pass its sides.
void refuse_sparse_parents(const Model& model) {
    for (int s = 0; s < std::ssize(model.species); ++s) {
        const Species& species = model.species[s];
        if (!species.mobile || std::ranges::count(model.sources, s, &Source::species) > 0) continue;
        for (const int number : fields_in(model.graph, species.background.id)) {
            const Field& field = model.fields[number];
            if (!field.data->is_a_result || field.stepwise) continue;
            Passage passage;
            with_file_of(field, [&] { passage = passage_of(field, model.timing); });
            if (passage.briefest > passage.peak / 2 && passage.at_first < passage.peak / 2)
                field.origin.reject(
                    fmt::format(
                        "has records {:.4g} s apart, and {} passes within about one of them, so its peak would be lost",
                        passage.spacing, species.name),
                    fmt::format("run the outer model again with output.every = {:g}", passage.spacing / 5));
        }
    }
}

} // namespace sim
