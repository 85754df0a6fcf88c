// Sorts the parts of a run's formulas by what they depend on. A part that is the same in every cell becomes a slot in
// the row of `Clock`, which the host evaluates once per step. A part that varies in space becomes an array, which is
// refilled only when it changes. Only the remainder is evaluated inside the kernels.
#pragma once

#include "core/formula/tape.hpp"

#include <set>

namespace sim {

class CoefficientTable {
public:
    enum class Refresh : unsigned char { never, once, with_records, each_step, before_reactions, before_output };

    struct Stored {
        int expression;
        unsigned shape; ///< the axes along which the array has values
        bool doubles;   ///< it holds doubles, whatever the run's precision
        Refresh refresh;
        bool summed = false;        ///< after filling, each value is replaced by the sum over the cells above
        bool follows_depth = false; ///< it is also filled within a step, when the volumes have changed
        /// If it has any `face_bit`s, it has values only in the rank's own fluid cells with land beyond one of those
        /// faces.
        unsigned beside_land = 0;
    };

    /// `land_shape` has the axes along which the mask varies.
    CoefficientTable(formula::Graph& graph, unsigned land_shape) : graph_(graph), land_shape_(land_shape) {}

    int slot(formula::Id scalar);
    /// Reserves consecutive slots that the host fills separately, and returns the first.
    int spare_slots(int count);
    /// Registers a formula for `Fill` to evaluate, and returns its number (an "expression"). If it is `repeated`, which
    /// means evaluated many times, its parts that vary only in space are stored as arrays.
    int expression(formula::Id value, bool repeated);
    /// Registers an array that is kept up to date with a formula, and returns its number. An array is numbered after
    /// those that it reads.
    int store(formula::Id value, unsigned shape, bool doubles = false);

    /// The same for an array that nothing else shares, since a stage changes it.
    int store_apart(formula::Id value, unsigned shape) {
        return add_array(value, expression(value, false), shape, false);
    }
    /// The same for a value of a boundary condition against land, which few cells read.
    int store_beside_land(formula::Id value, int axis, int end);

    /// Registers an array of doubles that the core fills itself, and returns its number.
    int keep(unsigned shape);

    /// Returns a rate in which arrays replace all the parts that the kernel need not evaluate.
    formula::Id for_kernel(formula::Id rate);

    /// Registers an expression that is evaluated for each output record.
    int for_output(formula::Id value) { return expression(with_columns(value, Refresh::before_output), false); }
    /// With `fits`, the parts of rates that depend on time alone are registered instead of being printed.
    std::string print(std::span<const formula::Result> results, formula::Context context, bool fits = false);
    /// Registers a source strength that varies from cell to cell, and returns its number in the generated function
    /// `source`.
    int source_formula(formula::Id strength);

    const std::vector<formula::Id>& scalars() const { return scalars_; }
    const std::vector<formula::Id>& parts_in_time() const { return parts_in_time_; }
    const std::vector<Stored>& arrays() const { return arrays_; }
    bool refreshes(Refresh when) const;
    /// Returns some arrays together with all those that they and some expressions read, in ascending order. It passes
    /// over negative numbers.
    std::vector<int> arrays_behind(std::vector<int> expressions, const std::vector<int>& arrays) const;
    /// Returns the arrays that are read, at any remove, by nothing but the rates and some other arrays.
    std::vector<int> arrays_only_for_rates_and(std::vector<int> others) const;
    /// Whether an array that is filled for each step depends on a species.
    bool stores_species() const { return stores_species_; }
    bool reads_field(int field) const { return fields_.contains(field); }
    /// The expressions, by their numbers, for the CPU's interpreter.
    const std::vector<formula::Tape>& tapes() const { return tapes_; }
    /// Returns the code of `Formulas::array`, with which a GPU evaluates the expressions.
    std::string array_functions() const;
    /// Returns the code of the functions `source` and `exact_part_in_time` of the generated model.
    std::string functions() const;

private:
    formula::Id with_arrays(formula::Id value, bool doubles);
    /// Replaces the parts that vary along x and y alone, with arrays.
    formula::Id with_fixed_planes(formula::Id value);
    formula::Id with_columns(formula::Id value, Refresh when);
    int add_array(formula::Id value, int expression, unsigned shape, bool doubles);
    formula::Lookups lookups();
    int part_in_time(formula::Id part);
    std::string switch_case(std::size_t number, formula::Id value, formula::Context context);

    formula::Graph& graph_;
    unsigned land_shape_;
    std::vector<formula::Id> scalars_, parts_in_time_;
    std::vector<Stored> arrays_;
    std::vector<formula::Tape> tapes_;
    std::map<formula::Id, int> slots_, expressions_, sources_, part_numbers_, beside_land_;
    std::map<std::pair<formula::Id, Refresh>, int> columns_;
    std::map<std::tuple<formula::Id, unsigned, bool>, int> stored_;
    std::multimap<int, int> arrays_read_; ///< by expression
    std::set<int> fields_, arrays_in_rates_;
    bool stores_species_ = false;
    std::string array_cases_, occasional_functions_, seldom_functions_, source_cases_, part_cases_;
};

} // namespace sim
