#include "harness/commands/measure.h"
#include "harness/cli/command.h"
#include "harness/cli/terminal.h"

#include <stdio.h>

static bool measure(const Invocation *call, Error *error) {
    const Value *record = NULL;
    if (!measure_perform(call, &record, error))
        return false;
    if (call->json)
        return print_json(call->arena, record, error);
    print_metrics(record);
    if (value_get(record, "chosen"))
        putchar('\n'), print_choices(call->arena, record);
    if (value_get(record, "diverged"))
        printf("\ndiverged: %s", value_get_text(record, "diverged"));
    printf("\nengine %s", value_get_text(record, "engine"));
    if (value_get(record, "nfe"))
        printf(", %.0f score evaluations", value_get_number(record, "nfe"));
    printf(", %.3g s\n", value_get_number(record, "seconds"));
    print_device(record);
    return true;
}

const Command MEASURE_COMMAND = {.kind = {"measure", "the errors of one case"},
                                 .operands = "FILE",
                                 .least_operands = 1,
                                 .most_operands = 1,
                                 .run = measure};
