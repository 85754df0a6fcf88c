// A strategy groups the stages of a step into passes over memory. All give the same bits.
#pragma once

#include "core/runtime/sources.hpp"

namespace sim {

class Strategy {
public:
    virtual ~Strategy() = default;

    virtual std::string_view name() const = 0;
    /// Whether the state lives in textures.
    virtual bool textured() const = 0;
    virtual Cell halo() const = 0;
    /// What it needs compiled beside the model's own kernels.
    virtual std::vector<Code> code() const = 0;

    /// Takes the programs of `code`, in order, once the workspace is complete.
    virtual void start(Workspace& workspace, const Land& land, const Sources& sources,
                       std::vector<std::unique_ptr<Program>> programs) = 0;
    /// Takes the steps of `count` rows of the clock. Where steps are paired, those of even rows are mirrored.
    virtual void advance(Workspace& workspace, int first_row, int count) = 0;
};

/// `texture` or `global`: a kernel for each stage, from the module's own object.
std::unique_ptr<Strategy> make_staged(const Equations& equations, bool textured);
/// One kernel for the whole step, linked from the chosen modules when the run starts.
std::unique_ptr<Strategy> make_fused(const Equations& equations);

/// The arguments for the step of one row.
Pass pass_for(const Workspace& workspace, int row);

} // namespace sim
