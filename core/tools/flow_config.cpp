// Writes a first config for the output of a flow model.
#include "core/base/io_library_lock.hpp"
#include "core/tools/config_text.hpp"
#include "core/tools/flow_survey.hpp"
#include "core/tools/release_plan.hpp"

#include <fmt/ranges.h>

namespace sim {
namespace {

class FlowStarter : ConfigText {
public:
    explicit FlowStarter(const SurveyedFlow& surveyed)
        : files_(*surveyed.files), flow_(*surveyed.model),
          paths_(flow_.own_files.empty() ? files_.paths : flow_.own_files), release_(middle_column()),
          plan_(currents()) {}

    std::string text() {
        add("# Made by `sim init` from the output of {}. `sim keys` lists what else a config may hold.", flow_.name);
        add("title = {}", quoted_text("A release in the flow of " + paths_[0].filename().string()));
        add_flow();
        add_grid();
        add_release();
        return text_;
    }

private:
    using Fluid = FlowModel::Fluid;
    static constexpr double assumed_porosity = 0.25;

    bool is_one_level() const { return flow_.column == FlowModel::Column::one_level; }
    Pair place() const { return {flow_.axes[0].centre(release_.x), flow_.axes[1].centre(release_.y)}; }

    /// Returns the column nearest the middle, among those that have the most fluid round them.
    Cell middle_column() const {
        const Box plan = flow_.cells().with(2, 0, 1);
        const Block is_fluid = flow_.mask(flow_.cells()),
                    heights = flow_.read(FlowModel::Quantity::interfaces, 0, plan.with(2, 0, flow_.layers + 1));
        const Block is_wet = Block::of(plan, [&](Cell at) {
            for (; at.z < flow_.layers; ++at.z)
                if (is_fluid(at) != 0 && heights(at.moved(2, 1)) > heights(at)) return 1.0;
            return 0.0;
        });
        std::tuple<double, double, int, int> best(infinity, 0, 0, 0);
        cpu::each_cell(plan, [&](Cell at) {
            double around = 0;
            cpu::each_cell(Box{at, at.moved(0, 1).moved(1, 1).moved(2, 1)}.grown({2, 2, 0}).within(plan),
                           [&](Cell other) { around += is_wet(other); });
            if (is_wet(at) != 0)
                best = std::min(best, {-around, std::hypot(at.x - plan.end.x / 2, at.y - plan.end.y / 2), at.x, at.y});
        });
        if (std::get<0>(best) == infinity) throw DataError("it has no cell with any fluid", "");
        return {std::get<2>(best), std::get<3>(best), 0};
    }

    double width(int axis) const {
        return flow_.axes[axis].size(2 * release_[axis] + 1) * flow_.axes[axis].metres_in_a_unit(place()[1]) *
               (flow_.curvilinear ? flow_.curvilinear->stretch_at(place())[axis] : 1);
    }

    std::array<Block, 2> speeds(std::size_t record, const Box& box) const {
        using enum FlowModel::Quantity;
        const Block heights = flow_.read(interfaces, record, box.with(2, 0, flow_.layers + 1));
        const auto along = [&](int axis) {
            const Block transports = flow_.read(axis == 0 ? transport_x : transport_y, record, box);
            const double open_width = width(1 - axis) * (flow_.fluid == Fluid::groundwater ? assumed_porosity : 1);
            return Block::of(box, [&](Cell at) {
                const auto thickness = [&](Cell of) { return heights(of.moved(2, 1)) - heights(of); };
                const double area = open_width * std::fmax(thickness(at), thickness(at.moved(axis, -1)));
                return area > 0 ? transports.or_zero(at) / area : 0;
            });
        };
        return {along(0), along(1)};
    }

    Currents currents() const {
        return {.cells = flow_.cells(),
                .near_the_release = flow_.fluid == Fluid::air ? 1 : flow_.layers,
                .release = release_,
                .widths = {width(0), width(1)},
                .times = flow_.times,
                .longest = flow_.times.size() > 1 ? flow_.span[1] - flow_.span[0] : infinity,
                .read = [this](std::size_t record, const Box& box) { return speeds(record, box); }};
    }

