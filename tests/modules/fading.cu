// Kinetics that add to the formulas: every species decays at the rate of the key.
#include <sim/module/reaction.hpp>

struct Fading {
    static constexpr Key keys[] = {{"rate", 1, "per second"}};

    template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate) {
        for (int s = 0; s < Cell::species; ++s) rate[s] -= cell.key(0) * c[s];
    }
};

SIM_REACTION_MODULE(fading, Fading, "for tests");
