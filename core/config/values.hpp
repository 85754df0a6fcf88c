// Turns the config's entries into formulas, numbers and moments, and gives the names in them their meaning.
#pragma once

#include "core/config/air.hpp"
#include "core/formula/parser.hpp"
#include "core/model/model.hpp"

#include <set>
#include <utility>

namespace sim {

struct Quantity;

/// What a key's quantity must measure.
struct Measure {
    std::string_view name;              ///< "a velocity"; empty where any units will do
    std::optional<Dimension> dimension; ///< times the units of `species` if there is one; none for an angle
    const Species* species = nullptr;
    int species_power = 1;

    formula::Units units() const;
};

namespace measures {
inline Measure any() { return {}; }
inline Measure number() { return {"a plain number", Dimension{0, 0}}; }
inline Measure angle() { return {"in degrees", {}}; }
inline Measure length() { return {"a length", Dimension{1, 0}}; }
inline Measure time() { return {"a time", Dimension{0, 1}}; }
inline Measure velocity() { return {"a velocity", Dimension{1, -1}}; }
inline Measure area() { return {"an area", Dimension{2, 0}}; }
inline Measure volume_per_time() { return {"a volume per time", Dimension{3, -1}}; }
inline Measure area_per_time() { return {"an area per time", Dimension{2, -1}}; }
inline Measure concentration(const Species& species) { return {"a value", Dimension{0, 0}, &species}; }
inline Measure change(const Species& species) { return {"a change per time", Dimension{0, -1}, &species}; }
inline Measure along(bool in_degrees) { return in_degrees ? angle() : length(); }
} // namespace measures

class Values {
public:
    Values(const Entry& root, Model& model);

    Air& air() { return *air_; }

    /// Gives a user's name its value. Refuses a name that is taken, reserved or malformed.
    void define(const std::string& name, const Origin& origin, formula::Term value);
    void define(const Entry& entry, formula::Term value) {
        define(entry.name(), entry.name_origin(), std::move(value));
    }
    /// A parameter is read when it is first used, so parameters may stand in any order.
    void define_parameter(const Entry& entry);
    void define_function(const Entry& entry);
    /// Gives a meaning to a name that has none yet. Its value is worked out only if a formula uses it.
    void offer(const std::string& name, const Origin& origin, std::function<formula::Id()> value);
    /// Reads those that no formula has used yet, and checks the functions.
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
    /// A velocity, a drift or a diffusivity, which may depend on the species and on their derivatives. It is 0 if
    /// absent.
    Formula coefficient(const Entry& entry, const Measure& measure);
    /// Marks a formula as one that is taken once, when the run is set up.
    void settle(const Formula& value);
    /// Counts a formula that stands for a key which the config leaves out as one that the run uses.
    Formula own(const Formula& value);
    Formula formula_or(double fallback, const Entry& entry, const Measure& measure, unsigned forbidden);
    /// A formula that may depend on anything, and hold `integral_above`.
    Formula rate(const Entry& entry, const Measure& measure);
    /// Likewise, but its units are checked once they are multiplied by `factor`: the constant of a reaction.
    Formula rate(const Entry& entry, const Measure& measure, const formula::Units& factor);
    /// One of `output.formulas`, in `units` if there are any. Later ones may use it by the entry's name.
    Formula define_output(const Entry& entry, const Entry& value, const std::string& units);
    formula::Term species(std::string_view name) { return value_of(name, {}); }
    /// Counts a formula that was not read from the config as one that the steps follow.
    Formula accepted(const Origin& origin, formula::Id read);

