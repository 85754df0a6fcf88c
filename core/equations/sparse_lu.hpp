// Symbolic LU factorisation of a sparse matrix. It produces the lists of operations that core/scheme/sparse_solve.hpp
// runs.
#pragma once

#include "core/scheme/pass.hpp"

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace sim {

struct SparseLu {
    /// The limit on the entries, including fill-in. A GPU has no memory for more in each thread.
    static constexpr std::size_t most_entries = 50'000;

    std::vector<std::map<int, int>> entries; ///< [row][column] gives a value's index; the diagonal of row n is at n
    std::vector<int> order, turns; ///< the rows in the order of their elimination, and the place of each in that order
    int count = 0;
    int first_fill = 0; ///< the entries from this one on are zero until the elimination fills them
    /// Each operation (target, left, right) does target -= left × right. If `left` is `target`, it does target *= right
    /// instead, and if all three are the same, it inverts the target.
    std::vector<MatrixOperation> elimination;
    /// The forward and back substitution, as operations (row, column, entry). Each entry occurs once.
    std::vector<MatrixOperation> substitution;
};

/// `pattern` lists the nonzero columns of each row. Pivots are taken from the diagonal in Markowitz order. Returns
/// nothing if the factors would exceed `most_entries`.
std::optional<SparseLu> lay_out_lu(const std::vector<std::set<int>>& pattern);

} // namespace sim
