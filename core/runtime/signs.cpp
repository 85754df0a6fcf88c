#include "core/runtime/signs.hpp"

#include <fmt/format.h>

namespace sim {

SignWatch::SignWatch(const Engine& engine) {
    for (const Totals& initial : engine.initial_totals())
        peaks.push_back(initial.least < 0 ? -1 : initial.most); // a species that starts below zero has a sign
}

std::vector<Budget> SignWatch::look(Engine& engine, const std::function<void(const std::string&)>& warn) {
    const Model& model = engine.model();
    std::vector<Totals> all;
    for (int s = 0; s < std::ssize(peaks); ++s) {
        const Totals& totals = all.emplace_back(engine.totals(s));
        if (peaks[s] < 0) continue;
        peaks[s] = std::max(peaks[s], totals.most);
        const double round_off = (model.doubles ? 1e-12 : 1e-5) * peaks[s];
        if (totals.least >= -round_off) continue;
        peaks[s] = -1;
        if (warn)
            warn(fmt::format("warning: {} is negative ({:.3g}) at {}, {}; it is not clipped", model.species[s].name,
                             totals.least, model.timing.describe(engine.now()),
                             model.grid.describe(model.grid.centre(totals.least_at))));
    }
    return engine.budget(all);
}

} // namespace sim
