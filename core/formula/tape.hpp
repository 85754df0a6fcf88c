// A formula as a straight list of instructions, which an interpreter applies to many cells at a time.
#pragma once

#include "core/formula/printer.hpp"

namespace sim::formula {

inline bool varies_along_a_row(const Node& node) { return (node.dependence & (1U | on_memory | on_species)) != 0; }

struct Tape {
    /// Values are held in numbered registers, and a register is used again once its value has had its last use.
    struct Instruction {
        Node node;
        Operation::ApplyToAll apply = nullptr; ///< null for a leaf, and for a scalar that the host has worked out
        int slot = -1;                         ///< the place of such a scalar in the clock's row
        bool reads_doubles = false;            ///< for a stored array
        bool is_for_whole_rows = false;        ///< neither it nor anything that uses it varies along a row
        std::array<int, 3> operands{};
        int result = 0;
    };

    Tape(const Graph& graph, Id formula, const Lookups& lookups);

    std::vector<Instruction> instructions; ///< the last one gives the formula's value
    int registers = 0;
    /// If the formula is `if(condition, value, constant)`, as on faces that land may close, this is the number of the
    /// condition's instruction. Where that gives only zeros, the rest need not run.
    std::optional<std::ptrdiff_t> gate;
    double if_closed = 0;
};

} // namespace sim::formula
