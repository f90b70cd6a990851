/* The grammar of op tables and rules. Patterns, guards, replacements and bodies share one syntax
 * of expressions; resolve.c says which forms may stand where. */

%require "3.6"
%define api.prefix {rules_}
%define api.pure full
%define api.value.type union
%define api.token.prefix {TOKEN_}
%define api.location.type {Place}
%define api.header.include {"ir/rules/parser.h"}
%define parse.error detailed
%define parse.lac full
%locations
%expect 0
%param {Reader *reader}

%code requires {
#include "ir/rules/reader.h"
}

%code provides {
int rules_lex(RULES_STYPE *value, Place *place, Reader *reader);
}

%code {
#define YYLLOC_DEFAULT(place, parts, count) ((place) = YYRHSLOC(parts, (count) ? 1 : 0))

#define PUSH(list, ...) VEC_PUSH(reader->file->arena, &(list), __VA_ARGS__)
#define CHILDREN(...) ((Exprs){(Expr[]){__VA_ARGS__}, COUNT_OF(((Expr[]){__VA_ARGS__})), 0})
#define NODE(kind, place, ...) node(reader, kind, (Word){NULL, place}, CHILDREN(__VA_ARGS__))
#define NAMED(kind, word, ...) node(reader, kind, word, CHILDREN(__VA_ARGS__))
#define OPERATOR(id, place, ...) with_id(NODE(EXPR_OPERATOR, place, __VA_ARGS__), id)

static void rules_error(const Place *place, const Reader *reader, const char *message)
{
    source_error(reader->file, *place, "%s", message);
}

static Expr node(const Reader *reader, ExprKind kind, Word word, Exprs children)
{
    Expr expr = {.kind = kind, .place = word.place, .name = word.text, .count = children.count};
    if (expr.count)
        expr.at = arena_copy(reader->file->arena, children.at, (size_t)expr.count * sizeof(Expr));
    return expr;
}

static Expr with_id(Expr expr, int id)
{
    expr.id = id;
    return expr;
}

/* A negative literal is a literal, so that it can stand in a pattern or as a default. */
static Expr negate(const Reader *reader, Place place, Expr x)
{
    if (x.kind == EXPR_INT)
        x.number.i = -x.number.i;
    else if (x.kind == EXPR_FLOAT)
        x.number.f = -x.number.f;
    else
        return OPERATOR(OPERATOR_NEG, place, x);
    return x;
}

static const char *take_summary(Reader *reader)
{
    const char *summary =
        arena_copy(reader->file->arena, reader->summary.at, (size_t)reader->summary.count);
    reader->summary.count = 0;
    return summary;
}
}

%token END 0 "end of file"
%token <Word> NAME "name"
%token <int64_t> INT "integer"
%token <double> FLOAT "number"
%token <const char *> STRING "string"
%token <Word> CHECK "'check'" DIALECT "'dialect'" FOR "'for'" IF "'if'" IN "'in'" LET "'let'"
%token <Word> MATCH "'match'" NATIVE "'native'" OP "'op'" PATTERN "'pattern'" REGIONS "'regions'"
%token <Word> DOMAIN "'domain'" REQUIRE "'require'" WITHOUT "'without'" AS "'as'"
%token <Word> RULE "'rule'" SET "'set'" SINCE "'since'" WHERE "'where'" WITH "'with'"
%token ARROW "'->'" BECOMES "'=>'" ELLIPSIS "'...'" DOTS "'..'" OTHERWISE "'?\?'" THEN "' ?'"
%token EQ "'=='" NE "'!='" LE "'<='" GE "'>='" AND "'&&'" OR "'||'"

%type <const char *> summary
%type <Word> name word
%type <Words> names words types port_types
%type <Arity> arity
%type <PortSyntax> port
%type <PortList> ports port_list
%type <AttrSyntax> attr
%type <AttrList> attrs attr_list
%type <Expr> conditions expr bindings qualified term postfix primary argument
%type <Exprs> checks samples sample alternatives arguments argument_list

%right THEN ':'
%right OTHERWISE
%left OR
%left AND
%nonassoc EQ NE '<' LE '>' GE
%left '+' '-'
%left '*' '/' '%'
%precedence PREFIX

%%

file: %empty | file declaration { reader->declaration_tokens = 0; };

declaration:
    DIALECT word '=' INT ';'  { reader->file->dialect = $2; reader->file->first_code = $4; }
  | SET word ';'              { reader->file->set = $2; }
  | op_head clauses body ';'  { PUSH(reader->file->ops, reader->op); }
  | PATTERN summary name '(' names ')' '=' expr ';'
                              { PUSH(reader->file->patterns, (PatternSyntax){$3, $5, $8}); }
  | RULE summary word name '{' conditions BECOMES expr ';' checks '}'
                              { PUSH(reader->file->rules, (RuleSyntax){$3, $4, $2, $6, $8, $10}); }
  ;

