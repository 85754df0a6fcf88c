// The problem that a config poses, typed and validated: the grid, the species, their equations and the output that is
// asked for. A run never changes it.
#pragma once

#include "core/grid/metrics.hpp"
#include "core/model/field.hpp"
#include "core/model/model_flow.hpp"
#include "core/model/module_catalogue.hpp"
#include "core/model/observations.hpp"
#include "core/scheme/statistics.hpp"

#include <sim/module/registry.hpp>
#include <sim/options.hpp>

#include <algorithm>
#include <set>

namespace sim {

struct Formula {
    formula::Id id = -1; ///< negative if the config gives none
    Origin origin;
    bool has_units = false; ///< the config states the units that the key needs, instead of plain numbers

    explicit operator bool() const { return id >= 0; }
};

struct Boundary {
    /// `value` is a Dirichlet condition, `gradient` and `flux` are Neumann conditions, and `transfer` is a Robin one.
    enum class Kind : unsigned char { open, wall, periodic, value, gradient, flux, transfer };
    Kind kind = Kind::wall;
    Formula value, transfer;
    Formula deposition;         ///< a deposition velocity; only with `flux`, whose value may be 0
    int into = -1;              ///< the immobile species that receives the mass which leaves, or -1
    double into_scale = 1;      ///< converts this species' mass to the mass of `into`
    bool opens_to_flow = false; ///< a top or a bottom that is open only where the given flow crosses it
    bool is_solid = false;      ///< the bed or the surface of a flow model, which the fluid never crosses

    /// Whether the sweeps and the diffusion modules treat this side of the grid as a wall.
    bool is_closed() const { return kind == Kind::wall || deposition || into >= 0 || is_solid; }
    /// Whether fluid crosses the face, with or without the species. A face with deposition is a wall to the fluid.
    bool passes_fluid() const { return kind != Kind::wall && !deposition && !is_solid; }
    bool is_fixed() const { return kind == Kind::value || kind == Kind::transfer; }
};

/// The terms of a species that the transport modules and the reactions cannot take, since they depend on the species in
/// other cells. A formula is absent if there is no such term.
struct NonlinearTerms {
    std::array<Formula, 3> drift;                      ///< it includes a velocity that depends on a species
    std::array<std::array<Formula, 3>, 3> diffusivity; ///< the whole tensor
    Formula rate;                                      ///< the part that holds derivatives
    /// The prescribed fluxes that its diffusion spreads: on the sides and against land, by axis and by end.
    std::array<std::array<std::array<Formula, 2>, 3>, 2> entering;

    /// Returns those that are there.
    std::vector<Formula> all() const;
    /// A drift that is no gradient does, and a derivative of odd order.
    bool carry_waves(const formula::Graph& graph) const;
};

/// Sorption in equilibrium that is not linear. A linear one is a `Species::retardation`.
struct Isotherm {
    Formula sorbed;          ///< the sorbed mass per volume of fluid
    formula::Id retardation; ///< the total over the dissolved mass
    Formula rate_when_clean; ///< the species' own `rate` where it is absent, which must be zero
};

struct Species {
    std::string name, units, long_name;
    bool mobile = true;
    int per_metres = 3;        ///< 3 per volume, 2 per area, 1 per length
    bool on_the_shore = false; ///< per length of shore, on a grid of both horizontal axes
    bool is_dissolved = false; ///< it states units, and they are neither per area nor per length
    bool on_the_bed = false;   ///< per horizontal area, on a grid that has z
    /// For a mixing ratio in air of known density: its units times those of the air's amount per volume. Else empty.
    std::string units_in_air;
    std::string mass_units;           ///< the units of its mass budget
    std::optional<double> molar_mass; ///< in kg/mol
    bool is_molecular = false;        ///< it has a molar mass, or belongs to a mechanism
    Formula initial, rate, background, retardation;
    std::optional<Isotherm> isotherm;
    bool has_background = false; ///< the config gives `background`
    std::array<Formula, 3> diffusivity, drift;
    std::array<Formula, 3> cross_diffusivity; ///< of a tensor, by the axis that each entry does not involve
    NonlinearTerms nonlinear;
    using Sides = std::array<std::array<Boundary, 2>, 3>; ///< by axis; lower, upper
    Sides sides, against_land;
    bool written = true;
    std::vector<double> thresholds;
    unsigned statistics = 0; ///< a bit for each `Statistic` that the local stage keeps

