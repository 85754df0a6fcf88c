// The arguments of the kernels. Volumes are in units of the grid's reference volume, so a uniform grid has cells of
// volume 1, and single precision neither overflows on an ocean nor underflows in a pore.
#pragma once

#include "core/base/arrays.hpp"
#include "core/base/interpolation_weights.hpp"

namespace sim {

struct StatisticArrays;

/// The terms of the mass budget that kernels accumulate. The total mass is measured from the state instead.
enum Term : int {
    term_inflow,
    term_outflow,
    term_sources,
    term_reaction,
    term_divergence,
    term_upwelling,
    term_sinking,
    term_count
};

/// A view of one step's row of numbers in device memory. The row holds the slots named here, followed by the parts of
/// formulas that are the same in every cell.
struct Clock {
    static constexpr int time_slot = 0, step_slot = 1, blend_slot = 2;
    /// These serve the statistics. They hold the time at which the step ends, the weight of that moment in a time
    /// integral, and the seconds of the local stage that lie before it (0 if the whole stage does).
    static constexpr int end_slot = 3, weight_slot = 4, part_slot = 5;
    /// The factors on steady sources, for the whole local stage and for its part before the end of the step. See
    /// `StepInterval::source_shift`.
    static constexpr int supply_slot = 6, part_supply_slot = 7;
    static constexpr int first_scalar = 8;
    const double* row;
    const double* first; ///< the row of the first step in this pass over memory

    SIM_POINT double operator[](int slot) const { return steady(row + slot); }
    /// Reads a slot that is constant over an interval of steps. All steps of a pass can then share one register.
    SIM_POINT double fixed(int slot) const { return steady(first + slot); }
    SIM_POINT double time() const { return (*this)[time_slot]; } ///< at the start of the step
    SIM_POINT double step() const { return fixed(step_slot); }
    /// Returns the length in this very row, which differs from `step()` if an interval ends with half a local stage.
    SIM_POINT double own_step() const { return (*this)[step_slot]; }
    /// Returns the weight of `Flow::end` at the middle of the step, for interpolating the flow in time.
    SIM_POINT double blend() const { return (*this)[blend_slot]; }
};

/// The volume that crosses each face in one step, at the two times that the steps of an interval blend.
struct Flow {
    Array start[3]; ///< null along an axis with no flow
    Array end[3];   ///< null if `start` already holds the volumes of the current step
    /// In layers: the part of the vertical flow that the sweep leaves to the remap, at the start and at the end.
    Array remapped[2];
};

enum class BoundaryKind : int {
    wall,     ///< nothing crosses; the boundary code also treats periodic sides as walls
    open,     ///< inflow carries `value`
    fixed,    ///< Dirichlet or Robin: inflow carries `value`, and exchange × (value − c) diffuses in
    gradient, ///< Neumann: inflow carries c + value, and exchange × value diffuses in
    flux,     ///< a prescribed flux: `value` enters per second, whatever the flow
};

struct BoundaryCondition {
    BoundaryKind condition;
    bool is_inlet;      ///< `value` is a Dirichlet value on the face itself, and a flow may cross that face
    bool is_a_transfer; ///< `value` lies beyond a film, and not on the face
    Array value, exchange;
    Array most_exchange; ///< an upper bound of `exchange`, for the stability limit
    Array lead;          ///< what half a step of reactions would add to a Dirichlet value, or null; see `Pass::lead`
};

/// The boundary condition on a face that the transport kernels treat as a wall. See wall_fluxes.hpp.
struct WallFlux {
    BoundaryCondition side;
    Array deposition;    ///< deposition velocity × area; null if there is no deposition
    Array outward;       ///< the discharge out through the face; null if the flow carries no mass through it
    Array fluid_outward; ///< the same without the drift; null if no fluid passes or no stage needs it
    int target;          ///< an index into `Transport::targets`, or -1
};

struct WallFluxes {
    WallFlux faces[2][3][2]; ///< [on a side, against land][axis][lower, upper]
};

/// An immobile species that receives the mass which leaves through a `WallFlux` face.
struct DepositTarget {
    int species;
    double scale; ///< converts the mass of the depositing species to the mass of this one
};

constexpr int max_targets = 3;

/// Returns the bit of a cell's lower (0) or upper (1) face in `Transport::wall_flux_faces`.
SIM_POINT constexpr unsigned face_bit(int axis, int end) { return 1U << (2 * axis + end); }

/// How one species moves.
struct Transport {
    bool moves, drifts, diffuses;
    Product volume, inverse_volume; ///< mass per unit of concentration, so including porosity and retardation
    bool unit_volume;               ///< whether `volume` is 1 in every cell
    Flow flow;
    Product conductance[3];         ///< diffusivity × face area / distance between centres
    BoundaryCondition sides[3][2];  ///< by axis; lower, upper
    const WallFluxes* wall_fluxes;  ///< null if the species has none
    unsigned wall_flux_faces;       ///< has the `face_bit` of each face of a cell that may have one
    unsigned wall_flux_faces_on[2]; ///< the same for the faces on a side, and for those against land
    DepositTarget targets[max_targets];
};

/// A source that acts on one cell or, through `weight`, on a region.
struct SourceTerm {
    /// The strength comes from the generated function `formula` or from the `slot` of the clock's row, whichever is not
    /// negative.
    int formula, slot;
    double strength; ///< the constant strength, if both of those are negative
    int species;
    bool is_on;
    bool holds;     ///< the source fixes the concentration instead of adding mass
    bool is_steady; ///< its strength depends on neither time nor a species
    int x;          ///< a point source's cell index along axis 0
    Array weight;   ///< a region's share of the source in each cell, over the cell's volume, before `scale`
    double scale;   ///< converts the strength to a point's mass per second or, with `weight`, to a concentration
    /// Its place in `Pass::source_masses`, or -1 if it has no name. With `weight`, one for each cell follows.
    Index account = -1;
};

struct SourceTable {
    const SourceTerm* regions;
    int region_count;
    const SourceTerm* points; ///< the active point sources, sorted by row and then by x
    Array first_point;        ///< for each row of cells, the int index of its first point; the next int is its end
};

/// The two records of a field that bracket the current time, as doubles on the file's own grid.
struct Forcing {
    Store records[2];
    InterpolationWeights interpolation[3]; ///< null along an axis that the file lacks
    double beyond;                         ///< the value outside the file's grid
};

/// What formulas read.
struct Inputs {
    const double* position[3]; ///< indexed by half cells; see `half_index`
    const double* size[3];     ///< likewise: a cell's width, or the distance between the centres beside a face
    const unsigned char* mask; ///< covers `Domain::held`; null if there is no land
    const Array* arrays;
    const Forcing* fields;
    unsigned long long seed;
};

enum class ErrorCode : int {
    none,
    not_finite,
    not_finite_nearby, ///< found after several fused steps, so it may have spread from another cell
    collapsed,
    too_many_steps,
    unstable, ///< the nonlinear terms have outgrown the step
};

/// The first thing that went wrong in a kernel.
struct Failure {
    int code;
    int species;
    Cell at;
    double time;
};

/// The three indices of one operation in a sparse LU factorisation or substitution. See `SparseLu`.
struct MatrixOperation {
    unsigned short a, b, c;
};

/// What one lane of a warp does in a round of `schedule_on_lanes`. It adds the product of two shared values to its sum.
/// If there is a target, it then writes the sum times `scale` there, and begins a new one. The members are `offset`s.
struct alignas(8) LaneOperation {
    /// The first places hold 0 and 1. With the third as its scale, a target gets minus the reciprocal of the sum.
    static constexpr int zero = 0, one = 1, inverts = 2;
    static constexpr int rounds_ahead = 4; ///< how early a lane loads its operations

