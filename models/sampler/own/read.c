#include "base/values/names.h"
#include "models/sampler/own/own.h"

#include <ctype.h>
#include <string.h>

const Key OWN_SCHEME_KEYS[] = {
    {"x", KEY_FORMULA,
     .help = "for one stage, the weight of x, in t s h f g2 alpha_t alpha_s sigma_t sigma_s eta"},
    {"score", KEY_FORMULA, .help = "for one stage, the weight of the score at (x, t)"},
    {"noise", KEY_FORMULA, .help = "for one stage, the weight of a standard normal, if any"},
    {"stages", KEY_ANY,
     .help = "for several, a list of {name, time, TERM: weight, ...}; a TERM is x, an earlier "
             "name, score(NAME), denoiser(NAME), a noise or previous(TERM); the last is the new x"},
    {"noises", KEY_ANY,
     .help = "names for standard normals besides `noise`, each drawn once a step"},
    {"let", KEY_ANY, .help = "named formulas for the weights to use, evaluated in order each step"},
    {0}};

static const char PATH[] = "sampler.scheme";
static const char *const WRAPPERS[] = {
    [TERM_SCORE] = "score", [TERM_DENOISER] = "denoiser", [TERM_PREVIOUS] = "previous"};

typedef struct {
    Scope *scope;
    OwnScheme *own;
    const char *variables[MOST_VARIABLES];
    size_t variable_count;
} Reader;

static const char *joined(const Reader *reader, const char *a, const char *between, const char *b) {
    const char *text = arena_printf(reader->scope->arena, "%.80s%s%.80s", a, between, b);
    return text ? text : a;
}

static bool add_variable(Reader *reader, const char *name, Error *error) {
    for (size_t i = 0; i < reader->variable_count; i++)
        if (strcmp(reader->variables[i], name) == 0)
            return BAD_INPUT(error, "formulas already have a '%s'; choose another name", name);
    reader->variables[reader->variable_count++] = name;
    return true;
}

static bool add_point(Reader *reader, const char *time, const char *name, Error *error) {
    static const char *const parts[] = {"alpha", "sigma", "f", "g2"};
    bool ok = add_variable(reader, time, error);
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = add_variable(reader, joined(reader, parts[i], "_", name), error);
    return ok;
}

static bool bind(Reader *reader, const Value *formula, const char *path, const BoundFormula **bound,
                 Error *error) {
    BoundFormula *room = ARENA_NEW(reader->scope->arena, BoundFormula, 1);
    *bound = room;
    return room ? scope_bind(reader->scope, formula, path, reader->variables,
                             reader->variable_count, room, error)
                : NO_MEMORY(error);
}

static bool is_identifier(const char *name) {
    bool valid = name && isalpha((unsigned char)*name) && strlen(name) <= 40;
    for (; valid && *name; name++)
        valid = isalnum((unsigned char)*name) || *name == '_';
    return valid;
}

static bool add_term(OwnScheme *own, SchemeTerm term, Error *error) {
    if (own->term_count == MOST_TERMS)
        return BAD_INPUT(error, "a scheme may have %d states, scores and noises; use fewer",
                         MOST_TERMS);
    own->terms[own->term_count++] = term;
    return true;
}

static int term_named(const OwnScheme *own, const char *name) {
    for (int i = 0; i < own->term_count; i++)
        if (own->terms[i].name && names_match(own->terms[i].name, name))
            return i;
    return -1;
}

static bool add_named(OwnScheme *own, TermKind kind, const Value *name, const char *path,
                      Error *error) {
    static const char *const reserved[] = {"name",  "time",     "noise",
                                           "score", "denoiser", "previous"};
    if (!is_identifier(name->text))
        return BAD_VALUE(error, name, path, "expected a short name of letters, digits and _");
    bool taken = term_named(own, name->text) >= 0;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        taken |= names_match(reserved[i], name->text);
    if (taken)
        return BAD_VALUE(error, name, path, "'%s' is taken; choose another name", name->text);
    return add_term(own, (SchemeTerm){kind, .name = name->text}, error) ||
           AT_VALUE(error, name, path);
}

static bool add_wrapped(OwnScheme *own, TermKind kind, int *term, Error *error) {
    const int of = *term;
    if (kind != TERM_PREVIOUS && own->terms[of].kind != TERM_STATE)
        return BAD_INPUT(error, "%s() takes x or a stage's name, as in previous(%s(x))",
                         WRAPPERS[kind], WRAPPERS[kind]);
    for (*term = 0; *term < own->term_count; ++*term)
        if (own->terms[*term].kind == kind && own->terms[*term].of == of)
            return true;
    return add_term(own, (SchemeTerm){kind, of}, error);
}

