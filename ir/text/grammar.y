/* The grammar of the textual form, for Bison. It only builds the tree that syntax.h describes. */

%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {gir_}
%define api.token.prefix {TOKEN_}
%define api.value.type {Syntax *}
%define api.location.type {Position}
%define parse.error custom
%define parse.lac full
%locations
%param {Scanner *scanner}

%code requires {
#include "ir/text/syntax.h"
}

%code {
/* A node is where its first token is. */
#define YYLLOC_DEFAULT(at, parts, count) ((at) = YYRHSLOC(parts, (count) ? 1 : 0))

#define PARTS(...) COUNT_OF(((Syntax *[]){__VA_ARGS__})), (Syntax *[]){__VA_ARGS__}
#define NODE(kind, at, ...) syntax_new(scanner, SYNTAX_##kind, at, PARTS(__VA_ARGS__))
#define EMPTY(kind, at) syntax_new(scanner, SYNTAX_##kind, at, 0, NULL)
#define APPEND(node, part) syntax_append(scanner, node, part)

static void gir_error(const Position *at, Scanner *scanner, const char *message);
}

%token END 0 "the end of the text"
%token NAME "a name" QUALIFIED "an operation" KEY "an attribute" SYMBOL "an @name"
%token VALUE "a value" STRING "a string" INTEGER "an integer" FLOAT "a float"
%token ARRAY "a tensor type" DICT "a dictionary" AT_MOST "'<='"
%token MODULE "'module'" FUNC "'func'" WHERE "'where'" TERMINATOR "a terminator" LOC "'loc'"
%token BUFFER "'buffer'" ORDER "'order'" MIN "'min'" MAX "'max'"
%token DENSE "'dense'" SPLAT "'splat'" RESOURCE "'resource'" ELIDED "'elided'"

%%

file: header functions                          { $$ = scanner->tree = NODE(MODULE, @$, $1, $2); }

header
    : %empty                                    { $$ = EMPTY(DICT, @$); }
    | MODULE attributes                         { $$ = $2; }
    ;
functions
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | functions function                        { $$ = APPEND($1, $2); }
    ;
function: FUNC SYMBOL arguments where attributes block location
                                                { $$ = NODE(FUNCTION, @$, $2, $3, $4, $5, $6, $7); }
where
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | WHERE bounds                              { $$ = $2; }
    ;
bounds
    : bound                                     { $$ = NODE(LIST, @$, $1); }
    | bounds ',' bound                          { $$ = APPEND($1, $3); }
    ;
bound
    : symbol AT_MOST INTEGER                    { $$ = NODE(PAIR, @$, $1, $3); }
    | symbol AT_MOST INTEGER '(' INTEGER ')'    { $$ = NODE(LIST, @$, $1, $3, $5); }
    ;

/* Regions */

regions
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | regions region                            { $$ = APPEND($1, $2); }
    ;
region
    : block                                     { $$ = NODE(REGION, @$, EMPTY(LIST, @$), EMPTY(LIST, @$), $1); }
    | indices block                             { $$ = NODE(REGION, @$, $1, EMPTY(LIST, @$), $2); }
    | indices arguments block                   { $$ = NODE(REGION, @$, $1, $2, $3); }
    ;
indices
    : '[' ']'                                   { $$ = EMPTY(LIST, @$); }
    | '[' index_list ']'                        { $$ = $2; }
    ;
index_list
    : index                                     { $$ = NODE(LIST, @$, $1); }
    | index_list ',' index                      { $$ = APPEND($1, $3); }
    ;
index: NAME '<' sum                             { $$ = NODE(PAIR, @$, $1, $3); }

arguments
    : '(' ')'                                   { $$ = EMPTY(LIST, @$); }
    | '(' argument_list ')'                     { $$ = $2; }
    ;
argument_list
    : argument                                  { $$ = NODE(LIST, @$, $1); }
    | argument_list ',' argument                { $$ = APPEND($1, $3); }
    ;
argument: VALUE ':' type                        { $$ = NODE(PAIR, @$, $1, $3); }

block
    : '{' operations '}'                        { $$ = $2; }
    | '{' operations terminator '}'             { $$ = APPEND($2, $3); }
    ;

/* Operations */

operations
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | operations operation                      { $$ = APPEND($1, $2); }
    ;
operation
    : results '=' op_name operands attributes types regions location
                                                { $$ = NODE(OPERATION, @$, $1, $3, $4, $5, $6, $7, $8); }
    | op_name operands attributes types regions location
                                                { $$ = NODE(OPERATION, @$, EMPTY(LIST, @$), $1, $2, $3, $4, $5, $6); }
    ;
terminator: TERMINATOR bare_operands attributes location
                                                { $$ = NODE(OPERATION, @$, EMPTY(LIST, @$), $1, $2, $3,
                                                            EMPTY(LIST, @$), EMPTY(LIST, @$), $4); }
op_name: NAME | QUALIFIED

results
    : VALUE                                     { $$ = NODE(LIST, @$, $1); }
    | results ',' VALUE                         { $$ = APPEND($1, $3); }
    ;
operands
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | '(' bare_operands ')'                     { $$ = $2; }
    ;
bare_operands
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | operand_list
    ;
operand_list
    : operand                                   { $$ = NODE(LIST, @$, $1); }
    | operand_list ',' operand                  { $$ = APPEND($1, $3); }
    ;
