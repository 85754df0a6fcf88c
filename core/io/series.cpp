// Files joined along time. One is open at a time.
#include "core/io/csv_dataset.hpp"
#include "core/io/netcdf.hpp"
#include "core/io/netcdf_dataset.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sim {
namespace {

/// Coordinates in single precision may differ in their last digit from file to file.
bool is_same_axis(const Axis& a, const Axis& b) {
    const auto is_near = [&](double x, double y) { return std::abs(x - y) <= 1e-3 * a.extent() / a.cells(); };
    return a.name() == b.name() && std::ranges::equal(a.position, b.position, is_near);
}

class Series : public Dataset {
public:
    explicit Series(Request request) : request_(std::move(request)) {
        for (std::size_t file = 0; file < request_.files.size(); ++file) in_file(file, [&] { add(file); });
        settle_overlaps();
        if (places_.empty()) throw DataError("it has no record on a date of the real calendar", "");
        for (const Place& place : places_)
            if (places_.size() > 1) times.push_back(place.time);
        warn_of_holes();
        if (unreal_ > 0)
            warnings.push_back(fmt::format("has {} on dates that the real calendar lacks, which are left out",
                                           unreal_ == 1 ? "a record" : fmt::format("{} records", unreal_)));
    }

    std::vector<double> read(std::size_t record, const Region& region) override {
        std::vector<double> values;
        in_file(places_[record].file, [&] { values = open_->read(places_[record].record, region); });
        return values;
    }

private:
    struct Place {
        double time;
        std::size_t file, record;
    };

    struct Part {
        double first = infinity, last = -infinity;
        std::vector<Place> places;
    };

    /// A file replaces what those that start before it have within its span.
    void settle_overlaps() {
        std::ranges::stable_sort(parts_, {}, &Part::first);
        std::map<double, Place> kept;
        std::size_t twins = 0;
        for (const Part* before = nullptr; const Part& part : parts_) {
            if (part.places.empty()) continue;
            twins += before != nullptr && before->first == part.first && before->last == part.last ? 1 : 0;
            kept.erase(kept.lower_bound(part.first), kept.upper_bound(part.last));
            for (const Place& place : part.places) kept.emplace(place.time, place);
            before = &part;
        }
        std::ranges::copy(kept | std::views::values, std::back_inserter(places_));
        parts_.clear();
        if (twins > 0) warnings.emplace_back("has files that span the same times, of which only the last counts");
    }

    void warn_of_holes() {
        constexpr double unusual = 2.5;
        const auto span = [&](std::size_t n) { return places_[n].time - places_[n - 1].time; };
        for (std::size_t n = 2; n + 1 < places_.size(); ++n)
            if (places_[n].file != places_[n - 1].file && span(n) > unusual * std::max(span(n - 1), span(n + 1))) {
                warnings.push_back(fmt::format("has no record for {:.4g} hours before {}; a file may be missing",
                                               span(n) / 3600, request_.files[places_[n].file].string()));
                return;
            }
    }

    template <class Work> void in_file(std::size_t file, Work work) {
        const std::filesystem::path& path = request_.files[file];
        const auto fail = [&](DataError error) {
            error.file = path;
            throw error; // NOLINT(misc-throw-by-value-catch-by-reference)
        };
        try {
            if (!open_ || file != open_file_) {
                open_.reset();
                open_ = is_csv(path) ? open_csv(path, request_) : open_netcdf(path, request_);
                open_file_ = file;
            }
            work();
        } catch (const DataError& error) {
            fail(error);
        } catch (const netcdf::Error& error) {
            fail({error.what(), ""});
        }
    }

    void add(std::size_t file) {
        const Dataset& part = *open_;
        if (file == 0) {
            axes = part.axes;
            dated = part.dated;
            units = part.units;
            warnings = part.warnings;
            layer = part.layer;
            is_a_result = part.is_a_result;
        }
        const std::string first = request_.files[0].string();
        if (request_.files.size() > 1 && part.times.empty())
            throw DataError("it has no times by which to join it to the other files", "name one file");
        if (!std::ranges::equal(axes, part.axes, is_same_axis))
            throw DataError(fmt::format("its grid differs from that of {}", first), "");
        if (dated != part.dated) throw DataError(fmt::format("either it or {} has times without dates", first), "");
        if (units != part.units)
            throw DataError(fmt::format("it is in '{}', and {} in '{}'", part.units, first, units),
                            "name one unit for all with `convert_to`");

        Part& own = parts_.emplace_back();
        for (std::size_t record = 0; record < part.records(); ++record) {
            const double time = part.times.empty() ? 0 : part.times[record];
            own.first = std::fmin(own.first, time);
            own.last = std::fmax(own.last, time);
            if (std::isnan(time))
                ++unreal_;
            else
                own.places.push_back({time, file, record});
        }
    }

    Request request_;
    std::vector<Part> parts_; ///< until they are joined
    std::vector<Place> places_;
    std::size_t unreal_ = 0;
    std::unique_ptr<Dataset> open_;
    std::size_t open_file_ = 0;
};

} // namespace

std::unique_ptr<Dataset> open_dataset(const Dataset::Request& request) { return std::make_unique<Series>(request); }

} // namespace sim
