// A chemical mechanism as its files give it, whatever their format. Everything in this folder throws InputError, with
// the file and the line.
#pragma once

#include "core/base/origin.hpp"
#include "core/formula/symbol.hpp"

#include <filesystem>

namespace sim {

/// What a run tells a mechanism. Concentrations are in the mechanism's own units, and `needer` is the place that asks.
class Surroundings {
public:
    using Symbol = formula::Symbol;

    virtual ~Surroundings() = default;

    virtual formula::Graph& graph() = 0;
    virtual Symbol temperature(const Origin& needer) = 0; ///< in K
    virtual Symbol pressure(const Origin& needer) = 0;    ///< in Pa
    virtual Symbol air(const Origin& needer) = 0;         ///< its concentration
    /// Returns the daylight, from 0 to 1. It returns nothing unless the config gives that, if it is `only_given`.
    virtual std::optional<Symbol> sun(bool only_given, const Origin& needer) = 0;
    virtual Symbol concentration(int species, const Origin& needer) = 0;
    /// Returns a rate that the mechanism leaves open, by its name among the conditions, such as "PHOTO.jno2". `order`
    /// is that of its reaction.
    virtual Symbol open_rate(const std::string& name, int order, const Origin& needer) = 0;

    /// These return the config's parameter or field, and the value of its function, if it has one in any letter case.
    virtual std::optional<Symbol> named(std::string_view name, const Origin& needer) = 0;
    virtual std::optional<Symbol> called(std::string_view name, std::span<const Symbol> arguments,
                                         const Origin& needer) = 0;

    /// A name or a function that nothing defines, and the line of the config's `table` that would.
    struct Missing {
        Origin needer;
        std::string cause, table, line;
    };
    /// Returns a stand-in, so that the run can be refused later with all that it lacks.
    virtual Symbol missing(Missing what) = 0;
};

struct Mechanism {
    using Expression = std::function<formula::Symbol(Surroundings&)>;
    static constexpr std::size_t most_species = 1000, most_reactions = 10'000, most_bytes = std::size_t{16} << 20U;

    struct Species {
        std::string name, long_name;
        Origin origin;
        bool is_fixed = false;
        bool is_the_air = false;            ///< it stands for any molecule, as the third body M does
        Expression initial;                 ///< empty unless the files give a value for this very species
        Expression usual_initial;           ///< empty unless they give one for all the others
        std::optional<double> share_of_air; ///< of a fixed species
        std::optional<double> molar_mass;   ///< in kg/mol
    };

    struct Part {
        int species;
        double coefficient; ///< a whole number for a reactant; a negative one takes a product away
    };

    /// Its speed is the constant times the concentration of each reactant, raised to its coefficient.
    struct Reaction {
        std::vector<Part> reactants, products;
        Expression constant;
        Origin origin;
    };

    bool is_of_kpp = false; ///< its concentrations are in molecules/cm³, and else in mol/m³
    std::vector<std::shared_ptr<const SourceFile>> files;
    std::vector<Species> species;
    std::vector<Reaction> reactions;
    /// Returns the concentration of the air that the initial values were written for, if the files tell that.
    std::function<std::optional<formula::Symbol>(Surroundings&)> own_air = [](Surroundings&) { return std::nullopt; };

    /// These refuse what is past the limits.
    void add(const std::shared_ptr<const SourceFile>& file);
    int add(Species one);
    void add(Reaction one);
};

/// Troe's interpolation between the rate constants at low and at high pressure. The width is 1 in the form of JPL.
formula::Symbol falloff(formula::Symbol low, formula::Symbol high, formula::Symbol broadening,
                        formula::Symbol squared_width);

/// Returns the share of O2 or N2 in dry air, in any letter case.
std::optional<double> usual_share_of_air(std::string_view gas);

/// Returns a file, or null if there is none.
using OpenSource = std::function<std::shared_ptr<const SourceFile>(const std::filesystem::path&)>;

/// Reads a file from the disk. It must be UTF-8 or a superset of ASCII, and at most `Mechanism::most_bytes` long.
std::shared_ptr<const SourceFile> source_from_disk(const std::filesystem::path& path);

/// Reads a `.def`, `.kpp` or `.eqn` file of the Kinetic PreProcessor, with those that it includes.
Mechanism read_kpp(const std::shared_ptr<const SourceFile>& file, const OpenSource& open);
/// Reads a JSON or YAML file of MICM, in version 0 or 1 of its format.
Mechanism read_micm(const std::shared_ptr<const SourceFile>& file, const OpenSource& open);

} // namespace sim
