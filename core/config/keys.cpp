#include "core/config/keys.hpp"

namespace sim {
namespace {

constexpr std::string_view planned;

constexpr ConfigKey keys[] = {
    {"", "title", "a line that names the run"},
    {"", "grid", "the cells and the land"},
    {"", "time", "the span of the run, and its step"},
    {"", "parameters", "named numbers and formulas"},
    {"", "fields", "data from NetCDF files"},
    {"", "species", "what spreads and reacts"},
    {"", "boundary", "the sides of the grid, for every species"},
    {"", "advection", "the flow, and the method that moves species with it"},
    {"", "diffusion", "the method for diffusion"},
    {"", "reaction", "the kinetics and their integrator"},
    {"", "sources", "releases, sinks and held cells"},
    {"", "probes", "points at which series are kept"},
    {"", "output", "the result file"},
    {"", "run", "the device, the precision and the kernel strategy"},
    {"", "reactions", planned},
    {"", "graphics", planned},

    {"grid", "x", "the eastward axis, in metres"},
    {"grid", "y", "the northward axis, in metres"},
    {"grid", "z", "the upward axis, in metres"},
    {"grid", "lon", "longitude in degrees, in place of x"},
    {"grid", "lat", "latitude in degrees, in place of y"},
    {"grid", "like", "a field that gives the axes and the land"},
    {"grid", "refine", "with like: cuts each cell into refine by refine"},
    {"grid", "crop", "with like: the range to keep of each axis"},
    {"grid", "mask", "a formula that is not zero in the fluid"},
    {"grid", "thickness", planned},
    {"grid", "cross_section", planned},
    {"grid", "porosity", planned},

    {"grid.AXIS", "range", "the two outer edges"},
    {"grid.AXIS", "cells", "how many equal cells fill the range"},
    {"grid.AXIS", "edges", "every edge, ascending, in place of range and cells"},

    {"time", "start", "a date-time, or the first value of t; default 0"},
    {"time", "duration", "how long the run lasts"},
    {"time", "end", "when it ends, in place of duration"},
    {"time", "step", "\"auto\" (default), or the longest step"},
    {"time", "courant", "the share of the stable step that \"auto\" takes; default 0.9"},
    {"time", "splitting", "\"symmetric\" (default) or \"sequential\""},

    {"parameters.NAME", "value", "a quantity"},
    {"parameters.NAME", "units", "the unit that it is converted to"},

    {"fields.NAME", "file", "a NetCDF file, relative to the config"},
    {"fields.NAME", "variable", "the variable in it"},
    {"fields.NAME", "units", "supplies or overrides the variable's units"},
    {"fields.NAME", "convert_to", "the unit that formulas see"},
    {"fields.NAME", "time_units", "supplies or overrides the units of its times"},
    {"fields.NAME", "select", "fixes dimensions at the nearest coordinate"},
    {"fields.NAME", "missing", "the value of its gaps"},
    {"fields.NAME", "outside", "past its times: \"error\" (default) or \"hold\""},
    {"fields.NAME", "beyond", "past its cells: \"error\" (default), \"nearest\" or a value"},
    {"fields.NAME", "interpolation", "\"linear\" (default) or \"nearest\""},
    {"fields.NAME", "time_interpolation", "\"linear\" (default) or \"previous\""},
    {"fields.NAME", "period", planned},
    {"fields.NAME", "column", planned},
    {"fields.NAME", "along", planned},
    {"fields.NAME", "date_order", planned},

    {"species.NAME", "units", "its unit of concentration"},
    {"species.NAME", "long_name", "its label in the output"},
    {"species.NAME", "initial", "a formula for the start; default 0"},
    {"species.NAME", "diffusivity", "a formula, or one for each axis; default 0"},
    {"species.NAME", "rate", "a formula for dc/dt from reactions"},
    {"species.NAME", "background", "a formula for what enters through open sides; default 0"},
    {"species.NAME", "boundary", "its own sides, with the keys of [boundary]"},
    {"species.NAME", "drift", planned},
    {"species.NAME", "retardation", planned},
    {"species.NAME", "mobile", planned},
    {"species.NAME", "threshold", planned},

    {"boundary", "all", "every side"},
    {"boundary", "x", "west and east"},
    {"boundary", "y", "south and north"},
    {"boundary", "z", "bottom and top"},
    {"boundary", "lon", "the same as x"},
    {"boundary", "lat", "the same as y"},
    {"boundary", "west", "default \"open\""},
    {"boundary", "east", "default \"open\""},
    {"boundary", "south", "default \"open\""},
    {"boundary", "north", "default \"open\""},
    {"boundary", "bottom", "default \"wall\""},
    {"boundary", "top", "default \"wall\""},
    {"boundary", "shore", "the faces against land: \"wall\""},

    {"boundary.SIDE", "value", "the value on the face or, with transfer, beyond it"},
    {"boundary.SIDE", "gradient", "the gradient along the outward normal"},
    {"boundary.SIDE", "flux", "the whole flux into the grid, per unit of area"},
    {"boundary.SIDE", "transfer", "with value: the transfer velocity"},
    {"boundary.SIDE", "deposition", planned},
    {"boundary.SIDE", "into", planned},

    {"advection", "module", "default \"mc\"; see `sim modules`"},
    {"advection", "velocity", "a formula for each axis"},
    {"advection", "streamfunction", "a formula, in place of velocity"},
    {"advection", "form", "\"flux\" (default) or \"advective\""},
    {"advection", "discharge", planned},

    {"diffusion", "module", "default \"explicit\""},
    {"diffusion", "dispersivity", planned},

    {"reaction", "module", "default \"formula\""},
    {"reaction", "integrator", "\"auto\" (default), \"euler\" or \"rk4\""},
    {"reaction", "relative_tolerance", "of \"auto\"; default 1e-6"},
    {"reaction", "absolute_tolerance", "of \"auto\"; default 1e-12"},

    {"sources", "species", "which one"},
    {"sources", "at", "a point"},
    {"sources", "region", "a formula for a weight, in place of at"},
    {"sources", "rate", "a formula for the total per second"},
    {"sources", "amount", "a total, released at once or evenly until end"},
    {"sources", "hold", "a formula for a fixed concentration"},
    {"sources", "start", "default: the start of the run"},
    {"sources", "end", "default: the end of the run"},
    {"sources", "flow", planned},
    {"sources", "concentration", planned},

    {"probes", "name", "its group in the output"},
    {"probes", "at", "a point"},

    {"output", "file", "default: the config's name with .h5, in the working directory"},
    {"output", "every", "the time between records"},
    {"output", "times", "a list of moments, in place of every"},
    {"output", "probes_every", "the time between the probes' values; default: at each record"},
    {"output", "species", "which fields to write; default all"},
    {"output", "statistics", planned},
    {"output", "formulas", planned},
    {"output", "compression", planned},
    {"output", "checkpoint_every", planned},

    {"run", "device", "\"auto\" (default), \"gpu\" or \"cpu\""},
    {"run", "precision", "\"double\" (default) or \"single\""},
    {"run", "strategy", "\"auto\" (default), \"texture\", \"global\" or \"fused\""},
    {"run", "launch", "\"auto\" (default) or \"sync\""},
    {"run", "threads", "on the CPU; default: all cores"},
    {"run", "seed", "of random(); default 0"},
    {"run", "plugins", planned},
};

} // namespace

std::span<const ConfigKey> config_keys() { return keys; }

} // namespace sim
