/* Changes the element type in which a tensor is stored, unseen by its readers. */
#ifndef GOPT_LOWERING_STORED_TYPE_H
#define GOPT_LOWERING_STORED_TYPE_H

#include "lowering/kernel.h"

typedef Value *Conversion(Builder *b, Value *x, Elem to);

bool can_store_as(const Value *tensor);
/* Its kernel ends with `convert`, and each reader converts back. */
void store_as(PassContext *pass, Value *tensor, Elem elem, Conversion *convert);

#endif
