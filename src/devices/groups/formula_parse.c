/* Turns a formula's text into a tree of terms, by recursive descent. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "devices/groups/formula_tree.h"

struct parser {
    struct formula *formula;
    const struct counter_set *set;
    const char *at;
    int nesting;
};

static const struct builtin {
    const char *name;
    enum term_kind kind;
    double number;
} builtins[] = {
    {"time", TERM_TIME, 0},
    {"true", TERM_NUMBER, 1},
    {"false", TERM_NUMBER, 0},
    {"inverseClock", TERM_CPU_CLOCK, 0},
};

static struct term *parse_sum(struct parser *parser);

static const struct builtin *find_builtin(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
        if (!strcasecmp(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}

static size_t length_of_name(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

bool formula_allows_variable(const char *name)
{
    return *name && !name[length_of_name(name)] && !find_builtin(name) &&
           !formula_function_find(name);
}

static const char *next_token(const struct parser *parser)
{
    return parser->at + strspn(parser->at, " \t");
}

/* Takes the next character if it is one of these, and gives it. */
static char take(struct parser *parser, const char *symbols)
{
    const char *next = next_token(parser);

    if (!*next || !strchr(symbols, *next))
        return '\0';
    parser->at = next + 1;
    return *next;
}

static struct term *expected(const struct parser *parser, const char *what)
{
    const char *rest = next_token(parser);

    if (*rest)
        error_describe("the formula needs %s before \"%.24s\"", what, rest);
    else
        error_describe("the formula needs %s at its end", what);
    return NULL;
}

/* A term for the text from `start` to where the parser is. */
static struct term *add_term(struct parser *parser, const char *start, struct term fields)
{
    struct term *term = must_calloc(1, sizeof(*term));

    *term = fields;
    term->text = start;
    term->length = (int)(parser->at - start);
    vec_push(&parser->formula->terms, term);
    return term;
}

static struct term *add_operator(struct parser *parser, const char *start, char symbol,
                                 struct term *left, struct term *right)
{
    if (!right)
        return NULL;

    struct term *term =
        add_term(parser, start, (struct term){.kind = TERM_OPERATOR, .symbol = symbol});
    vec_push(&term->operands, left);
    vec_push(&term->operands, right);
    return term;
}

static struct term *parse_nested(struct parser *parser, struct term *(*parse)(struct parser *))
{
    if (parser->nesting == FORMULA_MAX_NESTING) {
        error_describe("the formula is nested more than %d deep; simplify it", FORMULA_MAX_NESTING);
        return NULL;
    }
    parser->nesting++;

    struct term *term = parse(parser);
    parser->nesting--;
    return term;
}

static struct term *unknown_name(const char *kind, const char *name, text_vec *names)
{
    char *choices = text_join(names, " ");

    error_describe("the formula has no %s %.64s%s; it can use: %.200s", kind, name,
                   text_suggest(name, choices), choices);
    free(choices);
    text_vec_free(names);
    return NULL;
}

static struct term *parse_variable(struct parser *parser, const char *start, const char *name)
{
    const struct builtin *builtin = find_builtin(name);
    text_vec names = {0};

    if (builtin)
        return add_term(parser, start,
                        (struct term){.kind = builtin->kind, .number = builtin->number});
    for (size_t i = 0; i < parser->set->column_count; i++) {
        const struct column *column = &parser->set->columns[i];

        if (column->kind == COLUMN_DERIVED || !column->variable || !*column->variable)
            continue;
        if (!strcasecmp(column->variable, name)) {
            text_vec_free(&names);
            return add_term(parser, start, (struct term){.kind = TERM_COUNTER, .column = i});
        }
        vec_push(&names, must_strdup(column->variable));
    }
    vec_push(&names, must_strdup("time"));
    return unknown_name("variable", name, &names);
}

/* To AMD's first profiler, max(X,16) was the largest of 16 instances. max(X,1) guards a divisor. */
static void warn_of_false_reduction(struct formula *formula, const struct term *call)
{
    if (call->operands.count != 2 || formula->warning)
        return;

    const struct term *counter = call->operands.items[0], *size = call->operands.items[1];
    if (counter->kind != TERM_COUNTER || size->kind != TERM_NUMBER || size->number < 2 ||
        size->number != floor(size->number))
        return;
    formula->warning = must_format(
        "%.*s is no reduction over instances: as in LIKWID, it takes the sum of %.*s and the "
        "number %.*s; write %s(%.*s) to reduce",
        call->length, call->text, counter->length, counter->text, size->length, size->text,
        call->function->name, counter->length, counter->text);
}

