#include "core/config/flow_fields.hpp"

#include "core/config/readers.hpp"

#include <fmt/format.h>

namespace sim {
namespace {

using FlowQuantity = FlowModel::Quantity;

/// Where a field's values lie along an axis, and how they reach the cells of a refined grid. A transport is linear
/// along its own axis and the same across it, which keeps each refined cell in balance.
enum class Lattice : unsigned char { none, cells, centres, faces, halves };
using Lattices = std::array<Lattice, 3>;

std::vector<double> points_of(const Axis& axis, Lattice lattice) {
    if (lattice == Lattice::halves) return axis.position;
    if (lattice == Lattice::faces) return axis.edges();
    std::vector<double> centres(static_cast<std::size_t>(axis.cells()));
    for (int cell = 0; cell < axis.cells(); ++cell) centres[cell] = axis.centre(cell);
    return centres;
}

Axis axis_of_the_flow(const FlowModel& flow, int number) {
    if (number < 2) return flow.axes[number];
    Axis layers = Axis::even(Direction::up, false, 0, flow.layers, flow.layers);
    layers.counts_layers = true;
    return layers;
}

class FlowDataset : public Dataset {
public:
    using Reader = std::function<Block(std::size_t record, const Box& box)>;

    FlowDataset(std::shared_ptr<FlowModel> flow, Lattices on, bool changes, Reader reader)
        : lattices(on), flow_(std::move(flow)), reader_(std::move(reader)) {
        projection = flow_->projection;
        if (flow_->layers == 1) lattices[2] = Lattice::none;
        for (int number = 0; number < 3 && lattices[number] != Lattice::none; ++number) {
            const Axis axis = axis_of_the_flow(*flow_, number);
            axes.push_back(lattices[number] < Lattice::faces
                               ? axis
                               : Axis::around(axis.direction, axis.in_degrees, points_of(axis, lattices[number])));
        }
        if (!changes || flow_->times.size() < 2) return;
        // The first and the last mean also hold out to the ends of their spans.
        dated = flow_->dated;
        times = flow_->times;
        padding_ = flow_->span[0] < times.front() ? 1 : 0;
        if (padding_ > 0) times.insert(times.begin(), flow_->span[0]);
        if (flow_->span[1] > times.back()) times.push_back(flow_->span[1]);
        if (flow_->is_stepwise) interval = infinity; // its steps may be of any length
    }

    std::vector<double> read(std::size_t record, const Region& region) override {
        const Box wanted{
            {region[0].first, region[1].first, region[2].first},
            {region[0].first + region[0].count, region[1].first + region[1].count, region[2].first + region[2].count}};
        const std::size_t own =
            times.empty() ? steady_record : std::min(std::max(record, padding_) - padding_, flow_->times.size() - 1);
        try {
            Block block = reader_(own, wanted.with(2, 0, whole()[2].count));
            return block.box.count() == wanted.count() ? std::move(block.values) : Block::of(wanted, block).values;
        } catch (const netcdf::Error& error) {
            throw DataError(error.what(), "");
        }
    }

    Lattices lattices;
    std::size_t steady_record = 0; ///< the record that it gives if it does not change

private:
    std::shared_ptr<FlowModel> flow_;
    Reader reader_;
    std::size_t padding_ = 0;
};

/// Gaps become 0, since land has no values and the balance reads every face.
Block without_gaps(Block block) {
    std::ranges::replace_if(block.values, [](double value) { return !std::isfinite(value); }, 0.0);
    return block;
}

Block thickness_of(FlowModel& flow, std::size_t record, const Box& box) {
    const Block heights = flow.read(FlowQuantity::interfaces, record, box.with(2, 0, flow.layers + 1));
    return Block::of(box, [&](Cell at) { return std::fmax(heights(at.moved(2, 1)) - heights(at), 0); });
}

/// Returns the metres on the ground that a cell of the model spans along an axis, at the point `place`.
double width_of(const FlowModel& flow, int axis, Cell cell, Pair place) {
    double metres = flow.axes[axis].metres_in_a_unit(place[1]);
    if (flow.curvilinear) {
        metres = flow.curvilinear->stretch_at(place)[axis];
    } else if (flow.projection) {
        const MapFrame frame = flow.projection->frame_at(place);
        metres = axis == 0 ? std::hypot(frame.x[0], frame.x[1]) : std::hypot(frame.y[0], frame.y[1]);
    }
    return metres * flow.axes[axis].size(2 * cell[axis] + 1);
}

/// Divides what a reader gives by a measure of each face or cell, which is worked out once for a box.
FlowDataset::Reader divided(FlowDataset::Reader reader, std::function<double(Cell)> measure) {
    return [reader = std::move(reader), measure = std::move(measure), known = Block{}](std::size_t record,
                                                                                       const Box& box) mutable {
        const Box plan = box.with(2, 0, 1);
        if (plan.within(known.box).count() < plan.count()) known = Block::of(plan, measure);
        const Block values = reader(record, box);
        return without_gaps(Block::of(box, [&](Cell at) { return values(at) / known(at); }));
    };
}

class FlowFields {
public:
    FlowFields(Model& model, ModelFlow& flow) : model_(model), own_(flow), flow_(flow.reduced) {}

