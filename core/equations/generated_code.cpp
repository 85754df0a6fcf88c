#include "core/equations/generated_code.hpp"

#include "core/kernels/gpu/sizes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sim {

std::string model_text(const Discretisation& equations, std::string_view kernels_header, bool gpu, bool textured,
                       bool expects_substeps) {
    const Model& model = equations.model;
    const Chemistry& chemistry = equations.chemistry;
    std::vector<unsigned> statistics;
    for (const Species& each : model.species) statistics.push_back(each.statistics);
    std::string fed(model.species.size(), '0');
    for (const Source& source : model.sources) fed[source.species] = '1';
    std::string moves;
    for (const Species& species : model.species) moves += species.mobile ? '1' : '0';
    return fmt::format(R"(#define SIM_AT_RUN_TIME
#include "core/formula/functions.hpp"
#include "{}"
{}#include "reaction_module.hpp"

namespace sim::generated {{
using namespace sim::formula;

struct Model {{
using Real = {};
using Module = ::SimReactionModule;
using Lanes = OneLane;
using Place = Cell;
static constexpr int species = {};
static constexpr bool reacts = {}, has_sources = {}, has_land = {}, textured = {}, one_volume = {}, has_statistics = {};
static constexpr bool expects_substeps = {}, is_light = {}, tallies_held_species = {}, names_sources = {};
SIM_POINT static constexpr unsigned statistics(int s) {{
constexpr unsigned char kinds[] = {{{}}};
return kinds[s];
}}
SIM_POINT static constexpr bool is_fed(int s) {{ return "{}"[s] == '1'; }}
SIM_POINT static constexpr bool moves(int s) {{ return "{}"[s] == '1'; }}
{}{}}};
}}
)",
                       kernels_header, chemistry.includes(), model.doubles ? "double" : "float", model.species.size(),
                       chemistry.reacts(), !model.sources.empty(), model.has_land(), textured,
                       equations.has_one_volume(), !model.output.statistics.empty(), expects_substeps,
                       equations.reacts_lightly(), model.has_a_hold() && chemistry.adaptive(),
                       std::ranges::any_of(model.sources, [](const Source& each) { return each.line >= 0; }),
                       fmt::join(statistics, ", "), fed, moves, equations.coefficients.functions(),
                       chemistry.code(gpu));
}

Code local_code(const Discretisation& equations, bool gpu, bool textured) {
    std::string_view kernels = gpu ? "core/kernels/gpu/model_kernels.cuh" : "core/kernels/cpu/model_kernels.hpp";
    if (gpu && equations.chemistry.for_warps()) kernels = "core/kernels/gpu/warp_kinetics.cuh";
    const bool expects_substeps = gpu && equations.chemistry.adaptive() && !equations.reacts_lightly();
    return {model_text(equations, kernels, gpu, textured, expects_substeps) +
                "SIM_LOCAL_KERNEL(sim::generated::Model)\n",
            equations.model.reaction.module->code,
            {},
            gpu && equations.chemistry.for_warps() ? gpu::registers_of_a_thread(gpu::most_cells_in_warps) : 0};
}

std::string terms_text(const Model& model, bool textured, std::string_view body) {
    return fmt::format("struct Terms {{\nusing Real = {};\nstatic constexpr bool textured = {};\n{}}};\n",
                       model.doubles ? "double" : "float", textured, body);
}

namespace {

Code code_of_terms(const Model& model, bool gpu, bool textured, const std::string& terms, std::string_view kernels) {
    return {.text =
                fmt::format(R"(#define SIM_AT_RUN_TIME
#include "core/formula/functions.hpp"
#include "{}"

namespace sim::generated {{
using namespace sim::formula;

{}}}
{}(sim::generated::Terms)
)",
                            gpu ? "core/kernels/gpu/nonlinear_kernels.cuh" : "core/kernels/cpu/nonlinear_kernels.hpp",
                            terms_text(model, textured, terms), kernels),
            .reaction_module = "",
            .has_many_choices = true};
}

} // namespace

Code stencil_code(const Discretisation& equations, bool gpu, bool textured) {
    return code_of_terms(equations.model, gpu, textured, equations.stencils.code(), "SIM_NONLINEAR_KERNELS");
}

Code sorption_code(const Discretisation& equations, bool gpu) {
    return code_of_terms(equations.model, gpu, false, equations.isotherms.code(), "SIM_SORPTION_KERNELS");
}

Code fill_code(const Discretisation& equations) {
    return {fmt::format(R"(#define SIM_AT_RUN_TIME
#include "core/formula/functions.hpp"
#include "core/kernels/gpu/fill.cuh"

namespace sim::generated {{
using namespace sim::formula;
using Real = {};

{}}}
SIM_FILL_KERNEL(sim::generated::Formulas)
)",
                        equations.model.doubles ? "double" : "float", equations.coefficients.array_functions()),
            ""};
}

} // namespace sim
