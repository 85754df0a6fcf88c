// The oxygen sag (Streeter and Phelps 1925): organic matter, as its oxygen demand, decays and settles, while the air
// makes up for the oxygen that this and the bed take. Where the oxygen runs out, the demand is met only as fast as the
// air supplies it, and the rest waits. That sets in over the last thousandth of the saturation.
#include <sim/module/reaction.hpp>

struct StreeterPhelps {
    static constexpr const char* species[] = {"bod", "oxygen"};
    static constexpr const char* units = "mg/L";

    static constexpr double day = 86400;
    enum : int { deoxygenation, settling, reaeration, saturation, bed_demand };
    static constexpr Key keys[] = {{"deoxygenation", 0.2 / day, "the decay of the demand, per second", {0, 0, -1}},
                                   {"settling", 0, "its loss without the use of oxygen, per second", {0, 0, -1}},
                                   {"reaeration", 0.8 / day, "per second", {0, 0, -1}},
                                   {"saturation", 10, "the oxygen in balance with the air", {1, 0, 0}},
                                   {"bed_demand", 0, "the oxygen that the bed takes, per second", {1, 0, -1}}};

    template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate) {
        constexpr int bod = Cell::index(0), oxygen = Cell::index(1);
        const Real aerobic = min(max(c[oxygen], Real(0)) / max(cell.key(saturation) / 1000, Real(1e-30)), Real(1));
        const Real consumed = aerobic * cell.key(deoxygenation) * c[bod];
        rate[bod] -= consumed + cell.key(settling) * c[bod];
        rate[oxygen] +=
            cell.key(reaeration) * (cell.key(saturation) - c[oxygen]) - consumed - aerobic * cell.key(bed_demand);
    }
};

SIM_REACTION_MODULE(streeter_phelps, StreeterPhelps, "oxygen demand and dissolved oxygen");
