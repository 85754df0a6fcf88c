// The species that have an `Isotherm`. The other stages know only linear sorption, so each part of a step takes such a
// species in a linear form, and then brings it back to equilibrium. core/scheme/sorption.hpp has the arithmetic.
#pragma once

#include "core/equations/coefficient_table.hpp"
#include "core/equations/medium.hpp"

namespace sim {

class Isotherms {
public:
    struct Sorbing {
        int species;
        Isotherm isotherm;
        /// Arrays: what the sorbed phase adds to the storage volume during the transport, and the dissolved share of
        /// the mass.
        int sorbing_volume, dissolved_share;
        /// Expressions: the sorbed mass, the size of the rate, and three that are positive where something is amiss.
        int sorbed, rate, bad_isotherm, too_steep, bad_rate;
        bool reacts;       ///< the local stage reads or changes it
        bool lags = false; ///< the local stage reads its dissolved share
    };

    /// Throws InputError if the run cannot have them.
    Isotherms(const Model& model, const Medium& medium, CoefficientTable& coefficients);

    std::vector<Sorbing> all;
    bool react() const { return std::ranges::any_of(all, &Sorbing::reacts); }
    /// Returns null unless the species is one of them.
    const Sorbing* of(int species) const;
    /// Returns the array `sorbing_volume` as a formula.
    Symbol sorbing_volume(const Sorbing& sorbing) const;

    // In the local stage, the state of these species is their total mass per volume of fluid.

    /// Returns a source's strength as a formula of that state. That of a hold is a total too.
    formula::Id strength(const Source& source) const;
    /// Returns the rates at which that state changes, for all species.
    std::vector<formula::Id> rates() const;

    /// Returns the body of the struct `Terms`, which core/scheme/sorption.hpp describes.
    const std::string& code() const { return code_; }

private:
    void refuse_what_they_lack(const Species& species, const Origin& origin) const;
    void add(int s, const Isotherm& isotherm);
    formula::Id in_the_local_stage(formula::Id value) const;
    /// Returns the isotherm per present volume of fluid.
    Symbol sorbed(int s, const Isotherm& isotherm) const;
    Symbol stored(Symbol value) const;
    Symbol concentration(int s) const;
    Symbol share(const Sorbing& sorbing) const;

    const Model& model_;
    const Medium& medium_;
    CoefficientTable& coefficients_;
    std::string code_, isotherms_, volumes_;
};

} // namespace sim
