// The fused kernel, which takes every stage of one or more steps in a single pass over memory (temporal blocking).
// Tiles overlap by the reach of those stages. `Plan` is a struct of compile-time constants generated for the run.
#pragma once

#include "core/kernels/gpu/fused/contact_stages.cuh"
#include "core/kernels/gpu/fused/cross_stage.cuh"
#include "core/kernels/gpu/fused/hold_stages.cuh"
#include "core/kernels/gpu/fused/nonlinear_stage.cuh"
#include "core/kernels/gpu/fused/react_stage.cuh"

namespace sim::gpu {

/// Passes each layer of a tile through a list of stages. `Plan::Stages` is that list for all the steps of a pass.
template <class Plan, bool Edges, class... Stages> struct Pipeline {
    static constexpr Cell reach{0, 0, 0};
    static constexpr bool begins_idle = true;
    __device__ static constexpr Streams streams() {
        return stream_of<Plan, Plan::full_shape> * Plan::moved;
    } // the state
    __device__ void begin(const Worker<Plan, Edges>& /*worker*/) {}
    __device__ void advance(Worker<Plan, Edges>& /*worker*/, Layer<Plan>& /*layer*/) {}
};

template <class Plan, bool Edges, class Stage, class... Later> struct Pipeline<Plan, Edges, Stage, Later...> {
    using Rest = Pipeline<Plan, Edges, Later...>;
    static constexpr Cell reach{Stage::reach.x + Rest::reach.x, Stage::reach.y + Rest::reach.y,
                                Stage::reach.z + Rest::reach.z};

    /// Whether the first stage needs no coefficient while it takes in its first layer.
    static constexpr bool begins_idle = requires { requires Stage::begins_idle; };
    __device__ static constexpr Streams streams() { return Stage::streams() + Rest::streams(); }

    Stage stage;
    Rest rest;

    __device__ __forceinline__ void begin(const Worker<Plan, Edges>& worker) {
        if constexpr (requires { stage.begin(worker); }) stage.begin(worker);
        rest.begin(worker);
    }

    __device__ __forceinline__ void advance(Worker<Plan, Edges>& worker, Layer<Plan>& layer) {
        constexpr Cell still_to_reach = Rest::reach;
        stage.advance(worker, layer, still_to_reach);
        rest.advance(worker, layer);
    }
};

/// Reports the thread's first cell that the pass has made NaN or infinite. It runs after the main loop, because a call
/// inside that loop would keep the compiler from hoisting loads out of it.
template <class Plan> __device__ __noinline__ void report_first_lost(const Fused& fused, Box tile, int s, double time) {
    const Team<Plan> team(fused, tile);
    constexpr int march = Plan::march;
    for (int layer = tile.begin[march]; layer < tile.end[march]; ++layer)
#pragma unroll 1
        for (int cell = 0; cell < Plan::width * Plan::rows; ++cell) {
            using Real = typename Plan::Real;
            const Cell at = team.any_position(cell, layer);
            if (team.template covers<true>(cell, layer) &&
                is_fluid(fused.batch[Plan::first_mobile].from.template load<Real>(at)) &&
                !is_finite(fused.batch[s].to.load<Real>(at)))
                return report(fused.pass, Plan::steps == 1 ? ErrorCode::not_finite : ErrorCode::not_finite_nearby, s,
                              at, time);
        }
}

template <class Plan> constexpr bool may_give_up = Plan::reacts && Plan::Model::Integrator::adaptive;

/// Returns the arguments for the block's species. Neighbouring blocks take the same tile of species that move alike,
/// and so find each other's flows and coefficients in the cache.
template <class Plan> __device__ __forceinline__ typename Plan::Arguments of_own_species(const Fused& arguments) {
    if constexpr (Plan::side_by_side == 1) {
        return arguments;
    } else {
        Fused own = arguments;
        const int s = own.first_species = static_cast<int>(blockIdx.x % Plan::side_by_side);
        const Pass& pass = arguments.pass;
        own.batch[0].from.origin = pass.from[s].array.origin;
        own.batch[0].to.origin = pass.to[s].array.origin;
        own.volume.along.origin = pass.transport[s].volume.along.origin;
        own.volume.rest.origin = pass.transport[s].volume.rest.origin;
        own.inverse_volume.along.origin = pass.transport[s].inverse_volume.along.origin;
        own.inverse_volume.rest.origin = pass.transport[s].inverse_volume.rest.origin;
        return own;
    }
}

/// Returns false if a lean run has given up. It has then booked nothing, and `observed` tells a second run where to go
/// on with the statistics.
template <class Plan, bool Edges>
__device__ __forceinline__ bool run_tile(const Fused& arguments, const Box& tile, int& observed) {
    constexpr int march = Team<Plan>::march, reach = Team<Plan>::reach(march);
    constexpr bool marches = Team<Plan>::marches;
    // Unrolling lets the sliding stencils advance by renaming registers instead of copying them.
    constexpr int unroll = Edges || !marches ? 1 : Plan::unroll;
    typename Plan::Arguments fused = of_own_species<Plan>(arguments);
    Worker<Plan, Edges> worker{fused, arguments, Team<Plan>(fused, tile)};
    worker.observed = observed;
    if constexpr (Plan::reacts) worker.statistics.copy(arguments.pass);
    [[maybe_unused]] Entries of_contacts[Plan::batch];
    if constexpr (Edges && Plan::has_contacts) worker.of_contacts = of_contacts;
    typename Plan::template Stages<Edges> pipeline;
    pipeline.begin(worker);
    const Team<Plan>& team = worker.team;

    // In the first layer the queue has only the state, so the stages must not need their coefficients there.
    constexpr bool queues = Worker<Plan, Edges>::queues();
    int index = tile.begin[march] - reach - (queues && !pipeline.begins_idle ? 1 : 0);
    // Only an inlet makes a stencil look past the first cell beyond a side. A local stage between two steps would take
    // the cells there for fluid.
    constexpr bool stops_at_a_side = Plan::steps == 1 && ((Plan::periodic | Plan::inlets) >> march & 1U) == 0;
    if constexpr (Edges && marches && stops_at_a_side) index = ::max(index, -1);

    Patch<Plan> ahead[Plan::batch];
    const auto ask_for_the_state = [&](int layer, Patch<Plan>* arrived) {
        const int needed = team.needed_layer(layer, reach, reach);
        worker.queue.begin_a_layer();
        SIM_EACH_THAT_MOVES {
            if constexpr (queues) {
                worker.queue.exchange(team, fused.batch[s].from, needed, arrived[s].values);
            } else {
                arrived[s] = ahead[s];
                ahead[s] = team.template load<Plan::full_shape>(fused.batch[s].from, needed);
                team.template prefetch<Plan::full_shape>(fused.batch[s].from, layer - 1);
            }
        }
    };
    if constexpr (queues) worker.queue.wait_for_all(); // of a lean run that has given up
    ask_for_the_state(index, ahead);
    if constexpr (queues) worker.queue.wait_for_all();
#pragma unroll 1
    do {
        SIM_UNROLL
        for (int turn = 0; turn < unroll; ++turn, ++index) {
            Layer<Plan> layer;
            layer.index = index;
            ask_for_the_state(index + 1, layer.c);
            pipeline.advance(worker, layer);
            if constexpr (queues) worker.queue.end_a_layer();
            SIM_EACH_THAT_MOVES team.store(fused.batch[s].to, layer.index, layer.c[s]);
            SIM_EACH_OF_BATCH
                if (Plan::reacts && Plan::Model::has_rate(s)) worker.reaction[s] += worker.fresh_reaction[s];
        }
        if (!Edges && may_give_up<Plan> && team.any(worker.gives_up)) {
            observed = worker.observed;
            return false;
        }
    } while (marches && index < tile.end[march] + reach);

    if constexpr (queues) worker.queue.wait_for_all();
    SIM_EACH_OF_BATCH
        if (worker.is_strained[s]) report(arguments.pass, ErrorCode::unstable, s, tile.begin, worker.clock(0).time());
    // A tile at an edge has many terms, and calls compile faster than so many copies.
    const auto add = [](double& sum, double value) { Edges ? book_apart(sum, value) : book(sum, value); };
    SIM_EACH_OF_BATCH {
        double* sums = fused.pass.sums_of(blockIdx.x, fused.first_species + s);
        if (Plan::reacts && !is_finite(worker.reaction[s]))
            report_first_lost<Plan>(arguments, tile, s, worker.local_clock(0).time());
        if constexpr (Edges && (Plan::is_nonlinear || (Plan::advective_sides | Plan::diffusive_sides) != 0))
            worker.crossed[s].book(sums, add);
        if constexpr (Edges && Plan::meets_sources) add(sums[term_sources], worker.sources[s]);
        if constexpr (Plan::reacts || Plan::is_nonlinear) add(sums[term_reaction], worker.reaction[s]);
        if constexpr (Edges && Plan::has_contacts)
            if (Plan::moves(s)) book_contacts(arguments.pass, s, of_contacts[s]);
        if constexpr (Plan::advective) add(sums[term_divergence], worker.divergence[s]);
    }
    return true;
}

template <class Plan> __device__ __forceinline__ void run_fused(const Fused& fused) {
    const Tile tile = fused.tiles[blockIdx.x / Plan::side_by_side];
    int observed = 0;
    if ((!Plan::has_edges || tile.lean != 0) && run_tile<Plan, false>(fused, tile.cells, observed)) return;
    if constexpr (Plan::has_edges || may_give_up<Plan>) run_tile<Plan, true>(fused, tile.cells, observed);
}

} // namespace sim::gpu

