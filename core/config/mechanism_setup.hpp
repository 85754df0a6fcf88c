// reaction.mechanism: makes the species and the reactions of a mechanism's files those of the model, and tells the
// mechanism of the air and the sun.
#pragma once

#include "core/config/open_rates.hpp"
#include "core/mechanisms/mechanism.hpp"

namespace sim {

/// `read_config` calls its functions in their order here. They do nothing if the config has no mechanism.
class MechanismSetup : private Surroundings {
public:
    /// Reads the files.
    MechanismSetup(const Entry& root, Model& model, Values& values);

    /// Defines those that vary. They come first among the model's species.
    void define_species(unsigned axes);
    /// Returns the names of all its species. Those that are fixed are none of the model's.
    std::set<std::string> names() const;
    /// Lets the config's formulas use the fixed species, TEMP, PRESS and SUN, where it has no such names of its own.
    void offer_names();
    void set_initial_values();
    /// Returns what the reactions make of each of the model's species, per volume of fluid.
    std::vector<formula::Symbol> reactions();

private:
    formula::Graph& graph() override { return model_.graph; }
    Symbol temperature(const Origin& needer) override { return values_.air().temperature(needer); }
    Symbol pressure(const Origin& needer) override { return values_.air().pressure(needer); }
    Symbol air(const Origin& needer) override { return values_.air().moles(needer) / moles_in_its_unit(); }
    std::optional<Symbol> sun(bool only_given, const Origin& needer) override;
    Symbol concentration(int species, const Origin& needer) override;
    Symbol open_rate(const std::string& name, int order, const Origin& needer) override;
    std::optional<Symbol> named(std::string_view name, const Origin& needer) override;
    std::optional<Symbol> called(std::string_view name, std::span<const Symbol> arguments,
                                 const Origin& needer) override;
    Symbol missing(Missing what) override;

    /// Reads a value of the config as KPP's inline code would have it, with all gases in the mechanism's own units.
    Symbol in_its_own_units(const std::string& name, const Origin& origin, const std::function<formula::Term()>& read);
    formula::Term recounted(const std::string& name, const formula::Term& value);
    void refuse_what_is_missing() const;
    void warn_of_idle_conditions();
    std::shared_ptr<const SourceFile> open(const Entry& path) const;
    void take_conditions(const Entry& path);
    void note(const std::string& text);
    double moles_in_its_unit() const;
    /// Returns a gas in the mechanism's own units.
    Species gas(const std::string& name) const;
    /// Returns a species of the mechanism in the units that the config gives it.
    Species in_the_run(const Mechanism::Species& species) const;
    /// Returns how many of the mechanism's units make one of a species.
    Symbol unit_of(const Species& species, const Origin& needer);
    /// Returns the air as the config's fixed species or the files have it.
    std::optional<Symbol> own_air();
    /// Turns a concentration from the files into one with the same mixing ratio in the air of the run.
    Symbol in_this_air(Symbol from_the_files, const Origin& needer);
    std::optional<Symbol> stated_value(const Mechanism::Species& fixed);
    Symbol fixed_value(const Mechanism::Species& fixed, const Origin& needer);

    Entry table_, species_;
    Model& model_;
    Values& values_;
    Mechanism mechanism_;
    Conditions conditions_;
    OpenRates open_rates_;
    std::vector<int> numbers_;         ///< of its species in the model; negative for a fixed one
    std::map<int, formula::Id> fixed_; ///< their values; negative while one is being read
    std::map<std::string, formula::Id> open_;
    std::vector<Missing> missing_;
    std::optional<formula::Id> sun_;
    bool seeks_own_air_ = false, has_all_rates_ = false;
};

} // namespace sim
