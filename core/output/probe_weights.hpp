// The weights with which a probe reads a species. It takes only those cells around it that can hold that species.
#pragma once

#include "core/runtime/workspace.hpp"

namespace sim {

enum class Habitat : unsigned char { all_fluid, wet_cells, shore };

using Shares = std::vector<Land::Share>;

/// All ranks must make the same calls.
class ProbeWeights {
public:
    static constexpr std::size_t most_cells = 9;

    explicit ProbeWeights(const Workspace& workspace);

    /// Returns the cells around a place, with its own first. If any species lies on the shore, the nearest cell of that
    /// comes last, with no weight. Throws InputError.
    Shares around(const Location& place) const;

    Habitat habitat_of(int species) const;
    /// Gives the weight of the cells outside a habitat to those inside it. If a place is dry, its weights become NaN.
    void confine_to(Habitat habitat, std::span<Shares> places) const;

private:
    const Workspace& workspace_;
    std::optional<std::vector<Cell>> shore_; ///< this rank's, if any species lies there
};

} // namespace sim
