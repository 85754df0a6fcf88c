#include "core/equations/memory_banks.hpp"

#include "core/kernels/gpu/sizes.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

namespace sim {
namespace {

constexpr int banks = gpu::warp_size / 2;
constexpr std::array operands{&LaneOperation::a, &LaneOperation::b, &LaneOperation::target, &LaneOperation::scale};

/// One load or store by half a warp.
struct Access {
    int weight;
    std::array<int, banks> in_bank{}; ///< how many of its places lie in each
};

} // namespace

// Each place in turn moves to the bank where it meets the fewest others.
std::vector<int> spread_over_banks(std::span<LaneOperation> operations, std::span<const int> weights, int first_movable,
                                   int places) {
    std::vector<int> bank_of(static_cast<std::size_t>(places));
    for (int place = 0; place < places; ++place) bank_of[place] = place % banks;
    std::vector<Access> accesses;
    std::vector<std::vector<std::size_t>> accesses_of(bank_of.size());
    for (std::size_t first = 0; first < operations.size(); first += banks)
        for (const auto operand : operands) {
            std::set<int> touched;
            for (const LaneOperation& operation : operations.subspan(first, banks))
                touched.insert(static_cast<int>(operation.*operand / sizeof(double)));
            if (operand == &LaneOperation::target) touched.erase(LaneOperation::zero);
            Access& access = accesses.emplace_back(Access{weights[first / gpu::warp_size]});
            for (const int place : touched) {
                ++access.in_bank[bank_of[place]];
                accesses_of[place].push_back(accesses.size() - 1);
            }
        }

    std::array<int, banks> filled{};
    for (const int bank : bank_of) ++filled[bank];
    const int capacity = places / banks + 3;
    for (int sweep = 0; sweep < 6; ++sweep)
        for (int place = first_movable; place < places; ++place) {
            const auto count = [&](int change) {
                filled[bank_of[place]] += change;
                for (const std::size_t n : accesses_of[place]) accesses[n].in_bank[bank_of[place]] += change;
            };
            count(-1);
            std::array<std::pair<long long, int>, banks> costs{};
            for (int bank = 0; bank < banks; ++bank) {
                costs[bank] = {filled[bank] < capacity ? 0 : 1LL << 60U, filled[bank]};
                for (const std::size_t n : accesses_of[place])
                    costs[bank].first +=
                        1LL * accesses[n].weight * accesses[n].in_bank[bank] * accesses[n].in_bank[bank];
            }
            bank_of[place] = static_cast<int>(std::ranges::min_element(costs) - costs.begin());
            count(1);
        }

    std::vector<int> moved;
    filled.fill(0);
    for (const int bank : bank_of) moved.push_back(bank + banks * filled[bank]++);
    for (LaneOperation& operation : operations)
        for (const auto operand : operands)
            operation.*operand = LaneOperation::offset(moved[operation.*operand / sizeof(double)]);
    return moved;
}

} // namespace sim