    formula::Id total_over_dissolved() const { return isotherm ? isotherm->retardation : retardation.id; }
    /// Returns the name and the units by which its amounts and fluxes are measured.
    Species per_volume() const {
        return {.name = name,
                .units = units_in_air.empty() ? units : units_in_air,
                .per_metres = per_metres,
                .molar_mass = molar_mass,
                .is_molecular = is_molecular};
    }
    /// If it is a mixing ratio in air: whether it counts molecules, as ppb does, and not mass.
    bool is_a_ratio_by_volume() const;
    /// If its diffusivity is a tensor, returns a formula that is negative where that would sharpen a gradient.
    std::optional<Formula> least_minor_of_the_tensor(formula::Graph& graph) const;
};

struct Location {
    Point point{};
    Origin origin;
    std::function<Point(double time)> track; ///< empty unless the place moves, or the layers move past it
};

/// Where and when a source or a well acts.
struct Placement {
    std::optional<Location> at;
    Formula region;
    double start = 0, end = 0;
    bool continues = false; ///< it is a later piece of a source that moves
    int line = -1;          ///< its number in `Model::packages`, if the budget has it by name
};

/// Returns the cell that holds a point source, or nothing for a source over a region.
std::optional<Cell> cell_of(const Placement& source, const Grid& grid);

struct Source : Placement {
    enum class Kind : unsigned char { rate, release, hold };

    int species = 0;
    Kind kind = Kind::rate;
    Formula strength; ///< a mass per second, a total mass or a concentration, according to `kind`
};

/// Brings or takes fluid: a well, a tributary or an intake.
struct Well : Placement {
    Formula flow;
    std::vector<Formula> concentration; ///< by species
    bool is_a_package = false; ///< that of a flow model has `flow` in each of its cells, instead of sharing that out
    std::vector<Cell> cells;
};

struct Probe {
    std::string name;
    Location at;
};

struct Region {
    std::string name;
    Formula inside; ///< positive in its cells
};

/// A parameter that may be changed during a run: it is a plain value, and only future steps depend on it.
struct Parameter {
    std::string name, units; ///< as written in the config
    formula::Id input;
    double scale = 1;      ///< converts from `units` to the units of `input`
    bool is_table = false; ///< it is written as a table with `value` and `units`
    std::string ending;    ///< the text after the number, if it is written as a quantity

    Setting setting(double value) const;
};

struct Timing {
    double start = 0, end = 0;
    std::optional<double> epoch; ///< the date at t = 0, in seconds since 1970
    std::optional<double> step;
    Origin step_origin;
    double courant = 0.9;
    bool symmetric = true; ///< Strang splitting; false for sequential (Lie) splitting

    /// Formats a time for messages, as in "t = 3600 s (2024-10-29T01:00:00Z)".
    std::string describe(double time) const;
};

struct Method : ModuleEntry {
    std::array<double, max_keys> keys{};
    Origin origin;
    std::vector<int> named_species; ///< the numbers of those that a transport module names
};

struct OutputFormula {
    std::string name, units, long_name;
    Formula value;
    bool is_a_coordinate = false; ///< it has values on land too
};

/// One statistic of one species, which the output holds as a map.
struct KeptStatistic {
    int species;
    Statistic kind;
    std::string name, long_name, units;
    std::size_t level = 0; ///< which of the species' thresholds it has, if any
    double share = 0;      ///< of the time below a percentile

    bool has_a_threshold() const { return has_threshold(bit_of(kind)); }
};

/// Returns the ending of the names that belong to one of a species' thresholds.
inline std::string ending_of_level(std::size_t level) { return level == 0 ? "" : "_" + std::to_string(level + 1); }

struct Output {
    std::filesystem::path file;
    std::optional<double> every, probes_every;
    std::vector<double> times;
    std::vector<OutputFormula> formulas;
    std::vector<KeptStatistic> statistics;
    Origin statistics_origin;
    double statistics_from = 0;
    int compression = 0;
    double checkpoint_every = 600; ///< in seconds of wall-clock time; infinite for never
};

enum class Integrator : unsigned char { automatic, euler, rk4, rosenbrock };
constexpr std::string_view integrator_names[] = {"auto", "euler", "rk4", "rosenbrock"};

/// How the flow is made to conserve the volume of the water. core/config/treatment.cpp chooses the treatment.
struct FlowTreatment {
    enum class Form : unsigned char { automatic, flux, advective };
    /// The treatment of the flow that carries the dissolved species.
    enum class Kind : unsigned char {
        as_given,  ///< no species is dissolved, or the config sets `form`
        corrected, ///< the flow gets the smallest correction that balances it
        one_axis,  ///< a velocity along one axis, which must balance as given
        unknown,   ///< 2D currents not known to be one level or a depth mean, which must balance too
        surface,   ///< surface currents are left alone, and water sinks or wells up where they do not balance
        discharge, ///< given discharges, which are treated like surface currents
    };
    enum class Depth : unsigned char {
        steady,
        given, ///< `thickness` or `cross_section` depends on time
        tidal, ///< the depth follows the flow, and only the flow's persistent divergence is corrected
        level, ///< the depth follows the water that wells bring to a closed basin
    };

