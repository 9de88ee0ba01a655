/* The structures of Arrow's C data interface, whose layout its specification fixes. */
#ifndef JSONVALUE_ARROW_ABI_H
#define JSONVALUE_ARROW_ABI_H

#include <stdint.h>

/* The names of the Python capsules that hold them. */
#define SCHEMA_CAPSULE "arrow_schema"
#define ARRAY_CAPSULE "arrow_array"

typedef struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
} ArrowArray;

#endif
