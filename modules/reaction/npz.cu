// Nutrient, phytoplankton and zooplankton (Franks, Wroblewski and Flierl 1986), all in one unit of nitrogen, whose sum
// is kept. Uptake saturates as Michaelis and Menten have it, and grazing as Ivlev does.
#include <sim/module/reaction.hpp>

struct Npz {
    static constexpr const char* species[] = {"N", "P", "Z"};
    static constexpr const char* units = "mmol/m3";

    static constexpr double day = 86400;
    enum : int { uptake, half_saturation, grazing, ivlev, unassimilated, phytoplankton_death, zooplankton_death };
    static constexpr Key keys[] = {{"uptake", 2 / day, "the fastest growth of P, per second", {0, 0, -1}},
                                   {"half_saturation", 1, "the N at which P grows half as fast", {1, 0, 0}},
                                   {"grazing", 1.5 / day, "the most that Z eats, per second", {0, 0, -1}},
                                   {"ivlev", 1, "how soon grazing saturates, per unit of P", {-1, 0, 0}},
                                   {"unassimilated", 0.3, "the share of what is grazed that returns to N"},
                                   {"phytoplankton_death", 0.1 / day, "per second", {0, 0, -1}},
                                   {"zooplankton_death", 0.2 / day, "per second", {0, 0, -1}}};

    template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate) {
        constexpr int N = Cell::index(0), P = Cell::index(1), Z = Cell::index(2);
        const auto move = [&](int from, int to, Real amount) {
            rate[from] -= amount;
            rate[to] += amount;
        };
        const Real grazed = cell.key(grazing) * c[Z] * (1 - exp(-cell.key(ivlev) * c[P]));
        move(N, P, cell.key(uptake) * c[N] * c[P] / (cell.key(half_saturation) + c[N]));
        move(P, Z, grazed);
        move(P, N, cell.key(phytoplankton_death) * c[P]);
        move(Z, N, cell.key(unassimilated) * grazed + cell.key(zooplankton_death) * c[Z]);
    }
};

SIM_REACTION_MODULE(npz, Npz, "nutrient, phytoplankton and zooplankton");
