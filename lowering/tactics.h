/* Schedules that were found by measuring, and take the place of those that `schedule` picks.
 *
 * They are given by the module's annotation TACTICS, a dictionary from keys to lists of schedules.
 * A key stands for a kernel's code, types and first schedule, but not for names or weights, so the
 * layers of a network share one. A chain has one key, and a schedule for each of its kernels. */
#ifndef GOPT_LOWERING_TACTICS_H
#define GOPT_LOWERING_TACTICS_H

#include "lowering/cpu/lines.h"

#define TACTICS "gopt.tactics"

/* Kernels that run as one, from the first to the last. Most chains have one. */
typedef struct Chain {
    int count;
    Op *at[MOST_CHAINED];
} Chain;

/* The chain that a scheduled kernel ends. It is empty for anything else, and for a view. */
Chain chain_ending_at(Op *op);
uint64_t chain_key(Chain chain);
/* As the annotation spells it. */
const char *key_string(uint64_t key, Arena *arena);
/* A list, with one for each kernel. */
const Attr *chain_schedules(Chain chain);
void chain_set_schedules(Chain chain, const Attr *schedules);

/* Gives the function's scheduled kernels their tactics. Returns whether there were any. */
bool replay_tactics(const PassContext *pass, Op *func);

#endif
