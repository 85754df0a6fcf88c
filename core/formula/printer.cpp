#include "core/formula/printer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace sim::formula {
namespace {

/// Whether a node is read from the clock's row rather than computed in the kernel.
/// An integrator takes the rates at times of its own choosing, so there the time stays in the kernel.
bool is_slot(const Node& node, Context context) {
    return node.is_scalar() && node.op != Op::constant &&
           (context != Context::rates || (node.dependence & on_time) == 0);
}

std::string literal(double number) {
    if (std::isnan(number)) return "not_a_number<double>()";
    if (std::isinf(number)) return number > 0 ? "infinity" : "-infinity";
    return fmt::format("{:#}", number); // the shortest text that reads back exactly, with a point
}

std::string_view stagger_name(Stagger stagger) {
    constexpr std::string_view names[] = {"centre",     "lower",     "upper",        "previous",   "next",
                                          "first_face", "last_face", "first_centre", "last_centre"};
    return names[static_cast<int>(stagger)];
}

class Printer {
public:
    Printer(const Graph& graph, Context context, const Lookups& lookups)
        : graph_(graph), context_(context), lookups_(lookups) {}

    /// A result is handed over as soon as it is known, so that few values are alive at once.
    std::string print(std::span<const Result> results) {
        std::vector<Id> roots;
        std::multimap<Id, std::string_view> statements;
        for (const Result& result : results) {
            roots.push_back(result.value);
            statements.emplace(result.value, result.statement);
            ++uses_[result.value];
        }
        const std::vector<Id> order = graph_.needed(roots, [&](const Node& node) { return is_looked_up(node); });
        for (const Id id : order)
            for (const Id operand : graph_[id].operands) ++uses_[operand];
        for (const Id id : order)
            if (const Node& node = graph_[id]; node.op == Op::record)
                ++records_
                      .try_emplace({node.index, node.place, node.shift}, 0, fmt::format("records_{}", records_.size()))
                      .first->second.first;
        for (const Id id : order) {
            const std::string code = expression(id);
            names_[id] = fmt::format("v{}", names_.size()); // not the node's number, which other formulas shift
            text_ += fmt::format("const auto {} = {};\n", names_[id], code);
            for (auto [next, end] = statements.equal_range(id); next != end; ++next)
                text_ += fmt::format(fmt::runtime(next->second), as(usual_type(), id)) + "\n";
        }
        return text_;
    }

private:
    /// Sums and multiples are left to the kernel, so that all the rates that follow the sun share one part.
    bool is_a_part_in_time(const Node& node) const {
        if (!lookups_.part_in_time || !node.is_scalar() || node.is_leaf() || is_slot(node, context_)) return false;
        const auto changes = [&](int operand) { return graph_.depends(node.operands[operand], on_time); };
        if (node.op == Op::multiply) return changes(0) && changes(1);
        return node.op == Op::divide ? changes(1) : node.op > Op::divide;
    }

    bool is_looked_up(const Node& node) const { return is_slot(node, context_) || is_a_part_in_time(node); }

    std::string_view usual_type() const {
        return context_ == Context::rates ? "Number" : (context_ == Context::stencil ? "Real" : "double");
    }

    std::string_view type_of(Id id) const {
        if (context_ != Context::rates) return usual_type();
        return graph_.depends(id, on_time) && !graph_.depends(id, on_species) ? "Time" : "Number";
    }

    std::string as(std::string_view type, Id id) const {
        return id < 0 ? "" : fmt::format("{}({})", type, names_.at(id));
    }

    /// A product with several uses stays whole, so that what one species loses another gains to the bit.
    bool can_fuse(Id id, std::string_view type) const {
        return graph_[id].op == Op::multiply && uses_.at(id) == 1 && !is_looked_up(graph_[id]) && type_of(id) == type;
    }

    std::string expression(Id id) {
        const Node& node = graph_[id];
        if (node.op == Op::constant) return literal(node.number);
        if (is_slot(node, context_))
            return fmt::format(fmt::runtime(graph_.depends(id, on_time) ? "clock[{}]" : "clock.fixed({})"),
                               lookups_.slot_of(id));
        if (is_a_part_in_time(node))
            return fmt::format("part_in_time<Model>({}, clock, time, quarter)", lookups_.part_in_time(id));
        if (node.is_leaf() && context_ == Context::stencil) return leaf_of_a_stencil(node);
        if (node.is_leaf()) return context_ == Context::rates ? leaf_of_rates(node) : leaf(node);
        const std::string_view type = type_of(id);
        const auto [a, b, c] = node.operands;
        if (context_ == Context::rates && (node.op == Op::add || node.op == Op::subtract)) {
            const char* sign = node.op == Op::subtract ? "-" : "";
            const auto factors = [&](Id product) {
                return as(type, graph_[product].operands[0]) + ", " + as(type, graph_[product].operands[1]);
            };
            if (can_fuse(b, type)) return fmt::format("fma({}{}, {})", sign, factors(b), as(type, a));
            if (can_fuse(a, type)) return fmt::format("fma({}, {}{})", factors(a), sign, as(type, b));
        }
        // The compiler works out such a reciprocal once, and a product is ten times as quick as a quotient.
        if (lookups_.part_in_time && node.op == Op::divide && graph_[b].is_scalar() && !graph_.depends(b, on_time))
            return fmt::format("{} * {}(1 / {})", as(type, a), type, as("double", b));
        return fmt::format(fmt::runtime(operation(node.op).code), as(type, a), as(type, b), as(type, c), type);
    }

