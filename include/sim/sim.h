/* The library for C, and for what can call C. It follows sim::Simulation of <sim/simulation.hpp>.
 *
 * A call that fails returns a status other than SIM_OK and leaves its text for sim_error(). Nothing exits or prints. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sim_simulation sim_simulation;

typedef enum sim_status {
    SIM_OK = 0,
    SIM_RUN_ERROR = 1,   /* a step, the GPU or the disk failed */
    SIM_INPUT_ERROR = 2, /* the config or an argument is wrong, and nothing has changed */
    SIM_OUT_OF_MEMORY = 3
} sim_status;

typedef enum sim_type { SIM_DOUBLE = 0, SIM_FLOAT = 1 } sim_type;

/* The caller's own array, in host or GPU memory. */
typedef struct sim_view {
    void* data;
    sim_type type;
    size_t shape[3];               /* the first runs fastest, and 0 counts as 1. Or the number of all, where packed */
    size_t row_pitch, layer_pitch; /* bytes from one to the next; 0 where there is no padding */
} sim_view;

/* One species' mass, and what has changed it since the start. */
typedef struct sim_budget {
    double initial, mass, inflow, outflow, sources, reaction, divergence, residual, upwelling, sinking;
} sim_budget;

/* The first values of a field with `host = true`. */
typedef struct sim_first_values {
    const char* field;
    sim_view values;
} sim_first_values;

/* Set it to zeros, and then what is wanted. */
typedef struct sim_options {
    const char* file;            /* the config; with `text`, only its name */
    const char* text;            /* stands for the content of the file */
    const char* const* settings; /* each as "table.key=value" */
    size_t setting_count;
    const sim_first_values* fields;
    size_t field_count;
    int resume; /* go on from the output's checkpoint */
} sim_options;

const char* sim_version(void);
/* Of this thread's last call that failed. It lasts until the next one that does. */
const char* sim_error(void);

/* These set `*made`, to NULL where they fail. */
sim_status sim_from_file(const char* file, sim_simulation** made);
sim_status sim_from_text(const char* text, sim_simulation** made);
sim_status sim_from_options(const sim_options* options, sim_simulation** made);
/* It takes NULL too. */
void sim_free(sim_simulation* simulation);

/* About the config and the output, or NULL past the last. */
const char* sim_warning(const sim_simulation* simulation, size_t number);
/* In the config's order, or NULL past the last. */
const char* sim_species(const sim_simulation* simulation, size_t number);
/* Of a species or of a host's field; of the grid where `name` is NULL. */
sim_status sim_shape(const sim_simulation* simulation, const char* name, size_t shape[3]);
/* It takes one more value than the axis has cells. */
sim_status sim_edges(const sim_simulation* simulation, int axis, double* edges, size_t count);
sim_status sim_time(const sim_simulation* simulation, double* now);
sim_status sim_end_time(const sim_simulation* simulation, double* end);

sim_status sim_advance_to(sim_simulation* simulation, double time);
sim_status sim_read(sim_simulation* simulation, const char* species, const sim_view* into);
sim_status sim_write(sim_simulation* simulation, const char* species, const sim_view* values);
sim_status sim_feed(sim_simulation* simulation, const char* field, const sim_view* values);
sim_status sim_get_parameter(const sim_simulation* simulation, const char* name, double* value);
sim_status sim_set_parameter(sim_simulation* simulation, const char* name, double value);
sim_status sim_get_budget(sim_simulation* simulation, const char* species, sim_budget* budget);

sim_status sim_open_output(sim_simulation* simulation, int overwrite);
sim_status sim_close_output(sim_simulation* simulation);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
