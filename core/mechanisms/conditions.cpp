#include "core/mechanisms/conditions.hpp"

#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_table.hpp"
#include "core/io/dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace sim {
namespace {

constexpr std::string_view kinds_of_conditions[] = {"CONC", "ENV", "PHOTO", "EMIS", "LOSS", "USER", "SURF"};

/// Returns the kind that a name begins with, in capitals, or an empty text.
std::string_view kind_of_condition(std::string_view name) {
    const auto* kind = std::ranges::find(kinds_of_conditions, lower_case(name.substr(0, name.find('.'))), lower_case);
    return kind != std::end(kinds_of_conditions) && name.size() > kind->size() ? *kind : "";
}

std::string_view units_of_condition(const std::string& name) {
    if (name.starts_with("CONC.")) return "mol m-3";
    if (name.starts_with("EMIS.")) return "mol m-3 s-1";
    if (name.starts_with("PHOTO.") || name.starts_with("LOSS.")) return "s-1";
    if (name.starts_with("SURF.")) return name.ends_with(".radius") ? "m" : "m-3";
    return name == "ENV.temperature" ? "K" : (name == "ENV.pressure" ? "Pa" : "");
}

double in_units(const Condition& condition, std::string_view wanted) {
    if (condition.units.empty() || wanted.empty()) return condition.value;
    const std::optional<Unit> from = Unit::parse(condition.units), to = Unit::parse(wanted);
    const std::optional<Conversion> conversion = from && to ? from->conversion_to(*to) : std::nullopt;
    if (!conversion)
        condition.origin.fail(fmt::format("this is in '{}', which cannot be converted to {}", condition.units, wanted));
    return (*conversion)(condition.value);
}

class ConditionsReader {
public:
    explicit ConditionsReader(std::shared_ptr<const SourceFile> file) : file_(std::move(file)) {
        const std::string_view text = csv::checked_text(file_->text);
        std::set<char> marks; // outside comments
        for (const auto line : std::views::split(text, '\n'))
            if (!line.empty() && line.front() != '#') marks.insert(line.begin(), line.end());
        const char separator = marks.contains('\t') ? '\t' : (marks.contains(';') ? ';' : ',');
        decimal_ = separator != ',' && marks.contains(',') ? ',' : '.';
        const std::vector<csv::Row> rows = csv::split(text, separator);
        const auto has_a_number = [](const csv::Row& row) { return std::ranges::any_of(row.cells, csv::is_number); };
        const auto is_a_name = [](const std::string& cell) { return !kind_of_condition(cell).empty(); };
        const auto first =
            std::ranges::find_if(rows, [&](const csv::Row& row) { return std::ranges::any_of(row.cells, is_a_name); });
        if (first == rows.end())
            Origin{.file = file_}.fail("this file has no conditions", "its rows are like CONC.O3,1.2e-6");
        if (has_a_number(*first))
            std::for_each(first, rows.end(), [&](const csv::Row& row) { add_row(row); });
        else
            add_columns(std::span(first, rows.end()));
    }

    Conditions take() { return std::move(conditions_); }

private:
    Origin origin_of(const csv::Row& row) const {
        return {file_, static_cast<unsigned>(row.line), 1, 1, "the conditions"};
    }

    void add_row(const csv::Row& row) {
        const std::string& name = row.cells[0];
        if (name.starts_with('#')) return;
        const bool is_a_pair = kind_of_condition(name) == "SURF" && row.cells.size() == 3;
        if (row.cells.size() != 2 && !is_a_pair)
            origin_of(row).fail("this row must have a name and one value",
                                "that of a surface has its radius and its number");
        add(is_a_pair ? name + ".radius" : name, row.cells[1], row);
        if (is_a_pair) add(name + ".number", row.cells[2], row);
    }

    void add_columns(std::span<const csv::Row> rows) {
        if (rows.size() != 2 || rows[0].cells.size() != rows[1].cells.size())
            origin_of(rows[0]).fail("these headings need one row with a value for each",
                                    "for conditions that change, read the columns as [fields]");
        for (std::size_t n = 0; n < rows[0].cells.size(); ++n)
            if (!lower_case(rows[0].cells[n]).starts_with("time")) add(rows[0].cells[n], rows[1].cells[n], rows[1]);
    }

    void add(std::string_view heading, const std::string& cell, const csv::Row& row) {
        const Origin origin = origin_of(row);
        const std::string_view kind = kind_of_condition(heading);
        if (kind.empty())
            origin.fail(fmt::format("'{}' is no condition", heading),
                        "it must begin with CONC., ENV., PHOTO., EMIS., LOSS., USER. or SURF.");
        // MusicBox puts the units in brackets, or after a further dot.
        std::size_t end = heading.ends_with(']') ? heading.rfind('[') : heading.size();
        if (const std::size_t dot = heading.rfind('.'); end == heading.size() && dot > kind.size() &&
                                                        !csv::is_number(std::string(heading.substr(dot + 1))) &&
                                                        Unit::parse(heading.substr(dot + 1)))
            end = dot;
        end = std::clamp(end, kind.size() + 1, heading.size());
        const std::string_view stated =
            end < heading.size() ? trimmed(heading.substr(end + 1, heading.rfind(']') - end - 1)) : "";
        std::string name = fmt::format("{}.{}", kind, trimmed(heading.substr(kind.size() + 1, end - kind.size() - 1)));
        if (kind == "ENV") name = "ENV" + lower_case(name.substr(3));
        for (const auto& [spelt, brief] : {std::pair<std::string_view, const char*>{".effective radius", ".radius"},
                                           {".particle number concentration", ".number"}})
            if (name.ends_with(spelt)) name = name.substr(0, name.size() - spelt.size()) + brief;

        std::optional<double> value = csv::number_in(cell, decimal_);
        if (!value) origin.fail(fmt::format("the value of {} is no number", name));
        Condition condition{*value, origin, std::string(stated)};
        if (kind != "USER") condition = {in_units(condition, units_of_condition(name)), origin};
        if (kind == "CONC" && *value < 0) origin.fail(fmt::format("{} is negative", name));
        if (const auto [known, is_new] = conditions_.try_emplace(name, condition);
            known->second.value != condition.value)
            origin.fail(fmt::format("{} has another value in line {}", name, known->second.origin.line));
    }

    std::shared_ptr<const SourceFile> file_;
    Conditions conditions_;
    char decimal_ = '.';
};

} // namespace

std::string units_of_a_constant(int order) {
    return order == 1 ? "s-1" : fmt::format("m{} mol{} s-1", 3 * (order - 1), 1 - order);
}

// MusicBox ends the name of a constant with "s-1", whatever its order.
double Condition::as_a_constant(int order) const {
    return units == "s-1" ? value : in_units(*this, units_of_a_constant(order));
}

Conditions read_conditions(const std::shared_ptr<const SourceFile>& file) {
    try {
        return ConditionsReader(file).take();
    } catch (const DataError& error) {
        Origin{.file = file}.fail(error.what(), error.hint);
    }
}

} // namespace sim
