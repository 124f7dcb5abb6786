#include "harness/commands/run.h"
#include "harness/cli/results.h"
#include "harness/cli/terminal.h"

static bool run(const Invocation *call, Error *error) {
    const Value *results = NULL;
    const char *json = NULL; // The command line always has a folder.
    if (!run_compute(call, &results, &json, error))
        return false;
    if (!call->json)
        print_verdicts(results);
    size_t undrawn = 0;
    const char *directory = run_report_folder(call);
    if (directory && !render_and_tell(call, directory, results, &undrawn, error))
        return false;
    if (call->json)
        print_line(json);
    return true;
}

const Command RUN_COMMAND = {.kind = {"run", "sweeps, rates, verdicts, figures and a report",
                                      (const Key[]){RUN_OPTIONS("diffbound-results"), {0}}},
                             .operands = "FILE|NAME...",
                             .least_operands = 1,
                             .most_operands = MOST_EXPERIMENTS,
                             .letters = "o",
                             .run = run,
                             .sweeps = true};
