// What the command line prints about a run.
#pragma once

#include <sim/simulation.hpp>

namespace sim::app {

void print_overview(const Overview& overview);
void print_misfits(const std::vector<Misfit>& misfits);
void print_summary(const Overview& overview, const Summary& summary);
std::vector<std::pair<const char*, double>> terms_of(const Budget& budget);

/// "45 s", "3 min 20 s", "2 h 05 min".
std::string duration_text(double seconds);

} // namespace sim::app
