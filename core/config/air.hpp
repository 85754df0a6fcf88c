// The temperature, the pressure and the density of the air, as formulas. Each comes from the config or the flow, or
// from the other two by the gas law, and is looked for only when something needs it.
#pragma once

#include "core/config/document.hpp"
#include "core/formula/symbol.hpp"
#include "core/model/model.hpp"

namespace sim {

class Values;

class Air {
public:
    static constexpr double molar_mass = 1 / 34.525; ///< in kg/mol

    /// What the files of a mechanism say about the air. It serves where the config and the flow say nothing.
    struct Defaults {
        std::optional<double> temperature, pressure;
        std::function<std::optional<formula::Symbol>()> moles;
    };

    Air(Entry root, Model& model, Values& values) : root_(std::move(root)), model_(model), values_(values) {}

    formula::Graph& graph() const { return model_.graph; }
    /// It is set if the run has a mechanism. The names TEMP and PRESS then count as its temperature and pressure.
    std::optional<Defaults> of_the_mechanism;

    /// Whether the grid or the flow gives the density.
    bool comes_with_the_grid() const;
    /// Whether those or a pressure in the config give it.
    bool is_given() const { return comes_with_the_grid() || states("pressure", "PRESS"); }

    // These fail at `needer` if nothing gives the value.

    formula::Symbol temperature(const Origin& needer); ///< in K
    formula::Symbol pressure(const Origin& needer);    ///< in Pa
    formula::Symbol moles(const Origin& needer);       ///< per m³

private:
    bool is_in_a_flow() const { return model_.flow && model_.flow->is_air(); }
    bool states(std::string_view key, std::string_view name) const;
    std::optional<formula::Symbol> stated(std::string_view key, std::string_view name, const char* units);
    std::optional<formula::Symbol> density();
    formula::Symbol of_the_flow(const char* variable, std::string_view key, const Origin& needer);

    Entry root_;
    Model& model_;
    Values& values_;
    std::map<std::string, formula::Id, std::less<>> known_; ///< negative while it is being read
};

} // namespace sim
