#include "core/sweep/scenarios.hpp"

#include "core/config/document.hpp"
#include "core/config/keys.hpp"
#include "core/io/csv_cells.hpp"
#include "core/io/csv_table.hpp"
#include "core/io/dataset.hpp"
#include "core/runtime/code_cache.hpp"
#include "core/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace sim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_plain_cell = 200;

[[noreturn]] void refuse_so_many(std::size_t most) {
    throw InputError(fmt::format("error: that is more than the limit of {}", counted(most, "run")));
}

bool is_a_label(const std::string& heading) {
    constexpr std::string_view words[] = {"",     "#",  "case", "comment", "description", "id",  "label",   "member",
                                          "name", "no", "no.",  "note",    "notes",       "run", "scenario"};
    return std::ranges::count(words, lower_case(heading)) > 0;
}

/// Empty where the heading names none. The config's own words may come in any letter case, and a parameter too where
/// that leaves one.
std::string key_of(const std::string& heading, const std::vector<std::string>& parameters) {
    const auto parameter = [&](const std::string& name) -> std::string {
        const auto is_like = [&](const std::string& own) { return lower_case(own) == lower_case(name); };
        if (std::ranges::count(parameters, name) > 0) return name;
        return std::ranges::count_if(parameters, is_like) == 1 ? *std::ranges::find_if(parameters, is_like) : "";
    };
    const std::size_t end = heading.find_first_of(".["), last = heading.rfind('.');
    if (end == std::string::npos) return parameter(heading).empty() ? "" : "parameters." + parameter(heading);
    const std::string table = lower_case(heading.substr(0, end));
    const auto is_a_table = [&](const ConfigKey& key) { return key.table.empty() && key.name == table; };
    if (std::ranges::none_of(config_keys(), is_a_table) || heading.find_first_of(",;|\t ") != std::string::npos)
        return "";
    if (last == std::string::npos) return table + heading.substr(end);
    std::string name = heading.substr(last + 1);
    if (table == "parameters" && last == end)
        name = parameter(name).empty() ? name : parameter(name);
    else if (std::ranges::count(config_keys(), lower_case(name), &ConfigKey::name) > 0)
        name = lower_case(name);
    return table + heading.substr(end, last + 1 - end) + name;
}

struct Sheet {
    std::vector<csv::Row> rows;
    std::size_t header = 0;
    std::vector<std::string> keys; ///< by column

    std::ptrdiff_t width() const { return std::ssize(keys) - std::ranges::count(keys, ""); }
};

/// The header is the first row with a key, under the separator that gives it most of them.
Sheet sheet_of(std::string_view text, const std::vector<std::string>& parameters) {
    constexpr std::size_t most_above = 100;
    Sheet best;
    char chosen = 0;
    for (const char separator : {'\t', ';', '|', ','}) {
        Sheet sheet{csv::split(text, separator, most_above)};
        for (; sheet.header < sheet.rows.size(); ++sheet.header) {
            sheet.keys.clear();
            for (const std::string& cell : sheet.rows[sheet.header].cells)
                sheet.keys.push_back(key_of(csv::column_of(cell).name, parameters));
            if (sheet.width() > 0) break;
        }
        if (sheet.width() <= best.width()) continue;
        best = std::move(sheet);
        chosen = separator;
    }
    if (chosen == 0)
        throw DataError("no row of it names a key",
                        "head each column with one, such as parameters.k or sources[0].amount");
    best.rows = csv::split(text, chosen);
    return best;
}

/// With a decimal point, and with the units of its heading where it is a plain number.
std::string value_of(std::string cell, const std::string& units, int line) {
    static const std::regex with_comma(R"([-+]?(\d+),(\d+)([eE][-+]?\d+)?(?: [^,]*)?)"),
        plain(R"([-+]?[\d.]+(?:[eE][-+]?\d+)?)");
    if (cell.size() > longest_plain_cell) return cell;
    if (std::smatch parts; std::regex_match(cell, parts, with_comma)) {
        if (parts.length(2) == 3 && parts.length(1) <= 3 && parts[1] != "0" && !parts[3].matched)
            throw DataError(
                fmt::format("'{}' in line {} may have a decimal comma or one between thousands", cell, line),
                "write it with a decimal point, or with no comma");
        std::ranges::replace(cell, ',', '.');
    } else if (const auto english = csv::number_in(cell, '.'), other = csv::number_in(cell, ',');
               (english || other) && !std::regex_match(cell, plain)) { // with marks between the thousands
        cell = fmt::format("{}", english.value_or(other.value_or(0)));
    }
    return !units.empty() && units != "-" && std::regex_match(cell, plain) ? cell + " " + units : cell;
}

