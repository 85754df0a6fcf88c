// The part of the grid that the plumes have reached, which is all that the steps compute. It is a few boxes that lie
// apart. Outside them every species has its background in both copies of the state, and neither flows nor statistics
// are kept up to date.
#pragma once

#include "core/base/boxes.hpp"
#include "core/runtime/coefficients.hpp"

namespace sim {

/// Water that stays as it is until a plume reaches it.
struct Undisturbed {
    std::vector<double> backgrounds; ///< by species
    Boxes seeds;                     ///< the cells that sources, wells and sides may change; a rank knows its own
};

class ActiveRegion {
public:
    /// What a checkpoint keeps.
    struct Saved {
        Boxes boxes;                     ///< if there are none, the whole grid
        bool was_written = false;        ///< there may be other values than the backgrounds outside them
        std::vector<double> backgrounds; ///< if there are none, zero
    };

    /// The region begins as the whole grid.
    ActiveRegion(const Coefficients& coefficients, State& state, const RunPlan& plan);

    /// The region on all ranks, and this rank's part of it, which may be empty.
    const Boxes& boxes() const { return boxes_; }
    Boxes own() const { return parts_within(boxes_, domain_.box()); }
    bool is_whole() const { return boxes_[0] == domain_.whole(); }
    /// How many steps the species can take before they may reach an edge.
    long long steps_left() const { return steps_left_; }
    /// The values outside the region. They are all zero until it has been narrowed.
    const std::vector<double>& backgrounds() const { return undisturbed_.backgrounds; }
    /// Whether there are cells outside the region, and some species is not zero in them.
    bool leaves_out_a_background() const;

    /// Shrinks the region to the seeds, and to the cells in which a species departs from its background.
    void narrow_to(Undisturbed undisturbed);
    /// Takes other seeds. It refuses, and returns false, if the backgrounds differ too.
    bool reseed(const Undisturbed& undisturbed);
    /// Widens the region where the species are near its edge, and returns whether it has. All ranks must call it.
    bool follow();
    void widen_to_the_grid();
    /// Call it after values have been written that may lie outside the region.
    void note_written() { was_written_ = true; }

    Saved saved() const { return {boxes_, was_written_, backgrounds()}; }
    /// Takes the region of a checkpoint, whose arrays must have been restored.
    void restore(const Saved& saved);

    /// Returns the mass and the range of a species in the region, over all ranks.
    Totals totals(int species) const;

private:
    Boxes lattice() const;
    Boxes occupied(const Boxes& searched) const;
    long long steps_within(const Box& plume) const;
    Box with_room(Box plume, int steps) const;
    void widen_round(const Boxes& plumes);
    void copy_to_the_other_state() const;

    const Coefficients& coefficients_;
    State& state_;
    Domain domain_;
    Cell reach_; ///< of a step
    Boxes boxes_;
    Undisturbed undisturbed_;
    long long steps_left_;
    bool was_written_ = true;
};

} // namespace sim