    void add_land() {
        const auto fluid = [flow = flow_](std::size_t /*record*/, const Box& box) {
            const Block mask = flow->mask(box), thickness = flow->volumes_change ? mask : thickness_of(*flow, 0, box);
            return Block::of(box, [&](Cell at) { return mask(at) != 0 && thickness(at) > 0 ? 1 : std::nan(""); });
        };
        add("land", in_cells, false, fluid);
    }

    void add_positions() {
        const auto add_table = [&](const std::string& name, auto value) {
            return add(name, {Lattice::halves, Lattice::halves}, false, [flow = flow_, value](auto, const Box& box) {
                return Block::of(box, [&](Cell half) {
                    return value(*flow->curvilinear,
                                 Pair{flow->axes[0].at_half(half.x), flow->axes[1].at_half(half.y)});
                });
            });
        };
        for (std::size_t n = 0; n < 3; ++n)
            model_.tables.point[n] = add_table(fmt::format("position_{}", "xyz"[n]),
                                               [n](const Curvilinear& grid, Pair at) { return grid.point_at(at)[n]; });
        for (std::size_t n = 0; n < 2; ++n)
            model_.tables.stretch[n] =
                add_table(fmt::format("width_{}", "xy"[n]),
                          [n](const Curvilinear& grid, Pair at) { return grid.stretch_at(at)[n]; });
    }

    void add_velocities() {
        for (const int axis : {0, 1}) {
            const char* name = axis == 0 ? "velocity_x" : "velocity_y";
            Lattices on{Lattice::centres, Lattice::centres};
            if (const auto at_centres = axis == 0 ? FlowQuantity::velocity_x : FlowQuantity::velocity_y;
                flow_->has(at_centres)) {
                own_.faces[axis] = add(name, on, true, quantity(at_centres));
                continue;
            }
            const auto width = [flow = flow_, axis](Cell face) {
                Pair place{};
                for (const int n : {0, 1}) place[n] = flow->axes[n].at_half(2 * face[n] + (n == axis ? 0 : 1));
                return width_of(*flow, 1 - axis, face, place);
            };
            on[axis] = Lattice::faces;
            own_.faces[axis] =
                add(name, on, true,
                    divided(quantity(axis == 0 ? FlowQuantity::transport_x : FlowQuantity::transport_y), width),
                    flow_->is_stepwise);
        }
    }

    void add_transports() {
        constexpr FlowQuantity along[] = {FlowQuantity::transport_x, FlowQuantity::transport_y,
                                          FlowQuantity::transport_z};
        for (int axis = 0; axis < (own_.has_layers() && flow_->has(along[2]) ? 3 : 2); ++axis) {
            Lattices on = in_cells;
            on[axis] = Lattice::faces;
            own_.faces[axis] =
                add(fmt::format("transport_{}", "xyz"[axis]), on, true, quantity(along[axis]), flow_->is_stepwise);
        }
    }

    void add_packages() {
        if (own_.is_one_level() && !std::ranges::all_of(flow_->packages, &FlowModel::Package::is_a_boundary)) return;
        for (std::size_t n = 0; n < flow_->packages.size(); ++n) {
            const FlowModel::Package& package = flow_->packages[n];
            const auto add_part = [&](bool taken) {
                if (!(taken ? package.takes : package.brings)) return model_.graph.constant(0);
                const auto flow_of = [flow = flow_, n, taken](std::size_t record, const Box& box) {
                    return without_gaps(flow->package_flow(n, taken, record, box));
                };
                return add(package.name + (taken ? "_out" : "_in"), in_cells, true, flow_of, flow_->is_stepwise);
            };
            own_.packages.push_back({add_part(false), add_part(true)});
        }
    }

    void add_volumes() {
        own_.thickness = add_value("thickness", in_cells, [flow = flow_](std::size_t record, const Box& box) {
            return thickness_of(*flow, record, box);
        });
        if (own_.is_air()) {
            own_.density =
                add("density", in_cells, flow_->volumes_change, [flow = flow_](std::size_t record, const Box& box) {
                    const Block density = flow->read(FlowQuantity::density, record, box);
                    return Block::of(box, [&](Cell at) { return density(at) > 0 ? density(at) : 1; });
                });
            own_.mass =
                add("mass", in_cells, flow_->volumes_change, [flow = flow_](std::size_t record, const Box& box) {
                    const Block density = flow->read(FlowQuantity::density, record, box),
                                thickness = thickness_of(*flow, record, box);
                    return Block::of(box, [&](Cell at) { return density.or_zero(at) * thickness(at); });
                });
        }
        if (!flow_->has(FlowQuantity::storage)) return;
        own_.storage = add("storage", in_cells, true, divided(quantity(FlowQuantity::storage), [flow = flow_](Cell at) {
                               const Pair place{flow->axes[0].centre(at.x), flow->axes[1].centre(at.y)};
                               return width_of(*flow, 0, at, place) * width_of(*flow, 1, at, place);
                           }));
    }

