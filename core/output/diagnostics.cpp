#include "core/output/diagnostics.hpp"

namespace sim {

Diagnostics::Diagnostics(Engine& of)
    : engine(of), workspace_(of.workspace()), model_(of.model()), probes_(workspace_, model_.probes),
      observed_(workspace_), regions_(workspace_), arrows_(workspace_), scene_(of.config().scene) {
    scene_.lattice = arrows_.lattice();
}

std::vector<double> Diagnostics::samples() {
    std::vector<double> values = probes();
    regions_.read(values);
    return values;
}

std::vector<float> Diagnostics::arrows() {
    const auto done = static_cast<double>(engine.integrator().done());
    return arrows_.read(engine.now(), done == 0 ? 0 : done / static_cast<double>(engine.integrator().interval().steps));
}

void Diagnostics::each_field(const std::function<void(const std::string&, const Packer&)>& visit) {
    for (int s = 0; s < workspace_.state.species(); ++s)
        if (model_.species[s].written)
            visit(model_.species[s].name,
                  [&](const Box& slab, void* values) { workspace_.state.pack(s, slab, values); });
    const Clock clock =
        model_.output.formulas.empty() && !model_.records_volumes() ? Clock{} : workspace_.clock.at(engine.now());
    const auto visit_expression = [&](const std::string& name, int expression) {
        visit(name, [&](const Box& slab, void* values) {
            workspace_.coefficients.fill(expression, {.array = packed_array(values, slab, model_.value_bytes())}, slab,
                                         clock);
        });
    };
    static const std::string volume_name = "cell_volume";
    if (model_.records_volumes()) visit_expression(volume_name, workspace_.equations.cell_volume);
    if (const int reach = model_.reach_of_derivatives; reach > 0)
        workspace_.subdomain.halos.exchange(workspace_.state.present_table(), workspace_.state.species(),
                                            workspace_.layout.full_shape(), reach);
    workspace_.coefficients.refill(CoefficientTable::Refresh::before_output, clock);
    for (std::size_t n = 0; n < model_.output.formulas.size(); ++n)
        visit_expression(model_.output.formulas[n].name, workspace_.equations.output_formulas[n]);
}

Diagnostics::Cells Diagnostics::cells(const Box& slab) {
    const auto count = static_cast<std::size_t>(workspace_.communicator.is_root() ? slab.count() : 0);
    Cells found{std::vector<unsigned char>(model_.has_land() ? count : 0),
                std::vector<double>(model_.has_breadth() ? count : 0)};
    const auto breadths = [&](const Box& box, void* values) {
        workspace_.coefficients.each_value(workspace_.equations.breadth, box, [&](Cell at, double value) {
            static_cast<double*>(values)[box.rank(at)] = value;
        });
    };
    if (model_.has_land())
        workspace_.subdomain.collectives.gather(
            slab, 1, [&](const Box& box, void* values) { workspace_.coefficients.land().pack(box, values); },
            found.fluid.data());
    if (model_.has_breadth())
        workspace_.subdomain.collectives.gather(slab, sizeof(double), breadths, found.breadths.data());
    return found;
}

} // namespace sim