    void add_flow() {
        std::vector<std::string> names;
        for (const std::filesystem::path& path : paths_) names.push_back(quoted_text(path.string()));
        add("\n[flow]");
        if (names.size() == 1)
            add("file = {}", names[0]);
        else
            add("file = [\n  {},\n]", fmt::join(names, ",\n  "));
        if (!files_.keys.velocity_units.empty()) add("velocity_units = \"m/s\" # CHECK THIS: the file gives no units");
        if (!files_.keys.time_units.empty()) add("time_units = \"s\" # CHECK THIS: those of the file cannot be read");
        if (flow_.fluid == Fluid::groundwater && files_.keys.velocity_units.empty())
            add("velocity_units = \"m/s\" # CHECK THIS: the model's units of length and time, such as \"ft/day\"");
    }

    void add_grid() {
        const auto setting = [&](int refine) {
            return flow_.resolution > 0 ? fmt::format("resolution = \"{:.4g} m\"", flow_.resolution / refine)
                                        : fmt::format("refine = {}", refine);
        };
        const bool is_in_a_plane = flow_.projection && flow_.projection->is_in_a_plane();
        add("\n[grid]\n{}{}", is_in_a_plane ? "" : plan_.crop(flow_.axes), plan_.advice(setting(plan_.needed)));
        add("{} # {}", setting(plan_.refine),
            flow_.resolution > 0 ? "of the cells that sample the mesh"
                                 : "cuts each of the model's cells along both horizontal axes");
        if (flow_.fluid == Fluid::groundwater) add("porosity = {} # CHECK THIS: the files hold none", assumed_porosity);
        if (is_one_level())
            add(R"(thickness = "{} m" # CHECK THIS: the file has one level; this is the layer that the release is mixed over)",
                flow_.fluid == Fluid::air ? 500 : 5);
    }

    std::string release_point() const {
        const bool is_on_earth = flow_.axes[0].in_degrees || (flow_.projection && !flow_.projection->is_in_a_plane());
        const Pair at = flow_.projection ? flow_.projection->to_earth(place()) : place();
        const char* level =
            flow_.layers == 1 ? "" : (flow_.fluid == Fluid::air ? ", height = \"10 m\"" : ", depth = 0");
        return fmt::format("{{ {} = {:.10g}, {} = {:.10g}{} }}", is_on_earth ? "lon" : "x", at[0],
                           is_on_earth ? "lat" : "y", at[1], level);
    }

    void add_release() {
        const double cell = std::min(width(0), width(1)), duration = plan_.duration, diffusivity = plan_.diffusivity;
        add("\n[time] # it starts with the first record");
        add_duration(duration);

        add("\n[species.tracer]\nunits = \"{}\"", flow_.fluid == Fluid::air ? "ug/m3" : "mg/m3");
        if (flow_.fluid == Fluid::groundwater)
            add("\n[diffusion]\ndispersivity = {{ longitudinal = \"{:g} m\", transverse = \"{:g} m\" }} # CHECK THIS",
                two_digits(cell / 4), two_digits(cell / 40));
        else if (flow_.layers > 1 && !flow_.has(FlowModel::Quantity::diffusivity))
            add(R"(diffusivity = ["{0:g} m2/s", "{0:g} m2/s", "{1} m2/s"] # CHECK THIS: the file has no vertical mixing)",
                diffusivity, flow_.fluid == Fluid::air ? "10" : "1e-4");
        else
            add("diffusivity = \"{:g} m2/s\" # for the horizontal eddies that the model does not resolve", diffusivity);
        add("\n[[sources]]\nspecies = \"tracer\"\nat = {}\namount = \"1 t\"", release_point());
        add_records(duration);
    }

    const ModelFiles& files_;
    FlowModel& flow_;
    std::vector<std::filesystem::path> paths_;
    Cell release_;
    ReleasePlan plan_;
};

} // namespace

std::string config_for_a_flow(const SurveyedFlow& flow) {
    const IoLibraryLock lock;
    return FlowStarter(flow).text();
}

} // namespace sim
