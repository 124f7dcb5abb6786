// Assertions and fixtures for every test program.
#pragma once

#include "base/interval.h"
#include "base/values/value.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

enum { EXIT_SKIPPED = 77 };

// Each test gets a fresh arena and error, and the arena is freed after it.
typedef struct {
    Arena arena;
    Error error;
} Fixture;

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

// |actual - expected| <= absolute + relative |expected|. NaN fails.
#define assert_close(actual, expected, relative, absolute)                                         \
    check_close(actual, expected, relative, absolute, #actual, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
// The call succeeds; if not, its error is shown.
#define assert_ok(fixture, call) check_ok(call, &(fixture)->error, __FILE__, __LINE__)
// The call fails as bad input, with `part` in its message.
#define assert_refused(fixture, call, part)                                                        \
    check_refused(call, &(fixture)->error, part, __FILE__, __LINE__)

void check_close(double actual, double expected, double relative, double absolute, const char *what,
                 const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_ok(bool ok, const Error *error, const char *file, int line);
void check_refused(bool ok, const Error *error, const char *part, const char *file, int line);

// Parses YAML as if it came from a file called case.yaml.
const Value *yaml_of(Fixture *fixture, const char *format, ...) PRINTF_LIKE(2);

// A seeded uniform number in [low, high), for property tests.
double uniform_between(uint64_t *seed, double low, double high);
