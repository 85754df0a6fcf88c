#include "core/flow_models/one_layer.hpp"

namespace sim {
namespace {

/// What the two reductions share: a column is fluid if any of its cells is, and a variable is a weighted mean.
class OneLayer : public FlowModel {
public:
    explicit OneLayer(std::shared_ptr<FlowModel> of) : FlowModel(*of), model_(std::move(of)) {
        layers = 1;
        follows_terrain = false;
        for (Package& package : packages)
            for (Cell& cell : package.cells) cell.z = 0;
    }

    Block mask(const Box& box) override {
        const Block sums = summed(model_->mask(all_layers(box)));
        return Block::of(box, [&](Cell at) { return sums(at) > 0 ? 1.0 : 0.0; });
    }

    Variable variable(const std::string& called) override {
        Variable whole = model_->variable(called);
        if (!whole.has_layers) return whole;
        return {whole.units, false, whole.changes, [this, whole](std::size_t record, const Box& box) {
                    return mean(whole.read(record, all_layers(box)), record, box);
                }};
    }

protected:
    Box all_layers(const Box& box, int more = 0) const { return box.with(2, 0, model_->layers + more); }

    static Block summed(const Block& layered) {
        return Block::of(layered.box.with(2, 0, 1), [&](Cell foot) {
            double sum = 0;
            for (int layer = 0; layer < layered.box.end.z; ++layer) sum += layered.or_zero(foot.with(2, layer));
            return sum;
        });
    }

    /// Returns the thickness of each cell, which is 0 on land.
    Block thicknesses(std::size_t record, const Box& box) const {
        const Block heights = model_->read(Quantity::interfaces, record, all_layers(box, 1)),
                    is_fluid = model_->mask(all_layers(box));
        return Block::of(is_fluid.box,
                         [&](Cell at) { return is_fluid(at) != 0 ? heights(at.moved(2, 1)) - heights(at) : 0; });
    }

    /// Returns how much each cell counts in its column.
    virtual Block weights(std::size_t record, const Box& box) const = 0;

    Block mean(const Block& values, std::size_t record, const Box& box) const {
        const Block weight = weights(record, box);
        const auto sum = [&](auto term) {
            return summed(Block::of(weight.box, [&](Cell at) { return std::isnan(values(at)) ? 0 : term(at); }));
        };
        const Block total = sum([&](Cell at) { return weight(at); }),
                    weighted = sum([&](Cell at) { return weight(at) * values(at); });
        return Block::of(box, [&](Cell at) { return total(at) > 0 ? weighted(at) / total(at) : values(at); });
    }

    std::shared_ptr<FlowModel> model_;
};

class DepthAverage : public OneLayer {
public:
    using OneLayer::OneLayer;

    bool has(Quantity quantity) const override {
        return quantity != Quantity::transport_z && quantity != Quantity::diffusivity && !is_a_velocity(quantity) &&
               model_->has(quantity);
    }

    Block read(Quantity quantity, std::size_t record, const Box& box) override {
        if (quantity == Quantity::density) return mean(model_->read(quantity, record, all_layers(box)), record, box);
        if (quantity != Quantity::interfaces) return summed(model_->read(quantity, record, all_layers(box)));
        const Block heights = model_->read(quantity, record, all_layers(box, 1)), depth = summed(weights(record, box));
        return Block::of(box, [&](Cell at) { return heights(at.with(2, 0)) + at.z * depth(at); });
    }

    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override {
        return summed(model_->package_flow(package, taken, record, all_layers(box)));
    }

private:
    Block weights(std::size_t record, const Box& box) const override { return thicknesses(record, box); }
};

class SurfaceLayer : public OneLayer {
public:
    explicit SurfaceLayer(std::shared_ptr<FlowModel> of) : OneLayer(std::move(of)) {
        column = Column::one_level;
        volumes_change = false;
        if (!std::ranges::all_of(packages, &Package::is_a_boundary)) packages.clear();
    }

    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override {
        const Block flow = model_->package_flow(package, taken, record, all_layers(box)),
                    thickness = thicknesses(record, box);
        return Block::of(box, [&](Cell at) {
            const int layer = outermost([&](int n) { return thickness(at.with(2, n)); });
            return layer < 0 ? 0 : flow(at.with(2, layer)) / thickness(at.with(2, layer));
        });
    }

    bool has(Quantity quantity) const override {
        return FlowModel::has(quantity) || (is_a_velocity(quantity) && model_->has(quantity));
    }

    Block read(Quantity quantity, std::size_t record, const Box& box) override {
        if (quantity == Quantity::interfaces) return interfaces_of_one_level(box);
        if (is_a_velocity(quantity)) return model_->read(quantity, record, box);
        const int axis = quantity == Quantity::transport_x ? 0 : 1;
        const Box beside = all_layers(box.with(axis, box.begin[axis] - 1, box.end[axis])).within(model_->cells());
        const Block transport = model_->read(quantity, record, all_layers(box)),
                    thickness = thicknesses(record, beside);
        const Block density =
            fluid == Fluid::air ? model_->read(Quantity::density, record, beside) : Block{{{0, 0, 0}, {1, 1, 1}}, {1}};
        return Block::of(box, [&](Cell face) {
            const Cell before = face.moved(axis, -1);
            const int layer =
                outermost([&](int n) { return thickness(before.with(2, n)) * thickness(face.with(2, n)); });
            const auto content = [&](Cell at) { return thickness(at.with(2, layer)) * density(at.with(2, layer)); };
            return layer < 0 ? 0 : 2 * transport(face.with(2, layer)) / (content(before) + content(face));
        });
    }

private:
    /// Returns the layer nearest to the surface in which `amount(layer)` is positive, or -1.
    template <class Amount> int outermost(Amount amount) const {
        for (int n = 0; n < model_->layers; ++n)
            if (const int layer = fluid == Fluid::air ? n : model_->layers - 1 - n; amount(layer) > 0) return layer;
        return -1;
    }

    Block weights(std::size_t record, const Box& box) const override {
        const Block thickness = thicknesses(record, box);
        return Block::of(thickness.box, [&](Cell at) {
            return outermost([&](int layer) { return thickness(at.with(2, layer)); }) == at.z ? 1.0 : 0.0;
        });
    }
};

} // namespace

std::shared_ptr<FlowModel> surface_layer_of(std::shared_ptr<FlowModel> model) {
    return std::make_shared<SurfaceLayer>(std::move(model));
}

std::shared_ptr<FlowModel> depth_average_of(std::shared_ptr<FlowModel> model) {
    return std::make_shared<DepthAverage>(std::move(model));
}

} // namespace sim