summary: %empty               { $$ = take_summary(reader); };

/* A variable can have any name but those that expressions use. Other things can have those too. */
name: NAME | CHECK | DIALECT | DOMAIN | MATCH | NATIVE | OP | PATTERN | REGIONS | RULE | SET | SINCE
  | WHERE | WITHOUT | AS;
word: name | FOR | IF | IN | LET | REQUIRE | WITH;

names:
    name                      { $$ = (Words){0}; PUSH($$, $1); }
  | names ',' name            { $$ = $1; PUSH($$, $3); }
  ;
words:
    word                      { $$ = (Words){0}; PUSH($$, $1); }
  | words ',' word            { $$ = $1; PUSH($$, $3); }
  ;

/* Op tables */

op_head:
    OP summary word ports attrs
        { reader->op = (OpSyntax){.summary = $2, .name = $3, .operands = $4, .attrs = $5}; }
  ;

ports:
    '(' ')'                   { $$ = (PortList){0}; }
  | '(' port_list ')'         { $$ = $2; }
  ;
port_list:
    port                      { $$ = (PortList){0}; PUSH($$, $1); }
  | port_list ',' port        { $$ = $1; PUSH($$, $3); }
  ;
port: word arity port_types   { $$ = (PortSyntax){$1, $2, $3}; };
arity:
    %empty                    { $$ = ARITY_ONE; }
  | '?'                       { $$ = ARITY_OPTIONAL; }
  | ELLIPSIS                  { $$ = ARITY_VARIADIC; }
  ;
port_types:
    %empty                    { $$ = (Words){0}; }
  | ':' types                 { $$ = $2; }
  ;
types:
    NAME                      { $$ = (Words){0}; PUSH($$, $1); }
  | types '|' NAME            { $$ = $1; PUSH($$, $3); }
  ;

attrs:
    %empty                    { $$ = (AttrList){0}; }
  | '{' attr_list '}'         { $$ = $2; }
  ;
attr_list:
    attr                      { $$ = (AttrList){0}; PUSH($$, $1); }
  | attr_list ',' attr        { $$ = $1; PUSH($$, $3); }
  ;
attr:
    word ':' NAME             { $$ = (AttrSyntax){$1, $3, PRESENCE_REQUIRED, {0}}; }
  | word ':' NAME '?'         { $$ = (AttrSyntax){$1, $3, PRESENCE_OPTIONAL, {0}}; }
  | word ':' NAME '=' term    { $$ = (AttrSyntax){$1, $3, PRESENCE_DEFAULT, $5}; }
  ;

clauses: %empty | clauses clause;
clause:
    ARROW ports               { reader->op.results = $2; }
  | WHERE constraints
  | REGIONS INT               { reader->op.regions = $2; }
  | SINCE INT                 { reader->op.since = $2; }
  | DOMAIN STRING             { reader->op.domain = $2; }
  | DOMAIN STRING AS STRING   { reader->op.domain = $2; reader->op.file_name = $4; }
  | WITHOUT names             { reader->op.refused = $2; }
  | '[' words ']'             { reader->op.traits = $2; }
  ;
constraints: constraint | constraints ',' constraint;
constraint: NAME ':' types    { PUSH(reader->op.constraints, (Constraint){$1, $3}); };

body:
    %empty
  | '=' NATIVE NAME           { reader->op.native = $3; }
  | '=' expr                  { reader->op.body = arena_copy(reader->file->arena, &$2, sizeof $2); }
  ;

/* Rules */

conditions:
    MATCH expr ';'                    { $$ = $2; }
  | conditions LET name '=' expr ';'  { $$ = NAMED(EXPR_WITH, $3, $1, $5); }
  | conditions IF expr ';'            { $$ = NODE(EXPR_GUARDED, @2, $1, $3); }
  ;

checks:
    %empty                    { $$ = (Exprs){0}; }
  | checks CHECK samples ';'  { $$ = $1; PUSH($$, node(reader, EXPR_LIST, (Word){NULL, @2}, $3)); }
  ;
samples:
    sample
  | samples ',' sample        { $$ = $1; for (int i = 0; i < $3.count; i++) PUSH($$, $3.at[i]); }
  ;
sample:
    names ':' term
        {
            $$ = (Exprs){0};
            for (int i = 0; i < $1.count; i++)
                PUSH($$, NAMED(EXPR_ATTRIBUTE, $1.at[i], $3));
        }
  ;

/* Expressions */

expr:
    LET bindings              { $$ = $2; }
  | alternatives
        { $$ = $1.count == 1 ? $1.at[0] : node(reader, EXPR_ALTERNATIVES, (Word){NULL, @1}, $1); }
  | REQUIRE term ',' primary IN expr
        {
            Expr refusal = NAMED(EXPR_CALL, ((Word){"refuse", @4}), $4);
            $$ = NODE(EXPR_CONDITIONAL, @1, $2, $6, refusal);
        }
  ;
