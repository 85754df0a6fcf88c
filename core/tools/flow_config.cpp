// Writes a first config for the output of a flow model.
#include "core/base/io_library_lock.hpp"
#include "core/tools/config_text.hpp"
#include "core/tools/flow_survey.hpp"

#include <fmt/ranges.h>

namespace sim {
namespace {

class FlowStarter : ConfigText {
public:
    explicit FlowStarter(const SurveyedFlow& surveyed)
        : files_(*surveyed.files), flow_(*surveyed.model),
          paths_(flow_.own_files.empty() ? files_.paths : flow_.own_files), release_(middle_column()) {}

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

    /// Returns the fastest of the layers' mean speeds round the release, in the first and in the middle record.
    double usual_speed() const {
        const Box near =
            Box{release_, {release_.x + 1, release_.y + 1, flow_.layers}}.grown({4, 4, 0}).within(flow_.cells());
        double fastest = 0;
        for (const std::size_t record : {std::size_t{0}, flow_.times.size() / 2}) {
            const Block heights =
                            flow_.read(FlowModel::Quantity::interfaces, record, near.with(2, 0, flow_.layers + 1)),
                        along_x = flow_.read(FlowModel::Quantity::transport_x, record, near),
                        along_y = flow_.read(FlowModel::Quantity::transport_y, record, near);
            for (int layer = 0; layer < (flow_.fluid == Fluid::air ? 1 : flow_.layers); ++layer) {
                double moved = 0, held = 0;
                cpu::each_cell(near.with(2, layer, layer + 1), [&](Cell at) {
                    moved += std::hypot(along_x.or_zero(at) / width(1), along_y.or_zero(at) / width(0));
                    held += std::fmax(heights(at.moved(2, 1)) - heights(at), 0);
                });
                if (held > 0) fastest = std::max(fastest, moved / held);
            }
        }
        return fastest > 0 ? fastest / (flow_.fluid == Fluid::groundwater ? assumed_porosity : 1) : 1;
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
        constexpr double cells_across = 100, most_cells = 3e5;
        const double longest = std::max(flow_.axes[0].cells(), flow_.axes[1].cells());
        const double affordable = std::sqrt(most_cells / static_cast<double>(flow_.cells().count()));
        refine_ =
            flow_.resolution > 0 ? 1 : std::clamp(static_cast<int>(std::min(cells_across / longest, affordable)), 1, 4);
        add("\n[grid]");
        if (flow_.resolution > 0)
            add("resolution = \"{:.9g} m\" # of the cells that sample the mesh", flow_.resolution);
        else
            add("refine = {} # cuts each of the model's cells along both horizontal axes", refine_);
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
        return fmt::format("{{ {} = {:.7g}, {} = {:.7g}{} }}", is_on_earth ? "lon" : "x", at[0],
                           is_on_earth ? "lat" : "y", at[1], level);
    }

    void add_release() {
        const double speed = usual_speed(), cell = std::min(width(0), width(1));
        const double cells_crossed = std::min(20.0, std::max(flow_.axes[0].cells(), flow_.axes[1].cells()) / 4.0);
        double duration = two_digits(cells_crossed * cell / speed);
        if (duration > 36000) duration = 3600 * two_digits(duration / 3600);
        if (flow_.times.size() > 1) duration = std::min(duration, flow_.span[1] - flow_.span[0]);
        add("\n[time] # it starts with the first record");
        add_duration(duration);

        add("\n[species.tracer]\nunits = \"{}\"", flow_.fluid == Fluid::air ? "ug/m3" : "mg/m3");
        const double diffusivity = two_digits(0.02 * speed * cell / refine_);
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
    int refine_ = 1;
};

} // namespace

std::string config_for_a_flow(const SurveyedFlow& flow) {
    const IoLibraryLock lock;
    return FlowStarter(flow).text();
}

} // namespace sim
