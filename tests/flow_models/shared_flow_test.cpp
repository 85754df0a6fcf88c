#include "core/flow_models/shared_flow.hpp"

#include <gtest/gtest.h>

namespace sim::test {
namespace {

using enum FlowModel::Quantity;

/// Gives values that name their quantity, record and column, and counts its readings.
class CountingFlow : public FlowModel {
public:
    explicit CountingFlow(int& readings) : readings_(readings) {}

    Block read(Quantity quantity, std::size_t record, const Box& box) override {
        ++readings_;
        return Block::of(
            box, [&](Cell at) { return 1e4 * static_cast<int>(quantity) + 1e3 * static_cast<double>(record) + at.x; });
    }
    Block mask(const Box& box) override { return read(interfaces, 0, box); }
    Variable variable(const std::string& /*called*/) override { return {}; }

private:
    int& readings_;
};

TEST(SharedFlows, ReadARecordOnceAndKeepTheLastUsedThatFit) {
    int readings = 0;
    SharedFlow flow(std::make_shared<ModelFiles>(std::vector<std::filesystem::path>(), ModelFiles::Keys{}),
                    std::make_unique<CountingFlow>(readings));
    const Box row{{0, 0, 0}, {1000, 1, 1}};
    flow.most_bytes = 3 * 9000;
    for (const std::size_t record : {0, 1, 2, 0, 1, 2, 0, 3, 0})
        EXPECT_EQ(flow.read(transport_x, record, row).values[7], 1e4 + 1e3 * static_cast<double>(record) + 7);
    EXPECT_EQ(readings, 4);
    flow.read(transport_x, 1, row);
    EXPECT_EQ(readings, 5);
    EXPECT_EQ(flow.read(transport_y, 1, row).values[7], 21007);
    EXPECT_EQ(flow.read(transport_y, 1, row.moved(0, 1)).values[7], 21008);
}

} // namespace
} // namespace sim::test
