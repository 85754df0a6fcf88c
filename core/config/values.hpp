// Turns the config's entries into formulas, numbers and moments, and gives the names in them their meaning.
#pragma once

#include "core/config/document.hpp"
#include "core/config/model.hpp"
#include "core/formula/parser.hpp"

#include <set>

namespace sim {

/// What a key's quantity must measure.
struct Measure {
    std::string_view name;             ///< "a velocity"; empty where any lengths and times will do
    std::vector<Dimension> dimensions; ///< one of these, times the units of `species` if there is one
    const Species* species = nullptr;
};

namespace measures {
inline Measure any() { return {}; }
inline Measure number() { return {"a plain number", {{0, 0}}}; }
inline Measure angle() { return {"in degrees", {}}; }
inline Measure length() { return {"a length", {{1, 0}}}; }
inline Measure time() { return {"a time", {{0, 1}}}; }
inline Measure velocity() { return {"a velocity", {{1, -1}}}; }
inline Measure area() { return {"an area", {{2, 0}}}; }
inline Measure volume_per_time() { return {"a volume per time", {{3, -1}}}; }
inline Measure area_per_time() { return {"an area per time", {{2, -1}}}; }
inline Measure concentration(const Species& species) { return {"a concentration", {{0, 0}}, &species}; }
inline Measure change(const Species& species) { return {"a concentration per time", {{0, -1}}, &species}; }
inline Measure along(bool in_degrees) { return in_degrees ? angle() : length(); }
} // namespace measures

/// The numbers of the fields that a formula reads.
std::set<int> fields_in(const formula::Graph& graph, formula::Id root);

class Values {
public:
    explicit Values(Model& model);

    /// Gives a user's name its value. Refuses a name that is taken, reserved or malformed.
    void define(const Entry& entry, formula::Id value, const std::string& units = {});
    /// A parameter is read when it is first used, so parameters may stand in any order.
    void define_parameter(const Entry& entry);
    void read_parameters();
    /// Once all is read: of parameters that a setting has added, and that no formula names.
    void warn_of_idle_settings() const;
    /// Of the formulas so far: the parameters that the steps read, and that nothing settled at the start depends on.
    std::vector<Parameter> steerable() const;

    /// Must come before the names are defined.
    void set_axes(std::vector<std::string> names);
    void set_epoch(double seconds);

    /// `forbidden` holds the bits of formula::Dependence that the value may not have.
    Formula formula(const Entry& entry, const Measure& measure, unsigned forbidden);
    /// Marks a formula as one that is taken once, when the run is set up.
    void settle(const Formula& value);
    Formula formula_or(double fallback, const Entry& entry, const Measure& measure, unsigned forbidden);
    /// A formula that may depend on anything, and hold `integral_above`.
    Formula rate(const Entry& entry, const Measure& measure);
    formula::Id species(std::string_view name) { return value_of(name, {}); }
    double number(const Entry& entry, const Measure& measure);
    double positive(const Entry& entry, const Measure& measure);
    /// On the clock of t.
    double moment(const Entry& entry);
    /// In seconds since 1970, where the entry is a date.
    static std::optional<double> date(const Entry& entry);
    Location location(const Entry& entry);

private:
    struct Name {
        Entry entry;
        formula::Id value = -1;
        std::string units; ///< of a field, or of a parameter that is a quantity
        bool being_read = false, is_used = false;
    };

    formula::Id read(const Entry& entry, const Measure& measure);
    formula::Id parse(const Entry& entry, const std::string& text);
    formula::Id value_of(std::string_view name, formula::Span span);
    formula::Id read_parameter(const Entry& entry);
    std::optional<formula::Id> built_in(std::string_view name, formula::Span span);
    std::vector<std::string> built_in_names() const;
    bool defines(std::string_view name) const;
    void check_units_of_name(const Entry& entry, std::string_view text, const Measure& measure) const;
    void warn_if_also_a_quantity(const Entry& entry, const std::string& text);

    Model& model_;
    formula::Graph& graph_;
    std::map<std::string, Name, std::less<>> names_;
    std::vector<std::string> axes_;
    std::vector<Parameter> parameters_;
    std::vector<formula::Id> settled_, changeable_; ///< formulas that are taken once, and that the steps follow
    formula::Id epoch_;
    int depth_ = 0;
};

} // namespace sim
