#include "core/config/values.hpp"

#include "core/base/dates.hpp"
#include "core/base/spellings.hpp"
#include "core/base/text.hpp"
#include "core/config/molecules.hpp"
#include "core/config/quantity.hpp"
#include "core/formula/evaluator.hpp"
#include "core/formula/roots.hpp"
#include "core/model/differences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <regex>
#include <utility>

namespace sim {

using formula::Id;
using formula::Op;
using formula::Span;
using formula::StatedUnit;
using formula::Sum;
using formula::SyntaxError;
using formula::Units;

namespace {

constexpr std::string_view reserved_names[] = {"t",      "time",   "mask",   "cell_volume",
                                               "budget", "probes", "member", "flow_arrows"};
constexpr std::string_view coordinates_of_a_flow[] = {"lon", "lat", "layer", "easting", "northing"};
constexpr std::size_t longest_name = 128;

/// The first name in a unit, as "m" is in "m/s" and "day" in "1/day".
std::string_view first_word(std::string_view unit) {
    if (unit.starts_with("1/")) unit.remove_prefix(2);
    std::size_t length = 0;
    while (length < unit.size() && formula::is_name(unit.substr(0, length + 1)) && length < longest_name) ++length;
    return unit.substr(0, length);
}

/// Of a text that was pasted from a document. Its bytes keep their places.
std::string with_plain_spaces(std::string text) {
    for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"})
        for (std::size_t at = 0; (at = text.find(space, at)) != std::string::npos;)
            text.replace(at, space.size(), space.size(), ' ');
    return text;
}

/// Reports units that do not fit at a place in the config.
template <class Work> auto at_origin(const Origin& origin, Work work) {
    try {
        return work();
    } catch (const formula::UnitError& error) {
        origin.fail(fmt::format("{}, in {}", error.what(), origin.key), error.hint);
    }
}

} // namespace

Units Measure::units() const {
    if (!dimension) return Units::of({"degrees"});
    Units extent{.length = 1.0 * dimension->length, .time = 1.0 * dimension->time};
    if (species == nullptr) return extent;
    const Units own = Units::of({species->units, species->name, StatedUnit::Of::species});
    return extent.is_pure() && species_power == 1 ? own : extent.times(own, species_power);
}

Values::Values(const Entry& root, Model& model)
    : model_(model), graph_(model.graph), air_(std::make_unique<Air>(root, model, *this)), epoch_(graph_.input(0)) {}

void Values::set_axes(std::vector<std::string> names) { axes_ = std::move(names); }

void Values::set_epoch(double seconds) { graph_.set_input(epoch_, seconds); }

void Values::check_name(const std::string& name, const Origin& origin) {
    if (!formula::is_name(name) || name.size() > longest_name)
        origin.fail(fmt::format("'{}' cannot be a name", name.substr(0, longest_name)),
                    "use up to 128 letters, digits and _, and do not start with a digit");
}

void Values::define(const std::string& name, const Origin& origin, formula::Term value) {
    check_name(name, origin);
    const bool is_a_coordinate = model_.flow && std::ranges::count(coordinates_of_a_flow, name) > 0;
    if (is_a_coordinate || std::ranges::count(reserved_names, name) + std::ranges::count(axes_, name) > 0)
        origin.fail(fmt::format("the name '{}' of {} is reserved", name, origin.key), "choose another");
    const auto [known, is_new] = names_.try_emplace(name, Name{origin, std::move(value)});
    if (!is_new)
        origin.fail(fmt::format("'{}' is defined twice, as {} and as {}", name, known->second.origin.key, origin.key));
}

void Values::define_parameter(const Entry& entry) {
    define(entry, {});
    Name& name = names_.at(entry.name());
    name.parameter = entry;
    name.read = [this, entry] { return read_parameter(entry); };
}

void Values::offer(const std::string& name, const Origin& origin, std::function<Id()> value) {
    if (defines(name)) return;
    const auto read = [value = std::move(value)] { return formula::Term{value()}; };
    names_.try_emplace(name, Name{.origin = origin, .read = read, .is_offered = true});
}

std::optional<std::string> Values::spelling_of(std::string_view name) const {
    const auto is_the_users = [](const auto& each) { return !each.second.is_offered; };
    if (const auto same = names_.find(name); same != names_.end() && is_the_users(*same)) return same->first;
    const std::string wanted = lower_case(name);
    for (const auto& each : names_)
        if (each.first.size() == name.size() && is_the_users(each) && lower_case(each.first) == wanted)
            return each.first;
    return std::nullopt;
}

bool Values::is_a_parameter_or_field(const std::string& name) const {
    const auto found = names_.find(name);
    return found != names_.end() && !found->second.is_offered &&
           std::ranges::count(model_.species, name, &Species::name) == 0;
}

void Values::read_parameters() {
    for (const auto& [name, known] : names_)
        if (!known.is_offered) value_of(name, {});
    check_functions();
}

void Values::warn_of_idle_settings() const {
    std::vector<std::string> used;
    for (const auto& [name, known] : names_)
        if (known.is_used) used.push_back(name);
    for (const auto& [name, known] : names_)
        if (const Origin& origin = known.origin; !known.is_used && !origin.file && origin.key == "parameters." + name)
            model_.warnings.push_back(
                origin.describe("warning", fmt::format("no formula uses {}", origin.key), did_you_mean(name, used)));
}

bool Values::defines(std::string_view name) const {
    return arguments_.contains(name) || names_.contains(name) || std::ranges::count(built_in_names(), name) > 0;
}

// A parameter is read from within the formula that names it. `depth_` bounds this, with the parser's own limit.
// NOLINTBEGIN(misc-no-recursion)
formula::Term Values::value_of(std::string_view name, Span span) {
    if (const auto argument = arguments_.find(name); argument != arguments_.end()) return argument->second;
    const auto found = names_.find(name);
    if (found == names_.end()) {
        if (const std::optional<formula::Term> value = built_in(name, span)) return *value;
        std::vector<std::string> known;
        for (const auto& defined : names_) known.push_back(defined.first);
        for (const std::string& other : built_in_names()) known.push_back(other);
        std::string hint = did_you_mean(name, known);
        if (hint.empty() && name.size() > 1 && Unit::parse(name))
            hint = fmt::format(
                "a formula holds no units but second, minute, hour and day; give \"1 {}\" a name under [parameters]",
                name);
        if (model_.flow && model_.flow->files->has(std::string(name)))
            hint = fmt::format("the flow's files have that variable; add the line [fields.{}] to use it", name);
        if (name == "d" || name == "days" || name == "h" || name == "hours")
            hint = fmt::format("did you mean '{}'?", name[0] == 'd' ? "day" : "hour");
        if (name == "time") hint = "did you mean 't'?";
        if (name == "x" || name == "y" || name == "z" || name == "lon" || name == "lat")
            hint = fmt::format("this grid's axes are: {}", fmt::join(axes_, ", "));
        throw SyntaxError(fmt::format("unknown name '{}'", name), span, hint);
    }
    Name& known = found->second;
    known.is_used |= span.length > 0;
    if (recount_) return recounted(found->first, known);
    if (known.value.id >= 0) return known.value;
    return known.value = within(known.origin, known.being_read, {}, known.read);
}

formula::Term Values::recounted(const std::string& name, Name& known) {
    if (known.recounted) return *known.recounted;
    const Recount recount = recount_with({});
    formula::Term value = value_of(name, {});
    const bool is_a_formula = known.parameter && graph_[value.id].op != Op::input;
    if (!is_a_formula && !known.is_offered) value = recount(name, value);
    recount_with(recount);
    if (known.parameter && is_a_formula)
        value = within(known.origin, known.being_read, {}, [&, entry = *known.parameter] { return read_whole(entry); });
    return known.recounted.emplace(value);
}

formula::Term Values::within(const Origin& definition, bool& being_read, Arguments arguments,
                             const std::function<formula::Term()>& read) {
    if (std::exchange(being_read, true)) definition.reject("is defined in terms of itself");
    if (++depth_ > formula::deepest_formula) definition.reject("lies more than 200 parameters deep");
    std::swap(arguments_, arguments);
    formula::Term value = read();
    std::swap(arguments_, arguments);
    --depth_;
    being_read = false;
    return value;
}

// Lengths and times become SI, and anything else stays as it is typed until a formula converts it.
formula::Term Values::term_of(const Quantity& quantity, const Entry& entry) {
    const Unit unit = quantity.known_unit(entry.origin());
    const std::optional<Dimension> dimension = unit.length_and_time();
    if (!dimension)
        return {graph_.constant(quantity.number),
                Units::of({quantity.unit, entry.name(), StatedUnit::Of::parameter, !unit.is_angle()})};
    Units units = Units::of({si_text(*dimension)});
    units.converted_by = unit.scale();
    units.has_rate_constant = *dimension == Dimension{0, -1};
    return {graph_.constant(quantity.measured_as(measures::any(), entry.origin())), units};
}

formula::Term Values::read_whole(const Entry& entry) {
    return at_origin(entry.origin(), [&] { return total(graph_, read(entry, nullptr)); });
}

// A plain value becomes an input, so that a run with another value finds its code in the cache.
formula::Term Values::read_parameter(const Entry& entry) {
    formula::Term value;
    if (entry.is_table()) {
        entry.check_keys("parameters.NAME");
        const Entry given = entry.required("value");
        const std::string units = entry.required("units").text();
        const std::optional<Quantity> quantity =
            given.is_text() ? Quantity::split(with_plain_spaces(given.text())) : std::nullopt;
        value = {graph_.constant(quantity ? quantity->converted_to(units, given.origin())
                                          : number(given, measures::number())),
                 Units::of({units, entry.name(), StatedUnit::Of::parameter})};
    } else {
        value = read_whole(entry);
    }
    if (graph_[value.id].op != Op::constant) return value;
    Parameter& parameter = parameters_.emplace_back(
        Parameter{entry.name(), "", graph_.input(graph_[value.id].number), 1, entry.is_table()});
    if (entry.is_table()) parameter.units = entry["units"].text();
    if (const std::optional<Quantity> quantity = entry.is_text() && value.units.is_stated
                                                     ? Quantity::split(with_plain_spaces(entry.text()))
                                                     : std::nullopt) {
        parameter.units = quantity->unit;
        parameter.ending = quantity->ending;
        parameter.scale = graph_[term_of({1, quantity->unit}, entry).id].number;
    }
    // Another value may be set at any time, so even a 1 may be a conversion.
    value.units.may_convert |= !entry.is_table() && value.units.is_open;
    return {parameter.input, value.units};
}

Sum Values::parse(const Entry& entry, const std::string& text) {
    const auto random = [&](int call) {
        const std::string& key = entry.origin().key;
        const auto place = static_cast<int>(XXH32(key.data(), key.size(), static_cast<XXH32_hash_t>(call)) >> 1U);
        return graph_.leaf(Op::random, place, (1U << axes_.size()) - 1);
    };
    const auto integral_above = [&](Id integrand, Span span) {
        if (!model_.metrics || axes_.back() != "z") throw SyntaxError("integral_above() needs a grid with z", span);
        const int z = model_.grid.vertical_axis();
        return graph_.sum_above(graph_.multiply(integrand, model_.cell_length(z)), 1U << z);
    };
    return formula::parse(text, graph_,
                          {.defines = [&](std::string_view name) { return defines(name); },
                           .value_of = [&](std::string_view name, Span span) { return value_of(name, span); },
                           .random = random,
                           .integral_above = integral_above,
                           .call = std::bind_front(&Values::call, this),
                           .functions = function_names()});
}

Sum Values::read(const Entry& entry, const Measure* measure) {
    if (const std::optional<double> number = entry.as_number())
        return {{{graph_.constant(*number), Units::of_number(*number)}}};
    if (!entry.is_text()) entry.origin().reject("must be a number, or a quantity or a formula in quotes");
    const std::string text = with_plain_spaces(entry.text());
    const std::optional<Quantity> quantity =
        text.size() <= formula::longest_formula ? Quantity::split(text) : std::nullopt;
    try {
        Sum sum = parse(entry, text);
        warn_if_also_a_quantity(entry, text);
        // "0.4 / day" has been read as a formula, and is a quantity all the same.
        const std::optional<Unit> unit = quantity ? Unit::parse(quantity->unit) : std::nullopt;
        if (formula::Term& term = sum[0].term; measure == nullptr && sum.size() == 1 &&
                                               graph_[term.id].op == Op::constant && quantity && unit &&
                                               unit->length_and_time()) {
            term.units = term_of(*quantity, entry).units;
            term.units.may_lack_metres = true;
        }
        return sum;
    } catch (const SyntaxError& error) {
        if (quantity && dynamic_cast<const formula::WrongUnits*>(&error) == nullptr) {
            // Where no unit is known either, "5 dais" is a misspelt unit, but "5 oil" and "1 / oill" are formulas.
            const bool juxtaposed = !quantity->unit.starts_with("1/") && !defines(first_word(quantity->unit));
            const bool own_label =
                measure != nullptr && measure->species != nullptr && quantity->unit == measure->species->units;
            if (juxtaposed || own_label || Unit::parse(quantity->unit) || !ambiguity_of(quantity->unit).empty()) {
                if (measure == nullptr) return {{term_of(*quantity, entry)}};
                if (const auto counted = counted_otherwise(*quantity, *measure, entry.origin(), *air_))
                    return {{*counted}};
                Units units = measure->name.empty() ? Units::unknown() : measure->units();
                units.is_stated = !measure->name.empty();
                return {{{graph_.constant(quantity->measured_as(*measure, entry.origin())), units}}};
            }
        }
        const std::string word = text.substr(std::min(error.span.offset, text.size()), error.span.length);
        const std::string_view before = trimmed(std::string_view(text).substr(0, error.span.offset));
        const bool is_a_unit = !before.empty() && std::isdigit(static_cast<unsigned char>(before.back())) != 0 &&
                               formula::is_name(word) && !defines(word) && Unit::parse(word);
        entry.origin()
            .within(entry.text(), error.span.offset, error.span.length)
            .fail(fmt::format("{} in {}", error.what(), entry.origin().key),
                  is_a_unit ? std::string(unit_in_a_formula) : error.hint);
    }
}

Formula Values::accepted(const Origin& origin, Id read) {
    Id value = formula::with_roots_stopping_at_zero(graph_, read);
    if (graph_.depends(value, formula::on_neighbours)) {
        if (graph_.depends(value, formula::on_column))
            origin.reject("cannot hold both a derivative and integral_above()");
        Differences differences(model_,
                                origin.key == "grid.mask" ? Differences::Cells::unmasked : Differences::Cells::any);
        value = differences.without_given_derivatives({graph_, value}).id();
        model_.reach_of_derivatives = std::max(model_.reach_of_derivatives, reach_of_leaves(graph_, {&value, 1}));
    }
    if (graph_[value].op == Op::constant && !std::isfinite(graph_[value].number))
        origin.reject("is not a finite number");
    if (!origin.key.ends_with(".initial")) changeable_.push_back(value);
    return own({value, origin});
}

Formula Values::measured(const Origin& origin, Sum sum, const Measure& measure) {
    if (measure.name.empty())
        return accepted(origin, at_origin(origin, [&] { return as_it_is(graph_, total(graph_, sum)).id; }));
    const Units wanted = measure.units();
    try {
        for (formula::Addend& each : sum)
            each.term = counted_otherwise(each.term, measure, origin, *air_).value_or(each.term);
        Formula value = accepted(origin, in_units(graph_, sum, wanted));
        value.has_units = std::ranges::any_of(
            sum, [&](const formula::Addend& each) { return measures_the_same(each.term.units, wanted); });
        refuse_columns_without_units(origin, value.id, measure);
        return value;
    } catch (const formula::UnitError& error) {
        origin.reject(fmt::format("must be {}, but {}", measure.name, error.what()), error.hint);
    }
}

Formula Values::rate(const Entry& entry, const Measure& measure) {
    return measured(entry.origin(), read(entry, &measure), measure);
}

Formula Values::named(const std::string& name, const Measure& measure) {
    return measured(names_.at(name).origin, {{value_of(name, {0, name.size()})}}, measure);
}

Formula Values::rate(const Entry& entry, const Measure& measure, const Units& factor) {
    const formula::Term constant = read_whole(entry);
    const Units speed = constant.units.times(factor, 1);
    const Conversion conversion = at_origin(entry.origin(), [&] { return conversion_between(speed, measure.units()); });
    if (const Units& own = constant.units;
        own.is_stated && !own.is_open && own.length != 0 && !measures_the_same(speed, measure.units()))
        entry.origin().reject(
            fmt::format("must be per time, since the units of its species do not convert {}", own.text()));
    refuse_columns_without_units(entry.origin(), constant.id, measure);
    return accepted(entry.origin(), graph_.multiply(graph_.constant(conversion.scale), constant.id));
}

Formula Values::define_output(const Entry& entry, const Entry& value, const std::string& units) {
    const Sum sum = read(value, nullptr);
    const Units label = Units::of({units, entry.name()});
    formula::Term term = at_origin(value.origin(), [&] {
        formula::Term whole = total(graph_, sum);
        // A factor that is just the conversion to the label, as in 1000 * c, has made it.
        if (!label.is_stated) return whole;
        if (is_converted_by_hand(whole.units, label)) return formula::Term{whole.id, label};
        return formula::Term{in_units(graph_, sum, label), label};
    });
    Formula result = accepted(value.origin(), term.id);
    term.id = result.id;
    define(entry, term);
    return result;
}

Formula Values::formula(const Entry& entry, const Measure& measure, unsigned forbidden) {
    const bool was_steady = std::exchange(is_steady_, (forbidden & formula::on_time) != 0);
    Formula value = rate(entry, measure);
    is_steady_ = was_steady;
    const Origin& origin = entry.origin();
    if (graph_.depends(value.id, formula::on_column))
        origin.reject("cannot hold integral_above()", "that is for the rates of reactions, and output.formulas");
    if (graph_.depends(value.id, forbidden & formula::on_species))
        origin.reject("cannot depend on a species",
                      "species may appear in rates, velocities, diffusivities, sources and boundary conditions");
    if (graph_.depends(value.id, formula::on_neighbours))
        origin.reject("cannot hold a derivative of a species",
                      "that is for rates, velocities, diffusivities and output.formulas");
    if (graph_.depends(value.id, forbidden & formula::on_time)) origin.reject("cannot depend on time");
    if (graph_.depends(value.id, forbidden & formula::on_axes)) origin.reject("cannot depend on position");
    if ((forbidden & formula::on_time) != 0 && !origin.key.starts_with("diffusion.dispersivity")) settle(value);
    return value;
}

Formula Values::coefficient(const Entry& entry, const Measure& measure) {
    if (!entry) return {graph_.constant(0), entry.origin()};
    Formula value = rate(entry, measure);
    if (graph_.depends(value.id, formula::on_column))
        entry.origin().reject("cannot hold integral_above()",
                              "that is for the rates of reactions, and output.formulas");
    return value;
}

Formula Values::own(const Formula& value) {
    for (const int number : fields_in(graph_, value.id)) ++model_.fields[number].uses;
    return value;
}

void Values::settle(const Formula& value) {
    settled_.push_back(value.id);
    for (const int number : fields_in(graph_, value.id)) model_.fields[number].is_settled = true;
}

double Values::number(const Entry& entry, const Measure& measure) { return number(formula(entry, measure, ~0U)); }
// NOLINTEND(misc-no-recursion)

double Values::number(const Formula& constant) const {
    if (!graph_[constant.id].is_scalar()) constant.origin.reject("cannot depend on a field");
    double result = 0;
    formula::Evaluator(graph_, {&constant.id, 1}, {}).evaluate(0, {&result, 1});
    if (!std::isfinite(result)) constant.origin.reject("is not a finite number");
    return result;
}

std::vector<Parameter> Values::steerable() const {
    const std::vector<Id> settled = graph_.needed(settled_), changeable = graph_.needed(changeable_);
    std::vector<Parameter> found = parameters_;
    std::erase_if(found, [&](const Parameter& each) {
        return std::ranges::binary_search(settled, each.input) || !std::ranges::binary_search(changeable, each.input);
    });
    std::ranges::sort(found, {}, [&](const Parameter& each) { return names_.at(each.name).origin.line; });
    return found;
}

void Values::refuse_columns_without_units(const Origin& origin, Id value, const Measure& measure) const {
    if (measure.species != nullptr ? measure.species->units.empty() : measure.dimension == Dimension{}) return;
    for (const int number : fields_in(graph_, value))
        if (const Field& field = model_.fields[number]; field.data->lacks_units)
            field.origin.reject(fmt::format("has no units, and {} needs them", origin.key),
                                "give them with the key `units`; \"1\" takes the values as they are");
}

void Values::warn_if_also_a_quantity(const Entry& entry, const std::string& text) {
    const std::optional<Quantity> quantity = Quantity::split(text);
    if (!quantity || !names_.contains(first_word(quantity->unit))) return;
    if (const std::optional<Unit> unit = Unit::parse(quantity->unit); unit && unit->length_and_time())
        model_.warnings.push_back(
            entry.origin().describe("warning",
                                    fmt::format("{} is read as a formula with your own '{}', not with the unit",
                                                entry.origin().key, first_word(quantity->unit)),
                                    "rename it if you meant the unit"));
}

Formula Values::formula_or(double fallback, const Entry& entry, const Measure& measure, unsigned forbidden) {
    return entry ? formula(entry, measure, forbidden) : Formula{graph_.constant(fallback), entry.origin()};
}

double Values::positive(const Entry& entry, const Measure& measure) {
    const double value = number(entry, measure);
    if (value <= 0) entry.origin().reject("must be more than zero");
    return value;
}

std::optional<double> Values::date(const Entry& entry) {
    const std::string text =
        entry.as_date().value_or(entry.is_text() ? std::string(trimmed(entry.text()).substr(0, 80)) : "");
    // Without this test, 29/10/2024 would be a formula.
    static const std::regex looks_like_a_date(
        R"(\d{8}[tT]\d.*|(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?)([ tTzZ].*)?)");
    if (!std::regex_match(text, looks_like_a_date)) return std::nullopt;
    const std::optional<double> seconds = text.find_first_not_of("0123456789") >= 4 ? parse_date(text) : std::nullopt;
    if (!seconds)
        entry.origin().reject("is not a date that can be read", "write year, month, day: 2024-10-29T06:00:00Z");
    return seconds;
}

double Values::moment(const Entry& entry) {
    const std::optional<double> seconds = date(entry);
    if (!seconds) return number(entry, measures::time());
    if (!model_.timing.epoch) entry.origin().reject("is a date, so time.start must be one too");
    return *seconds - *model_.timing.epoch;
}

} // namespace sim
