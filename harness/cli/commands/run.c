#include "harness/commands/run.h"
#include "harness/cli/results.h"
#include "harness/cli/terminal.h"

static bool run(const Invocation *call, Error *error) {
    const Value *results = NULL;
    if (!run_compute(call, &results, error))
        return false;
    if (!call->json)
        print_verdicts(results);
    size_t undrawn = 0;
    const char *directory = run_report_folder(call);
    return (!directory || render_and_tell(call, directory, results, &undrawn, error)) &&
           (!call->json || print_json(call->arena, results, error));
}

const Command RUN_COMMAND = {.kind = {"run", "sweeps, rates, verdicts, figures and a report",
                                      (const Key[]){RUN_OPTIONS("diffbound-results"), {0}}},
                             .operands = "FILE|NAME...",
                             .least_operands = 1,
                             .most_operands = MOST_EXPERIMENTS,
                             .letters = "o",
                             .run = run,
                             .sweeps = true};
