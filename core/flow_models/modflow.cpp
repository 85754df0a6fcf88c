// MODFLOW 6 on a DIS grid. The flows of a time step hold throughout it, and its heads are those at its end. So record n
// has the flows of step n and the heads of step n - 1, and the last record repeats the last flows.
//
// With Newton's method, water trickles down through dry cells. A cell with no volume cannot carry a species, so such
// flows are moved down to the water table, and the vertical flows change to keep every cell in balance.
#include "core/base/text.hpp"
#include "core/flow_models/modflow_aquifer.hpp"
#include "core/flow_models/modflow_units.hpp"

#include <fmt/format.h>

namespace sim::modflow {
namespace {

class Modflow : public FlowModel {
public:
    Modflow(const std::array<std::filesystem::path, 3>& grid_budget_heads, const ModelFiles::Keys& keys);

    Block read(Quantity quantity, std::size_t record, const Box& box) override;
    Block mask(const Box& box) override {
        return Block::of(box, [&](Cell at) { return aquifer_.holds_water(at) ? 1.0 : 0.0; });
    }
    bool has(Quantity quantity) const override {
        return quantity <= Quantity::transport_z || (quantity == Quantity::storage && times.size() > 1);
    }
    Block package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) override;
    Variable variable(const std::string& called) override;

private:
    void place_cells(const std::shared_ptr<const Projection>& given);
    void place_records();

    const BudgetSurvey::Step& step_of(std::size_t record) const {
        return survey_.steps[std::min(record, survey_.steps.size() - 1)];
    }
    double in_si(double flow) const { return flow * units_.metres * units_.metres * units_.metres / units_.seconds; }
    Block saved_transport(int axis, std::size_t record, const Box& faces);
    Block saved_package_flow(std::size_t package, bool taken, std::size_t record, const Box& box);
    /// Returns 1 for the cells that have a volume during a record's step.
    Block wet_cells(std::size_t record, const Box& box);
    /// Moves each flow down to the first layer in which its cell is wet, and so is the one at the offset `beside`.
    Block lowered(Block flows, const Block& wet, Cell beside = {0, 0, 0}) const;
    Block vertical_transport(std::size_t record, const Box& faces);
    Block storage(std::size_t record, const Box& box);

    ModelUnits units_;
    Discretization grid_;
    BudgetFile budget_;
    BudgetSurvey survey_;
    Aquifer aquifer_;
    Block stored_; ///< up to `stored_record_`, in a box around all that were asked for
    std::size_t stored_record_ = 0;
};

Modflow::Modflow(const std::array<std::filesystem::path, 3>& grid_budget_heads, const ModelFiles::Keys& keys)
    : units_(units_of(keys)), grid_(grid_budget_heads[0]), budget_(grid_budget_heads[1], grid_),
      survey_(budget_, grid_), aquifer_(grid_budget_heads[2], grid_, budget_, survey_.steps) {
    name = "MODFLOW 6";
    fluid = Fluid::groundwater;
    layers = grid_.layers;
    is_stepwise = true;
    packages = std::move(survey_.packages);
    for (Package& package : packages) package.cells = aquifer_.reached_from(package.cells);
    if (keys.velocity_units.empty())
        notes.push_back(
            fmt::format("Its files state no units, so lengths are taken as metres{}. If the model has others, "
                        "give them in flow.velocity_units, as in \"ft/day\".",
                        keys.time_units.empty() ? " and times as seconds" : ""));
    place_cells(keys.projection);
    place_records();
    std::ranges::copy(survey_.notes, std::back_inserter(notes));
    if (const double drop = units_.metres * aquifer_.largest_drop(); drop > 0.01)
        notes.push_back(fmt::format("Cells above a pass-through cell or a partly saturated one keep their thickness, "
                                    "but lie up to {:.3g} m lower than in the model.",
                                    drop));
}

void Modflow::place_cells(const std::shared_ptr<const Projection>& given) {
    const bool can_turn = grid_.columns > 1 && grid_.rows > 1;
    if (!can_turn && grid_.rotation != 0) notes.emplace_back("The rotation of its single row or column is left out.");
    const double angle = can_turn ? grid_.rotation * radian : 0, cosine = std::cos(angle), sine = std::sin(angle);
    Curvilinear::Cells own{grid_.columns, grid_.rows, true};
    double south = 0;
    for (int row = grid_.rows - 1; row >= 0; --row) {
        const double height = units_.metres * grid_.row_widths[row];
        double west = 0;
        for (const double stated : grid_.column_widths) {
            const double width = units_.metres * stated, x = west + width / 2, y = south + height / 2;
            own.centres.push_back({units_.metres * grid_.origin[0] + cosine * x - sine * y,
                                   units_.metres * grid_.origin[1] + sine * x + cosine * y});
            own.widths.push_back({width, height});
            west += width;
        }
        south += height;
    }
    take_cells(std::move(own));
    if (curvilinear) {
        if (given) notes.emplace_back("Its grid is rotated, so grid.crs is not used, and places are given by x and y.");
        return;
    }
    projection = given;
    if (!given && !grid_.crs.empty())
        notes.push_back(fmt::format("Its grid file names the reference system '{:.60}'. Give that in grid.crs to use "
                                    "longitudes and latitudes.",
                                    grid_.crs));
}

void Modflow::place_records() {
    const auto moment = [&](double time) { return units_.epoch.value_or(0) + units_.seconds * time; };
    for (const BudgetSurvey::Step& step : survey_.steps) times.push_back(moment(step.start));
    if (times.size() > 1 || !step_of(0).is_steady) times.push_back(moment(survey_.steps.back().end));
    if (std::ranges::adjacent_find(times, std::greater_equal{}) != times.end())
        throw DataError("one of its time steps is too short to tell its start from its end", "");
    dated = units_.epoch.has_value();
    span = {times.front(), times.back()};
    volumes_change = times.size() > 1;
}

Block Modflow::saved_transport(int axis, std::size_t record, const Box& faces) {
    const BudgetFile::Term term = budget_.faces(step_of(record));
    Block block = Block::of(faces, [](Cell) { return 0.0; });
    cpu::each_row(faces.within(cells()), [&](Cell first, int count) {
        const int begin = grid_.first_connection[grid_.node(first)];
        const std::vector<double> flows =
            budget_.values(term, begin, grid_.first_connection[grid_.node(first) + count] - begin);
        for (Cell at = first; at.x < first.x + count; ++at.x) {
            const int connection = grid_.connection_before(grid_.node(at), axis);
            if (connection < 0) continue;
            const int neighbour = grid_.cell(grid_.neighbours[connection])[axis];
            for (Cell face = at; face[axis] > neighbour && faces.holds(face); face = face.moved(axis, -1))
                block[face] = in_si(flows[connection - begin]);
        }
    });
    return block;
}

Block Modflow::saved_package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) {
    Block block = Block::of(box, [](Cell) { return 0.0; });
    for (const BudgetFile::Term& term : budget_.terms(step_of(record)))
        if (term.kind == BudgetFile::Term::Kind::package && term.package == survey_.own_names[package])
            budget_.each_flow(term, box, [&](Cell at, double flow) {
                if ((flow < 0) == taken) block[at] += in_si(std::abs(flow));
            });
    return block;
}

