// Under `texture`, the core owns the CUDA arrays and each module's kernel gets their handles.
#include "core/config/read_config.hpp"
#include "core/device/gpu/device.hpp"
#include "core/stepping/engine.hpp"
#include "tests/support/run.hpp"

#include <cuda_runtime_api.h>

#include <set>

namespace sim::test {
namespace {

/// A GPU that shows each launch to a watcher first.
class WatchedGpu : public gpu::Gpu {
public:
    std::function<void(const Kernel&, const void*)> watch;
    const void* reaction_kernel = nullptr;

    void launch(const Kernel& kernel, const void* arguments, const Box& box) override {
        if (watch) watch(kernel, arguments);
        Gpu::launch(kernel, arguments, box);
    }

    std::shared_ptr<Program> compile(const Code& code) override {
        std::shared_ptr<Program> program = Gpu::compile(code);
        if (code.text.find("SIM_LOCAL_KERNEL") != std::string::npos) reaction_kernel = program->kernel("sim_react").gpu;
        return program;
    }
};

void expect_the_cores_textures(const Workspace& workspace, const Store& from, const Store& to) {
    EXPECT_EQ(from.handles.texture, workspace.state.present(0).handles.texture);
    EXPECT_EQ(to.handles.surface, workspace.state.other(0).handles.surface);
    EXPECT_EQ(from.array.origin, nullptr) << "the kernel has no other way to the state";

    cudaResourceDesc read{}, written{};
    ASSERT_EQ(cudaGetTextureObjectResourceDesc(&read, from.handles.texture), cudaSuccess);
    ASSERT_EQ(cudaGetSurfaceObjectResourceDesc(&written, to.handles.surface), cudaSuccess);
    EXPECT_EQ(read.resType, cudaResourceTypeArray);
    EXPECT_NE(read.res.array.array, written.res.array.array);
}

TEST(Textures, EachModuleGetsTheCoresHandles) {
    SIM_NEEDS_GPU();
    const std::filesystem::path config = write_config(R"toml(
        [grid]
        x = { range = [0, 1], cells = 30 }
        y = { range = [0, 1], cells = 20 }
        [time]
        duration = 1
        [boundary]
        all = "periodic"
        [advection]
        velocity = [1, 0.5]
        [species.c]
        initial = "2 * x"
        diffusivity = 0.01
        rate = "-c"
    )toml");
    auto device = std::make_unique<WatchedGpu>();
    WatchedGpu& gpu = *device;
    Engine engine(read_config(options_for(config, {"run.strategy=texture", "run.launch=sync"})), {}, std::move(device));
    const std::map<const void*, std::string> kernels{{engine.model().advection.module->kernels[1][1].gpu, "advection"},
                                                     {engine.model().diffusion.module->kernels[1][1].gpu, "diffusion"},
                                                     {gpu.reaction_kernel, "reaction"}};
    std::set<std::string> seen;
    gpu.watch = [&](const Kernel& kernel, const void* arguments) {
        if (!kernels.contains(kernel.gpu)) return;
        seen.insert(kernels.at(kernel.gpu));
        if (kernel.gpu == gpu.reaction_kernel) {
            const Pass& pass = *static_cast<const Pass*>(arguments);
            expect_the_cores_textures(engine.workspace(), gpu.download<Store>(pass.from, 1)[0],
                                      gpu.download<Store>(pass.to, 1)[0]);
        } else {
            const StagePass& stage = *static_cast<const StagePass*>(arguments);
            expect_the_cores_textures(engine.workspace(), stage.from, stage.to);
        }
    };
    engine.integrator().advance_to(1, [](double) { return true; });
    EXPECT_THAT(seen, ::testing::ElementsAre("advection", "diffusion", "reaction"));
    EXPECT_NEAR(engine.integrator().checked_totals(0).mass() / 600, std::exp(-1), 1e-6);
}

TEST(Textures, AGridBeyondTheirSizeIsRefused) {
    SIM_NEEDS_GPU();
    EXPECT_THAT(refusal("grid.x = { range = [0, 1], cells = 1000000 }\ntime.duration = 1\nspecies.c = {}",
                        {"run.device=gpu", "run.strategy=texture"}),
                HasSubstr("cannot hold this grid"));
}

} // namespace
} // namespace sim::test
