// The species and the reactions of MICM's files. Version 1 of the format has them in one file. In version 0, which
// comes from CAMP, a file lists other files, and those hold typed objects.
#include "core/base/text.hpp"
#include "core/mechanisms/micm_rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace sim {
namespace micm {
namespace {

using Parts = std::vector<Mechanism::Part>;

const std::string molar_mass_key = "molecular weight [kg mol-1]", diffusivity_key = "diffusion coefficient [m2 s-1]";

class MicmReader {
public:
    MicmReader(const std::shared_ptr<const SourceFile>& file, const OpenSource& open) : open_(open) {
        mechanism_.add(file);
        const Item root(file);
        is_of_camp_ = root["camp-files"] || root["camp-data"];
        if (is_of_camp_)
            read_version_0(root);
        else
            read_version_1(root);
        if (mechanism_.reactions.empty()) root.origin().fail("this mechanism has no reactions", "name its config.json");
    }

    Mechanism take() { return std::move(mechanism_); }

private:
    Item open_beside(const Item& name) {
        const std::filesystem::path path = std::filesystem::path(name.origin().file->name).parent_path() / name.text();
        const auto file = open_(path);
        if (!file) name.origin().fail(fmt::format("there is no file {}", path.string()));
        mechanism_.add(file);
        return Item(file);
    }

    void read_version_0(const Item& root) {
        std::vector<Item> objects = root["camp-data"].parts();
        for (const Item& name : root["camp-files"].parts())
            for (const Item& object : open_beside(name).required("camp-data").parts()) objects.push_back(object);
        for (const Item& object : objects)
            if (object.required("type").text() == "CHEM_SPEC") add_species(object);
        for (const Item& object : objects) {
            const std::string type = object["type"].text();
            if (type == "MECHANISM")
                for (const Item& reaction : object.required("reactions").parts()) add_reaction(reaction);
            else if (type != "CHEM_SPEC" && type != "RELATIVE_TOLERANCE")
                add_reaction(object);
        }
    }

    /// A section is a list, or names files that hold lists.
    std::vector<Item> entries_of(const Item& section) {
        if (!section.is_object()) return section.parts();
        std::vector<Item> all;
        for (const Item& name : section.required("files").parts())
            for (const Item& entry : open_beside(name).parts()) all.push_back(entry);
        return all;
    }

    void read_version_1(const Item& root) {
        if (!root["version"]) root.origin().fail("this is no mechanism of MICM, which has a 'version' or 'camp-files'");
        if (!root["version"].text().starts_with("1"))
            root["version"].origin().fail("sim reads the versions 0 and 1 of MICM's format");
        for (const Item& section : root.parts())
            if (section.name().starts_with("aerosol") || section.name() == "models")
                section.origin().fail(
                    fmt::format("sim has only the reactions of gases, and not MICM's '{}'", section.name()));
        for (const Item& species : entries_of(root.required("species"))) add_species(species);
        for (const Item& phase : entries_of(root["phases"]))
            for (const Item& member : phase["species"].parts())
                if (member.is_object() && member[diffusivity_key])
                    diffusivities_[number_of(member.required("name"))] = member[diffusivity_key].number();
        for (const Item& reaction : entries_of(root["reactions"])) add_reaction(reaction);
    }

    void add_species(const Item& item) {
        const std::string name = item.required("name").text(),
                          kind = item["tracer type"] ? item["tracer type"].text() : "";
        Mechanism::Species species{.name = name, .long_name = name, .origin = item["name"].origin()};
        std::ranges::replace_if(species.name, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, '_');
        if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0) species.name.insert(0, "_");
        if (item[molar_mass_key].number_or(0) > 0) species.molar_mass = item[molar_mass_key].number();
        species.is_the_air = name == "M" || kind == "THIRD_BODY" ||
                             (item["is third body"] && lower_case(item["is third body"].text()) == "true");
        if (const Item share = item["constant mixing ratio [mol mol-1]"]) species.share_of_air = share.number();
        if (const Item value = item["constant concentration [mol m-3]"])
            species.initial = [moles = value.number()](Surroundings& run) {
                return formula::Symbol{run.graph(), run.graph().constant(moles)};
            };
        species.is_fixed = species.is_the_air || species.share_of_air || species.initial || kind == "CONSTANT";
        for (const Item& key : item.parts())
            if (key.name().starts_with("constant") && !key.name().ends_with(" [mol m-3]") &&
                !key.name().ends_with(" [mol mol-1]"))
                key.origin().fail(fmt::format("MICM has no key '{}'", key.name()),
                                  "write 'constant concentration [mol m-3]' or 'constant mixing ratio [mol mol-1]'");
        if (std::ranges::count(mechanism_.species, species.name, &Mechanism::Species::name) > 0)
            species.origin.fail(fmt::format("the species {} is defined twice", species.name));
        const int number = numbers_[name] = mechanism_.add(species);
        if (item[diffusivity_key]) diffusivities_[number] = item[diffusivity_key].number();
    }