    /// Declares an index in half cells when it is first needed. Repeating it for each leaf would double the time to
    /// compile.
    std::string half_index(const Node& leaf, int axis) {
        const std::string_view stagger = stagger_name(leaf.place[axis]);
        std::string name = fmt::format("{}_{}", stagger, axis);
        if (declared_.insert(name).second)
            text_ += fmt::format("const int {} = half_index(pass.domain, {}, Stagger::{}, at);\n", name, axis, stagger);
        return leaf.shift[axis] == 0
                   ? name
                   : fmt::format("shifted_half(pass.domain, {0}, at[{0}], {1}, {2})", axis, name, leaf.shift[axis]);
    }

    static std::string leaf_of_a_stencil(const Node& node) {
        const std::string away =
            fmt::format("Cell{{{}, {}, {}}}", node.shift[0] / 2, node.shift[1] / 2, node.shift[2] / 2);
        if (node.op == Op::species) return fmt::format("cells.species({}, {})", node.index, away);
        if (node.op == Op::kept) return fmt::format("faces.value({}, {})", node.index, away);
        return fmt::format("cells.array({}, {}, {})", node.index, away, (node.dependence & 1U) != 0);
    }

    /// Where both records of a field are read at one place, they share the work of interpolating.
    std::string record(const Node& node, const std::string& half) {
        const auto& [count, name] = records_[{node.index, node.place, node.shift}];
        if (count <= 1) return fmt::format("records_at<1>(pass, {}, {}, {}).values[0]", half, node.index, node.record);
        if (declared_.insert(name).second)
            text_ += fmt::format("const auto {} = records_at<2>(pass, {}, {}, 0);\n", name, half, node.index);
        return fmt::format("{}.values[{}]", name, node.record);
    }

    std::string leaf(const Node& node) {
        const auto half = [&] {
            const std::array indices{half_index(node, 0), half_index(node, 1), half_index(node, 2)};
            return fmt::format("Cell{{{}, {}, {}}}", indices[0], indices[1], indices[2]);
        };
        switch (node.op) {
        case Op::time: return "time";
        case Op::position: return fmt::format("pass.inputs.position[{}][{}]", node.index, half_index(node, node.index));
        case Op::size: return fmt::format("pass.inputs.size[{}][{}]", node.index, half_index(node, node.index));
        case Op::mask: return fmt::format("mask_at(pass, {})", half());
        case Op::kept: return fmt::format("kept_at(pass, {}, {})", half(), node.index);
        case Op::random: return fmt::format("random_at(pass, {}, {}U)", half(), node.index);
        case Op::record: return record(node, half());
        case Op::array:
            return fmt::format("pass.inputs.arrays[{}].load<{}>(at)", node.index,
                               lookups_.holds_doubles(node.index) ? "double" : "Real");
        default:
            if (context_ != Context::array) return fmt::format("c[{}]", node.index);
            return fmt::format("species_at<Real>(pass, {}, {})", half(), node.index);
        }
    }

    /// The rates may be taken in several cells at once, and each of those reads at its own place.
    std::string leaf_of_rates(const Node& node) const {
        Printer of_a_cell(graph_, context_, lookups_);
        std::string value = of_a_cell.leaf(node);
        if (node.op == Op::time || node.op == Op::species) return value;
        return fmt::format("in_each_cell(at, [&](Cell at) SIM_INLINED {{ {}return {}; }})", of_a_cell.text_, value);
    }

    const Graph& graph_;
    Context context_;
    const Lookups& lookups_;
    std::map<Id, std::string> names_;
    std::map<Id, int> uses_;
    std::map<std::tuple<int, Place, Shift>, std::pair<int, std::string>>
        records_; ///< how many are read, and their variable
    std::set<std::string> declared_;
    std::string text_;
};

} // namespace

std::string print(const Graph& graph, std::span<const Result> results, Context context, const Lookups& lookups) {
    return Printer(graph, context, lookups).print(results);
}

} // namespace sim::formula
