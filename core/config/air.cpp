#include "core/config/air.hpp"

#include "core/base/physical_constants.hpp"
#include "core/config/flow_fields.hpp"

#include <fmt/format.h>

namespace sim {

using formula::Symbol;

bool Air::comes_with_the_grid() const { return is_in_a_flow() || root_["grid"]["density"]; }

bool Air::states(std::string_view key, std::string_view name) const {
    return root_["reaction"][key] || (of_the_mechanism && values_.spelling_of(name));
}

std::optional<Symbol> Air::stated(std::string_view key, std::string_view name, const char* units) {
    if (!states(key, name)) return std::nullopt;
    const Entry entry = root_["reaction"][key];
    const auto [known, is_new] = known_.try_emplace(std::string(key), -1);
    if (is_new) {
        const Species in_its_units{.name = "the air", .units = units};
        const Measure measure = measures::concentration(in_its_units);
        const std::optional<std::string> spelling = of_the_mechanism ? values_.spelling_of(name) : std::nullopt;
        const Formula value =
            entry ? values_.formula(entry, measure, 0) : values_.named(spelling.value_or(""), measure);
        if (entry && spelling && values_.named(*spelling, measure).id != value.id)
            entry.origin().reject(fmt::format("and {} both give the {}", *spelling, key), "leave one of them out");
        // No air is so cold, so a plain number of that size was meant in °C.
        constexpr double coldest = 100;
        const bool is_a_number = graph()[value.id].dependence == 0;
        if (is_a_number && values_.number(value) <= (key == "temperature" ? coldest : 0))
            value.origin.reject(fmt::format("is too low for air, at {:g} {}", values_.number(value), units),
                                R"(give it with its unit, as in "25 degC" or "1013 hPa")");
        known->second = value.id;
    }
    if (known->second < 0) entry.origin().reject("is defined in terms of itself");
    return Symbol{graph(), known->second};
}

Symbol Air::of_the_flow(const char* variable, std::string_view key, const Origin& needer) {
    try {
        if (!known_.contains(variable)) known_[variable] = add_variable_of_the_flow(variable, model_);
        return {graph(), known_[variable]};
    } catch (const DataError& error) {
        needer.reject(fmt::format("needs the {} of the air, and flow.file does not give it: {}", key, error.what()),
                      fmt::format("add a file that has it, or give `{}` under [reaction]", key));
    }
}

std::optional<Symbol> Air::density() {
    if (model_.flow && model_.flow->counts_mass()) return Symbol{graph(), model_.flow->density};
    const Entry given = root_["grid"]["density"];
    if (!given) return std::nullopt;
    const auto [known, is_new] = known_.try_emplace("density", -1);
    const Species in_air{.name = "the air", .units = "kg/m3"};
    if (is_new) known->second = values_.formula(given, measures::concentration(in_air), formula::changing).id;
    if (known->second < 0) given.origin().reject("is defined in terms of itself");
    return Symbol{graph(), known->second};
}

Symbol Air::temperature(const Origin& needer) {
    if (const std::optional<Symbol> given = stated("temperature", "TEMP", "K")) return *given;
    if (is_in_a_flow()) return of_the_flow(FlowModel::air_temperature, "temperature", needer);
    if (const std::optional<Symbol> mass = states("pressure", "PRESS") ? density() : std::nullopt)
        if (const std::optional<Symbol> given = stated("pressure", "PRESS", "Pa"))
            return *given * (molar_mass / gas_constant) / *mass;
    if (of_the_mechanism && of_the_mechanism->temperature)
        return {graph(), graph().input(*of_the_mechanism->temperature)};
    needer.reject("needs the temperature of the air", R"(add temperature = "298 K" or the like to [reaction])");
}

Symbol Air::pressure(const Origin& needer) {
    if (const std::optional<Symbol> given = stated("pressure", "PRESS", "Pa")) return *given;
    if (const std::optional<Symbol> mass = density()) return *mass * (gas_constant / molar_mass) * temperature(needer);
    if (is_in_a_flow()) return of_the_flow(FlowModel::air_pressure, "pressure", needer);
    if (of_the_mechanism && of_the_mechanism->pressure) return {graph(), graph().input(*of_the_mechanism->pressure)};
    needer.reject("needs the density of the air",
                  R"(add pressure = "1013 hPa" and the temperature to [reaction], or density = "1.2 kg/m3" to [grid])");
}

Symbol Air::moles(const Origin& needer) {
    if (const std::optional<Symbol> mass = density()) return *mass / molar_mass;
    if (const std::optional<Symbol> own = !is_given() && of_the_mechanism ? of_the_mechanism->moles() : std::nullopt)
        return *own;
    const Symbol pascals = pressure(needer);
    return pascals / (gas_constant * temperature(needer));
}

} // namespace sim
