#include "core/io/csv_dataset.hpp"

#include "core/base/text.hpp"
#include "core/io/csv_layout.hpp"
#include "core/io/csv_values.hpp"
#include "core/io/gaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

namespace sim {
namespace {

using csv::refuse_cell;
using csv::Table;

class CsvDataset : public Dataset {
public:
    CsvDataset(std::string_view text, Request request) : request_(std::move(request)) {
        const Table table = csv::read_table(text, request_.variable, !request_.along.empty());
        const std::size_t column = table.column(request_.variable);
        request_.variable = table.columns[column].name;
        std::string stored = table.columns[column].units == "-" ? "1" : table.columns[column].units;
        if (stored.empty() && request_.units.empty() && request_.convert_to.empty()) {
            warnings.emplace_back("has no units, so its values are taken as they are; give them with the key `units`");
            lacks_units = true;
            stored = std::string("1");
        }
        const Conversion conversion = settle_units(*this, request_, stored);
        settle_direction(*this, request_.variable);
        const std::vector<double> keys =
            request_.along.empty() ? csv::times_of(table, request_, *this) : positions_of(table);
        std::vector<double> values =
            csv::numbers_of(table, column, request_.decimal, {}, request_.gaps.value_or(std::vector<double>()));
        if (!request_.gaps || !request_.gaps->empty())
            csv::refuse_marks(table, column, values, is_a_bearing ? 1.001 * full_turn / conversion.scale : infinity);
        std::ranges::transform(values, values.begin(), conversion);
        for (std::size_t n = 0; n < values.size(); ++n)
            if (std::isinf(values[n])) refuse_cell(table.rows[n], column, "is too large");
        std::vector<double> points = keep_in_order(table, keys, values);

        settle_component(*this, request_.variable, "", "");
        if (points.size() < keys.size()) {
            const std::set<double> all(keys.begin(), keys.end());
            interval = usual_interval(std::vector(all.begin(), all.end()), true);
        }

        if (request_.along.empty()) {
            times = std::move(points);
        } else if (points.size() > 1) {
            const bool east = request_.along == "x" || request_.along == "lon",
                       north = request_.along == "y" || request_.along == "lat";
            axes.push_back(Axis::around(east ? Direction::east : (north ? Direction::north : Direction::up),
                                        in_degrees(), points));
        }
    }

    std::vector<double> read(std::size_t record, const Region& region) override {
        if (axes.empty()) return {values_[record]};
        std::vector<double> values(static_cast<std::size_t>(region[0].count));
        for (int n = 0; n < region[0].count; ++n) values[n] = values_[axes[0].stored(region[0].first + n)];
        return values;
    }

private:
    bool in_degrees() const { return request_.along == "lon" || request_.along == "lat"; }

    std::vector<double> positions_of(const Table& table) const {
        if (in_degrees()) return csv::numbers_of(table, 0, request_.decimal);
        const std::string unit = csv::units_of(table.columns[0], {1, 0});
        const std::optional<Unit> parsed = Unit::parse(unit.empty() ? "m" : unit);
        const std::optional<Conversion> to_metres = parsed ? parsed->conversion_to(Unit::si({1, 0})) : std::nullopt;
        if (!to_metres)
            throw DataError(fmt::format("its first column is in '{}', which is not a length", unit),
                            "head it like \"x (km)\"");
        std::vector<double> positions = csv::numbers_of(table, 0, request_.decimal, *to_metres);
        const bool are_depths =
            request_.along == "depth" ||
            (request_.along == "z" && lower_case(table.columns[0].name) == "depth" && std::ranges::min(positions) >= 0);
        if (are_depths) std::ranges::transform(positions, positions.begin(), std::negate());
        return positions;
    }

    /// Gives the keys of the values that it keeps. A row that is repeated counts once.
    std::vector<double> keep_in_order(const Table& table, const std::vector<double>& keys,
                                      const std::vector<double>& values) {
        std::map<double, std::size_t> rows;
        for (std::size_t n = 0; n < keys.size(); ++n) {
            if (std::isnan(values[n]) && !request_.keeps_gaps) continue;
            std::size_t& known = rows.try_emplace(keys[n], n).first->second;
            if (std::isnan(values[known])) known = n;
            if (!std::isnan(values[n]) && values[n] != values[known])
                refuse_cell(table.rows[n], 0,
                            fmt::format("also stands in line {}, with another value", table.rows[known].line),
                            request_.along.empty() ? "for a jump, set time_interpolation = \"previous\"" : "");
        }
        if (rows.empty()) throw DataError(fmt::format("its column '{}' has no value", request_.variable), "");
        std::vector<double> points;
        for (const auto& [key, row] : rows) {
            points.push_back(key);
            values_.push_back(values[row]);
        }
        return points;
    }

    Request request_;
    std::vector<double> values_;
};

} // namespace

std::string csv_text(const std::filesystem::path& file) {
    constexpr std::uintmax_t most_bytes = std::uintmax_t{256} << 20U;
    std::ifstream stream(file, std::ios::binary);
    if (!stream) throw DataError(std::generic_category().message(errno), "");
    if (std::filesystem::file_size(file) > most_bytes)
        throw DataError("a CSV file may be at most 256 MiB", "store it as NetCDF");
    std::ostringstream text;
    text << stream.rdbuf();
    return std::move(text).str();
}

std::unique_ptr<Dataset> parse_csv(std::string_view text, const Dataset::Request& request) {
    return std::make_unique<CsvDataset>(text, request);
}

} // namespace sim