    Form form = Form::automatic;
    Kind kind = Kind::as_given;
    Depth depth = Depth::steady;
    Dataset::Layer layer = Dataset::Layer::unknown; ///< as the config gives it
    std::set<int> fields;                           ///< the fields that the flow reads
    bool rounds_the_coast = false;                  ///< surface currents are led round the steps of the land

    bool exchanges() const { return kind >= Kind::surface; }
    bool corrects() const { return kind != Kind::as_given && !exchanges(); }
    bool routes_storage() const { return kind == Kind::discharge && depth == Depth::given; }
    bool changes_volumes() const { return depth != Depth::steady; }
};

struct Model {
    /// Holds every formula. A run adds its own nodes to it and sets its inputs, but never changes a node.
    formula::Graph& graph;

    std::string title, config_text;
    std::filesystem::path config_file;
    std::vector<std::string> warnings; ///< from validation

    Grid grid;
    Origin grid_origin;
    std::unique_ptr<ModelFlow> flow; ///< null without [flow]
    CurvilinearTables tables;
    std::unique_ptr<Metrics> metrics;
    /// Returns the land mask that `grid.like` gives, for each cell of a box. The function is empty if there is no such
    /// mask.
    std::function<std::vector<unsigned char>(const Box&)> like_fluid;
    Formula mask, porosity;
    Formula density; ///< of the air, if it is known
    /// The thickness of a 2D grid or of the layers of a flow model, or the cross-section of a 1D grid. For the air of a
    /// flow model it is the mass per area.
    Formula breadth;
    bool states_breadth = false;

    Timing timing;
    std::vector<Parameter> parameters;
    std::vector<Field> fields;
    std::vector<Species> species;
    std::vector<Source> sources;
    std::vector<Well> wells;
    std::vector<std::string> packages; ///< the names of the sources, and of a flow model's, as the budget has them
    std::vector<Probe> probes;
    std::vector<Region> regions;
    std::filesystem::path observations_file;
    std::vector<Observation> observations; ///< sorted by species and then by time
    std::vector<Probe> sites;              ///< where those were made
    Output output;

    std::array<Formula, 3> velocity;
    bool is_discharge = false;  ///< `velocity` holds the volumes per second through the faces
    bool by_continuity = false; ///< the flow along z follows from the continuity equation
    Formula streamfunction;
    struct {
        Formula longitudinal, transverse, vertical;
    } dispersivity;
    FlowTreatment treatment;
    ModuleCatalogue modules; ///< all the modules that the config could have chosen
    Method advection, diffusion, reaction;
    std::vector<std::shared_ptr<const SourceFile>> mechanism_files;
    std::vector<int> reaction_species; ///< the species that the reaction module names
    Integrator integrator = Integrator::automatic;
    Origin integrator_origin;
    std::optional<double> relative_tolerance;
    std::optional<double> absolute_tolerance; ///< if unset, each species gets a tolerance of its own

    bool doubles = true;
    Origin precision_origin;
    unsigned long long seed = 0;

    /// Returns the paths of the config, the data files and the plug-ins.
    std::vector<std::filesystem::path> inputs() const;
    std::vector<std::string> species_names() const;
    bool has_breadth() const { return !graph.is(breadth.id, 1); }
    /// Counts the arrays in an output record: the species that are written, and the output's formulas.
    std::size_t grids_in_a_record() const {
        return static_cast<std::size_t>(std::ranges::count_if(species, &Species::written)) + output.formulas.size();
    }
    /// Whether each record has the cells' volumes.
    bool records_volumes() const { return treatment.changes_volumes() && grids_in_a_record() > 0; }

    /// Whether the sweeps use the advective form. If volumes change, the balance stage applies that form instead.
    bool sweeps_advectively() const {
        return treatment.form == FlowTreatment::Form::advective && !treatment.changes_volumes();
    }

    /// Whether z counts the layers of a flow model, whose thickness is the breadth.
    bool has_layers() const { return flow && flow->has_layers(); }
    /// Whether the core takes the vertical terms column by column, so that thin layers do not limit the step.
    bool solves_columns() const { return has_layers() && !flow->is_groundwater(); }
    /// Returns a cell's size along an axis, in metres.
    formula::Id cell_length(int axis) const {
        return has_layers() && axis == 2 ? flow->thickness.now : metrics->length(axis);
    }

    /// Whether a source holds the species at a value, or any species if none is named.
    bool has_a_hold(std::optional<int> of_species = std::nullopt) const;
    /// Returns a species' background if that is one number, and else 0.
    double uniform_background(std::size_t number) const;
    bool has_land() const { return mask || like_fluid; }
    /// Returns 1 in the fluid and 0 on land.
    formula::Id fluid() const;
    /// How many cells the derivatives in formulas reach, beyond those of `NonlinearTerms`.
    int reach_of_derivatives = 0;
    std::size_t value_bytes() const { return doubles ? sizeof(double) : sizeof(float); }
};

} // namespace sim
