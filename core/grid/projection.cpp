#include "core/grid/projection.hpp"

#include "core/base/text.hpp"
#include "core/grid/grid.hpp"

#include <proj.h>
#include <proj_experimental.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <mutex>

namespace sim {
namespace {

using Object = std::unique_ptr<PJ, PJ* (*)(PJ*)>;
using Vector = std::array<double, 3>;

Object owned(PJ* object) { return {object, proj_destroy}; }

double dot(const Vector& a, const Vector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

Pair unit(Pair step) { return {step[0] / std::hypot(step[0], step[1]), step[1] / std::hypot(step[0], step[1])}; }

constexpr const char* no_way = "PROJ finds no way to it from longitude and latitude";

Object transformation_between(PJ_CONTEXT* context, const char* wgs84, Object crs) {
    const Object earth = owned(proj_create(context, wgs84)),
                 operation = owned(proj_create_crs_to_crs_from_pj(context, earth.get(), crs.get(), nullptr, nullptr));
    if (!operation) throw std::invalid_argument(no_way);
    Object transformation = owned(proj_normalize_for_visualization(context, operation.get()));
    if (!transformation) throw std::invalid_argument("PROJ cannot tell which of its axes points east");
    return transformation;
}

class ProjProjection : public Projection {
public:
    ProjProjection() : context_(proj_context_create(), proj_context_destroy) {
        proj_log_level(context_.get(), PJ_LOG_NONE);
        proj_context_set_enable_network(context_.get(), 0);
    }

    /// Returns false if the definition is that of plain longitude and latitude.
    bool define(const std::string& definition, const std::string& datum);
    /// Returns false if the definition is of anything else.
    bool define_datum(const std::string& definition);

    Pair to_earth(Pair map) const override { return transformed(map, PJ_INV); }
    Pair to_map(Pair lon_lat) const override { return transformed(lon_lat, PJ_FWD); }

private:
    /// Returns the horizontal part of a coordinate system.
    Object parsed(const std::string& definition) const;
    /// Takes the names and the ellipsoid from a definition, and returns its coordinate system if that is a map.
    Object described(Object crs);

    Pair transformed(Pair point, PJ_DIRECTION direction) const {
        const std::scoped_lock lock(mutex_);
        const PJ_COORD result =
            proj_trans(transformation_.get().get(), direction, proj_coord(point[0], point[1], 0, HUGE_VAL));
        return {result.xy.x, result.xy.y};
    }

    std::unique_ptr<PJ_CONTEXT, PJ_CONTEXT* (*)(PJ_CONTEXT*)> context_;
    std::shared_future<Object> transformation_; ///< whoever finds it has the context until then
    mutable std::mutex mutex_;                  ///< a transformation has state
};

} // namespace

Vector normal_of(Pair lon_lat) {
    const double lon = radian * lon_lat[0], lat = radian * lon_lat[1];
    return {std::cos(lat) * std::cos(lon), std::cos(lat) * std::sin(lon), std::sin(lat)};
}

Pair MapFrame::along_axes(Pair east_north) const {
    const Pair a = unit(x), b = unit(y);
    const double area = a[0] * b[1] - a[1] * b[0];
    return {(east_north[0] * b[1] - east_north[1] * b[0]) / area, (a[0] * east_north[1] - a[1] * east_north[0]) / area};
}

Pair MapFrame::on_earth(Pair along_axes) const {
    const Pair a = unit(x), b = unit(y);
    return {along_axes[0] * a[0] + along_axes[1] * b[0], along_axes[0] * a[1] + along_axes[1] * b[1]};
}

double MapFrame::turn() const { return std::atan2(y[0], y[1]); }

double MapFrame::skew() const { return std::abs(std::asin(unit(x)[0] * unit(y)[0] + unit(x)[1] * unit(y)[1])); }

Object ProjProjection::parsed(const std::string& definition) const {
    PJ_CONTEXT* context = context_.get();
    const bool is_a_proj_string = trimmed(definition).starts_with('+') || trimmed(definition).starts_with("proj=");
    Object crs = owned(proj_create(context, (is_a_proj_string ? definition + " +type=crs" : definition).c_str()));
    if (!crs || proj_is_crs(crs.get()) == 0)
        throw std::invalid_argument("PROJ does not know it as a coordinate system");
    if (proj_get_type(crs.get()) == PJ_TYPE_COMPOUND_CRS) crs = owned(proj_crs_get_sub_crs(context, crs.get(), 0));
    return crs;
}

Object ProjProjection::described(Object crs) {
    PJ_CONTEXT* context = context_.get();
    const auto text = [](const char* own) { return std::string(own == nullptr ? "" : own); };
    rotated_ = text(proj_as_proj_string(context, crs.get(), PJ_PROJ_5, nullptr)).find("ob_tran") != std::string::npos;
    const Object bare = owned(proj_get_type(crs.get()) == PJ_TYPE_BOUND_CRS ? proj_get_source_crs(context, crs.get())
                                                                            : proj_clone(context, crs.get()));
    if (!rotated_ && proj_get_type(bare.get()) != PJ_TYPE_PROJECTED_CRS) return owned(nullptr);
    if (const Object system = owned(proj_crs_get_coordinate_system(context, bare.get())); !rotated_) {
        double metres = 1;
        proj_cs_get_axis_info(context, system.get(), 0, nullptr, nullptr, nullptr, &metres, nullptr, nullptr, nullptr);
        if (metres != 1) crs = owned(proj_crs_alter_cs_linear_unit(context, bare.get(), "metre", 1, "EPSG", "9001"));
    }

    const Object ellipsoid = owned(proj_get_ellipsoid(context, bare.get()));
    if (!crs || !ellipsoid) throw std::invalid_argument(no_way);
    proj_ellipsoid_get_parameters(context, ellipsoid.get(), &major_, &minor_, nullptr, nullptr);
    const char* const on_one_line[] = {"MULTILINE=NO", nullptr};
    wkt_ = text(proj_as_wkt(context, crs.get(), PJ_WKT2_2019, on_one_line));
    proj_string_ = text(proj_as_proj_string(context, crs.get(), PJ_PROJ_5, nullptr));
    return crs;
}

bool ProjProjection::define(const std::string& definition, const std::string& datum) {
    Object crs = parsed(definition);
    const Object earth = owned(datum.empty() ? nullptr : proj_create(context_.get(), datum.c_str()));
    constexpr double radius_of_wgs84 = 6378137;
    const auto radius_of = [&](const Object& system) {
        double radius = 0;
        const Object ellipsoid = owned(proj_get_ellipsoid(context_.get(), system.get()));
        proj_ellipsoid_get_parameters(context_.get(), ellipsoid.get(), &radius, nullptr, nullptr, nullptr);
        return radius;
    };
    const bool has_a_datum = earth && proj_get_type(earth.get()) == PJ_TYPE_GEOGRAPHIC_2D_CRS &&
                             proj_get_type(crs.get()) == PJ_TYPE_PROJECTED_CRS &&
                             (std::abs(radius_of(crs) - radius_of(earth)) < 1 || radius_of(crs) == radius_of_wgs84);
    if (has_a_datum) crs = owned(proj_crs_alter_geodetic_crs(context_.get(), crs.get(), earth.get()));
    crs = described(std::move(crs));
    if (!crs) return false;

    // The search of the database for a code's datum takes long enough to be left to go on until a place is needed. It
    // succeeds for any code whose projection PROJ knows. Other definitions do without the database, and may fail.
    const bool is_a_code = lower_case(trimmed(definition)).starts_with("epsg:") && !proj_string_.empty();
    transformation_ =
        std::async(is_a_code ? std::launch::async : std::launch::deferred, transformation_between, context_.get(),
                   is_a_code || has_a_datum ? "EPSG:4326" : "+proj=longlat +datum=WGS84 +type=crs", std::move(crs));
    if (!is_a_code) transformation_.get();
    return true;
}

bool ProjProjection::define_datum(const std::string& definition) {
    Object crs = parsed(definition);
    if (described(owned(proj_clone(context_.get(), crs.get())))) return false;
    transformation_ =
        std::async(std::launch::deferred, transformation_between, context_.get(), "EPSG:4326", std::move(crs));
    transformation_.get();
    return true;
}

// People name a datum as PROJ's database does, or by the short name of its coordinate system, and ESRI writes
// D_OSGB_1936.
std::string Projection::code_of_datum(std::string name) {
    using List = std::unique_ptr<PJ_OBJ_LIST, void (*)(PJ_OBJ_LIST*)>;
    const std::unique_ptr<PJ_CONTEXT, PJ_CONTEXT* (*)(PJ_CONTEXT*)> owner(proj_context_create(), proj_context_destroy);
    PJ_CONTEXT* context = owner.get();
    proj_log_level(context, PJ_LOG_NONE);
    const auto first_of = [&](PJ_OBJ_LIST* found) {
        const List list(found, proj_list_destroy);
        return owned(list && proj_list_get_count(list.get()) > 0 ? proj_list_get(context, list.get(), 0) : nullptr);
    };
    const auto named = [&](PJ_TYPE type) {
        return first_of(proj_create_from_name(context, "EPSG", name.c_str(), &type, 1, 0, 1, nullptr));
    };
    if (name.starts_with("D_")) name.erase(0, 2);
    std::ranges::replace(name, '_', ' ');
    Object crs = named(PJ_TYPE_GEOGRAPHIC_2D_CRS);
    if (const Object datum = crs ? owned(nullptr) : named(PJ_TYPE_GEODETIC_REFERENCE_FRAME))
        crs = first_of(proj_query_geodetic_crs_from_datum(context, "EPSG", "EPSG", proj_get_id_code(datum.get(), 0),
                                                          "geographic 2D"));
    return crs ? std::string("EPSG:") + proj_get_id_code(crs.get(), 0) : "";
}

std::shared_ptr<const Projection> Projection::of_datum(const std::string& definition) {
    const auto result = std::make_shared<ProjProjection>();
    return result->define_datum(definition) ? result : nullptr;
}

std::shared_ptr<const Projection> Projection::defined_by(const std::string& definition, const std::string& datum) {
    const auto result = std::make_shared<ProjProjection>();
    return result->define(definition, datum) ? result : nullptr;
}

// Differences of points in space, which also hold across a pole and the date line.
MapFrame Projection::frame_at(Pair map) const {
    const double step = rotated_ ? 1e-4 : 10, squashed = minor_ * minor_ / (major_ * major_);
    const auto in_space = [&](const Vector& normal) {
        const double radius = major_ / std::sqrt(1 - (1 - squashed) * normal[2] * normal[2]);
        return Vector{radius * normal[0], radius * normal[1], squashed * radius * normal[2]};
    };
    const Pair place = to_earth(map);
    const Vector here = in_space(normal_of(place)), east = normal_of({place[0] + 90, 0}),
                 north = normal_of({place[0], place[1] + 90});
    const auto towards = [&](Pair other) {
        Vector apart = in_space(normal_at(other));
        for (std::size_t n = 0; n < apart.size(); ++n) apart[n] = (apart[n] - here[n]) / step;
        return Pair{dot(apart, east), dot(apart, north)};
    };
    return {towards({map[0] + step, map[1]}), towards({map[0], map[1] + step})};
}

double chord_between(Pair from, Pair to) {
    const std::array a = normal_of(from), b = normal_of(to);
    return earth_radius * std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

} // namespace sim
