#include "core/config/readers.hpp"
#include "core/text.hpp"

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

} // namespace

void read_probes(const Entry& probes, Model& model, Values& values) {
    std::set<std::string> names;
    for (const Entry& entry : probes.items()) {
        entry.check_keys("probes");
        const Entry name = entry.required("name");
        if (!can_name_a_group(name.text()))
            name.origin().reject("cannot name a group of the output",
                                 "start with a letter or a digit, use no / and at most 128 bytes, and end in no space");
        if (name.text() == "time") name.origin().reject("cannot be 'time', which is reserved");
        if (!names.insert(name.text()).second)
            name.origin().fail(fmt::format("the probe '{}' is defined twice", name.text()));
        model.probes.push_back({name.text(), values.location(entry.required("at"))});
    }
}

void read_output(const Entry& entry, Model& model, Values& values) {
    entry.check_keys("output");
    Output& output = model.output;
    const Timing& timing = model.timing;
    output.origin = entry["file"].origin();
    output.file = entry["file"].text_or(model.config_file.stem().string() + ".h5");
    if (output.file.filename().empty()) output.origin.reject("must name a file");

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

    if (!entry["species"]) return;
    for (Species& species : model.species) species.written = false;
    for (const Entry& item : entry["species"].items()) model.species[species_named(item, model)].written = true;
}

} // namespace sim
