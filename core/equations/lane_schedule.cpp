#include "core/equations/lane_schedule.hpp"

#include "core/kernels/gpu/sizes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace sim {
namespace {

using TwoFactors = SumOfProducts::Product;

/// List scheduling: in each round, free lanes take the sums that have the longest chain of work still ahead of them.
class LaneScheduler {
public:
    explicit LaneScheduler(std::vector<SumOfProducts> sums) : sums_(std::move(sums)), chains_(sums_.size()) {
        for (const SumOfProducts& sum : sums_) {
            if (std::ssize(writers_) <= sum.target) writers_.resize(sum.target + 1, -1);
            writers_[sum.target] = static_cast<int>(open_.size());
            open_.push_back(writers_[sum.target]);
        }
        for (auto n = std::ssize(sums_) - 1; n >= 0; --n) {
            const auto precedes = [&](int place, int rounds) {
                if (const int writer = writer_of(place); writer >= 0)
                    chains_[writer] = std::max(chains_[writer], chains_[n] + rounds);
            };
            const auto count = static_cast<int>(sums_[n].products.size());
            for (const auto [a, b] : sums_[n].products)
                for (const int place : {a, b}) precedes(place, 1 + count / 2);
            precedes(sums_[n].scale, 1);
        }
        lanes_.fill({});
    }

    std::vector<LaneOperation> operations() && {
        while (!open_.empty()) {
            fill_lanes();
            take_a_round();
        }
        return std::move(operations_);
    }

private:
    struct Lane {
        int sum = -1;
        std::size_t last_operation = 0;
    };

    int writer_of(int place) const { return place < std::ssize(writers_) ? writers_[place] : -1; }
    int urgency(int sum) const { return chains_[sum] + static_cast<int>(sums_[sum].products.size()); }
    bool is_known(int place, int to_sum) const { return writer_of(place) < 0 || writer_of(place) == to_sum; }

    bool is_ready(int sum, TwoFactors product) const {
        const SumOfProducts& own = sums_[sum];
        return is_known(product.a, sum) && is_known(product.b, sum) &&
               (own.products.size() > 1 || is_known(own.scale, sum));
    }

    std::ptrdiff_t ready_products(int sum) const {
        return std::ranges::count_if(sums_[sum].products, [&](TwoFactors product) { return is_ready(sum, product); });
    }

    /// A lane whose sum must wait puts what it has so far into the target, for any lane to go on with.
    void set_aside(Lane& lane) {
        SumOfProducts& sum = sums_[lane.sum];
        operations_[lane.last_operation].target = LaneOperation::offset(sum.target);
        sum.products.push_back({sum.target, LaneOperation::one});
        is_set_aside_.insert(lane.sum);
        lane.sum = -1;
    }

    void fill_lanes() {
        constexpr int head_start = 4;                    // of a sum that will not have to be set aside
        std::vector<std::tuple<int, int, bool>> waiting; // minus the priority, the sum, and whether it can finish
        for (const int sum : open_) {
            const std::ptrdiff_t ready = ready_products(sum);
            if (ready <= (is_set_aside_.contains(sum) ? 1 : 0) || std::ranges::count(lanes_, sum, &Lane::sum) > 0)
                continue;
            const bool can_finish = ready == std::ssize(sums_[sum].products) && is_known(sums_[sum].scale, sum);
            waiting.emplace_back(-urgency(sum) - (can_finish ? head_start : 0), sum, can_finish);
        }
        std::ranges::sort(waiting);
        if (waiting.size() > 2 * lanes_.size()) waiting.resize(2 * lanes_.size());
        for (const auto& each_waiting : waiting) {
            const int sum = std::get<1>(each_waiting);
            auto* lane = std::ranges::find(lanes_, -1, &Lane::sum);
            if (lane == lanes_.end()) {
                lane = std::ranges::find_if(lanes_, [&](const Lane& each) {
                    return ready_products(each.sum) == 0 &&
                           (std::get<2>(each_waiting) || urgency(each.sum) < urgency(sum));
                });
                if (lane == lanes_.end()) continue;
                set_aside(*lane);
            }
            lane->sum = sum;
        }
    }

    void take_a_round() {
        std::vector<int> finished;
        for (Lane& lane : lanes_) {
            LaneOperation& operation = operations_.emplace_back();
            if (lane.sum < 0 || ready_products(lane.sum) == 0) continue;

            SumOfProducts& sum = sums_[lane.sum];
            // What was set aside comes first, since the lane may have to write that place again.
            const auto best = std::ranges::min_element(sum.products, {}, [&](TwoFactors product) {
                return std::pair(product.a != sum.target, !is_ready(lane.sum, product));
            });
            operation.a = LaneOperation::offset(best->a);
            operation.b = LaneOperation::offset(best->b);
            lane.last_operation = operations_.size() - 1;
            sum.products.erase(best);
            is_set_aside_.erase(lane.sum);
            if (!sum.products.empty()) continue;
            operation.target = LaneOperation::offset(sum.target);
            operation.scale = LaneOperation::offset(sum.scale);
            finished.push_back(std::exchange(lane.sum, -1));
        }
        for (const int sum : finished) {
            writers_[sums_[sum].target] = -1;
            std::erase(open_, sum);
        }
    }

    std::vector<SumOfProducts> sums_; ///< with the products that are left
    std::vector<int> chains_;         ///< by sum: roughly how many rounds must follow it
    std::vector<int> writers_;        ///< by place: the unfinished sum that writes it, or -1
    std::vector<int> open_;
    std::set<int> is_set_aside_;
    std::array<Lane, gpu::warp_size> lanes_;
    std::vector<LaneOperation> operations_;
};

} // namespace

// The parts get the products that are ready first.
std::vector<SumOfProducts> with_short_sums(std::vector<SumOfProducts> sums, int& next_free) {
    constexpr std::ptrdiff_t part = 14, longest = part + part / 2;
    std::map<int, int> depths;
    const auto depth_of = [&](TwoFactors product) { return std::max(depths[product.a], depths[product.b]); };
    std::vector<SumOfProducts> all;
    for (SumOfProducts& sum : sums) {
        std::vector<TwoFactors>& products = sum.products;
        if (products.empty()) products.push_back({LaneOperation::zero, LaneOperation::zero});
        std::ranges::stable_sort(products, {}, depth_of);
        depths[sum.target] = std::max(depth_of(products.back()), depths[sum.scale]) + 1;
        while (std::ssize(products) > longest) {
            all.push_back({next_free++, {products.begin(), products.begin() + part}});
            products.erase(products.begin(), products.begin() + part);
            products.push_back({all.back().target, LaneOperation::one});
        }
        all.push_back(std::move(sum));
    }
    return all;
}

std::vector<LaneOperation> schedule_on_lanes(std::vector<SumOfProducts> sums) {
    std::vector<LaneOperation> operations = LaneScheduler(std::move(sums)).operations();
    constexpr std::size_t unit = std::size_t{2} * gpu::warp_size;
    operations.resize((operations.size() + unit - 1) / unit * unit);
    return operations;
}

} // namespace sim