// `text` has no spaces. A bare `score` is score(x).
static bool find_term(OwnScheme *own, char *text, int depth, int *term, Error *error) {
    char *inner = strchr(text, '('), *last = text + strlen(text) - (*text != 0);
    if (inner && *last == ')' && depth < MOST_TERMS)
        *inner++ = *last = 0;
    else if ((*term = term_named(own, text)) >= 0)
        return true;
    Suggestion suggestion = {.typed = text};
    for (TermKind kind = TERM_SCORE; kind <= TERM_PREVIOUS; kind++) {
        *term = 0;
        if (names_match(WRAPPERS[kind], text))
            return (!inner || find_term(own, inner, depth + 1, term, error)) &&
                   add_wrapped(own, kind, term, error);
        suggestion_offer(&suggestion, WRAPPERS[kind]);
    }
    for (int i = 0; i < own->term_count; i++)
        if (own->terms[i].name)
            suggestion_offer(&suggestion, own->terms[i].name);
    suggestion_offer(&suggestion, "name");
    suggestion_offer(&suggestion, "time");
    return BAD_INPUT(error, "unknown term '%.64s'; %s", text, suggestion_advice(&suggestion).text);
}

static bool read_weight(Reader *reader, int stage, Item item, const char *path, Error *error) {
    OwnScheme *own = reader->own;
    char *text = arena_printf(reader->scope->arena, "%s", item.key), *end = text;
    if (!text)
        return NO_MEMORY(error);
    for (const char *from = item.key; (*end = *from); from++)
        end += *from != ' ';
    int term = 0;
    if (!find_term(own, text, 0, &term, error))
        return AT_VALUE(error, item.value, path);
    const TermKind kind = own->terms[term].kind;
    const int state = kind == TERM_STATE ? term : kind == TERM_PREVIOUS ? 0 : own->terms[term].of;
    if (state > stage)
        return BAD_VALUE(error, item.value, path,
                         "'%s' is not made until later; reorder the stages, or use previous()",
                         own->terms[state].name);
    if (own->stages[stage].weights[term])
        return BAD_VALUE(error, item.value, path, "this term is given twice; add the weights");
    return bind(reader, item.value, path, &own->stages[stage].weights[term], error);
}

static bool read_stage(Reader *reader, int index, const Value *stage, const char *path,
                       Error *error) {
    OwnScheme *own = reader->own;
    const Value *time = value_get(stage, "time");
    const char *name = own->terms[index + 1].name;
    if (time && index + 1 == own->stage_count)
        return BAD_VALUE(error, time, path, "the last stage is the new x, at s; remove its time");
    if (time &&
        !bind(reader, time, joined(reader, path, ".", "time"), &own->stages[index].time, error))
        return false;
    if (time && !add_point(reader, joined(reader, "t", "_", name), name, error))
        return AT_VALUE(error, stage, path);
    bool empty = true;
    for (size_t i = 0; i < stage->count; i++) {
        const Item item = stage->items[i];
        if (item.value == time || item.value == value_get(stage, "name"))
            continue;
        empty = false;
        if (!read_weight(reader, index, item, joined(reader, path, ".", item.key), error))
            return false;
    }
    return !empty || BAD_VALUE(error, stage, path, "has no terms; add some, such as x: 1");
}

static const char *stage_path(const Reader *reader, int index) {
    const char *path = arena_printf(reader->scope->arena, "%s.stages.%d", PATH, index);
    return path ? path : PATH;
}

// All names come first, since previous() may name a later stage.
static bool read_names(Reader *reader, const Value *stages, const Value *noises, Error *error) {
    OwnScheme *own = reader->own;
    own->terms[own->term_count++] = (SchemeTerm){TERM_STATE, .name = "x"};
    for (size_t i = 0; i < stages->count; i++) {
        const Value *stage = value_at(stages, i), *name = value_get(stage, "name");
        const char *path = stage_path(reader, own->stage_count++);
        if (stage->kind != VALUE_MAP)
            return BAD_VALUE(error, stage, path,
                             "expected a mapping such as {x: 1, score: h}, not %s",
                             value_kind_name(stage));
        if (!name && i + 1 < stages->count)
            return BAD_VALUE(error, stage, path, "only the last stage needs no name; add one");
        if (name
                ? !add_named(own, TERM_STATE, name, path, error)
                : !(add_term(own, (SchemeTerm){TERM_STATE}, error) || AT_VALUE(error, stage, path)))
            return false;
    }
    const bool listed = value_is(noises, VALUE_LIST);
    for (size_t i = 0; noises && i < (listed ? noises->count : 1); i++)
        if (!add_named(own, TERM_NOISE, listed ? value_at(noises, i) : noises,
                       "sampler.scheme.noises", error))
            return false;
    return add_term(own, (SchemeTerm){TERM_NOISE, .name = "noise"}, error) ||
           AT_VALUE(error, stages, PATH);
}

