/* Checks parsed files and turns them into the tables that the compiler runs on. The tables lie in
 * the file's arena, ready for use; gopt-gen only writes them out as C. On a fault these report it
 * and return NULL. */
#ifndef GOPT_IR_RULES_COMPILE_H
#define GOPT_IR_RULES_COMPILE_H

#include "ir/rules/rule.h"
#include "ir/rules/syntax.h"

/* The descriptors are in the order of `file->ops`, which names their native bodies. */
const OpTable *compile_op_table(const SourceFile *file);
/* The same for operators that are loaded at run time, of which there may be none. */
const OpTable *compile_added_ops(SourceFile *file);
/* One table for the rules of all the files, which rewrite the operations of `ops`. */
const RuleTable *compile_rules(const SourceFile *files, int count, const OpTable *ops);

#endif