    void add_layers() {
        constexpr Lattices on{Lattice::cells, Lattice::cells, Lattice::faces};
        own_.heights = add_value("heights", on, quantity(FlowQuantity::interfaces));
        own_.diffusivity = model_.graph.constant(0);
        if (flow_->has(FlowQuantity::diffusivity))
            own_.diffusivity = add("diffusivity", on, true, [flow = flow_](std::size_t record, const Box& box) {
                const Block mixing = flow->read(FlowQuantity::diffusivity, record, box);
                return Block::of(box, [&](Cell at) { return std::fmax(mixing(at), 0); });
            });
    }

private:
    static constexpr Lattices in_cells{Lattice::cells, Lattice::cells, Lattice::cells};

    FlowDataset::Reader quantity(FlowQuantity which) const {
        return [flow = flow_, which](std::size_t record, const Box& box) {
            return without_gaps(flow->read(which, record, box));
        };
    }

    formula::Id add(const std::string& name, Lattices on, bool changes, FlowDataset::Reader reader,
                    bool stepwise = false) {
        Field& field = model_.fields.emplace_back(
            Field{.name = "flow." + name, .origin = own_.origin, .files = own_.files->paths, .is_of_the_flow = true});
        field.is_internal = true;
        field.request = {.files = field.files, .variable = fmt::format("{} of {} layers", field.name, flow_->layers)};
        field.data = std::make_shared<FlowDataset>(flow_, on, changes, std::move(reader));
        field.stepwise = stepwise;
        return value_in_time(static_cast<int>(model_.fields.size()) - 1, (1U << field.data->axes.size()) - 1, model_);
    }

    ModelFlow::Value add_value(const std::string& name, Lattices on, const FlowDataset::Reader& reader) {
        const formula::Id at_start = add(name + "_at_start", on, false, reader);
        return {flow_->volumes_change ? add(name, on, true, reader) : at_start, at_start};
    }

    Model& model_;
    ModelFlow& own_;
    std::shared_ptr<FlowModel> flow_;
};

} // namespace

void add_fields_of_the_flow(Model& model) {
    ModelFlow& flow = *model.flow;
    FlowFields fields(model, flow);
    fields.add_land();
    if (flow.reduced->curvilinear) fields.add_positions();
    fields.add_packages();
    if (flow.is_one_level()) return fields.add_velocities();
    fields.add_transports();
    fields.add_volumes();
    if (flow.has_layers()) fields.add_layers();
}

const Field& land_of_the_flow(const Model& model) {
    return *std::ranges::find(model.fields, "flow.land", &Field::name);
}

void open_variable_of_the_flow(Field& field, const Model& model) {
    const std::shared_ptr<FlowModel>& flow = model.flow->reduced;
    const FlowModel::Variable variable = flow->variable(field.request.variable);
    const auto conversion = std::make_shared<Conversion>();
    const auto converted = [read = variable.read, conversion](std::size_t record, const Box& box) {
        Block block = read(record, box);
        std::ranges::transform(block.values, block.values.begin(), *conversion);
        return block;
    };
    field.is_of_the_flow = true;
    field.data = std::make_shared<FlowDataset>(
        flow, Lattices{Lattice::centres, Lattice::centres, variable.has_layers ? Lattice::centres : Lattice::none},
        variable.changes, converted);
    *conversion = settle_units(*field.data, field.request, variable.units);
    if (const ModelFiles& files = *model.flow->files; files.has(field.request.variable)) {
        const netcdf::Variable header = files.header(field.request.variable);
        settle_component(*field.data, field.request.variable, header.text("standard_name"), header.text("long_name"));
    }
}

formula::Id add_variable_of_the_flow(const std::string& variable, Model& model) {
    Field field{.name = "flow." + variable, .origin = model.flow->origin, .files = model.flow->files->paths};
    field.is_internal = true;
    field.request = {.files = field.files, .variable = variable};
    open_variable_of_the_flow(field, model);
    const unsigned axes = (1U << field.data->axes.size()) - 1;
    model.fields.push_back(std::move(field));
    return value_in_time(static_cast<int>(model.fields.size()) - 1, axes, model);
}

void fit_field_of_the_flow(Field& field, const Model& model) {
    const FlowModel& flow = *model.flow->reduced;
    auto& data = static_cast<FlowDataset&>(*field.data);
    // The water in storage counts from the first record, and so does the thickness that it is added to.
    if (!model.flow->is_groundwater() && flow.volumes_change)
        data.steady_record = model.flow->record_by(model.timing.start, model.timing.epoch);
    if (field.is_internal && data.times.empty())
        field.request.variable += fmt::format(" in record {}", data.steady_record);
    for (int number = 0; number < std::ssize(data.axes); ++number) {
        const Axis own = axis_of_the_flow(flow, number);
        const Lattice lattice = data.lattices[number];
        AxisWeights& weights = field.interpolation[number].emplace(
            lattice == Lattice::cells ? weights_between(own, model.grid.axis(number), Interpolant::nearest, true)
                                      : weights_among(points_of(own, lattice), model.grid.axis(number)));
        const auto [first, count] = narrow(weights, data.axes[number].cells(), false);
        field.region[number] = {first, count};
    }
}

} // namespace sim
