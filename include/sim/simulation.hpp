// Runs a config. This header needs no CUDA, HDF5 or TOML.
#pragma once

#include <sim/error.hpp>
#include <sim/options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

namespace sim {

/// One species' mass, and what has changed it since the start, in `units`.
struct Budget {
    std::string species, units;
    double initial = 0, mass = 0;
    double inflow = 0, outflow = 0, sources = 0, reaction = 0, divergence = 0;

    double upwelling = 0, sinking = 0; ///< with the water that a surface current or a river gains and loses
    /// The part of `sources` that is due to each named source, and to each of a flow model's sources of water.
    std::vector<std::pair<std::string, double>> packages;

    double residual() const {
        return mass - initial - (inflow - outflow + sources + reaction + divergence + upwelling - sinking);
    }
};

/// How far the grid has shaped one mobile species.
struct Mixing {
    std::string species;
    /// The share of its mixing that was numerical. It is missing if nothing flowed or mixed, and under an advection
    /// module that is a kernel module.
    std::optional<double> numerical_share;
    std::string why_the_grid_sets_the_peak; ///< in words; empty if there is no sign of that
};

/// How far one species is from its observations. A residual is the modelled less the measured value.
struct Misfit {
    std::string species, units;
    std::size_t count = 0;     ///< of the observations that the run has come to
    double bias = 0, rmse = 0; ///< the mean of the residuals, and their root mean square
};

struct FieldRange {
    std::string name, units;
    double least = 0, most = 0;
};

/// What a run is going to do.
struct Overview {
    std::string title;
    std::string grid;    ///< its axes, in words
    std::string methods; ///< the modules at work
    std::string flow;    ///< how it is made to keep the volume of the water; empty where it is used as given
    std::int64_t cells = 0, fluid_cells = 0;
    std::vector<FieldRange> fields;

    std::string device, processor; ///< "gpu" or "cpu", and which
    std::string why_no_gpu;        ///< where `auto` chose the CPU
    std::string strategy;
    std::string shape; ///< of `fused`, as the value of `run.fused` that pins it
    std::string launch, precision;
    std::string choice;              ///< "timed" or "remembered", where `auto` had several ways to choose from
    double memory_bytes = 0;         ///< of the rank that needs most
    std::vector<std::int64_t> parts; ///< the fluid cells of each rank
    std::string cut;                 ///< how they share the grid, in words; empty for one

    std::string span; ///< from when to when
    double first_step = 0;
    std::string step_cause;
    double estimated_steps = 0;

    std::filesystem::path output;
    std::vector<std::filesystem::path> inputs;
    std::size_t records = 0;
    double output_bytes = 0;
    std::string lack_of_room; ///< in words, where the disk has less free than the output and its checkpoint need

