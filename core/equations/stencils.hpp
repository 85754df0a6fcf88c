// The stage that takes all `NonlinearTerms` together, and the generated code of its kernels.
#pragma once

#include "core/equations/coefficient_table.hpp"
#include "core/equations/nonlinear_fluxes.hpp"

namespace sim {

class Stencils {
public:
    /// A formula whose largest value over the cells goes into the stability limit. All are per second, but for the two
    /// that check the sign of a diffusivity.
    struct Bound {
        enum class Of : unsigned char {
            terms,    ///< how strongly the terms of `species` follow the species `by`
            reaction, ///< the same for its reactions
            diffusivity,
            negative_diffusivity,
        };
        Of of;
        int species, by;

        bool checks_a_sign() const { return of == Of::diffusivity || of == Of::negative_diffusivity; }
    };

    /// Throws InputError if the run cannot have such terms.
    Stencils(const Model& model, const Medium& medium, CoefficientTable& coefficients);

    std::vector<int> species; ///< those that the stage changes; none if there is no such stage
    /// 3 if waves travel, which need a Runge-Kutta method, and 1 if the terms only spread or gather.
    int stages = 1;
    int reach = 0; ///< along any axis
    std::vector<Bound> bounds;
    bool follows_time = false, involves_the_immobile = false;
    Origin origin; ///< of the first term

    /// Returns the body of the struct `Terms`, which core/scheme/nonlinear.hpp describes.
    const std::string& code() const { return code_; }

private:
    void refuse_what_it_lacks() const;
    void refuse_split_boundaries(const Species& of) const;
    /// Replaces all that depends on no species with stored arrays.
    formula::Id for_a_kernel(Symbol value);
    /// Returns the sum of the magnitudes of a formula's slopes by the cells of each species.
    std::map<int, Symbol> sensitivities(Symbol rate, bool of_the_cell_alone = false) const;
    /// Returns a rate whose product with a stable step is at most 1.
    Symbol strain_of(int s, Differences::Cells cells, const NonlinearFluxes::Share& share) const;
    void add_changes(bool is_inner);
    void add_bounds();
    void add_bound(Bound bound, const std::function<Symbol(Differences::Cells)>& value);
    std::string printed(std::span<const formula::Result> results);

    const Model& model_;
    const Medium& medium_;
    CoefficientTable& coefficients_;
    std::size_t values_of_a_face_ = 1;
    std::string code_, cases_of_faces_, cases_of_changes_, cases_of_bounds_;
};

} // namespace sim
