// Cubic autocatalysis in a fed reactor (Gray and Scott 1984): u + 2 v → 3 v, and v decays. With v diffusing more slowly
// than u, it makes spots and stripes (Pearson 1993).
#include <sim/module/reaction.hpp>

struct GrayScott {
    static constexpr const char* species[] = {"u", "v"};

    enum : int { feed, kill };
    static constexpr Key keys[] = {{"feed", 0.04, "F: the exchange with fresh u, per second", {0, 0, -1}},
                                   {"kill", 0.06, "k: the decay of v, per second", {0, 0, -1}}};

    template <class Cell, class Real> SIM_POINT static void rates(const Cell& cell, const Real* c, Real* rate) {
        constexpr int u = Cell::index(0), v = Cell::index(1);
        const Real converted = c[u] * c[v] * c[v];
        rate[u] += cell.key(feed) * (1 - c[u]) - converted;
        rate[v] += converted - (cell.key(feed) + cell.key(kill)) * c[v];
    }
};

SIM_REACTION_MODULE(gray_scott, GrayScott, "patterns from autocatalysis");
