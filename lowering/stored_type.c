/* The conversions are written into the kernels, so the tile level says what is computed. */
#include "lowering/stored_type.h"

#include "lowering/kernel.h"

bool can_store_as(const Value *tensor)
{
    return is_open_kernel(tensor->op) && !op_is(tensor->op, TILE_UPDATE) &&
           has_only_open_readers(tensor);
}

void store_as(PassContext *pass, Value *tensor, Elem elem, Conversion *convert)
{
    Elem old = value_elem(tensor);
    Op *end = kernel_result_region(tensor->op)->last;
    Builder b = pass_builder(pass, end);
    op_set_operand(end, 0, convert(&b, op_operand(end, 0), elem));
    tensor->type = type_with_layout(b.ctx, type_tensor(b.ctx, elem, value_shape(tensor)),
                                    tensor->type->layout);
    OpList loads = users_of(tensor, pass->scratch);
    for (int i = 0; i < loads.count; i++) {
        b = pass_builder(pass, loads.at[i]);
        Value *stored = tile_load(&b, tensor, op_index(loads.at[i], "at"));
        op_replace(loads.at[i], convert(&b, stored, old));
    }
}