    SIM_POINT static constexpr unsigned short offset(int place) {
        return static_cast<unsigned short>(place * sizeof(double));
    }

    unsigned short a = 0, b = 0, target = 0, scale = one * sizeof(double);
};

/// The arguments that the kernels of all stages share.
struct Pass {
    Domain domain;
    int species;
    const Store* from; ///< by species
    const Store* to;
    const Transport* transport; ///< by species
    Clock clock;
    int clock_stride; ///< the distance from one step's row to the next
    int local_offset; ///< the distance from a step's row to that of its local stage, which may lie half a step later

    int sweep_axes[3]; ///< the axes of the step's sweeps, in order
    int sweep_count;
    int sweep;      ///< the index of the current sweep
    bool advective; ///< the sweeps use the advective form instead of the flux form
    bool mirrored;  ///< the step runs its transport stages in reverse order (Strang splitting)
    bool releasing; ///< this is an instantaneous release instead of a step: sources act and nothing reacts

    // A kernel module may ask for explicit diffusion over a share of the step; see `ExplicitStep`. Such a step clears
    // `books`, and so adds nothing to the budget.
    double share = 1, lead = 0;
    bool books = true;

    SourceTable sources;
    const StatisticArrays* statistics; ///< by species; null outside the steps
    Inputs inputs;
    const MatrixOperation* matrix_operations;
    const LaneOperation* lane_operations;
    double* matrices;          ///< room for a large Jacobian for each thread of a GPU
    double relative_tolerance; ///< of Dormand-Prince
    double loose_tolerance;    ///< of quick steps and of Rodas4
    double longest_substep, longest_quick_step;
    const double* absolute_tolerances; ///< by species
    double advection_keys[max_keys], diffusion_keys[max_keys], reaction_keys[max_keys];

    /// Indexed by [slot][species][term]. Each slot has one writer in a launch, so the order of summation is fixed.
    double* budget_sums;
    /// The mass that each inlet of a well has brought so far, by species. It is null if that is not wanted.
    double* inlet_masses;
    double* source_masses; ///< the same for the cells of the sources that have names
    Failure* failure;

    /// Returns the time that the stage covers.
    SIM_POINT double seconds(Clock of_step) const { return of_step.step() * share; }
    SIM_POINT bool is_last_sweep() const { return sweep == sweep_count - 1; }
    SIM_POINT double* sums_of(Index slot, int which) const {
        return budget_sums + (slot * species + which) * term_count;
    }
};

/// How a stage's kernel reads the state on a GPU.
enum class Reading : int { linear, texture, tile };

/// The arguments of a transport stage for one species on a GPU. The species' data are copied in, because reading a
/// kernel's own arguments costs no registers.
struct StagePass {
    Pass pass;
    int species;
    Store from, to;
    Transport transport;
};

/// Records a failure for the host to find. Only the first one is kept.
SIM_RARE inline void report(const Pass& pass, ErrorCode code, int species, Cell at, double time) {
    Failure& failure = *pass.failure;
    int earlier = 0;
#ifdef __CUDA_ARCH__
    earlier = atomicCAS(&failure.code, 0, static_cast<int>(code));
#else
    __atomic_compare_exchange_n(&failure.code, &earlier, static_cast<int>(code), false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
#endif
    if (earlier != 0) return;
    failure.species = species;
    failure.at = pass.domain.wrapped(at);
    failure.time = time;
}

SIM_POINT bool has_failed(const Pass& pass) { return *static_cast<const volatile int*>(&pass.failure->code) != 0; }

} // namespace sim
