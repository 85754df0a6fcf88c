// Formulas as one graph in which equal sub-expressions are the same node.
#pragma once

#include "core/base/arrays.hpp"
#include "core/base/stagger.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sim::formula {

/// A node's number. Operands have lower numbers than their users.
using Id = int;

// clang-format off
enum class Op : std::uint8_t {
    // Leaves.
    constant, input, time, position, size, mask, random, record, species, array, kept,
    // Operators.
    negate, add, subtract, multiply, divide, less, less_equal, equal, not_equal, both, either, invert,
    // Functions.
    select, min, max, abs, sign, floor, ceil, mod, sqrt, exp, log, log10, pow, sin, cos, tan, asin, acos, atan, atan2,
    sinh, cosh, tanh, erf, erfc, day_of_year,
    // Over the fluid from the top down to the cell, which counts half. It is stored before anything is printed.
    sum_above,
    // Derivatives along the grid's axes 0, 1 and 2, and the Laplacian. They become differences before anything is printed.
    along_0, along_1, along_2, laplacian,
};
// clang-format on

struct Operation {
    /// The results must not overlap the operands.
    using ApplyToAll = void (*)(const double* a, const double* b, const double* c, double* results, int count);

    Op op;
    std::string_view name; ///< in formulas; empty for an operator
    int arity;
    std::string_view code; ///< C++, with {0} to {2} for the operands and {3} for their type
    double (*apply)(double, double, double);
    ApplyToAll apply_to_all;
};

const Operation& operation(Op op);
std::span<const Operation> operations();

/// What a value depends on. Bits 0 to 2 are the grid's axes.
enum Dependence : unsigned {
    on_axes = 7,
    on_memory = 8,    ///< it is read on the device, though it may not vary in space
    on_time = 16,     ///< it changes from step to step
    on_interval = 32, ///< it changes between intervals of steps: a field's record, or whether a source runs
    on_species = 64,
    on_column = 128,     ///< it holds a sum over the cells above
    on_depth = 256,      ///< it changes within a step, as the flow fills and drains the cells
    on_neighbours = 512, ///< it holds a derivative
};
constexpr unsigned changing = on_time | on_species | on_depth;

using Place = std::array<Stagger, 3>;
constexpr Place centres{Stagger::centre, Stagger::centre, Stagger::centre};

using Shift = std::array<int, 3>; ///< in half cells

inline Op derivative_along(int axis) { return static_cast<Op>(static_cast<int>(Op::along_0) + axis); }

struct Node {
    Op op = Op::constant;
    std::array<Id, 3> operands{-1, -1, -1};
    double number = 0;     ///< of a constant
    int index = 0;         ///< which input, axis, species, array, field or call of random()
    int record = 0;        ///< which of a field's two
    unsigned axes = 0;     ///< along which a leaf varies when it is taken at the centres
    Place place = centres; ///< where a leaf is taken
    Shift shift{};         ///< and how far it is then moved
    unsigned dependence = 0;

    bool is_leaf() const { return operands[0] < 0; }
    bool is_a_derivative() const { return op >= Op::along_0; }
    /// The host can work it out: it is the same in every cell.
    bool is_scalar() const { return (dependence & (on_axes | on_memory | on_species)) == 0; }
};

class Graph {
public:
    const Node& operator[](Id id) const { return nodes_[static_cast<std::size_t>(id)]; }
    int size() const { return static_cast<int>(nodes_.size()); }
    bool depends(Id id, unsigned on) const { return ((*this)[id].dependence & on) != 0; }
    bool is(Id id, double number) const { return (*this)[id].op == Op::constant && (*this)[id].number == number; }

    Id constant(double number);
    /// A number that the host supplies, so that changing it compiles nothing.
    Id input(double value, unsigned dependence = 0);
    void set_input(Id id, double value);
    double input_value(Id id) const { return inputs_[static_cast<std::size_t>((*this)[id].index)]; }
    Id time();
    /// A leaf that varies along `axes`, taken at the cell centres.
    Id leaf(Op op, int index, unsigned axes, int record = 0);
    /// A stored array that stands for `value`.
    Id array(int index, Id value, unsigned shape);
    /// An array that the core fills itself. One of cells can be taken at a neighbour, and one of faces cannot.
    Id kept(int index, bool on_faces, unsigned axes, unsigned dependence);

    /// `vertical` is the bit of that axis.
    Id sum_above(Id value, unsigned vertical);
    /// Folds constants, and drops additions of 0 and multiplications by 1.
    Id apply(Op op, Id a, Id b = -1, Id c = -1);
    Id add(Id a, Id b) { return apply(Op::add, a, b); }
    Id subtract(Id a, Id b) { return apply(Op::subtract, a, b); }
    Id multiply(Id a, Id b) { return apply(Op::multiply, a, b); }
    Id divide(Id a, Id b) { return apply(Op::divide, a, b); }
    Id select(Id test, Id a, Id b) { return apply(Op::select, test, a, b); }

    /// The same formula, taken at another stagger along one axis.
    Id at(Id root, int axis, Stagger stagger);
    /// The same formula, moved along an axis by some half cells. A stored array can move only by whole ones.
    Id shifted(Id root, int axis, int halves);
    /// The nodes that `roots` need, in ascending order. The operands of a node for which `stop` holds are left out.
    std::vector<Id> needed(std::span<const Id> roots, const std::function<bool(const Node&)>& stop = {}) const;
    /// A formula with each node for which `replace` gives a value replaced. `stop` is as in `needed`.
    Id rebuild(Id root, const std::function<bool(const Node&)>& stop, const std::function<Id(Id)>& replace);
    /// The same formula at another time.
    Id at_time(Id root, Id moment);

    /// Whether the value is at most of the first degree in the leaves that have some dependence.
    bool is_linear_in(Id root, unsigned dependence) const;
    /// Whether the value is a + b t between two records.
    bool is_linear_in_time(Id root) const { return is_linear_in(root, on_time); }

private:
    using Identity = std::tuple<Op, std::array<Id, 3>, std::uint64_t, int, int, Place, Shift>;

    Id intern(const Node& node);
    Id placed_leaf(Node node);
    std::optional<Id> simplified(Op op, Id a, Id b, Id c);

    std::vector<Node> nodes_;
    std::map<Identity, Id> known_;
    std::vector<double> inputs_;
};

} // namespace sim::formula
