#include "core/base/io_library_lock.hpp"
#include "core/config/places.hpp"
#include "core/config/readers.hpp"
#include "core/io/netcdf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace sim {
namespace {

constexpr double most_records = 1e8;

/// The rules of netCDF for the name of a group.
bool can_name_a_group(std::string_view name) {
    const auto is_control = [](char c) { return c == '/' || c == '\x7f' || static_cast<unsigned char>(c) < ' '; };
    if (name.empty() || name.size() > 128 || name.back() == ' ' || std::ranges::any_of(name, is_control)) return false;
    const auto first = static_cast<unsigned char>(name[0]);
    return std::isalnum(first) != 0 || first == '_' || first >= 0x80;
}

std::optional<double> read_interval(const Entry& entry, const Timing& timing, Values& values) {
    if (!entry) return std::nullopt;
    const double interval = values.positive(entry, measures::time());
    if ((timing.end - timing.start) / interval > most_records)
        entry.origin().reject("asks for more than 100 million records");
    return interval;
}

void read_formulas(const Entry& table, Model& model, Values& values) {
    for (const Entry& entry : table.members()) {
        OutputFormula formula{.name = entry.name(), .long_name = entry.name()};
        if (entry.is_table()) {
            entry.check_keys("output.formulas.NAME");
            formula.units = entry["units"].text_or("");
            formula.long_name = entry["long_name"].text_or(entry.name());
        }
        formula.value = values.define_output(entry, entry.is_table() ? entry.required("value") : entry, formula.units);
        model.output.formulas.push_back(formula);
    }
}

/// Reads the name of a probe or a region, which must differ from those in `taken`.
std::string read_own_name(const Entry& entry, std::string_view kind, std::set<std::string>& taken) {
    const Entry given = entry.required("name");
    std::string name = read_name_of_a_group(given);
    if (name == "time") given.origin().reject("cannot be 'time', which is reserved");
    if (!taken.insert(name).second) given.origin().fail(fmt::format("the {} '{}' is defined twice", kind, name));
    return name;
}

} // namespace

bool can_name_a_probe(const std::string& name) {
    const IoLibraryLock lock;
    return can_name_a_group(name) && name != "time" && netcdf::normalised(name) == name;
}

std::string read_name_of_a_group(const Entry& name) {
    if (!can_name_a_group(name.text()))
        name.origin().reject("cannot name a group of the output",
                             "start with a letter or a digit, use no / and at most 128 bytes, and end in no space");
    const IoLibraryLock lock;
    return netcdf::normalised(name.text());
}

void read_regions(const Entry& regions, Model& model, Values& values) {
    constexpr std::size_t most_regions = 200, most_pairs = 1000;
    const std::vector<Entry> entries = regions.items();
    if (entries.size() > most_regions || entries.size() * model.species.size() > most_pairs)
        regions.origin().reject(
            fmt::format("has {} entries for {} species, and the limits are 200 regions and 1,000 pairs", entries.size(),
                        model.species.size()));
    if (!entries.empty() && std::ranges::count(model.species, "regions", &Species::name) +
                                    std::ranges::count(model.output.formulas, "regions", &OutputFormula::name) >
                                0)
        regions.origin().reject("needs its name for a group of the output",
                                "rename the species or the formula 'regions'");
    std::set<std::string> names;
    for (const Entry& entry : entries) {
        entry.check_keys("regions");
        const Entry place = entry.one_of({"region", "file"}, true);
        model.regions.push_back({read_own_name(entry, "region", names),
                                 place.name() == "file" ? inside_of_polygons(entry, model)
                                                        : values.formula(place, measures::any(), formula::changing)});
    }
}

void read_probes(const Entry& probes, Model& model, Values& values) {
    constexpr std::size_t most_series = 100'000;
    const std::vector<Entry> entries = probes.items();
    if (entries.size() * model.species.size() > most_series)
        probes.origin().reject(fmt::format("has {} entries for {} species, and the limit is 100,000 series",
                                           entries.size(), model.species.size()));
    std::set<std::string> names;
    for (const Entry& entry : entries) {
        entry.check_keys("probes");
        model.probes.push_back({read_own_name(entry, "probe", names),
                                read_location(entry.required("at"), model.timing.start, model, values)});
    }
}

void read_output(const Entry& entry, Model& model, Values& values) {
    entry.check_keys("output");
    Output& output = model.output;
    const Timing& timing = model.timing;
    output.file = entry["file"].text_or(model.config_file.stem().string() + ".h5");
    if (output.file.filename().empty()) entry["file"].origin().reject("must name a file");

    entry.one_of({"every", "times"}, false);
    output.every = read_interval(entry["every"], timing, values);
    output.probes_every = read_interval(entry["probes_every"], timing, values);
    for (const Entry& item : entry["times"].items()) {
        const double time = values.moment(item), slack = 1e-12 * std::abs(time);
        if (time < timing.start - slack || time > timing.end + slack)
            item.origin().reject(fmt::format("lies outside the run, which goes from {} to {}",
                                             timing.describe(timing.start), timing.describe(timing.end)));
        output.times.push_back(time);
    }
    std::ranges::sort(output.times);

    for (Species& species : model.species) species.written = !entry["species"];
    for (const Entry& item : entry["species"].items()) model.species[species_named(item, model)].written = true;
    read_formulas(entry["formulas"], model, values);
    read_statistics(entry, model, values);
    if (entry["compression"]) output.compression = static_cast<int>(entry["compression"].integer(0, 9));
    if (const Entry every = entry["checkpoint_every"])
        output.checkpoint_every = every.is_word("never") ? infinity : values.positive(every, measures::time());
}

} // namespace sim