#define SIM_FUSED_KERNEL(name, Plan)                                                                                   \
    extern "C" {                                                                                                       \
    __device__ int name##_shared_bytes = sim::gpu::bytes_of_the_queue<Plan>();                                         \
    }                                                                                                                  \
    extern "C" __global__ void __launch_bounds__(sim::gpu::warp_size* Plan::warps, Plan::blocks)                       \
        name(const __grid_constant__ sim::gpu::Fused fused) {                                                          \
        sim::gpu::run_fused<Plan>(fused);                                                                              \
    }

#define SIM_BATCHED_KERNEL(name, Plan)                                                                                 \
    extern "C" {                                                                                                       \
    __device__ int name##_shared_bytes = sim::gpu::bytes_of_the_queue<Plan>();                                         \
    }                                                                                                                  \
    extern "C" __global__ void __launch_bounds__(sim::gpu::warp_size* Plan::warps, Plan::blocks)                       \
        name(const __grid_constant__ sim::gpu::BatchedArguments batched) {                                             \
        if (blockIdx.x < batched.tiles[blockIdx.y]) sim::gpu::run_fused<Plan>(batched.passes[blockIdx.y]);             \
    }

/// Declares a transport module for the stages to call. Its function lives in the module's LTO IR, and the linker
/// inlines it.
#define SIM_LINKED_METHOD(Method, symbol, Real, method_radius)                                                         \
    extern "C" __device__ Real symbol(const sim::Stencil<Real>& c, Real number, const double* keys);                   \
    struct Method {                                                                                                    \
        static constexpr int radius = method_radius;                                                                   \
        __device__ static Real at_face(const sim::Stencil<Real>& c, Real number, const double* keys) {                 \
            return symbol(c, number, keys);                                                                            \
        }                                                                                                              \
    }
