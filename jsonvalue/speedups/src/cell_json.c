/* Tests of the JSON text that a table holds in a cell. False may come with an exception set. */
#include "native.h"

/* Python's own parsers, which the fallbacks use, manage this depth with ease. */
#define DEEPEST_CELL 64

bool has_unique_keys(Index *index, Output *scratch, const uint8_t *text, size_t size) {
    scratch->at = scratch->start;
    if (size > MAX_TOKEN_SIZE || !output_add(scratch, text, size) || !output_add(scratch, "", 1)) {
        return false;
    }
    const uint8_t *at = scratch->start;
    ScanRules rules = {at + size, DEEPEST_CELL, false, false};
    index->count = index->flags = 0;
    return at == skip_spaces(at) && scan_value(index, &rules, &at, 0) == SCAN_OK &&
           at == rules.end && repeats_keys(scratch->start, index->tokens) == 0;
}

bool is_written_form(Index *index, Output *scratch, const uint8_t *text, size_t size) {
    return has_unique_keys(index, scratch, text, size) && !index->flags;
}
