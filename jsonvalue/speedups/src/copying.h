/* One copy in progress. copying.c writes its tokens, and copier.c offers it to Python. */
#ifndef JSONVALUE_COPYING_H
#define JSONVALUE_COPYING_H

#include "native.h"

typedef enum { COPY_OK, COPY_DECLINED, COPY_FAILED } CopyStatus;

typedef struct {
    const Copier *style;
    Document *document;
    Output out;
    /* The numbers that orjson is to respell, many at a time: their text with a comma before each,
     * and as size_t the offsets in `out` where they belong. */
    Output numbers;
    Output gaps;
} Copy;

/* The members of a container, in the order in which they are written. */
typedef struct {
    const Token *container;
    /* The next member, if they go in the order of the text. */
    const Token *next;
    /* Otherwise, all of them. */
    Member *list;
    size_t place, count;
} MemberCursor;

bool open_members(MemberCursor *members, const Copier *style, const Document *document,
                  const Token *container);

/* `*key` is NULL in an array. */
static inline bool peek_member(const MemberCursor *members, const Token **key,
                               const Token **value) {
    if (members->place == members->count) {
        return false;
    }
    if (members->list) {
        *key = members->list[members->place].key;
        *value = members->list[members->place].value;
    } else {
        *value = member_value(members->container, members->next);
        *key = *value == members->next ? NULL : members->next;
    }
    return true;
}

static inline void pass_member(MemberCursor *members, const Token *value) {
    members->next = token_after(value);
    members->place++;
}

/* `depth` is the number of containers around the value. */
CopyStatus write_value(Copy *copy, const Token *value, size_t depth, size_t depth_left);
/* Write a member after its comma and line break, unless the style leaves it out. */
CopyStatus write_member(Copy *copy, const Token *key, const Token *value, bool *is_first,
                        size_t depth, size_t depth_left);
/* Return the text, or decline or fail as `status` says. It frees what the copy holds. */
PyObject *finish_copy(Copy *copy, CopyStatus status);

#endif
