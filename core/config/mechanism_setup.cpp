#include "core/config/mechanism_setup.hpp"

#include "core/base/physical_constants.hpp"
#include "core/base/text.hpp"
#include "core/config/molecules.hpp"
#include "core/config/readers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <utility>

namespace sim {

using formula::Op;
using formula::Symbol;

MechanismSetup::MechanismSetup(const Entry& root, Model& model, Values& values)
    : table_(root["reaction"]), species_(root["species"]), model_(model), values_(values),
      open_rates_(table_["rates"], values) {
    const Entry path = table_["mechanism"];
    for (const char* key : {"conditions", "rates", "sun"})
        if (table_[key] && !path) table_[key].name_origin().reject("needs reaction.mechanism");
    if (!path) return;

    const std::string ending = lower_case(std::filesystem::path(path.text()).extension().string());
    const bool is_of_micm = ending == ".json" || ending == ".yaml" || ending == ".yml";
    if (!is_of_micm && ending != ".def" && ending != ".kpp" && ending != ".eqn")
        path.origin().reject("must be a .def, .kpp or .eqn file of KPP, or a .json or .yaml file of MICM");
    mechanism_ = (is_of_micm ? read_micm : read_kpp)(open(path), source_from_disk);
    model.mechanism_files = mechanism_.files;
    for (const char* key : {"conditions", "rates"})
        if (table_[key] && !is_of_micm)
            table_[key].name_origin().reject("is for a mechanism of MICM",
                                             "give what KPP's rates name under [parameters]");

    values.air().of_the_mechanism = {.moles = [this]() -> std::optional<Symbol> {
        const std::optional<Symbol> own = own_air();
        return own ? std::optional(*own * moles_in_its_unit()) : std::nullopt;
    }};
    if (table_["conditions"]) take_conditions(table_["conditions"]);
}

std::shared_ptr<const SourceFile> MechanismSetup::open(const Entry& path) const {
    const std::vector<std::filesystem::path> files = files_of(path, model_);
    const auto file = files.size() == 1 ? source_from_disk(files[0]) : nullptr;
    if (!file) path.origin().reject("must name one file");
    return file;
}

void MechanismSetup::take_conditions(const Entry& path) {
    conditions_ = read_conditions(model_.mechanism_files.emplace_back(open(path)));
    Air::Defaults defaults = values_.air().of_the_mechanism.value_or(Air::Defaults{});
    for (const auto& [name, condition] : conditions_) {
        if (name == "ENV.temperature") defaults.temperature = condition.value;
        if (name == "ENV.pressure") defaults.pressure = condition.value;
        if (!name.starts_with("CONC.")) continue;
        const auto species = std::ranges::find(mechanism_.species, name.substr(5), &Mechanism::Species::long_name);
        if (species == mechanism_.species.end())
            model_.warnings.push_back(
                condition.origin.describe("warning", "the mechanism has no species " + name.substr(5)));
        else
            species->initial = [moles = condition.value](Surroundings& run) {
                return Symbol{run.graph(), run.graph().input(moles)};
            };
    }
    values_.air().of_the_mechanism = defaults;
}

void MechanismSetup::warn_of_idle_conditions() {
    std::vector<std::string> idle, wanted{"ENV.temperature", "ENV.pressure"};
    for (const auto& each : open_) wanted.push_back(each.first);
    for (const auto& each : conditions_)
        if (std::ranges::count(wanted, each.first) == 0 && !each.first.starts_with("CONC.")) idle.push_back(each.first);
    if (idle.empty()) return;
    const std::string others = idle.size() > 1 ? fmt::format(", nor {} of these rows", idle.size() - 1) : "";
    model_.warnings.push_back(conditions_.at(idle[0]).origin.describe(
        "warning", fmt::format("no reaction uses {}{}", idle[0], others), did_you_mean(idle[0], wanted)));
}

void MechanismSetup::note(const std::string& text) {
    if (std::ranges::count(model_.warnings, "note: " + text) == 0) model_.warnings.push_back("note: " + text);
}

double MechanismSetup::moles_in_its_unit() const { return mechanism_.is_of_kpp ? 1e6 / avogadro_constant : 1; }

Species MechanismSetup::gas(const std::string& name) const {
    return {.name = name, .units = mechanism_.is_of_kpp ? "molecules/cm3" : "mol/m3", .is_molecular = true};
}

Species MechanismSetup::in_the_run(const Mechanism::Species& species) const {
    Species own = gas(species.name);
    if (values_.air().comes_with_the_grid()) own.units = "ppb";
    own.long_name = species.long_name.empty() ? species.name : species.long_name;
    own.molar_mass = species.molar_mass;
    return described_by(species_entry(species_, species.name), own);
}

Symbol MechanismSetup::unit_of(const Species& species, const Origin& needer) {
    if (species.per_metres != 3)
        needer.fail(
            fmt::format("{} takes part in the mechanism, so it cannot be in '{}'", species.name, species.units));
    const Symbol size = moles_in_a_unit(species, needer, values_.air()) / moles_in_its_unit();
    const formula::Node& node = graph()[size.id()];
    return node.op == Op::constant && std::abs(node.number - 1) < 1e-6 ? size.of(1) : size; // UDUNITS has an older N_A
}

void MechanismSetup::define_species(unsigned axes) {
    const std::set<std::string> own = names();
    for (const Entry& entry : species_.members())
        for (const Mechanism::Species& species : mechanism_.species)
            if (!own.contains(entry.name()) && lower_case(species.name) == lower_case(entry.name()))
                entry.name_origin().fail(fmt::format("the mechanism spells '{}' as {}", entry.name(), species.name));
    for (const Mechanism::Species& species : mechanism_.species) {
        numbers_.push_back(species.is_fixed ? -1 : static_cast<int>(model_.species.size()));
        if (!species.is_fixed) add_species(in_the_run(species), species.origin, axes, model_, values_);
        for (const Entry& key : species_[species.name].members())
            if (species.is_fixed && key.name() != "initial" && key.name() != "units" && key.name() != "molar_mass")
                key.name_origin().reject(
                    fmt::format("has no meaning, since the mechanism keeps {} fixed", species.name),
                    "give its value as `initial`");
    }
}

std::set<std::string> MechanismSetup::names() const {
    std::set<std::string> all;
    for (const Mechanism::Species& species : mechanism_.species) all.insert(species.name);
    return all;
}

void MechanismSetup::offer_names() {
    const Origin origin = table_["mechanism"].origin();
    if (mechanism_.species.empty()) return;
    for (int s = 0; const Mechanism::Species& species : mechanism_.species) {
        if (species.is_fixed)
            values_.offer(species.name, species.origin, [=, this] { return concentration(s, origin).id(); });
        ++s;
    }
    values_.offer("TEMP", origin, [=, this] { return temperature(origin).id(); });
    values_.offer("PRESS", origin, [=, this] { return pressure(origin).id(); });
    values_.offer("M", origin, [=, this] { return air(origin).id(); });
    values_.offer("SUN", origin,
                  [=, this] { return sun(false, origin).value_or(Symbol{graph(), graph().constant(1)}).id(); });
}

// Where the run knows no date or no place, it has the idealised day of KPP, with sunrise at 4:30 and sunset at 19:30.
std::optional<Symbol> MechanismSetup::sun(bool only_given, const Origin& needer) {
    const Entry given = table_["sun"];
    const std::optional<std::string> spelling = values_.spelling_of("SUN");
    if (given && spelling)
        given.origin().reject(fmt::format("and {} both give the daylight", *spelling), "leave one of them out");
    if (given && !sun_) sun_ = values_.rate(given, measures::number()).id;
    if (spelling && !sun_) sun_ = values_.named(*spelling, measures::number()).id;
    if (const formula::Id known = sun_.value_or(-1); known >= 0) return Symbol{graph(), known};
    if (only_given) return std::nullopt;

    const auto built_in = [&](std::string_view name) {
        if (values_.is_a_parameter_or_field(std::string(name)))
            needer.reject("needs the daylight", "give `sun` under [reaction]");
        return Symbol{graph(), values_.value_of(name, {}).id};
    };
    if (model_.timing.epoch && values_.knows_its_place()) {
        note("the mechanism's SUN is the cosine of the sun's zenith angle; reaction.sun sets another");
        return max(built_in("cos_zenith"), 0);
    }
    note("the mechanism's SUN is that of KPP, which rises at 4:30 and sets at 19:30; reaction.sun sets another");
    const Symbol from_noon = (built_in("hour_of_day") - 12) / 7.5;
    return (from_noon.apply(Op::abs) < 1)
        .select((1 + (std::numbers::pi * from_noon * from_noon).apply(Op::cos)) / 2, 0);
}

Symbol MechanismSetup::open_rate(const std::string& name, int order, const Origin& needer) {
    if (const auto known = open_.find(name); known != open_.end()) return {graph(), known->second};
    std::optional<formula::Id> value = open_rates_.stated(name, order);
    if (const auto row = conditions_.find(name); !value && row != conditions_.end()) {
        const std::optional<Symbol> daylight = name.starts_with("PHOTO.") ? sun(true, needer) : std::nullopt;
        value = graph().multiply(graph().input(row->second.as_a_constant(order)),
                                 daylight ? daylight->id() : graph().constant(1));
    }
    return {graph(), open_[name] = value ? *value : open_rates_.otherwise(name, order)};
}

std::optional<Symbol> MechanismSetup::stated_value(const Mechanism::Species& fixed) {
    const Entry initial = species_[fixed.name]["initial"];
    if (!initial) return named(fixed.name, fixed.origin);
    if (const std::optional<std::string> other = values_.spelling_of(fixed.name))
        initial.origin().reject(fmt::format("and {} both give its value", *other), "leave one of them out");
    const Species species = in_the_run(fixed);
    return Symbol{graph(), values_.formula(initial, measures::concentration(species), 0).id} *
           unit_of(species, initial.origin());
}

std::optional<Symbol> MechanismSetup::own_air() {
    if (std::exchange(seeks_own_air_, true))
        table_["mechanism"].origin().reject("has a density of the air that is defined in terms of itself",
                                            "give that in the mechanism's own units, or give reaction.pressure");
    std::optional<Symbol> found;
    for (const Mechanism::Species& species : mechanism_.species)
        if (species.is_the_air && !found) found = stated_value(species);
    if (!found) found = mechanism_.own_air(*this);
    seeks_own_air_ = false;
    return found;
}

Symbol MechanismSetup::in_this_air(Symbol from_the_files, const Origin& needer) {
    std::optional<Symbol> theirs = mechanism_.own_air(*this);
    if (const auto& own = values_.air().of_the_mechanism;
        own && own->temperature && own->pressure && (values_.air().is_given() || !theirs))
        theirs = Symbol{graph(), graph().input(*own->pressure / (gas_constant * *own->temperature))};
    return theirs ? from_the_files / *theirs * air(needer) : from_the_files;
}

Symbol MechanismSetup::fixed_value(const Mechanism::Species& fixed, const Origin& needer) {
    const std::optional<Symbol> stated = stated_value(fixed);
    if (stated && fixed.is_the_air && values_.air().is_given())
        needer.fail(fmt::format("the config gives both {} and the pressure or the density of the air", fixed.name),
                    "leave one of them out");
    if (stated) return *stated;
    if (fixed.is_the_air) return air(needer);
    if (fixed.share_of_air) return *fixed.share_of_air * air(needer);
    if (fixed.initial) return in_this_air(fixed.initial(*this), needer);
    const std::optional<Symbol> usual = fixed.usual_initial ? std::optional(fixed.usual_initial(*this)) : std::nullopt;
    if (const std::optional<double> share = usual_share_of_air(fixed.name); share && (!usual || usual->is(0)))
        return *share * air(needer);
    if (usual && usual->is(0))
        note(fmt::format("the files leave the fixed species {0} at 0; a parameter {0} gives it a value", fixed.name));
    if (usual) return in_this_air(*usual, needer);
    needer.fail(fmt::format("nothing gives the value of the fixed species {}", fixed.name),
                fmt::format(R"(add {} = "... ppm" to the config's [parameters])", fixed.name));
}

Symbol MechanismSetup::concentration(int species, const Origin& needer) {
    const Mechanism::Species& own = mechanism_.species[species];
    if (!own.is_fixed)
        return Symbol{graph(), values_.species(own.name).id} * unit_of(model_.species[numbers_[species]], needer);
    const auto [known, is_new] = fixed_.try_emplace(species, -1);
    if (is_new) known->second = fixed_value(own, needer).id();
    if (known->second < 0) needer.fail(fmt::format("the fixed species {} is defined in terms of itself", own.name));
    return {graph(), known->second};
}

// The air outside the grid is taken to be like that which the files describe.
void MechanismSetup::set_initial_values() {
    for (std::size_t s = 0; s < numbers_.size(); ++s) {
        const Mechanism::Species& given = mechanism_.species[s];
        const Entry entry = species_entry(species_, given.name);
        const Mechanism::Expression& initial = given.initial ? given.initial : given.usual_initial;
        if (given.is_fixed || !initial || (given.initial ? species_[given.name]["initial"] : entry["initial"]))
            continue;
        Species& species = model_.species[numbers_[s]];
        const Symbol in_the_files = initial(*this);
        if (in_the_files.is(0)) continue;
        const Symbol value = in_this_air(in_the_files, given.origin) / unit_of(species, given.origin);
        if (value.depends(formula::on_species))
            given.origin.fail("the initial value of " + given.name + " depends on a species");
        species.initial = values_.own({value.id(), given.origin});
        if (entry["background"] || !species.mobile) continue;
        species.background = values_.own(species.initial);
        species.has_background = true;
    }
}

// Each speed is in the units of its first reactant that varies, so that equal units leave no factor in the rates.
std::vector<Symbol> MechanismSetup::reactions() {
    const Symbol zero{graph(), graph().constant(0)};
    std::vector<Symbol> made(model_.species.size(), zero);
    for (const Mechanism::Reaction& reaction : mechanism_.reactions) {
        const auto unit = [&](int species) { return unit_of(model_.species[numbers_[species]], reaction.origin); };
        Symbol constant = reaction.constant(*this), product = zero.of(1);
        std::optional<Symbol> lead;
        std::map<int, double> net;
        for (const auto [species, count] : reaction.reactants) {
            if (numbers_[species] < 0) {
                constant = constant * power(concentration(species, reaction.origin), count);
                continue;
            }
            if (const double others = lead ? count : count - 1; others > 0)
                constant = constant * power(unit(species), others);
            if (!lead) lead = unit(species);
            product = product * power(Symbol{graph(), values_.species(mechanism_.species[species].name).id}, count);
            net[species] -= count;
        }
        for (const auto [species, count] : reaction.products)
            if (numbers_[species] >= 0) net[species] += count;

        const Symbol speed = Symbol{graph(), values_.accepted(reaction.origin, constant.id()).id} * product;
        for (const auto& [species, count] : net) {
            const Symbol from = lead.value_or(zero.of(1)), to = unit(species);
            const Symbol own = from.id() == to.id()
                                   ? speed
                                   : Symbol{graph(), values_.own({(from / to).id(), reaction.origin}).id} * speed;
            Symbol& sum = made[numbers_[species]];
            sum = count > 0 ? sum + count * own : sum - -count * own;
            if (Formula& rate = model_.species[numbers_[species]].rate; graph().is(rate.id, 0))
                rate.origin = table_["mechanism"].origin();
        }
    }
    has_all_rates_ = true;
    refuse_what_is_missing();
    open_rates_.finish(table_["mechanism"].origin());
    warn_of_idle_conditions();
    if (table_["sun"] && !sun_)
        table_["sun"].name_origin().reject("has no effect",
                                           "it scales KPP's SUN, and the photolysis of reaction.conditions");
    return made;
}

} // namespace sim