static struct term *parse_call(struct parser *parser, const char *start, const char *name)
{
    const struct formula_function *function = formula_function_find(name);

    if (!function) {
        text_vec names = {0};

        formula_function_names(&names);
        return unknown_name("function", name, &names);
    }

    struct term *call =
        add_term(parser, start, (struct term){.kind = TERM_CALL, .function = function});
    do {
        struct term *argument = parse_nested(parser, parse_sum);

        if (!argument)
            return NULL;
        vec_push(&call->operands, argument);
    } while (take(parser, ","));
    if (!take(parser, ")"))
        return expected(parser, "a )");
    if (function->of_one && call->operands.count > 1) {
        error_describe("%s takes one argument, not %zu", function->name, call->operands.count);
        return NULL;
    }
    call->length = (int)(parser->at - start);
    warn_of_false_reduction(parser->formula, call);
    return call;
}

static struct term *parse_number(struct parser *parser, const char *start)
{
    char *end;
    double number = strtod(start, &end);

    if (end == start || !isfinite(number))
        return expected(parser, "a finite number");
    parser->at = end;
    return add_term(parser, start, (struct term){.kind = TERM_NUMBER, .number = number});
}

static struct term *parse_operand(struct parser *parser)
{
    const char *start = next_token(parser);
    size_t length = length_of_name(start);

    if (take(parser, "(")) {
        struct term *inner = parse_nested(parser, parse_sum);

        return !inner || take(parser, ")") ? inner : expected(parser, "a )");
    }
    if (isdigit((unsigned char)*start) || *start == '.')
        return parse_number(parser, start);
    if (!length)
        return expected(parser, "a number, a counter or a (");
    parser->at = start + length;

    char *name = must_memdup(start, length);
    struct term *term =
        take(parser, "(") ? parse_call(parser, start, name) : parse_variable(parser, start, name);
    free(name);
    return term;
}

/* A sign binds more tightly than a power, as in LIKWID. */
static struct term *parse_signed(struct parser *parser)
{
    const char *start = next_token(parser);
    char sign = take(parser, "+-");
    struct term *operand = sign ? parse_nested(parser, parse_signed) : parse_operand(parser);

    if (!operand || sign != '-')
        return operand;

    struct term *negation = add_term(parser, start, (struct term){.kind = TERM_NEGATION});
    vec_push(&negation->operands, operand);
    return negation;
}

static struct term *parse_power(struct parser *parser)
{
    const char *start = next_token(parser);
    struct term *base = parse_signed(parser);

    if (!base || !take(parser, "^"))
        return base;
    return add_operator(parser, start, '^', base, parse_nested(parser, parse_power));
}

static struct term *parse_chain(struct parser *parser, const char *symbols,
                                struct term *(*parse)(struct parser *))
{
    const char *start = next_token(parser);
    struct term *left = parse(parser);

    for (char symbol; left && (symbol = take(parser, symbols));)
        left = add_operator(parser, start, symbol, left, parse(parser));
    return left;
}

static struct term *parse_product(struct parser *parser)
{
    return parse_chain(parser, "*/%", parse_power);
}

static struct term *parse_sum(struct parser *parser)
{
    return parse_chain(parser, "+-", parse_product);
}

struct formula *formula_parse(const char *text, const struct counter_set *set)
{
    if (strlen(text) > FORMULA_MAX_LENGTH) {
        error_describe("the formula is longer than %d bytes; shorten it", FORMULA_MAX_LENGTH);
        return NULL;
    }

    struct formula *formula = must_calloc(1, sizeof(*formula));
    formula->text = must_strdup(text);

    struct parser parser = {.formula = formula, .set = set, .at = formula->text};
    formula->root = parse_sum(&parser);
    if (formula->root && *next_token(&parser))
        formula->root = expected(&parser, *next_token(&parser) == ')' ? "a (" : "an operator");
    if (formula->root)
        return formula;
    formula_free(formula);
    return NULL;
}

const char *formula_warning(const struct formula *formula)
{
    return formula->warning;
}

void formula_free(struct formula *formula)
{
    if (!formula)
        return;
    vec_each (term, &formula->terms) {
        vec_free(&(*term)->operands);
        free(*term);
    }
    vec_free(&formula->terms);
    free(formula->text);
    free(formula->warning);
    free(formula);
}
