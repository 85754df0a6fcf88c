// MICM's laws for rate constants, in mol/m³ and seconds.
#pragma once

#include "core/mechanisms/mechanism.hpp"
#include "core/mechanisms/yaml_item.hpp"

namespace sim::micm {

/// Reads the numbers of one reaction's law, and notes their keys.
class RateLaw {
public:
    /// Version 0 of the format writes its constants for molecules/cm³, and `order` counts the reactants.
    RateLaw(Item reaction, bool is_for_molecules, double order);

    std::vector<std::string> keys; ///< those that have been asked for

    /// Returns the law of a `type` that depends only on the air, or an empty one for any other type.
    Mechanism::Expression of_the_air(std::string_view type);
    /// One of the two branches of a peroxy radical's reaction with NO (Wennberg et al. 2018).
    Mechanism::Expression branch(bool to_nitrate);
    /// A rate that the run must give under this name, times the reaction's factor.
    Mechanism::Expression left_open(const std::string& name);
    /// Uptake on particles, whose radius and number the run must give. The gas has these properties, in SI units.
    Mechanism::Expression on_a_surface(const std::string& name, double molar_mass, double diffusivity);

private:
    double number(const std::string& key, double fallback);
    /// The same for a factor of a constant, which has `more` reactants than the reaction.
    double factor(const std::string& key, int more = 0);
    /// A exp(C / T) (T / D)^B, with those keys after a prefix.
    Mechanism::Expression arrhenius(const std::string& prefix, int more, double usual_reference,
                                    bool takes_a_reference);
    Mechanism::Expression with_pressure();
    Mechanism::Expression falloff(std::string_view type);

    Item reaction_;
    double per_mole_, order_;
};

} // namespace sim::micm