    int number_of(const std::string& name, const Origin& origin) const {
        if (const auto found = numbers_.find(name); found != numbers_.end()) return found->second;
        std::vector<std::string> known;
        for (const auto& each : numbers_) known.push_back(each.first);
        origin.fail(fmt::format("the species '{}' is not defined", name), did_you_mean(name, known));
    }
    int number_of(const Item& name) const { return number_of(name.text(), name.origin()); }

    Parts parts_of(const Item& side) const {
        constexpr std::size_t most_parts = 200;
        if (side && !side.is_list() && !side.is_object()) return {{number_of(side), 1}};
        Parts parts;
        for (const Item& part : side.parts()) {
            if (parts.size() == most_parts) side.origin().fail("one side of a reaction may have at most 200 species");
            if (side.is_object()) {
                part.check_keys(std::array<std::string, 2>{"qty", "yield"});
                parts.push_back(
                    {number_of(part.name(), part.origin()), part["qty"].number_or(part["yield"].number_or(1))});
            } else if (part.is_object()) {
                part.check_keys(std::array<std::string, 3>{"species name", "name", "coefficient"});
                parts.push_back({number_of(part["name"] ? part["name"] : part.required("species name")),
                                 part["coefficient"].number_or(1)});
            } else {
                parts.push_back({number_of(part), 1});
            }
        }
        return parts;
    }

    Mechanism::Expression uptake(RateLaw& law, const std::string& name, int gas, const Origin& origin) const {
        const Mechanism::Species& species = mechanism_.species[gas];
        if (!species.molar_mass || !diffusivities_.contains(gas))
            origin.fail(fmt::format("a reaction on a surface needs the '{}' of {}",
                                    species.molar_mass ? diffusivity_key : molar_mass_key, species.long_name));
        return law.on_a_surface("SURF." + name, *species.molar_mass, diffusivities_.at(gas));
    }

    void add_reaction(const Item& item) {
        static const std::map<std::string, std::string> prefixes{
            {"PHOTOLYSIS", "PHOTO."}, {"EMISSION", "EMIS."}, {"FIRST_ORDER_LOSS", "LOSS."}, {"USER_DEFINED", "USER."}};
        const std::string type = item.required("type").text();
        const Item label = item["MUSICA name"] ? item["MUSICA name"] : item["name"];
        const std::string name = label ? label.text() : std::to_string(mechanism_.reactions.size() + 1);
        std::vector<std::string> keys{"type", "name", "MUSICA name", "gas phase"};
        const auto side = [&](const char* key) { return parts_of(item[keys.emplace_back(key)]); };

        const bool is_on_a_surface = type == "SURFACE", names_one = is_of_camp_ && item["species"];
        const Parts reactants = is_on_a_surface ? side(is_of_camp_ ? "gas-phase reactant" : "gas-phase species")
                                                : side(names_one && type != "EMISSION" ? "species" : "reactants");
        double order = 0;
        for (const Mechanism::Part& reactant : reactants) order += reactant.coefficient;
        RateLaw law(item, is_of_camp_, order);
        const auto add = [&](const char* products, Mechanism::Expression constant) {
            mechanism_.add(Mechanism::Reaction{reactants, side(products), std::move(constant), item.origin()});
        };

        if (type == "BRANCHED" || type.ends_with("_NO_RO2")) {
            add("alkoxy products", law.branch(false));
            add("nitrate products", law.branch(true));
        } else if (is_on_a_surface) {
            if (reactants.size() != 1) item.origin().fail("a reaction on a surface needs one gas-phase species");
            add("gas-phase products", uptake(law, name, reactants[0].species, item.origin()));
        } else if (prefixes.contains(type)) {
            add(names_one && type == "EMISSION" ? "species" : "products", law.left_open(prefixes.at(type) + name));
        } else if (Mechanism::Expression constant = law.of_the_air(type)) {
            add("products", std::move(constant));
        } else {
            item["type"].origin().fail(fmt::format("sim has no reaction of the type '{}'", type),
                                       "make it USER_DEFINED, and give its rate under [reaction.rates]");
        }
        keys.insert(keys.end(), law.keys.begin(), law.keys.end());
        item.check_keys(keys);
    }

    const OpenSource& open_;
    Mechanism mechanism_;
    std::map<std::string, int> numbers_;
    std::map<int, double> diffusivities_;
    bool is_of_camp_ = false;
};

} // namespace
} // namespace micm

Mechanism read_micm(const std::shared_ptr<const SourceFile>& file, const OpenSource& open) {
    return micm::MicmReader(file, open).take();
}

} // namespace sim
