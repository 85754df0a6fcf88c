// A part of the rates that depends on time alone, such as the sun's height, is the same in every cell. The host fits a
// polynomial to it over each local stage, so that an integrator can take it at any time for a few operations.
#pragma once

#include "core/scheme/pass.hpp"

namespace sim {

struct TimeFit {
    static constexpr int terms = 5;
    /// A part takes a slot of the row for each term, and then one for its value after 0 to 4 quarters of the stage.
    static constexpr int slots = terms + 5;

    /// Returns the n-th Chebyshev point, as a share of the stage.
    SIM_POINT static constexpr double node(int n) {
        constexpr double nodes[terms] = {0.5, 0.20610737385376346, 0.7938926261462365, 0.024471741852423234,
                                         0.9755282581475768};
        return nodes[n];
    }

    /// Evaluates the polynomial in Newton's form, which gives a constant exactly. `difference(n)` is the divided
    /// difference over the nodes 0 to n.
    template <class Time, class Difference> SIM_POINT static Time at(Time share, Difference difference) {
        Time value(difference(terms - 1));
        SIM_UNROLL
        for (int n = terms - 2; n >= 0; --n) value = fma(value, share - Time(node(n)), Time(difference(n)));
        return value;
    }
};

/// Whether the row of a local stage has polynomials. Their first slot holds one over the length of the stage, or 0 if
/// some part is too rough for them. The slots of each part follow.
template <class Model> SIM_POINT bool is_fitted(Clock clock) {
    return Model::first_fit_slot < 0 || clock[Model::first_fit_slot] != 0;
}

/// `quarter` is -1, or says how many quarters of the stage lie before `time`. That is quicker, but takes for granted
/// that the row is fitted.
template <class Model, class Time> SIM_POINT Time part_in_time(int which, Clock clock, Time time, int quarter) {
    const int first = Model::first_fit_slot + 1 + which * TimeFit::slots;
    if (quarter >= 0) return Time(clock[first + TimeFit::terms + quarter]);
    if (!is_fitted<Model>(clock)) return Model::exact_part_in_time(which, clock, time);
    return TimeFit::at((time - Time(clock.time())) * Time(clock[Model::first_fit_slot]),
                       [&](int n) { return clock[first + n]; });
}

} // namespace sim