static bool read_variables(Reader *reader, const Value *lets, Error *error) {
    static const char *const points[2 + STEPS_REMEMBERED] = {"s", "t", "t1", "t2", "t3"};
    for (size_t i = 0; i < COUNT_OF(points); i++)
        if (!add_point(reader, points[i], points[i], error))
            return false;
    if (lets && (lets->kind != VALUE_MAP || lets->count > MOST_LETS))
        return BAD_VALUE(error, lets, "sampler.scheme.let",
                         "expected a mapping of up to %d names to formulas", MOST_LETS);
    for (size_t i = 0; i < value_count(lets); i++) {
        const Item item = lets->items[i];
        const char *path = joined(reader, PATH, ".let.", item.key);
        if (!is_identifier(item.key))
            return BAD_VALUE(error, item.value, path, "use a short name of letters, digits and _");
        if (!bind(reader, item.value, path, &reader->own->lets[reader->own->let_count++], error))
            return false;
        if (!add_variable(reader, item.key, error))
            return AT_VALUE(error, item.value, path);
    }
    return true;
}

// The keys x, score and noise are a list of one stage.
static bool find_stages(Arena *arena, const Value *resolved, const Value **stages, Error *error) {
    Value *only = value_new(arena, VALUE_MAP), *list = value_new(arena, VALUE_LIST);
    *stages = value_get(resolved, "stages");
    for (const Key *key = OWN_SCHEME_KEYS; key->type == KEY_FORMULA; key++) {
        const Value *weight = value_get(resolved, key->name);
        if (*stages && weight)
            return BAD_VALUE(error, weight, PATH, "'%s' cannot go with stages; move it into one",
                             key->name);
        if (!*stages && !weight && strcmp(key->name, "noise") != 0)
            return BAD_VALUE(error, resolved, PATH, "'%s' is missing; add it (%s), or give stages",
                             key->name, key->help);
        value_put(arena, only, key->name, weight);
    }
    value_append(arena, list, NULL, only);
    if (arena->failed)
        return NO_MEMORY(error);
    *stages = *stages ? *stages : list;
    return ((*stages)->kind == VALUE_LIST && (*stages)->count > 0) ||
           BAD_VALUE(error, *stages, "sampler.scheme.stages",
                     "expected a list of stages, such as [{x: 1, score: h * g2 / 2}]");
}

bool own_scheme_read(Scope *scope, const Value *section, const Scheme **scheme, Value **resolved,
                     Error *error) {
    OwnScheme *own = ARENA_NEW(scope->arena, OwnScheme, 1);
    Reader reader = {scope, own, {"h", "f", "g2", "eta", "step"}, VARIABLE_POINTS};
    const Value *stages = NULL;
    if (!own)
        return NO_MEMORY(error);
    if (!keys_resolve(scope, section, PATH, KEY_TABLES(OWN_SCHEME_KEYS), resolved, error) ||
        !find_stages(scope->arena, *resolved, &stages, error) ||
        !read_variables(&reader, value_get(*resolved, "let"), error) ||
        !read_names(&reader, stages, value_get(*resolved, "noises"), error))
        return false;
    for (int i = 0; i < own->stage_count; i++)
        if (!read_stage(&reader, i, value_at(stages, (size_t)i),
                        value_get(*resolved, "stages") ? stage_path(&reader, i) : PATH, error))
            return false;
    for (int i = 0; i < own->term_count; i++) {
        const int stage = own->terms[i].of - 1;
        if (own->terms[i].kind != TERM_PREVIOUS && stage >= 0 && stage + 1 < own->stage_count &&
            !own->stages[stage].time)
            return BAD_VALUE(error, value_at(stages, (size_t)stage), stage_path(&reader, stage),
                             "its %s is used, so it needs a time; add one, such as time: s",
                             WRAPPERS[own->terms[i].kind]);
    }
    own->scheme = (Scheme){{"your scheme"}, own_scheme_add_step, -1};
    *scheme = &own->scheme;
    return true;
}