bindings:
    name '=' term IN expr       { $$ = NAMED(EXPR_LET, $1, $3, $5); }
  | name '=' term ',' bindings  { $$ = NAMED(EXPR_LET, $1, $3, $5); }
  ;
alternatives:
    qualified                   { $$ = (Exprs){0}; PUSH($$, $1); }
  | alternatives '|' qualified  { $$ = $1; PUSH($$, $3); }
  ;
qualified:
    term
  | qualified WITH name '=' term  { $$ = NAMED(EXPR_WITH, $3, $1, $5); }
  | qualified IF term             { $$ = NODE(EXPR_GUARDED, @2, $1, $3); }
  ;

term:
    postfix
  | term THEN term ':' term   { $$ = NODE(EXPR_CONDITIONAL, @2, $1, $3, $5); }
  | term OTHERWISE term       { $$ = NODE(EXPR_DEFAULT, @2, $1, $3); }
  | term OR term              { $$ = OPERATOR(OPERATOR_OR, @2, $1, $3); }
  | term AND term             { $$ = OPERATOR(OPERATOR_AND, @2, $1, $3); }
  | term EQ term              { $$ = OPERATOR(OPERATOR_EQ, @2, $1, $3); }
  | term NE term              { $$ = OPERATOR(OPERATOR_NE, @2, $1, $3); }
  | term '<' term             { $$ = OPERATOR(OPERATOR_LT, @2, $1, $3); }
  | term LE term              { $$ = OPERATOR(OPERATOR_LE, @2, $1, $3); }
  | term '>' term             { $$ = OPERATOR(OPERATOR_GT, @2, $1, $3); }
  | term GE term              { $$ = OPERATOR(OPERATOR_GE, @2, $1, $3); }
  | term '+' term             { $$ = OPERATOR(OPERATOR_ADD, @2, $1, $3); }
  | term '-' term             { $$ = OPERATOR(OPERATOR_SUB, @2, $1, $3); }
  | term '*' term             { $$ = OPERATOR(OPERATOR_MUL, @2, $1, $3); }
  | term '/' term             { $$ = OPERATOR(OPERATOR_DIV, @2, $1, $3); }
  | term '%' term             { $$ = OPERATOR(OPERATOR_MOD, @2, $1, $3); }
  | '-' term %prec PREFIX     { $$ = negate(reader, @1, $2); }
  | '!' term %prec PREFIX     { $$ = OPERATOR(OPERATOR_NOT, @1, $2); }
  | '~' term %prec PREFIX     { $$ = NODE(EXPR_ABOUT, @1, $2); }
  | name '@' term %prec PREFIX  { $$ = NAMED(EXPR_BIND, $1, $3); }
  ;

postfix:
    primary
  | postfix '?'               { $$ = NODE(EXPR_OPTIONAL, @2, $1); }
  | postfix '.' word          { $$ = NAMED(EXPR_RESULT, $3, $1); }
  | postfix '[' arguments ']'
        {
            Exprs children = {0};
            PUSH(children, $1);
            for (int i = 0; i < $3.count; i++)
                PUSH(children, $3.at[i]);
            $$ = node(reader, EXPR_INDEX, (Word){NULL, @1}, children);
        }
  ;

primary:
    INT                       { $$ = (Expr){.kind = EXPR_INT, .place = @1, .number.i = $1}; }
  | FLOAT                     { $$ = (Expr){.kind = EXPR_FLOAT, .place = @1, .number.f = $1}; }
  | STRING                    { $$ = (Expr){.kind = EXPR_STRING, .place = @1, .name = $1}; }
  | name                      { $$ = node(reader, EXPR_VARIABLE, $1, (Exprs){0}); }
  | name '(' arguments ')'    { $$ = node(reader, EXPR_CALL, $1, $3); }
  | '(' expr ')'              { $$ = $2; }
  | '[' arguments ']'         { $$ = node(reader, EXPR_LIST, (Word){NULL, @1}, $2); }
  | '[' term FOR name IN term ']'          { $$ = NAMED(EXPR_COMPREHENSION, $4, $6, $2); }
  | '[' term FOR name IN term IF term ']'  { $$ = NAMED(EXPR_COMPREHENSION, $4, $6, $2, $8); }
  ;

arguments: %empty { $$ = (Exprs){0}; } | argument_list;
argument_list:
    argument                    { $$ = (Exprs){0}; PUSH($$, $1); }
  | argument_list ',' argument  { $$ = $1; PUSH($$, $3); }
  ;
argument:
    expr
  | term ELLIPSIS             { $$ = NODE(EXPR_SPREAD, @2, $1); }
  | word '=' expr             { $$ = NAMED(EXPR_ATTRIBUTE, $1, $3); }
  | DOTS name                 { $$ = node(reader, EXPR_REST, $2, (Exprs){0}); }
  ;