std::vector<Scenario> scenarios_of(const Sheet& sheet) {
    const std::vector<std::string>& headings = sheet.rows[sheet.header].cells;
    for (std::size_t n = 0; n < headings.size(); ++n) {
        if (sheet.keys[n].empty() && !is_a_label(headings[n]))
            throw DataError(fmt::format("its column '{}' is no key, and no parameter of the config", headings[n]),
                            "a column of labels is headed name");
        if (!sheet.keys[n].empty() && std::ranges::count(sheet.keys, sheet.keys[n]) > 1)
            throw DataError(fmt::format("it has two columns for {}", sheet.keys[n]), "");
    }
    std::vector<Scenario> scenarios;
    for (const csv::Row& row : std::span(sheet.rows).subspan(sheet.header + 1)) {
        const bool is_a_remark = row.cells[0].starts_with('#') && (!sheet.keys[0].empty() || row.cells.size() == 1);
        if (is_a_remark || row.cells[0].starts_with("```") || row.cells == headings) continue;
        if (const std::string first = lower_case(row.cells[0]);
            &row == &sheet.rows.back() && (first == "total" || first == "sum"))
            throw DataError(fmt::format("line {} looks like a row of sums", row.line),
                            "remove it, or give it another name");
        if (row.cells.size() > headings.size())
            throw DataError(fmt::format("line {} has more cells than the header", row.line),
                            "put a value that holds the separator in quotes");
        Scenario& scenario = scenarios.emplace_back();
        for (std::size_t n = 0; n < row.cells.size(); ++n) {
            if (row.cells[n].empty()) continue;
            if (sheet.keys[n].empty())
                scenario.name += (scenario.name.empty() ? "" : " ") + row.cells[n];
            else
                scenario.settings.push_back(
                    {sheet.keys[n], value_of(row.cells[n], csv::column_of(headings[n]).units, row.line)});
        }
    }
    if (scenarios.empty()) throw DataError("it has no row below its header", "");
    return scenarios;
}

} // namespace

std::string describe(const Scenario& scenario) {
    std::vector<std::string> parts;
    for (const Setting& setting : scenario.settings) parts.push_back(setting.key + " = " + setting.value);
    return fmt::format("{}{}{}", scenario.name, scenario.name.empty() ? "" : ": ", fmt::join(parts, ", "));
}

std::vector<Scenario> combined(std::vector<Scenario> scenarios, const std::vector<Variation>& variations,
                               std::size_t most) {
    for (const Variation& variation : variations) {
        if (scenarios.size() * variation.values.size() > most) refuse_so_many(most);
        std::vector<Scenario> longer;
        for (const Scenario& scenario : scenarios) {
            if (std::ranges::count(scenario.settings, variation.key, &Setting::key) > 0)
                throw InputError(
                    fmt::format("error: {} is varied twice\n    give all its values at once, as a,b", variation.key));
            for (const std::string& value : variation.values)
                longer.emplace_back(scenario).settings.push_back({variation.key, value});
        }
        scenarios = std::move(longer);
    }
    return scenarios;
}

std::vector<Scenario> read_scenarios(const fs::path& table, const Options& config, std::size_t most) {
    constexpr std::uintmax_t largest = std::uintmax_t{16} << 20U;
    std::vector<std::string> parameters;
    const Document document(config);
    for (const Entry& entry : document.root()["parameters"].members()) parameters.push_back(entry.name());
    try {
        if (!fs::is_regular_file(table)) throw DataError("there is no such file", "");
        if (fs::file_size(table) > largest) throw DataError("it may be at most 16 MiB", "");
        std::vector<Scenario> scenarios = scenarios_of(sheet_of(csv::checked_text(read_file(table)), parameters));
        if (scenarios.size() > most) refuse_so_many(most);
        return scenarios;
    } catch (const DataError& error) {
        throw InputError(with_hint(fmt::format("error: cannot use {}: {}", table.string(), error.what()), error.hint));
    }
}

} // namespace sim
