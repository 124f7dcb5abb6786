#include "harness/commands/run.h"

#include "base/files/file.h"
#include "harness/render/ownership.h"
#include "harness/render/render.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Before the long part, not after it.
static bool prepare_directory(const char *directory, Error *error) {
    return directory_make(directory, error) &&
           (access(directory, W_OK) == 0 ||
            CANNOT_COMPUTE(error, "%s: cannot write there: %s; choose another folder with -o",
                           directory, strerror(errno)));
}

static bool spares_other_files(const Invocation *call, const Batch *batch, const char *directory,
                               Error *error) {
    if (!may_write_record(directory, "results.json", error))
        return false;
    if (!run_report_folder(call))
        return true;
    for (const Experiment *e = batch->experiments; e < batch->experiments + batch->count; e++)
        for (size_t i = 0; i < e->figure_count; i++)
            if (!may_write_figure(directory, e->figures[i].name, error))
                return false;
    return may_write_report(directory, error);
}

bool run_compute(const Invocation *call, const Value **results, const char **json, Error *error) {
    const char *directory = value_get_text(call->options, "output");
    Batch batch;
    return batch_read(&call->context, call->arena, call->operands, call->operand_count, call->given,
                      call->overrides, &batch, error) &&
           (!directory || (spares_other_files(call, &batch, directory, error) &&
                           prepare_directory(directory, error))) &&
           batch_run_and_tell(call, &batch, results, error) &&
           (!directory || results_write(call->arena, directory, *results, json, error));
}

const char *run_report_folder(const Invocation *call) {
    return value_get_number(call->options, "numbers-only") == 1
               ? NULL
               : value_get_text(call->options, "output");
}

bool run_render(const Invocation *call, const char *directory, const Value *results,
                size_t *undrawn, Error *error) {
    Rendering rendering = {directory, value_get_number(call->options, "latex") == 1,
                           value_new(call->arena, VALUE_LIST)};
    if (!results_render(&call->context, call->arena, results, &rendering, error))
        return false;
    invocation_tell_all(call, rendering.messages);
    *undrawn = rendering.undrawn;
    return true;
}
