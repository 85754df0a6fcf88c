// Reads [observations] into the values and the standard deviations of each species.
#include "core/config/observed_sites.hpp"
#include "core/config/observed_species.hpp"
#include "core/config/readers.hpp"
#include "core/io/csv_dataset.hpp"
#include "core/model/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sim/format.hpp>

#include <algorithm>

namespace sim {
namespace {

constexpr std::size_t most_observations = 1'000'000;

class ObservationReader {
public:
    ObservationReader(const Entry& entry, LabTable& lab, const std::shared_ptr<const SourceFile>& file, Model& model,
                      Values& values)
        : model_(model), lab_(lab), table_(lab.table()), species_(entry, lab, model), sites_(lab, file, model, values) {
    }

    void read() {
        species_.find_companions();
        for (const auto& [species, substance] : species_.measured) add_observations(species, substance);
        std::ranges::stable_sort(model_.observations, {},
                                 [](const Observation& each) { return std::pair(each.species, each.time); });
        sites_.add_probes();
        warn_of_what_is_left_out();
    }

private:
    /// A column that is only called sigma belongs to the species before it or, if it is the only one, to all of them.
    std::size_t column_of_sigma(int species, std::size_t column) {
        const std::string& name = table_.columns[column].name;
        if (const auto own = lab_.columns_named({name + " sigma", "sigma " + name}); !own.empty()) {
            lab_.use(own[0]);
            return own[0];
        }
        const std::vector<std::size_t> plain = lab_.columns_named({"sigma"});
        for (const std::size_t each : plain) lab_.use(each);
        if (plain.size() != 1) return std::ranges::count(plain, column + 1) > 0 ? column + 1 : 0;
        for (const auto& [other, its] : species_.measured)
            if (table_.columns[plain[0]].units.empty() &&
                table_.columns[its.values].units != table_.columns[column].units)
                throw DataError(fmt::format("its one sigma cannot be that of both {} and {}, whose units differ",
                                            model_.species[species].name, model_.species[other].name),
                                fmt::format("head it \"{}_sigma\"", name));
        return plain[0];
    }

    void add_observations(int species, const LabTable::Substance& substance) {
        const std::string& units = model_.species[species].units;
        const std::vector<LabTable::Reading> readings = lab_.readings(substance, units);
        const std::size_t of_sigma = column_of_sigma(species, substance.values);
        const csv::Column& heading = table_.columns[of_sigma];
        const bool is_relative = heading.units == "%" && units != "%";
        const double scale = is_relative || of_sigma == 0 ? 0.01 : LabTable::conversion_of(heading, units).scale;
        const std::vector<double> sigmas = of_sigma > 0 ? lab_.numbers(of_sigma) : std::vector<double>();
        const bool has_sigmas = of_sigma > 0 && std::ranges::any_of(readings, [&](const auto& each) {
                                    return !std::isnan(sigmas[each.row]);
                                });
        double least = infinity; // a zero is as uncertain as the smallest other value
        for (const LabTable::Reading& each : readings)
            least = each.value == 0 ? least : std::min(least, std::abs(each.value));
        for (const auto& [row, value, own_scale, is_a_limit] : readings) {
            Observation& own = model_.observations.emplace_back(Observation{.species = species,
                                                                            .site = sites_.site_of(row),
                                                                            .time = sites_.time_of(row),
                                                                            .value = value,
                                                                            .is_a_limit = is_a_limit});
            if (!has_sigmas) continue;
            own.sigma = sigmas[row] * (heading.units.empty() ? own_scale : scale) *
                        (is_relative ? std::max(std::abs(value), least) : 1);
            if (own.is_a_limit && !(own.sigma > 0)) own.sigma = std::abs(own.value) / 2;
            if (!(own.sigma > 0 && own.sigma < infinity))
                throw DataError(fmt::format("line {} has no positive sigma for {}", table_.rows[row].line,
                                            model_.species[species].name),
                                "give one for every value, or for none");
        }
    }

    void warn_of_what_is_left_out() const {
        const Timing& timing = model_.timing;
        const auto warn = [&](std::string_view severity, const std::string& text) {
            model_.warnings.push_back(fmt::format("{}: {} {}", severity, model_.observations_file.string(), text));
        };
        const auto outside = static_cast<std::size_t>(std::ranges::count_if(model_.observations, [&](const auto& each) {
            return !has_come(timing.start, each.time) || !has_come(each.time, timing.end);
        }));
        const std::string span =
            fmt::format("from {} to {}", timing.describe(timing.start), timing.describe(timing.end));
        if (outside == model_.observations.size())
            throw DataError(outside == 0 ? "it has no value" : "none of its values lies in the run, which goes " + span,
                            lab_.lacks_time_units() ? "head its times like `time (h)`" : "");
        if (outside > 0)
            warn("warning", fmt::format("has {} outside the run, which goes {}", counted(outside, "value"), span));
        if (lab_.lacks_time_units())
            warn("warning", "has times with no units, which count as seconds; head them like `time (h)`");
        if (!species_.other_substances.empty())
            warn("note",
                 fmt::format("has substances that are not used: {}", fmt::join(species_.other_substances, ", ")));
        if (const std::vector<std::string> unused = lab_.unused_headings(); !unused.empty())
            warn("note", fmt::format("has columns that are not used: {}", fmt::join(unused, ", ")));
    }

    Model& model_;
    LabTable& lab_;
    const csv::Table& table_;
    ObservedSpecies species_;
    ObservedSites sites_;
};

} // namespace

void read_observations(const Entry& entry, Model& model, Values& values) {
    if (!entry) return;
    entry.check_keys("observations");
    if (std::ranges::count(model.species, "observations", &Species::name) +
            std::ranges::count(model.output.formulas, "observations", &OutputFormula::name) >
        0)
        entry.origin().reject("needs its name for a group of the output",
                              "rename the species or the formula 'observations'");
    const Entry file = entry.required("file");
    model.observations_file = model.config_file.parent_path() / file.text();
    const std::string name = model.observations_file.string();
    try {
        const auto source = std::make_shared<const SourceFile>(SourceFile{name, csv_text(name)});
        LabTable lab(source->text, spelling_of_a_table(entry));
        if (lab.table().rows.size() > most_observations) throw DataError("it has more than a million rows", "");
        if (lab.is_dated() && !model.timing.epoch)
            throw DataError("it has dates, so time.start must be a date-time", "");
        ObservationReader(entry, lab, source, model, values).read();
    } catch (const DataError& error) {
        file.origin().fail(fmt::format("cannot use the observations in {}: {}", name, error.what()), error.hint);
    }
}

} // namespace sim