    /// Returns how the config spells a species, a field or a parameter, if it has that name in any letter case.
    std::optional<std::string> spelling_of(std::string_view name) const;
    /// The same for a function.
    std::optional<std::string> spelling_of_function(std::string_view name) const;
    const Origin& origin_of(const std::string& name) const { return names_.at(name).origin; }
    bool is_a_parameter_or_field(const std::string& name) const;
    /// Returns the value of one of the config's names, converted to a measure.
    Formula named(const std::string& name, const Measure& measure);
    /// These throw formula::SyntaxError. The second returns nothing if there is no such function.
    formula::Term value_of(std::string_view name, formula::Span span);
    std::optional<formula::Term> call(std::string_view name, std::span<const formula::Term> given, formula::Span span);
    /// Returns a value that has been read, converted to a measure.
    Formula measured(const Origin& origin, formula::Sum sum, const Measure& measure);
    /// Returns a name's value in other units, or as it is.
    using Recount = std::function<formula::Term(const std::string& name, const formula::Term& value)>;
    /// Until the next call, formulas see each species, field and given parameter through `recount`, if that is not
    /// empty, and parameters that are formulas are read again in that way. Returns the one from before.
    Recount recount_with(Recount recount) { return std::exchange(recount_, std::move(recount)); }
    /// Whether formulas have `lon` and `lat`.
    bool knows_its_place() const;

    double number(const Entry& entry, const Measure& measure);
    /// Evaluates a formula that was read with every dependence forbidden.
    double number(const Formula& constant) const;
    double positive(const Entry& entry, const Measure& measure);
    /// On the clock of t.
    double moment(const Entry& entry);
    /// In seconds since 1970, where the entry is a date.
    static std::optional<double> date(const Entry& entry);

private:
    struct Name {
        Origin origin;
        formula::Term value;
        std::function<formula::Term()> read; ///< gives the value when it is first needed
        bool is_offered = false, being_read = false, is_used = false;
        std::optional<Entry> parameter;
        std::optional<formula::Term> recounted;
    };

    struct Function {
        Entry entry;
        std::vector<std::string> arguments;
        bool being_read = false;
    };
    using Arguments = std::map<std::string, formula::Term, std::less<>>;

    static void check_name(const std::string& name, const Origin& origin);
    /// Reads the definition of a name or a function, in which only its own arguments are known.
    formula::Term within(const Origin& definition, bool& being_read, Arguments arguments,
                         const std::function<formula::Term()>& read);
    formula::Term read_whole(const Entry& entry);

    /// A quantity is converted to the measure, unless that is none.
    formula::Sum read(const Entry& entry, const Measure* measure);
    formula::Sum parse(const Entry& entry, const std::string& text);
    formula::Term read_parameter(const Entry& entry);
    formula::Term term_of(const Quantity& quantity, const Entry& entry);
    formula::Term recounted(const std::string& name, Name& known);
    bool defines(std::string_view name) const;
    void refuse_columns_without_units(const Origin& origin, formula::Id value, const Measure& measure) const;
    void warn_if_also_a_quantity(const Entry& entry, const std::string& text);

    // These are in built_in_names.cpp.
    std::optional<formula::Term> built_in(std::string_view name, formula::Span span);
    std::optional<formula::Term> of_the_layers(std::string_view name) const;
    formula::Term zenith(std::string_view name, const formula::Term& longitude, const formula::Term& latitude,
                         formula::Span span);
    std::vector<std::string> built_in_names() const;

    // These are in calls.cpp.
    std::vector<std::string> function_names() const;
    void check_functions();
    formula::Term derivative(std::string_view name, const formula::Term& of, formula::Span span);

    Model& model_;
    formula::Graph& graph_;
    std::unique_ptr<Air> air_;
    std::map<std::string, Function, std::less<>> functions_;
    Arguments arguments_; ///< of the function that is being read
    Recount recount_;
    int calls_ = 0;
    std::map<std::string, Name, std::less<>> names_;
    std::vector<std::string> axes_;
    std::vector<Parameter> parameters_;
    std::vector<formula::Id> settled_, changeable_; ///< formulas that are taken once, and that the steps follow
    formula::Id epoch_;
    int depth_ = 0;
    bool is_steady_ = false; ///< the key that is being read cannot change in time
};

} // namespace sim
