#include "core/base/dates.hpp"
#include "core/base/io_library_lock.hpp"
#include "core/io/netcdf.hpp"
#include "core/output/result_layout.hpp"

#include <csv.h>
#include <fmt/format.h>
#include <sim/error.hpp>
#include <sim/files.hpp>

#include <algorithm>
#include <ostream>

namespace sim {
namespace {

using netcdf::Variable;

struct Column {
    std::string heading;
    std::vector<double> values;
};

/// A spreadsheet would run a cell that starts like a formula, and one that it cuts at another separator may start
/// anywhere.
std::string as_text(std::string_view heading) {
    std::string safe;
    for (bool starts = true; const char c : heading) {
        if (starts && std::string_view("=+-@").find(c) != std::string_view::npos) safe += '\'';
        safe += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
        starts = c == ';' || c == ',' || (starts && (safe.back() == ' ' || c == '"'));
    }
    if (safe.find_first_of(",;\"") == std::string::npos) return safe;
    std::string quoted(csv_write(nullptr, 0, safe.data(), safe.size()), 0);
    csv_write(quoted.data(), quoted.size(), safe.data(), safe.size());
    return quoted;
}

/// Each is headed GROUP.VARIABLE, which no spreadsheet takes for a number or a date.
// NOLINTNEXTLINE(misc-no-recursion): groups lie two deep
void add_columns_under(int parent, const std::string& start, std::vector<Column>& columns) {
    for (const auto& [name, group] : netcdf::groups_in(parent)) {
        for (const Variable& variable : Variable::all(group)) {
            const std::string units = variable.text("units");
            const std::string heading =
                fmt::format("{}{}.{} ({})", start, name, variable.name(), units.empty() ? "1" : units);
            columns.push_back({heading, variable.read_all()});
        }
        add_columns_under(group, start + name + ".", columns);
    }
}

std::string_view heading_of_time(std::optional<double> epoch) { return epoch ? "time (UTC),t (s)" : "time (s)"; }

std::string cells_of_time(std::optional<double> epoch, double seconds) {
    std::string cells = epoch ? fmt::format("{},{}", date_text(*epoch + seconds), seconds) : fmt::format("{}", seconds);
    std::ranges::replace(cells, 'T', ' ');
    return cells;
}

/// A sweep has the rows of one member after those of another.
void write_table(const Variable& time, std::size_t members, const std::vector<Column>& columns, std::ostream& out) {
    const std::optional<double> epoch = epoch_of(time.text("units"));
    out << (members > 0 ? "member," : "") << heading_of_time(epoch);
    for (const Column& column : columns) out << ',' << as_text(column.heading);
    out << '\n';
    const std::vector<double> times = time.read_all();
    for (std::size_t row = 0; row < times.size() * std::max<std::size_t>(members, 1); ++row) {
        std::string line = members > 0 ? fmt::format("{},", row / times.size()) : "";
        line += cells_of_time(epoch, times[row % times.size()]);
        for (const Column& column : columns)
            line += row < column.values.size() ? fmt::format(",{}", column.values[row]) : ",";
        out << line << '\n';
    }
}

void write_observations(int parent, std::size_t members, std::ostream& out) {
    bool has_a_header = false;
    for (const auto& [species, group] : netcdf::groups_in(parent)) {
        std::map<std::string, Variable> variables;
        for (const Variable& each : Variable::all(group)) variables[each.name()] = each;
        const std::optional<double> epoch = epoch_of(variables["time"].text("units"));
        if (!std::exchange(has_a_header, true))
            out << (members > 0 ? "member," : "") << heading_of_time(epoch)
                << ",probe,species,units,measured,sigma,modelled\n";
        const std::vector<double> times = variables["time"].read_all(), measured = variables["measured"].read_all(),
                                  sigmas = variables["sigma"].read_all(),
                                  limits = variables["is_below_limit"].read_all(),
                                  modelled = variables["modelled"].read_all();
        const std::vector<std::string> places = variables["probe"].read_texts();
        const std::string names = as_text(species) + ',' + as_text(variables["measured"].text("units"));
        const auto cell = [](double value) { return std::isnan(value) ? std::string() : fmt::format("{}", value); };
        for (std::size_t row = 0; row < modelled.size(); ++row) {
            const std::size_t n = row % times.size();
            out << fmt::format("{}{},{},{},{}{},{},{}\n", members > 0 ? fmt::format("{},", row / times.size()) : "",
                               cells_of_time(epoch, times[n]), as_text(places.at(n)), names,
                               limits.at(n) != 0 ? "<" : "", measured.at(n), cell(sigmas.at(n)), cell(modelled[row]));
        }
    }
}

} // namespace

std::shared_ptr<void> hold_file_libraries() { return std::make_shared<IoLibraryLock>(); }

void export_series(const std::filesystem::path& result, SeriesKind kind, std::ostream& out) {
    try {
        const netcdf::File file = netcdf::open_result(result, result_format_version);
        const auto groups = netcdf::groups_in(file.id());
        constexpr const char* names[] = {"probes", "budget", "regions", "observations"};
        const char* name = names[static_cast<int>(kind)];
        const auto group = std::ranges::find(groups, name, &std::pair<std::string, int>::first);
        const std::optional<Variable> status = Variable::find(file.id(), status_name);
        const std::size_t members = status ? status->dimensions()[0].size : 0;
        if (kind == SeriesKind::observations && group != groups.end())
            return write_observations(group->second, members, out);
        const std::optional<Variable> time =
            group == groups.end() ? std::nullopt
                                  : Variable::find(kind == SeriesKind::budget ? file.id() : group->second, "time");
        if (!time) throw netcdf::Error(fmt::format("its run had no {}", name));
        std::vector<Column> columns;
        add_columns_under(group->second, "", columns);
        write_table(*time, members, columns, out);
    } catch (const netcdf::Error& error) {
        throw InputError(fmt::format("error: cannot export {}: {}", result.string(), error.what()));
    }
}

} // namespace sim
