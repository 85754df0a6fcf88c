#include "core/device/launch.hpp"
#include "core/simulation/transfer.hpp"

#include <sim/error.hpp>

namespace sim {
namespace work {

struct Convert {
    TypedStore from, to;
    SIM_POINT void operator()(Cell at) const { to.write(at, from.read(at)); }
};

/// The values of a slab, as the run will hold them.
struct Incoming {
    TypedStore from, to;
    double scale, offset;
    Geometry cells;
    int faces; ///< the axis on whose faces the values lie, or -1

    SIM_POINT double value(Cell at) const { return to.rounded(scale * from.read(at) + offset); }
    SIM_POINT bool is_needed(Cell at) const {
        if (faces < 0) return cells.is_fluid(at);
        if (cells.domain.wraps(faces) && at[faces] == cells.domain.cells[faces]) return false;
        const Beyond below = cells.kind_of(at.moved(faces, -1)), above = cells.kind_of(at);
        return below != Beyond::land && above != Beyond::land;
    }
};

/// Finds the range of the values. One that is needed but not finite makes the minimum −∞.
struct Survey {
    using Result = Totals;
    Incoming values;

    SIM_POINT void operator()(Totals& totals, Cell at) const {
        const double value = values.value(at);
        if (values.is_needed(at)) totals.merge({0, 0, is_finite(value) ? value : -infinity, value, at});
    }
};

struct Replace {
    using Result = Totals;
    Incoming values;

    SIM_POINT void operator()(Totals& gain, Cell at) const {
        if (!values.cells.is_fluid(at)) return;
        const Product& volume = values.cells.volume;
        const double value = values.value(at), change = value - values.to.read(at);
        gain.merge({change * (values.to.doubles ? volume.load<double>(at) : volume.load<float>(at))});
        values.to.write(at, value);
    }
};

struct Record {
    Incoming values;

    SIM_POINT void operator()(Cell at) const {
        const double value = values.value(at);
        values.to.write(
            at, is_finite(value) && (values.faces >= 0 || values.cells.is_fluid(at)) ? value : not_a_number<double>());
    }
};

} // namespace work

struct Transfer::Target {
    const std::string& name;
    Box box;
    work::Incoming incoming;
};

void* Transfer::staging(const Box& slab) {
    if (slab.count() > staged_cells_) {
        staging_ = workspace_.device.allocate(static_cast<std::size_t>(slab.count()) * sizeof(double));
        staged_cells_ = slab.count();
    }
    workspace_.device.fence()(); // the copy is on another stream
    return staging_.get();
}

void Transfer::read(int species, View into) {
    const Model& model = workspace_.model;
    const Box whole = workspace_.layout.domain.box();
    const HostArray<void> array(into, whole, model.species[species].name);
    for (const Box& slab : slabs_of(whole)) {
        const Store packed{.array = packed_array(staging(slab), slab, array.value_bytes())};
        launch(workspace_.device, slab,
               work::Convert{{workspace_.state.present(species), model.doubles}, {packed, array.doubles()}});
        array.copy_in(slab, staging(slab));
    }
}

template <class Work>
auto Transfer::take(const HostArray<const void>& values, const Target& target, const Work& store) {
    const std::vector<Box> slabs = slabs_of(target.box);
    work::Incoming incoming = target.incoming;
    const auto stage = [&](const Box& slab) {
        void* packed = staging(slab);
        values.copy_out(slab, packed);
        incoming.from = {{.array = packed_array(packed, slab, values.value_bytes())}, values.doubles()};
    };
    Totals totals;
    for (const Box& slab : slabs) {
        stage(slab);
        totals.merge(reduce(workspace_.device, slab, work::Survey{incoming}));
    }
    if (const Cell at = totals.least_at; !totals.all_finite()) {
        std::string place = std::to_string(at.x);
        for (int axis = 1; axis < workspace_.layout.domain.dimensions; ++axis) place += ", " + std::to_string(at[axis]);
        throw InputError("error: the array for " + target.name + " is not finite in the fluid, at (" + place +
                         ") counted from 0");
    }
    for (const Box& slab : slabs) {
        if (slabs.size() > 1) stage(slab);
        store(slab, incoming);
    }
    return std::pair(totals.least, totals.most);
}

Totals Transfer::write(int species, ConstView values) {
    const Model& model = workspace_.model;
    const Target target{
        model.species[species].name,
        workspace_.layout.domain.box(),
        {{}, {workspace_.state.present(species), model.doubles}, 1, 0, workspace_.coefficients.geometry(species), -1}};
    const double sorbed = workspace_.sorption.mass(species);
    Totals gain;
    std::tie(gain.least, gain.most) =
        take({values, target.box, target.name}, target, [&](const Box& slab, const work::Incoming& incoming) {
            gain.merge(reduce(workspace_.device, slab, work::Replace{incoming}));
        });
    const double newly_sorbed = workspace_.sorption.mass(species) - sorbed; // on all ranks together
    if (workspace_.communicator.rank() == 0) gain.merge({newly_sorbed});
    return gain;
}

std::pair<double, double> Transfer::feed(const Field& field, const Store* record, ConstView values) {
    const Target target{field.name,
                        field.box_of_host(workspace_.layout.domain),
                        {{},
                         {record != nullptr ? *record : Store{}, true},
                         field.conversion.scale,
                         field.conversion.offset,
                         workspace_.coefficients.geometry(0),
                         field.on_faces.value_or(-1)}};
    return take({values, target.box, target.name}, target, [&](const Box& slab, const work::Incoming& incoming) {
        if (record != nullptr) launch(workspace_.device, slab, work::Record{incoming});
    });
}

} // namespace sim
