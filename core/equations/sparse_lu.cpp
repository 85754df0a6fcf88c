#include "core/equations/sparse_lu.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace sim {
namespace {

/// A pivot, with the nonzero columns of its row and rows of its column that remain after the earlier pivots.
struct Pivot {
    int index;
    std::set<int> columns, rows;
};

std::optional<std::vector<Pivot>> choose_pivots(std::vector<std::set<int>> columns) {
    const auto size = static_cast<int>(columns.size());
    std::vector<std::set<int>> rows(columns.size());
    std::size_t entries = columns.size();
    for (int row = 0; row < size; ++row) {
        columns[row].erase(row);
        for (const int column : columns[row]) rows[column].insert(row);
        entries += columns[row].size();
    }
    std::vector<int> left(columns.size());
    std::iota(left.begin(), left.end(), 0);
    std::vector<Pivot> pivots;
    while (!left.empty() && entries <= SparseLu::most_entries) {
        const auto least =
            std::ranges::min_element(left, {}, [&](int n) { return columns[n].size() * rows[n].size(); });
        const Pivot& pivot = pivots.emplace_back(Pivot{*least, columns[*least], rows[*least]});
        left.erase(least);
        for (const int column : pivot.columns) rows[column].erase(pivot.index);
        for (const int row : pivot.rows) {
            columns[row].erase(pivot.index);
            for (const int column : pivot.columns)
                if (column != row && columns[row].insert(column).second) {
                    rows[column].insert(row);
                    ++entries;
                }
        }
    }
    return entries <= SparseLu::most_entries ? std::optional(pivots) : std::nullopt;
}

MatrixOperation operation(int a, int b, int c) {
    return {static_cast<unsigned short>(a), static_cast<unsigned short>(b), static_cast<unsigned short>(c)};
}

} // namespace

std::optional<SparseLu> lay_out_lu(const std::vector<std::set<int>>& pattern) {
    const std::optional<std::vector<Pivot>> pivots = choose_pivots(pattern);
    if (!pivots) return std::nullopt;
    SparseLu lu;
    lu.entries.resize(pivots->size());
    const auto entry = [&](int row, int column) {
        const auto [place, is_new] = lu.entries[row].try_emplace(column, lu.count);
        lu.count += is_new ? 1 : 0;
        return place->second;
    };
    lu.turns.resize(pivots->size());
    for (int n = 0; n < std::ssize(*pivots); ++n) {
        entry(n, n);
        lu.turns[lu.order.emplace_back((*pivots)[n].index)] = n;
    }
    for (int row = 0; row < std::ssize(pattern); ++row)
        for (const int column : pattern[row]) entry(row, column);
    lu.first_fill = lu.count;

    // One row is completed at a time, so that it can stay in registers.
    for (const Pivot& own : *pivots) {
        const int row = own.index;
        for (const auto& [pivot, columns, rows] : *pivots) {
            if (!rows.contains(row)) continue;
            const int factor = entry(row, pivot);
            lu.elimination.push_back(operation(factor, factor, pivot));
            for (const int column : columns) {
                const int target = entry(row, column);
                lu.elimination.push_back(operation(target, factor, entry(pivot, column)));
            }
            lu.substitution.push_back(operation(row, pivot, factor));
        }
        lu.elimination.push_back(operation(row, row, row));
    }
    for (const Pivot& pivot : std::vector(pivots->rbegin(), pivots->rend())) {
        for (const int column : pivot.columns)
            lu.substitution.push_back(operation(pivot.index, column, entry(pivot.index, column)));
        lu.substitution.push_back(operation(pivot.index, pivot.index, pivot.index));
    }
    return lu;
}

} // namespace sim