operand
    : VALUE
    | '_'                                       { $$ = EMPTY(BLANK, @$); }
    ;

location
    : %empty                                    { $$ = EMPTY(BLANK, @$); }
    | LOC '(' ')'                               { $$ = EMPTY(LOC, @$); }
    | LOC '(' places ')'                        { $$ = $3; }
    ;
places
    : place                                     { $$ = NODE(LOC, @$, $1); }
    | places ',' place                          { $$ = APPEND($1, $3); }
    ;
place
    : STRING
    | STRING ':' INTEGER ':' INTEGER            { $$ = NODE(POSITION, @$, $1, $3, $5); }
    ;

/* Attributes. A lone string or name is a `sum` here, and the reader sees what it stands for. */

attributes
    : %empty                                    { $$ = EMPTY(DICT, @$); }
    | dictionary
    ;
dictionary
    : DICT '}'                                  { $$ = EMPTY(DICT, @$); }
    | DICT entries '}'                          { $$ = $2; }
    ;
entries
    : entry                                     { $$ = NODE(DICT, @$, $1); }
    | entries ',' entry                         { $$ = APPEND($1, $3); }
    ;
entry: KEY '=' attribute                        { $$ = NODE(PAIR, @$, $1, $3); }

attribute
    : sum | list | dictionary | compound_type | FLOAT
    | '-' FLOAT                                 { $$ = NODE(NEGATE, @$, $2); }
    | DENSE '<' type ',' list '>'               { $$ = NODE(DENSE, @$, $3, $5); }
    | SPLAT '<' type ',' attribute '>'          { $$ = NODE(SPLAT, @$, $3, $5); }
    | RESOURCE '<' type ',' INTEGER '>'         { $$ = NODE(RESOURCE, @$, $3, $5); }
    | ELIDED '<' type '>'                       { $$ = NODE(ELIDED, @$, $3); }
    ;
list
    : '[' ']'                                   { $$ = EMPTY(LIST, @$); }
    | '[' items ']'                             { $$ = $2; }
    ;
items
    : attribute                                 { $$ = NODE(LIST, @$, $1); }
    | items ',' attribute                       { $$ = APPEND($1, $3); }
    ;

/* Types. Those of one word are names, because `i8` can be an index too. */

types
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | ':' type_list                             { $$ = $2; }
    ;
type_list
    : type                                      { $$ = NODE(LIST, @$, $1); }
    | type_list ',' type                        { $$ = APPEND($1, $3); }
    ;
type: NAME | compound_type

compound_type
    : '?'                                       { $$ = EMPTY(BLANK, @$); }
    | ARRAY sizes order ']'                     { $$ = NODE(ARRAY, @$, $1, $2, $3); }
    | BUFFER '<' type '>'                       { $$ = NODE(BUFFER, @$, $3); }
    | BUFFER '<' type ',' NAME '>'              { $$ = NODE(BUFFER, @$, $3, $5); }
    ;
sizes
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | sums
    ;
order
    : %empty                                    { $$ = EMPTY(LIST, @$); }
    | ';' ORDER sums                            { $$ = $3; }
    ;

/* Dimensions */

sums
    : sum                                       { $$ = NODE(LIST, @$, $1); }
    | sums ',' sum                              { $$ = APPEND($1, $3); }
    ;
sum
    : product
    | sum '+' product                           { $$ = NODE(ADD, @$, $1, $3); }
    | sum '-' product                           { $$ = NODE(SUBTRACT, @$, $1, $3); }
    ;
product
    : factor
    | product '*' factor                        { $$ = NODE(MULTIPLY, @$, $1, $3); }
    | product '/' factor                        { $$ = NODE(DIVIDE, @$, $1, $3); }
    | product '%' factor                        { $$ = NODE(REMAINDER, @$, $1, $3); }
    ;
factor
    : INTEGER | symbol
    | '-' factor                                { $$ = NODE(NEGATE, @$, $2); }
    | '(' sum ')'                               { $$ = NODE(GROUP, @$, $2); }
    | MIN '(' sum ',' sum ')'                   { $$ = NODE(MIN, @$, $3, $5); }
    | MAX '(' sum ',' sum ')'                   { $$ = NODE(MAX, @$, $3, $5); }
    ;
symbol: NAME | STRING

%%

/* Bison calls this only when its stack is full. */
static void gir_error(const Position *at, Scanner *scanner, const char *message)
{
    (void)message;
    scanner_error(scanner, *at, "this is nested over %d deep", DEEPEST_TREE);
}

/* Lists what was expected, unless there is too much of it to help. */
static int yyreport_syntax_error(const yypcontext_t *context, Scanner *scanner)
{
    yysymbol_kind_t expected[7];
    int count = yypcontext_expected_tokens(context, expected, COUNT_OF(expected));
    Text message = {0};
    text_add(&message, count > 0 ? "found " : "did not expect ");
    text_add(&message, yysymbol_name(yypcontext_token(context)));
    for (int i = 0; i < count; i++) {
        text_add(&message, i == 0 ? ", but expected " : i + 1 < count ? ", " : " or ");
        text_add(&message, yysymbol_name(expected[i]));
    }
    scanner_error(scanner, *yypcontext_location(context), "%s", text_string(&message));
    text_release(&message);
    return 0;
}