// A cell that starts dry has only the water that it has stored, and a steady stress period stores none.
Block Modflow::wet_cells(std::size_t record, const Box& box) {
    const Box inside = box.within(cells());
    const std::size_t start = std::min(record, survey_.steps.size() - 1), end = std::min(start + 1, times.size() - 1);
    const Block first = aquifer_.thicknesses(0, inside), before = aquifer_.thicknesses(start, inside),
                after = aquifer_.thicknesses(end, inside), stored_before = storage(start, inside),
                stored_after = storage(end, inside);
    return Block::of(inside, [&](Cell at) {
        return before(at) + after(at) > 0 && (first(at) > 0 || stored_before(at) + stored_after(at) > 0) ? 1.0 : 0.0;
    });
}

Block Modflow::lowered(Block flows, const Block& wet, Cell beside) const {
    cpu::each_cell(flows.box, [&](Cell at) {
        for (Cell own = at; own.z >= 0 && flows(at) != 0; --own.z) {
            const Cell other{own.x + beside.x, own.y + beside.y, own.z};
            if (!aquifer_.is_open(own) || !aquifer_.is_open(other)) return;
            if (wet(own) == 0 || wet(other) == 0) continue;
            const double flow = std::exchange(flows[at], 0);
            flows[own] += flow;
            return;
        }
    });
    return flows;
}

Block Modflow::vertical_transport(std::size_t record, const Box& faces) {
    Block flows = saved_transport(2, record, faces);
    if (!aquifer_.has_dry_cells()) return flows;
    const Box box = faces.with(2, 0, layers);
    const Block wet = wet_cells(record, box.grown({1, 1, 0}));
    Block gains = Block::of(box, [](Cell) { return 0.0; }); // what the lowering adds to each cell
    for (const int axis : {0, 1}) {
        const Block saved = saved_transport(axis, record, {box.begin, box.end.moved(axis, 1)}),
                    moved = lowered(saved, wet, Cell{0, 0, 0}.moved(axis, -1));
        const auto change = [&](Cell face) { return moved(face) - saved(face); };
        cpu::each_cell(box, [&](Cell at) { gains[at] += change(at) - change(at.moved(axis, 1)); });
    }
    for (std::size_t package = 0; package < packages.size(); ++package)
        for (const bool taken : {false, true}) {
            const Block saved = saved_package_flow(package, taken, record, box), moved = lowered(saved, wet);
            cpu::each_cell(box, [&](Cell at) { gains[at] += (taken ? -1 : 1) * (moved(at) - saved(at)); });
        }
    cpu::each_cell(box.with(2, 1, layers), [&](Cell face) {
        flows[face] += gains(face.moved(2, -1));
        gains[face] += gains(face.moved(2, -1));
    });
    return flows;
}

