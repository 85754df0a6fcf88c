// Parses the command line and hands over to a subcommand.
#include "commands.hpp"
#include "shell_help.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sim/catalogue.hpp>
#include <sim/error.hpp>

#include <csignal>

namespace {

using namespace sim::app;

/// A flag that stands for one key of the config.
struct Shortcut {
    const char *flag, *key, *values;
};

constexpr Shortcut shortcuts[] = {
    {"--output", "output.file", "FILE"},
    {"--device", "run.device", "auto|gpu|cpu"},
    {"--precision", "run.precision", "double|single"},
    {"--strategy", "run.strategy", "auto|texture|global|shared|fused"},
    {"--launch", "run.launch", "auto|sync|async|graph"},
    {"--advection", "advection.module", "MODULE"},
    {"--diffusion", "diffusion.module", "MODULE"},
    {"--reaction", "reaction.module", "MODULE"},
};

void add_config_options(CLI::App& app, Arguments& arguments) {
    std::vector<sim::Setting>& settings = arguments.options.settings;
    app.add_option_function<std::string>(
           "--config", [&](const std::string& path) { arguments.options.config = path; }, "The run, in TOML")
        ->type_name("FILE");
    const auto add_settings = [&](const std::vector<std::string>& assignments) {
        std::ranges::transform(assignments, std::back_inserter(settings), sim::Setting::parse);
    };
    app.add_option_function<std::vector<std::string>>("--set", add_settings, "Replace or add a value of the config")
        ->type_name("TABLE.KEY=VALUE")
        ->allow_extra_args(false);
    app.add_option("--plugin", arguments.options.plugins, "Load a library of modules, beside those of run.plugins")
        ->type_name("FILE")
        ->allow_extra_args(false);
    app.add_option("--observations", arguments.measurements, "Compare the run with the measurements of a CSV file")
        ->type_name("FILE");
    for (const Shortcut& shortcut : shortcuts)
        app.add_option_function<std::string>(
               shortcut.flag, [&](const std::string& value) { settings.push_back({shortcut.key, value, true}); },
               fmt::format("Set {}", shortcut.key))
            ->type_name(shortcut.values)
            ->take_last();
}

int dispatch(int count, char** words, Job* job) {
    CLI::App app("Simulates how things spread and react in water, air and ground.", "sim");
    app.footer(
        "Exit status: 0 done; 2 bad input, nothing written; 1 failure during the run; 128 + signal after an interrupt.");
    app.set_version_flag("--version", "sim " + sim::version());
    app.require_subcommand(0, 1);
    Arguments arguments{.options = {.ranks = job}, .job = job};
    add_config_options(app, arguments);
    app.add_flag("--overwrite", arguments.overwrite, "Replace an existing output file");
    app.add_flag("--resume", arguments.options.resume, "Go on from the last checkpoint, or extend a finished run");
    app.add_option_function<std::string>(
           "--summary", [&](const std::string& path) { arguments.summary = path; },
           "Write the rate and the budget as JSON")
        ->type_name("FILE");
    app.add_flag("--view", arguments.view, "Watch and steer the run in a window");
    app.add_option("--frames", arguments.frames, "Draw each record as a PNG, with no display")->type_name("FOLDER");
    app.add_flag("--quiet", arguments.quiet, "Print only warnings and errors");
    CLI::App* checking =
        app.add_subcommand("check", "Validate a config, and print its grid, step, memory and output size");
    checking->fallthrough()->footer("It takes --config, --set and the other options of a run.");
    CLI::App* comparing = app.add_subcommand("compare", "Time a config under each strategy, or with what --vary names");
    CLI::App* converging = app.add_subcommand("converge", "Estimate the error of the grid, from runs on three grids");
    converging->add_option("--tolerance", arguments.tolerance, "The error to find a cell size for; default 0.05")
        ->transform([](const std::string& text) {
            return text.ends_with('%') ? text.substr(0, text.find_first_of(" %")) + "e-2" : text;
        })
        ->type_name("SHARE");
    for (CLI::App* command : {comparing, converging}) {
        command->fallthrough()->footer(
            "It takes --config, --set and the other options of a run, and writes no result.");
        command->add_flag("--json", arguments.json, "Print JSON in place of the table");
    }
    CLI::App* fitting = app.add_subcommand("fit", "Estimate parameters from observations, by weighted least squares");
    fitting->fallthrough()->footer("It takes --config, --observations, --set and the other options of a run.");
    fitting->add_option("--parameter", arguments.fitted, "A parameter or a key to estimate, and perhaps its bounds")
        ->type_name("NAME[=LOW..HIGH]")
        ->allow_extra_args(false)
        ->required();
    fitting->add_option("--output", arguments.output, "Write the fitted config to a .toml, or else its result")
        ->type_name("FILE");
    fitting->add_flag("--json", arguments.json, "Print JSON in place of the tables");
    CLI::App* tracing =
        app.add_subcommand("footprint", "Run backward, to map what a release in each cell adds to a probe");
    tracing->add_option("--probe", arguments.receptors, "One of [[probes]]; several share a run; default all")
        ->type_name("NAME")
        ->allow_extra_args(false);
    tracing->add_option("--species", arguments.species, "One that the probe measures; default the mobile ones")
        ->type_name("NAME")
        ->allow_extra_args(false);
    CLI::App* locating =
        app.add_subcommand("locate", "Find the place, the start and the size of a source from observations");
    locating->add_option("--species", arguments.species, "The one that was released")->type_name("NAME")->expected(1);
    locating->add_option("--release", arguments.release, "Its kind; default the more probable")
        ->type_name("KIND")
        ->check(CLI::IsMember({"steady", "sudden"}));
    locating->add_flag("--keep-sources", arguments.keeps_sources, "Count the config's sources as known ones");
    for (CLI::App* command : {tracing, locating}) {
        command->fallthrough()->footer("It takes --config, --set, --overwrite and the other options of a run.");
        command->add_option("--output", arguments.output, "The file of the maps")->type_name("FILE");
        command->add_flag("--json", arguments.json, "Print JSON in place of the table");
    }
    CLI::App* sweeping =
        app.add_subcommand("sweep", "Run many scenarios into one file, with maps of the mean and the risk");
    sweeping->fallthrough()->footer("It takes --config, --set, --resume and the other options of a run.");
    for (CLI::App* command : {comparing, sweeping})
        command->add_option("--vary", arguments.variations, "Give a key each of these values; several multiply")
            ->type_name("TABLE.KEY=A,B")
            ->allow_extra_args(false);
    sweeping->add_option("--scenarios", arguments.file, "A CSV table with keys in its header and a member in each row")
        ->type_name("FILE");
    sweeping->add_option("--at-once", arguments.at_once, "How many members share the device; default what suits it")
        ->check(CLI::Range(1, 256));
    CLI::App* inspecting =
        app.add_subcommand("inspect", "Show the flow model and the variables of a file, as a config would have them");
    inspecting->add_option("FILE", arguments.file)->required();
    CLI::App* starting = app.add_subcommand("init", "Print a commented config to start from");
    starting->add_option("FROM", arguments.file,
                         "A NetCDF file, the file or folder of a flow model, or the name of an example");
    CLI::App* exporting = app.add_subcommand("export", "Print the series of a result as CSV, or write a map for a GIS");
    exporting->add_option("FILE", arguments.file, "The result")->required();
    exporting->add_flag("--probes", arguments.probes, "A column for each probe and species");
    exporting->add_flag("--budget", arguments.budget, "A column for each species and term");
    exporting->add_flag("--regions", arguments.regions, "A column for each region, species and measure");
    exporting->add_flag("--observations", arguments.observations,
                        "A row for each measured value, with the modelled one");
    CLI::Option* map =
        exporting->add_option("--map", arguments.map, "A field or a statistic, into a .tif, .geojson or .gpkg")
            ->type_name("NAME");
    exporting
        ->add_option("--levels", arguments.levels, "For polygons: the levels, as in 0.1,1,10; default the thresholds")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs(map);
    exporting
        ->add_option("--time", arguments.at, "For a map: the nearest record to this date or time; default the last")
        ->type_name("MOMENT")
        ->needs(map);
    exporting->fallthrough();
    for (CLI::App* command : {starting, exporting}) {
        command->add_option("--output", arguments.output, "Write it to a file")->type_name("FILE");
        command->add_flag("--overwrite", arguments.overwrite, "Replace that file");
    }
    CLI::App* viewing = app.add_subcommand("view", "Replay a result in a window");
    CLI::App* rendering = app.add_subcommand("render", "Draw a result as a picture or a video, with no display");
    for (CLI::App* command : {viewing, rendering}) {
        command->add_option("FILE", arguments.file, "The result")->required();
        command->fallthrough()->footer(
            "Its look is [graphics] of the result's config, or of --config; --set changes it.");
    }
    rendering->footer(rendering->get_footer() + " --overwrite replaces the output.");
    rendering->add_option("--output", arguments.output, "A .png; a .mp4, .webm or .gif; or a folder for frames")
        ->required()
        ->type_name("FILE");
    rendering->add_option("--at", arguments.at, "For a .png: the nearest record to this date or time; default the last")
        ->type_name("MOMENT");
    rendering->add_option("--fps", arguments.frames_per_second, "Records in a second of video; default 10")
        ->check(CLI::Range(1, 100));
    CLI::App* modules = app.add_subcommand("modules", "List the modules, with their keys, or test one");
    modules->fallthrough()->footer(
        "It finds plug-ins through --plugin or --config, and a module's keys through --set.");
    const CLI::Option* tested =
        modules->add_option("--test", arguments.module, "Check its conservation, bounds and order, and CPU against GPU")
            ->type_name("MODULE");
    CLI::App* keys = app.add_subcommand("keys", "List the keys of the config");
    keys->add_flag("--schema", arguments.json,
                   "Print a JSON Schema, with which an editor completes and checks a config");
    const CLI::App* completion = app.add_subcommand("completion", "Print the completion of commands for bash");
    const CLI::App* manual = app.add_subcommand("man", "Print the man page");

    try {
        app.parse(count, words);
    } catch (const CLI::Success& request) {
        return arguments.is_first() ? app.exit(request) : 0;
    } catch (const CLI::ParseError& error) {
        const bool bare_config = std::string_view(error.what()).ends_with(".toml");
        throw sim::InputError(
            fmt::format("error: {}\n    {}", error.what(), bare_config ? "put --config before it" : "see sim --help"));
    }
    if (!arguments.measurements.empty()) { // a config's paths start from its own folder
        const auto folder = (std::filesystem::current_path() / arguments.options.config).parent_path();
        arguments.options.settings.push_back(
            {"observations.file", std::filesystem::proximate(std::filesystem::absolute(arguments.measurements), folder),
             true});
    }
    const auto refuse = [&](const CLI::App* command, std::string_view cause,
                            std::initializer_list<const char*> options) {
        for (const std::string option : options)
            if (command->parsed() && (option == "mpirun" ? job != nullptr : app.count(option) > 0))
                throw sim::InputError(
                    fmt::format("error: sim {} {}\n    run it without {}", command->get_name(), cause, option));
    };
    refuse(comparing, "times one device", {"mpirun"});
    refuse(converging, "writes and shows no result", {"--resume", "--output", "--view", "--frames"});
    refuse(fitting, "keeps and shows none of its trials", {"--resume", "--view", "--frames"});
    for (const CLI::App* command : {converging, tracing, locating})
        refuse(command, "keeps its runs in one process", {"mpirun"});
    for (const CLI::App* command : {tracing, locating})
        refuse(command, "has no checkpoint, and its maps are drawn afterwards", {"--resume", "--view", "--frames"});
    if (!app.get_subcommands().empty() && !sweeping->parsed() && !checking->parsed() &&
        !fitting->parsed()) { // these need one process
        arguments.options.ranks = nullptr;
        if (!arguments.is_first()) return 0;
    }
    if (!arguments.is_first()) {
        arguments.quiet = true;
        arguments.summary.clear();
    }
    if (completion->parsed() || manual->parsed()) {
        deliver(arguments, manual->parsed() ? man_page(app) : bash_completion(app));
        return 0;
    }
    if (modules->parsed()) return *tested ? test_module(arguments) : list_modules(arguments);
    if (keys->parsed()) return list_keys(arguments);
    if (inspecting->parsed()) return inspect(arguments);
    if (starting->parsed()) return init(arguments);
    if (exporting->parsed()) return export_series(arguments);
    if (viewing->parsed()) return view(arguments);
    if (rendering->parsed()) return render(arguments);
    if (arguments.options.config.empty()) throw sim::InputError("error: --config FILE is required\n    see sim --help");
    if (sweeping->parsed()) return sweep(arguments);
    if (fitting->parsed()) return fit(arguments);
    if (tracing->parsed()) return footprint(arguments);
    if (locating->parsed()) return locate(arguments);
    if (comparing->parsed()) return compare(arguments);
    if (converging->parsed()) return converge(arguments);
    return checking->parsed() ? check(arguments) : run(arguments);
}

} // namespace

int main(int count, char** words) {
    std::unique_ptr<Job> job;
    // Exit handlers are skipped, since HDF5's crashes on a file that a full disk kept it from closing.
    const auto fail = [&](const std::string& message, int status) {
        std::fflush(stdout); // NOLINT(cert-err33-c)
        if (job) job->fail(message, status);
        std::cerr << message << '\n';
        std::_Exit(status);
    };
    std::ignore = std::signal(SIGXFSZ, SIG_IGN); // a file past its quota then fails as on a full disk
    try {
        job = join_job();
        const int status = dispatch(count, words, job.get());
        std::fflush(stdout); // NOLINT(cert-err33-c)
        if (job) job->finish();
        return job && job->number > 0 ? 0 : status;
    } catch (const FailedElsewhere& failure) {
        fail(failure.text, failure.status);
    } catch (const sim::InputError& error) {
        fail(error.what(), exit_bad_input);
    } catch (const sim::RunError& error) {
        fail(error.what(), exit_failure);
    } catch (const std::bad_alloc& error) {
        fail(std::string("error: out of memory: ") + error.what(), exit_failure);
    } catch (const std::exception& error) {
        fail(std::string("error: ") + error.what(), exit_failure);
    }
}
