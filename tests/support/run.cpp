#include "tests/support/run.hpp"

#include "core/io/netcdf.hpp"
#include "core/runtime/code_cache.hpp"

#include <netcdf.h>

#include <algorithm>
#include <cstdlib>

namespace sim::test {

namespace fs = std::filesystem;

namespace {

struct Folder {
    fs::path path;

    Folder() {
        std::string pattern = (fs::temp_directory_path() / "sim-test-XXXXXX").string();
        if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
        path = pattern;
    }
    ~Folder() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
};

fs::path new_name(std::string_view extension) {
    static int count = 0;
    return scratch() / fmt::format("run{}{}", ++count, extension);
}

void expect_closed(const Result& result, const Budget& budget) {
    const double tolerance = result.overview.precision == "double" ? 1e-11 : 1e-4;
    double largest = 0;
    for (const double term : {budget.initial, budget.mass, budget.inflow, budget.outflow, budget.sources,
                              budget.reaction, budget.divergence})
        largest = std::max(largest, std::abs(term));
    if (std::abs(budget.residual()) > tolerance * largest) // a species may have come and gone
        largest = most(result.read("budget/" + budget.species + "/mass"));
    EXPECT_LE(std::abs(budget.residual()), tolerance * largest) << "the budget of " << budget.species;
    EXPECT_GE(budget.inflow, 0);
    EXPECT_GE(budget.outflow, 0);
}

Values differences(const Values& a, const Values& b) {
    if (a.size() != b.size() || a.empty())
        throw std::logic_error(fmt::format("cannot compare {} values with {}", a.size(), b.size()));
    Values result;
    for (std::size_t n = 0; n < a.size(); ++n)
        if (!std::isnan(a[n]) || !std::isnan(b[n]))
            result.push_back(std::isnan(a[n] - b[n]) ? HUGE_VAL : std::abs(a[n] - b[n]));
    return result;
}

} // namespace

const fs::path& scratch() {
    static const Folder folder;
    return folder.path;
}

fs::path write_config(std::string_view text) {
    fs::path path = new_name(".toml");
    write_file(path, text);
    return path;
}

Options options_for(const fs::path& config, const Settings& settings) {
    Options options{config};
    for (const std::string& setting : settings)
        options.settings.push_back({setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1)});
    if (std::ranges::count(options.settings, "output.file", &Setting::key) == 0)
        options.settings.push_back({"output.file", new_name(".h5").string(), true});
    return options;
}

Values Result::read(const std::string& path) const {
    const netcdf::File file = netcdf::File::open(overview.output);
    const std::size_t slash = path.rfind('/');
    int group = file.id();
    if (slash != std::string::npos)
        netcdf::check(nc_inq_grp_full_ncid(file.id(), ("/" + path.substr(0, slash)).c_str(), &group));
    const std::optional<netcdf::Variable> variable = netcdf::Variable::find(group, path.substr(slash + 1));
    if (!variable) throw std::logic_error("the output lacks " + path);
    return variable->read_all();
}

Values Result::field(const std::string& species, int record) const {
    const Values all = read(species);
    const auto first = record < 0 ? all.end() - overview.cells : all.begin() + record * overview.cells;
    return {first, first + overview.cells};
}

Result run_file(const fs::path& config, Settings settings, Backend backend) {
    settings.insert(settings.end(),
                    {fmt::format("run.device={}", backend.device), fmt::format("run.strategy={}", backend.strategy)});
    Simulation simulation(options_for(config, settings));
    Result result{.overview = simulation.overview(), .warnings = simulation.overview().warnings};
    result.summary = simulation.run({.warn = [&](const std::string& warning) { result.warnings.push_back(warning); }});
    EXPECT_EQ(result.overview.device, backend.device);
    EXPECT_TRUE(result.overview.strategy == backend.strategy || std::string_view(backend.strategy) == "auto");
    for (const Budget& budget : result.summary.budget) expect_closed(result, budget);
    return result;
}

std::string refusal(std::string_view config, const Settings& settings) {
    Options options = options_for(write_config(config), settings);
    options.settings.insert(options.settings.begin(), {"run.device", "cpu"});
    try {
        const Simulation simulation(options);
    } catch (const InputError& error) {
        return error.what();
    }
    return {};
}

const std::string& why_no_gpu() {
    static const std::string reason = [] {
        std::string why_not;
        open_gpu(why_not);
        return why_not;
    }();
    return reason;
}

void OnEveryBackend::SetUp() {
    if (std::string_view(GetParam().device) == "cpu") return;
    SIM_NEEDS_GPU();
}

std::string OnEveryBackend::failure(std::string_view config, const Settings& settings) {
    try {
        run(config, settings);
    } catch (const RunError& error) {
        return error.what();
    }
    return {};
}

std::vector<Backend> every_backend() {
    std::vector<Backend> all{cpu, cpu_fused};
    all.insert(all.end(), std::begin(gpu_backends), std::end(gpu_backends));
    return all;
}

std::string backend_name(const ::testing::TestParamInfo<Backend>& info) {
    return fmt::format("{}_{}", info.param.device, info.param.strategy);
}

double mean_difference(const Values& a, const Values& b) {
    const Values all = differences(a, b);
    double sum = 0;
    for (const double difference : all) sum += difference;
    return sum / static_cast<double>(all.size());
}

double largest_difference(const Values& a, const Values& b) { return most(differences(a, b)); }

double most(const Values& values) {
    double result = std::nan("");
    for (const double value : values) result = std::fmax(result, value);
    return result;
}

double least(const Values& values) {
    double result = std::nan("");
    for (const double value : values) result = std::fmin(result, value);
    return result;
}

Values on_grid(const Result& result, const std::function<double(double, double)>& function) {
    const bool spherical = result.overview.grid.starts_with("lon");
    const Values xs = result.read(spherical ? "lon" : "x");
    const Values ys = std::ssize(xs) == result.overview.cells ? Values{0} : result.read(spherical ? "lat" : "y");
    Values values;
    for (const double y : ys)
        for (const double x : xs) values.push_back(function(x, y));
    return values;
}

} // namespace sim::test
