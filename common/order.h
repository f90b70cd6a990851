/* Ascending orders for qsort. */
#ifndef GOPT_COMMON_ORDER_H
#define GOPT_COMMON_ORDER_H

int compare_ints(const void *first, const void *second);
int compare_doubles(const void *first, const void *second);

#endif