    std::vector<std::string> warnings; ///< ready to print
    std::string resumption;            ///< where the run goes on from, in words; empty unless that was asked
    bool is_done = false; ///< the output has the whole run already. All but `output` and `inputs` is then empty
};

/// Of the halos of one rank.
struct Traffic {
    std::int64_t exchanges = 0;
    double bytes = 0;   ///< to each neighbour
    double seconds = 0; ///< in which its host waited for them
};

struct Summary {
    bool finished = false;            ///< false where the observer stopped it
    std::string reached;              ///< the time, in words
    std::filesystem::path checkpoint; ///< from which a stopped run goes on; empty where none is kept
    std::int64_t steps = 0;           ///< without those before a checkpoint
    double startup_seconds = 0;       ///< from the config to the first step
    double device_seconds = 0;        ///< the part of that in which CUDA started
    double stepping_seconds = 0;      ///< from there to the end of the last step, with forcing and output
    double closing_seconds = 0;       ///< from there until the file is complete
    Traffic halos;
    std::vector<Budget> budget;
    std::size_t pictures = 0;             ///< of different moments or parts, in the window or as frames
    bool used_interop = false;            ///< they went from CUDA to OpenGL without the host
    bool kept_the_earlier_result = false; ///< it was to overwrite one, and was stopped before its first step
    /// The parts of the start-up and of the stepping that went into reading the fields and into balancing the flow. A
    /// record that the balancing had to wait for counts in both.
    double reading_seconds = 0, balancing_seconds = 0;
    std::vector<Mixing> mixing;
    std::vector<Misfit> misfits; ///< only the first rank has them
};

/// Fluid cells times steps, whatever the number of species.
inline double cell_steps_per_second(const Overview& overview, const Summary& summary) {
    return static_cast<double>(overview.fluid_cells) * static_cast<double>(summary.steps) / summary.stepping_seconds;
}

/// The config and the data files that it names. Throws InputError.
std::vector<std::filesystem::path> inputs_of(const Options& options);

struct RunOptions {
    bool overwrite = false;
    /// Called often with the share of the run that is done. Returning false stops the run, with a checkpoint and a last
    /// record.
    std::function<bool(double)> progress;
    std::function<void(const std::string&)> warn;
    /// Shows the run in a window, and takes its steps on another thread, which also makes those calls. Closing the
    /// window stops the run.
    bool view = false;
    std::filesystem::path frames; ///< a folder for a picture of each record
};

class Coupling;
class Session;

/// `run` takes it from its start to its end. Or a host program steps it with `advance_to`, and looks at it and changes
/// it in between. A call that throws InputError has changed nothing. One thread at a time may use it, and others may
/// use other simulations meanwhile.
class Simulation {
public:
    /// Reads and checks everything, compiles the formulas and sets up the first step. Throws InputError.
    explicit Simulation(const Options& options);
    static Simulation from_file(const std::filesystem::path& config, std::vector<Setting> settings = {});
    /// Its paths start from the working directory.
    static Simulation from_text(std::string toml, std::vector<Setting> settings = {});
    Simulation(Simulation&& other) noexcept;
    Simulation& operator=(Simulation&& other) noexcept;
    ~Simulation();

    const Overview& overview() const;
    /// Throws InputError where the output could not be written, even in place of an earlier one.
    void check_output() const;
    /// Writes the output file. Throws InputError where that cannot be created, and RunError after that. Call it once,
    /// and not after `advance_to`.
    Summary run(const RunOptions& options = {});

    std::vector<std::string> species() const;
    /// Those with `host = true`.
    std::vector<std::string> host_fields() const;
    /// Of a species, or those in which a host's field is fed.
    std::string units(const std::string& name) const;
    /// Their names, such as "lon", "lat" and "z".
    std::vector<std::string> axes() const;
    /// Of the cells.
    Shape shape() const;
    /// Of a species, or of a host's field.
    Shape shape(const std::string& name) const;
    /// Of the cells along the first, second or third axis (0, 1 or 2), in metres or degrees.
    std::vector<double> edges(int axis) const;
    /// In seconds, as `t` is in formulas.
    double time() const;
    double start_time() const;
    double end_time() const;

    /// Lands on the time, in as many steps as it takes. Throws RunError where one fails.
    void advance_to(double time);
    /// The same, but it stops early, and returns false, soon after `go_on()` does. It may be called again from there.
    bool advance_to(double time, const std::function<bool()>& go_on);

    /// With NaN on land.
    void read(const std::string& species, View into);
    std::vector<double> read(const std::string& species);
    /// Land is passed over. What the mass changes by is booked under `sources`.
    void write(const std::string& species, ConstView values);
    /// Of a field with `host = true`. The values hold until the next are fed.
    void feed(const std::string& field, ConstView values);

    /// In the units that the config gives it.
    double parameter(const std::string& name) const;
    void set_parameter(const std::string& name, double value);

    std::vector<Budget> budget();
    Budget budget(const std::string& species);

    /// Before the first step. `advance_to` then writes the records of `[output]` as it passes them.
    void open_output(bool overwrite = false, std::function<void(const std::string&)> warn = {});
    /// Adds a record of the present, and a checkpoint. Reaching the end does this too, and so does the destructor,
    /// which cannot report a failure.
    void close_output();

private:
    Coupling& coupling() const;

    std::unique_ptr<Session> session_;
    mutable std::unique_ptr<Coupling> coupling_;
};

} // namespace sim
