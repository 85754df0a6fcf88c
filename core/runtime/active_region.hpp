// The part of the grid that a plume has reached, which is all that the steps compute. Outside it every species is zero
// in both copies of the state, and neither flows nor statistics are kept up to date.
#pragma once

#include "core/runtime/coefficients.hpp"

namespace sim {

class ActiveRegion {
public:
    /// The region begins as the whole grid.
    ActiveRegion(const Coefficients& coefficients, State& state, const RunPlan& plan);

    /// The region on all ranks, and this rank's part of it, which may be empty.
    const Box& box() const { return box_; }
    Box own() const { return box_.within(domain_.box()); }
    bool is_whole() const { return box_ == domain_.whole(); }
    /// How many steps the species can take before they may reach the edge.
    long long steps_left() const { return steps_left_; }

    /// Shrinks the region to the species and the `seeds`, which are the cells that mass may enter in any other way.
    void narrow_to(const Box& seeds);
    /// Widens the region if the species are near its edge, and returns whether it has. All ranks must call it.
    bool follow();
    void widen_to_the_grid();
    /// Call it after values have been written that may lie outside the region.
    void note_written() { is_clean_outside_ = false; }
    /// Takes the region of a checkpoint, whose arrays must have been restored.
    void restore(const Box& box);

private:
    Box occupied(const Box& searched) const;
    long long steps_within(const Box& occupied) const;
    Box with_room(Box plume, int steps) const;
    Box widened(const Box& plume) const;
    void fill_halos();
    void clean_outside(const Box& plume, const Box& searched);

    const Coefficients& coefficients_;
    State& state_;
    Domain domain_;
    Cell reach_; ///< of a step
    Box box_, seeds_{};
    long long steps_left_;
    bool is_clean_outside_ = false;
};

} // namespace sim