// Each step's volume is rounded to a binary fraction of the cell's, so that the sums are exact. A record then has the
// same bits whether it is reached from an earlier record or from a later one.
Block Modflow::storage(std::size_t record, const Box& box) {
    if (stored_.box.within(box).count() < box.count()) {
        Box both = box;
        for (int axis = 0; axis < 3 && !stored_.values.empty(); ++axis)
            both = both.with(axis, std::min(box.begin[axis], stored_.box.begin[axis]),
                             std::max(box.end[axis], stored_.box.end[axis]));
        stored_ = Block::of(both, [](Cell) { return 0.0; });
        stored_record_ = 0;
    }
    while (stored_record_ != record) {
        const std::size_t next = record > stored_record_ ? stored_record_ + 1 : stored_record_ - 1;
        const double elapsed = times[next] - times[stored_record_];
        Block sums = stored_;
        for (const BudgetFile::Term& term : budget_.terms(step_of(std::min(next, stored_record_))))
            if (term.kind == BudgetFile::Term::Kind::storage)
                budget_.each_flow(term, sums.box, [&](Cell at, double released) {
                    const int node = grid_.node(at);
                    const double volume = in_si(grid_.area(node) * grid_.thickness(node)) * units_.seconds;
                    const double quantum = std::ldexp(1.0, std::ilogb(volume) - 48);
                    sums[at] -= quantum * std::round(in_si(released) * elapsed / quantum);
                });
        stored_ = std::move(sums);
        stored_record_ = next;
    }
    return Block::of(box, std::cref(stored_));
}

Block Modflow::read(Quantity quantity, std::size_t record, const Box& box) {
    if (quantity == Quantity::storage) return storage(record, box);
    if (quantity == Quantity::interfaces) {
        const Block heights = aquifer_.interfaces(record, box);
        return Block::of(box, [&](Cell at) { return units_.metres * heights(at); });
    }
    if (quantity == Quantity::transport_z) return vertical_transport(record, box);
    const int axis = quantity == Quantity::transport_x ? 0 : 1;
    Block flows = saved_transport(axis, record, box);
    if (!aquifer_.has_dry_cells()) return flows;
    return lowered(std::move(flows), wet_cells(record, box.grown({1, 1, 0})), Cell{0, 0, 0}.moved(axis, -1));
}

Block Modflow::package_flow(std::size_t package, bool taken, std::size_t record, const Box& box) {
    Block flows = saved_package_flow(package, taken, record, box);
    if (!aquifer_.has_dry_cells()) return flows;
    return lowered(std::move(flows), wet_cells(record, box));
}

FlowModel::Variable Modflow::variable(const std::string& called) {
    if (lower_case(called) != "head")
        throw DataError(fmt::format("it lacks '{}'", called), "the files of MODFLOW 6 have only the variable 'head'");
    return {"m", true, times.size() > 1, [this](std::size_t record, const Box& box) {
                const Block heads = aquifer_.heads(record, box);
                return Block::of(box, [&](Cell at) { // a dry cell has its bottom
                    return units_.metres * (HeadFile::is_a_head(heads(at)) ? heads(at) : grid_.bottoms[grid_.node(at)]);
                });
            }};
}

std::unique_ptr<FlowModel> open_modflow(const std::shared_ptr<const ModelFiles>& files) {
    constexpr std::array kinds{"binary grid file", "budget file", "head file"};
    constexpr std::array remedies{
        "MODFLOW 6 writes it as NAME.dis.grb unless the DIS package says NOGRB; older versions of MODFLOW cannot be read",
        "MODFLOW 6 writes it if the name file has SAVE_FLOWS, and the output control BUDGET FILEOUT and SAVE BUDGET ALL",
        "MODFLOW 6 writes it if the output control has HEAD FILEOUT and SAVE HEAD ALL"};
    std::array<std::vector<std::filesystem::path>, 3> found;
    for (const std::filesystem::path& path : files->paths)
        if (const BinaryFile::Kind kind = BinaryFile(path).kind(); kind != BinaryFile::Kind::other)
            found[static_cast<std::size_t>(kind) - 1].push_back(path);
    if (found[0].empty() && found[1].empty() && found[2].empty()) return nullptr;
    for (std::size_t n = 0; n < found.size(); ++n) {
        if (found[n].empty())
            throw DataError(fmt::format("it lacks the {} of MODFLOW 6", kinds[n]),
                            fmt::format("list that in flow.file too. {}", remedies[n]));
        if (found[n].size() > 1)
            throw DataError(fmt::format("'{}' and '{}' are each a {} of MODFLOW 6", found[n][0].filename().string(),
                                        found[n][1].filename().string(), kinds[n]),
                            "list only the grid, budget and head files of one groundwater flow model");
    }
    const std::array own{found[0][0], found[1][0], found[2][0]};
    auto model = std::make_unique<Modflow>(own, files->keys);
    model->own_files.assign(own.begin(), own.end());
    return model;
}

const FlowReader modflow_reader("MODFLOW 6", FlowReader::Scope::one_model, open_modflow);

} // namespace
} // namespace sim::modflow
