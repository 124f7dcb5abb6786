// The C interface, through the shared library.
#include "include/diffbound.h"
#include "tests/support/check.h"

#include <math.h>
#include <string.h>

#define NORMAL "\"target\": {\"kind\": \"gaussian\", \"variances\": [1]}"
#define WITH_FUNCTION                                                                              \
    "{\"operands\": [{" NORMAL ", \"score\": {\"kind\": \"callback\", \"regularity\": \"smooth\"," \
    "\"function\": {\"$function\": 7}}, \"sampler\": {\"steps\": 4}}], \"options\": "              \
    "{\"threads\": 3}}"

static void expect(const char *command, const char *request, diffbound_status status,
                   const char *text) {
    static const double NUMBERS[] = {0, 1, 2, 3, NAN};
    const diffbound_array arrays[] = {
        {NUMBERS, 1, {3}}, {NUMBERS + 1, 2, {3, 1}}, {NUMBERS, 1, {5}}};
    diffbound_job *job = diffbound_start(command, request, arrays, 3);
    assert_int_equal(diffbound_wait(job, INFINITY, NULL), DIFFBOUND_DONE);
    const diffbound_outcome *outcome = diffbound_outcome_of(job);
    assert_int_equal(outcome->status, status);
    assert_non_null(strstr(status ? outcome->error : outcome->result, text));
    diffbound_free(job);
}

static void each_status_is_passed_on(void **state) {
    (void)state;
    expect("compare",
           "{\"operands\": [{\"$array\": 0}, {\"$array\": 1}],"
           "\"options\": {\"metrics\": \"w1\", \"replicates\": 0}}",
           DIFFBOUND_OK, "\"w1\": {\"value\": 1,");
    expect("measure", "{\"operands\": [{" NORMAL ", \"sampler\": {\"samples\": {\"$array\": 2}}}]}",
           DIFFBOUND_BAD_SAMPLES, "nan");
    expect("run", "{\"operands\": [{" NORMAL "}], \"options\": {\"output\": \"/dev/null/out\"}}",
           DIFFBOUND_CANNOT_COMPUTE, "/dev/null");
    expect("mesure", "{}", DIFFBOUND_BAD_INPUT, "measure");
    expect("measure", NULL, DIFFBOUND_BAD_INPUT, "JSON");
    expect("measure", "[]", DIFFBOUND_BAD_INPUT, "mapping");
    expect("measure", "{\"operands\": []}", DIFFBOUND_BAD_INPUT, "takes 1 operand");
    expect("measure", "{\"operands\": [{\"$array\": 0}]}", DIFFBOUND_BAD_INPUT, "mapping");
    expect("run", "{\"operands\": [{\"$array\": 3}]}", DIFFBOUND_BAD_INPUT, "no array 3");
    expect("check_sampler", "{\"operands\": [{\"sampler\": 1}]}", DIFFBOUND_BAD_INPUT, "function");
}

// Under the default process, N(0, 1) data have the score -x at every time.
static diffbound_job *answer_score(const char *command, size_t most_answers) {
    diffbound_job *job = diffbound_start(command, WITH_FUNCTION, NULL, 0);
    diffbound_question question;
    while (diffbound_wait(job, INFINITY, &question) == DIFFBOUND_ASKING && most_answers-- > 0) {
        assert_int_equal(question.function, 7);
        assert_non_null(diffbound_denoise(job, 1, question.count, question.x, question.answer));
        for (size_t n = 0; n < question.count; n++)
            question.answer[n] = -question.x[n];
        diffbound_answer(job);
    }
    return job;
}

static void a_job_can_be_freed_at_any_question(void **state) {
    (void)state;
    for (size_t answers = 0; answers < 4; answers++) {
        diffbound_job *job = answer_score(answers % 2 ? "measure" : "sample", answers);
        assert_null(diffbound_outcome_of(job));
        diffbound_free(job);
    }
    diffbound_job *job = answer_score("measure", SIZE_MAX);
    assert_non_null(strstr(diffbound_outcome_of(job)->result, "\"engine\": \"grid\""));
    diffbound_free(job);
}

static void an_unfilled_answer_is_refused(void **state) {
    (void)state;
    diffbound_job *job = diffbound_start("sample", WITH_FUNCTION, NULL, 0);
    while (diffbound_wait(job, INFINITY, NULL) == DIFFBOUND_ASKING)
        diffbound_answer(job);
    assert_int_equal(diffbound_outcome_of(job)->status, DIFFBOUND_BAD_INPUT);
    assert_non_null(strstr(diffbound_outcome_of(job)->error, "nan"));
    diffbound_free(job);
}

// Euler's method on the flow of `ve-edm`, with sigma falling geometrically, and then a shift.
static diffbound_status check_euler(const char *request, double shift) {
    diffbound_job *job = diffbound_start("check_sampler", request, NULL, 0);
    diffbound_question q;
    while (diffbound_wait(job, INFINITY, &q) == DIFFBOUND_ASKING) {
        const size_t size = q.count * q.dim;
        double *denoised = test_malloc(size * sizeof *denoised);
        const double ratio = pow(0.002 / 80, 1 / (double)q.steps);
        memcpy(q.answer, q.x, size * sizeof *q.x);
        for (size_t k = 0; k < q.steps; k++) {
            assert_null(
                diffbound_denoise(job, 80 * pow(ratio, (double)k), q.count, q.answer, denoised));
            for (size_t i = 0; i < size; i++)
                q.answer[i] = ratio * q.answer[i] + (1 - ratio) * denoised[i] +
                              (k + 1 == q.steps ? shift : 0);
        }
        test_free(denoised);
        diffbound_answer(job);
    }
    const diffbound_status status = diffbound_outcome_of(job)->status;
    assert_non_null(strstr(diffbound_outcome_of(job)->result, status ? "stalls" : "converges"));
    diffbound_free(job);
    return status;
}

static void a_sampler_is_checked(void **state) {
    (void)state;
    const char *line = "{\"operands\": [{\"sampler\": {\"$function\": 0}}]}",
               *plane = "{\"operands\": [{\"sampler\": {\"$function\": 0}, \"particles\": 2048,"
                        "\"target\": \"ring\"}]}";
    assert_int_equal(check_euler(line, 0), DIFFBOUND_OK);
    assert_int_equal(check_euler(line, 0.01), DIFFBOUND_CHECK_FAILED);
    assert_int_equal(check_euler(plane, 3), DIFFBOUND_CHECK_FAILED);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_status_is_passed_on),
                                       cmocka_unit_test(a_job_can_be_freed_at_any_question),
                                       cmocka_unit_test(an_unfilled_answer_is_refused),
                                       cmocka_unit_test(a_sampler_is_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
