/* Beyond these a dimension counts as an overflow, so no input can take exponential time. */
#ifndef GOPT_IR_DIM_LIMITS_H
#define GOPT_IR_DIM_LIMITS_H

enum { DIM_MOST_TERMS = 256, DIM_MOST_FACTORS = 16, DIM_MOST_WEIGHT = 4000 };

#endif
