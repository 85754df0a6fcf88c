// What a config shows of the size, the sign and the speed of each species. These are estimates, from samples.
#pragma once

#include <vector>

namespace sim {

class Engine;

/// The largest value that each species starts with or is given. One that only reactions make gets a low estimate, since
/// too fine a tolerance costs only a few sub-steps.
std::vector<double> scales_of(const Engine& engine);

/// Whether a species is meant to go below zero: it starts or enters so, or measures no amount, as a temperature does.
bool is_signed(const Engine& engine, int species);

/// Per second: the most that a species which a source feeds changes its own rate.
double reaction_of_the_fed(const Engine& engine);

/// Throws InputError where single precision would round away much of a change that matters over the run.
void refuse_lost_changes(const Engine& engine);

} // namespace sim
