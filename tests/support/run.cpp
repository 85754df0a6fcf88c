#include "tests/support/run.hpp"

#include "core/base/files.hpp"
#include "core/device/device.hpp"
#include "core/io/netcdf.hpp"
#include "tests/support/threads_as_ranks.hpp"

#include <netcdf.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <ranges>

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
                              budget.reaction, budget.divergence, budget.upwelling, budget.sinking})
        largest = std::max(largest, std::abs(term));
    if (std::abs(budget.residual()) > tolerance * largest) // a species may have come and gone
        largest = most(result.read("budget/" + budget.species + "/mass"));
    if (std::abs(budget.residual()) > tolerance * largest && least(result.field(budget.species)) < 0) {
        const Values volumes = result.read("cell_volume"); // its negative values may cancel the others
        largest = -least(result.field(budget.species)) * most(volumes) * static_cast<double>(volumes.size());
    }
    EXPECT_LE(std::abs(budget.residual()), tolerance * largest) << "the budget of " << budget.species;
    EXPECT_GE(budget.inflow, 0);
    EXPECT_GE(budget.outflow, 0);
}

/// Reads every variable that holds numbers, by its path. Opening a file takes far longer than reading one of these.
std::map<std::string, Values> variables_of(const fs::path& result) {
    const netcdf::File file = netcdf::File::open(result);
    std::map<std::string, Values> variables;
    for (std::vector<std::pair<int, std::string>> groups{{file.id(), ""}}; !groups.empty();) {
        const auto [group, prefix] = groups.back();
        groups.pop_back();
        for (const netcdf::Variable& variable : netcdf::Variable::all(group))
            if (variable.type() != NC_CHAR && variable.type() != NC_STRING)
                variables[prefix + variable.name()] = variable.read_all();
        for (const auto& [name, inner] : netcdf::groups_in(group)) groups.emplace_back(inner, prefix + name + "/");
    }
    return variables;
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
    std::ranges::transform(settings, std::back_inserter(options.settings), Setting::parse);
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

Result run_on_ranks(int count, const fs::path& config, Settings settings, Backend backend, bool resume) {
    settings.insert(settings.end(),
                    {fmt::format("run.device={}", backend.device), fmt::format("run.strategy={}", backend.strategy)});
    const Options shared = options_for(config, settings);
    Result result;
    const auto run = [&](Ranks* ranks) {
        Options options = shared;
        options.resume = resume;
        options.ranks = ranks;
        Simulation simulation(options);
        Result own{.overview = simulation.overview(), .warnings = simulation.overview().warnings};
        own.summary = simulation.run({.warn = [&](const std::string& warning) { own.warnings.push_back(warning); }});
        if (ranks == nullptr || ranks->number == 0) result = own;
    };
    if (count == 1)
        run(nullptr);
    else
        on_ranks(count, [&](Ranks& ranks) { run(&ranks); });
    EXPECT_EQ(result.overview.device, backend.device);
    EXPECT_TRUE(result.overview.strategy == backend.strategy || std::string_view(backend.strategy) == "auto");
    for (const Budget& budget : result.summary.budget) expect_closed(result, budget);
    return result;
}

Result run_with_stops(const fs::path& config, Settings settings, Backend backend) {
    settings.insert(settings.end(),
                    {fmt::format("run.device={}", backend.device), fmt::format("run.strategy={}", backend.strategy)});
    Options options = options_for(config, settings);
    options.resume = true;
    Result result;
    int stops = -1;
    for (; !result.summary.finished; ++stops) {
        Simulation simulation(options);
        int asks = 2 + stops;
        result.overview = simulation.overview();
        result.summary = simulation.run({.progress = [&](double) { return asks-- > 0; }});
    }
    EXPECT_GE(stops, 2);
    return result;
}

Result run_file(const fs::path& config, Settings settings, Backend backend) {
    Result result = run_on_ranks(1, config, settings, backend);
    const char* count = std::getenv("SIM_TEST_RANKS"); // NOLINT(concurrency-mt-unsafe): no thread sets it
    if (count == nullptr) return result;
    std::erase_if(settings, [](const std::string& setting) { return setting.starts_with("output.file="); });
    try {
        EXPECT_EQ(difference_between(result, run_on_ranks(std::stoi(count), config, settings, backend)), "");
    } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(" rank"));
    }
    return result;
}

std::string difference_between(const Result& a, const Result& b) {
    const double round_off = a.overview.precision == "double" ? 1e-12 : 1e-5;
    const auto of_a = variables_of(a.overview.output), of_b = variables_of(b.overview.output);
    if (!std::ranges::equal(std::views::keys(of_a), std::views::keys(of_b))) return "they have other variables";
    const auto size_of_budget = [&](const std::string& group) {
        double size = 0;
        for (const auto& [path, values] : of_a)
            if (path.starts_with(group)) size = std::max({size, most(values), -least(values)});
        return size;
    };
    for (const auto& [path, left] : of_a) {
        const Values& right = of_b.at(path);
        if (left.size() != right.size()) return path + " has another size";
        const bool is_a_sum = path.starts_with("budget/") || path.starts_with("regions/");
        const double allowed = is_a_sum ? round_off * size_of_budget(path.substr(0, path.rfind('/') + 1)) : 0;
        for (std::size_t n = 0; n < left.size(); ++n)
            if (std::isnan(left[n]) != std::isnan(right[n]) || std::abs(left[n] - right[n]) > allowed)
                return fmt::format("{}[{}] is {} and {}", path, n, left[n], right[n]);
    }
    return {};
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

double mean_over(const Result& result, const Values& field, const std::function<double(double, double)>& function) {
    const Values values = on_grid(result, function);
    double sum = 0, weights = 0;
    for (std::size_t n = 0; n < field.size(); ++n) {
        if (std::isnan(field[n])) continue;
        sum += field[n] * values[n];
        weights += field[n];
    }
    return sum / weights;
}

} // namespace sim::test
