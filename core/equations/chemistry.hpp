// Generates the code for a run's reactions: the rates, their Jacobian, and the layout of its LU factors.
#pragma once

#include "core/equations/isotherms.hpp"
#include "core/equations/linear_kinetics.hpp"
#include "core/equations/sparse_lu.hpp"
#include "core/equations/warp_kinetics.hpp"
#include "core/formula/derivative.hpp"
#include "core/model/model.hpp"

namespace sim {

class Chemistry {
public:
    /// Throws InputError if the mechanism is too large for the integrator that the config asks for.
    Chemistry(const Model& model, const Isotherms& isotherms, CoefficientTable& coefficients);

    bool reacts() const { return reacts_; }
    /// Whether each cell chooses its own sub-steps.
    bool adaptive() const { return adaptive_; }
    /// It is set if the kinetics are solved exactly.
    const std::optional<LinearKinetics>& linear() const { return linear_; }
    /// Whether the reactions are accurate at any step.
    bool controls_its_error() const { return adaptive_ || linear_; }
    /// Where the polynomials of `TimeFit` begin in the clock's row, or -1 if there are none.
    int first_fit_slot() const { return first_fit_slot_; }
    /// Returns roughly how many operations one evaluation of the rates takes.
    int length() const { return length_; }
    /// Whether the rates are short enough for a GPU kernel to repeat their code for each cell that a thread holds.
    bool is_short() const { return is_short_; }
    /// These return the memory that one thread needs while it integrates a cell, for its vectors and for its matrix.
    std::size_t vector_bytes() const { return vector_bytes_; }
    std::size_t matrix_bytes() const { return lu_ ? static_cast<std::size_t>(lu_->count) * sizeof(double) : 0; }
    /// Whether a GPU keeps the matrix in `Pass::matrices`, and not among a thread's own variables.
    bool has_a_large_matrix() const;
    /// It is set if a GPU gives each cell to a whole warp, and so needs none of that memory.
    const std::optional<WarpKinetics>& for_warps() const { return for_warps_; }
    /// Returns the list for `Pass::matrix_operations`. It is empty unless the matrix is large.
    std::vector<MatrixOperation> operations() const;
    /// Returns the #include lines that `code` needs beyond the explicit integrators. Headers that are not needed are
    /// left out, to save compile time.
    const std::string& includes() const { return includes_; }
    /// Returns the members that the reactions add to the struct `generated::Model`.
    std::string code(bool gpu) const;
    /// Says why stiff kinetics cannot be solved implicitly. It is empty if they can.
    const std::string& warning() const { return warning_; }

private:
    bool add_jacobian(const Model& model, CoefficientTable& coefficients, std::span<const formula::Id> rates);
    std::size_t operation_count() const;

    bool reacts_ = false, adaptive_ = false, is_short_ = false, drifts_ = false;
    std::optional<LinearKinetics> linear_;
    int length_ = 0, first_fit_slot_ = -1;
    std::size_t vector_bytes_ = 0;
    std::optional<SparseLu> lu_;
    std::optional<WarpKinetics> for_warps_;
    std::string includes_, code_, warning_;
    std::string functions_; ///< the rates and their Jacobian, for one thread
};

} // namespace sim
