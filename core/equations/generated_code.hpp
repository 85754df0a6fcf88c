// Prints a discretised model as the C++ that is compiled when a run starts.
#pragma once

#include "core/device/device.hpp"
#include "core/equations/discretisation.hpp"

namespace sim {

/// Returns the definition of the struct `generated::Model`, which holds the formulas and the kinetics. The text begins
/// by including `kernels_header`, whose kernels take that struct as a template argument. With `expects_substeps`, the
/// adaptive integrators are compiled for speed, and else for a short time to compile.
std::string model_text(const Discretisation& equations, std::string_view kernels_header, bool gpu, bool textured,
                       bool expects_substeps);

/// Returns the definition of the struct `Terms`, for the nonlinear stage or the isotherms.
std::string terms_text(const Model& model, bool textured, std::string_view body);

/// Returns a whole translation unit with the kernel of the local stage, `sim_react`.
Code local_code(const Discretisation& equations, bool gpu, bool textured);
/// Returns one with the GPU's kernel `sim_fill`, which evaluates the formulas of the arrays.
Code fill_code(const Discretisation& equations);
/// Returns the kernels of the nonlinear stage.
Code stencil_code(const Discretisation& equations, bool gpu, bool textured);
/// The kernel `sim_sorb`, for the species that have an isotherm.
Code sorption_code(const Discretisation& equations, bool gpu);

} // namespace sim
