// Sorts a run's formulas by what they depend on. What is the same in every cell becomes a slot of the clock's row,
// which the host works out once a step. What varies in space becomes an array, filled as seldom as it changes. Only the
// rest stays in the kernels.
#pragma once

#include "core/formula/printer.hpp"

#include <set>

namespace sim {

class Recipes {
public:
    enum class Refresh : unsigned char { once, with_records, each_step };

    struct Stored {
        int recipe;
        unsigned shape; ///< the axes along which the array has values
        bool doubles;   ///< whatever the run's precision
        Refresh refresh;
    };

    explicit Recipes(formula::Graph& graph) : graph_(graph) {}

    int slot(formula::Id scalar);
    /// A formula that `Fill` can evaluate. Where it is `repeated`, its parts that vary in space alone are stored.
    int recipe(formula::Id value, bool repeated);
    /// An array that is kept up to date. Arrays come after those that they read.
    int store(formula::Id value, unsigned shape, bool doubles = false);

    void set_rates(std::vector<formula::Id> rates);
    /// Takes the strength of each source, in order.
    void set_sources(const std::vector<formula::Id>& strengths);

    const std::vector<formula::Id>& scalars() const { return scalars_; }
    const std::vector<Stored>& arrays() const { return arrays_; }
    bool reads_field(int field) const { return fields_.contains(field); }
    /// The functions `array`, `rates` and `source` of the generated model.
    std::string functions() const;
    /// About how many operations the rates take.
    int rates_length() const { return rates_length_; }

private:
    formula::Id with_arrays(formula::Id value, bool doubles);
    formula::Printed print(std::span<const formula::Id> roots, formula::Context context);

    formula::Graph& graph_;
    std::vector<formula::Id> scalars_;
    std::vector<Stored> arrays_;
    std::map<formula::Id, int> slots_, recipes_;
    std::map<std::tuple<formula::Id, unsigned, bool>, int> stored_;
    std::set<int> fields_;
    std::string array_cases_, rates_body_, source_cases_;
    int rates_length_ = 0;
};

} // namespace sim
