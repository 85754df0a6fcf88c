/* Bacteria die off along a river. This finds the die-off rate at which a tenth of them reach the far end. */
#include <sim/sim.h>
#include <stdio.h>
#include <stdlib.h>

enum { cells = 200 };

static const char config[] = "grid.x = { range = [0, '10 km'], cells = 200 }\n"
                             "time.duration = '100 days'\n"
                             "parameters.k = '1 / day'\n"
                             "advection.velocity = ['0.5 m/s']\n"
                             "species.bacteria = { background = 1, rate = '-k * bacteria' }\n";

static void check(sim_status status) {
    if (status == SIM_OK) return;
    (void)fprintf(stderr, "%s\n", sim_error());
    _Exit((int)status);
}

int main(void) {
    sim_simulation* river = NULL;
    double values[cells], now = 0, low = 0, high = 50;
    const sim_view view = {values, SIM_DOUBLE, {cells, 1, 1}, 0, 0};
    sim_budget budget;

    check(sim_from_text(config, &river));
    for (int halving = 0; halving < 20; ++halving) {
        const double k = (low + high) / 2;
        check(sim_set_parameter(river, "k", k)); /* per day, as the config has it */
        check(sim_advance_to(river, now += 12 * 3600));
        check(sim_read(river, "bacteria", &view));
        *(values[cells - 1] > 0.1 ? &low : &high) = k;
    }
    check(sim_get_budget(river, "bacteria", &budget));
    printf("k = %.3f per day; the budget closes to %.0e\n", low, budget.residual / budget.inflow);
    sim_free(river);
    return 0;
}
