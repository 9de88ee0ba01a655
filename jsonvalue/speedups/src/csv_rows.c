/* Indexed records as CSV rows. `CsvEncoder` in formats/csv/encoder.py does the same in Python. */
#include "copying.h"
#include "csv_cells.h"
#include "plan.h"

/* The fields of a `CsvColumn`, as bits. */
enum { TAKES_TEXT = 1, TAKES_OTHERS = 2, IS_MIXED = 4 };

typedef struct {
    Document *run;
    Output out, scratch;
    /* Its output is the JSON text of one cell. */
    Copy copy;
    /* For each column, its bits and its value in the row in hand. */
    const uint8_t *roles;
    const Token **cells;
    PyObject *text_cell;
    /* For each column, the last record that had its key. */
    const Token **seen_in;
    const Token *record;
    bool needs_quotes[256];
    char delimiter;
    int escapes_json, escapes_html;
    size_t guarded;
} Rows;

static RecordStatus gather_cells(Rows *rows, Column *column, const Token *value) {
    if (column->kind == COLUMN_STRUCT && kind_of(value) == KIND_OBJECT) {
        Column *child = NULL;
        for (const Token *key = value + 1; key < end_of(value); key = token_after(key + 1)) {
            child = find_child(column, child, rows->run->text, key);
            if (!child || rows->seen_in[child->number] == rows->record) {
                return declined_or_failed();
            }
            rows->seen_in[child->number] = rows->record;
            RecordStatus status = gather_cells(rows, child, key + 1);
            if (status != RECORD_OK) {
                return status;
            }
        }
    } else if (kind_of(value) != KIND_NULL) {
        if (column->place < 0) {
            return RECORD_DECLINED;
        }
        rows->cells[column->place] = value;
    }
    return RECORD_OK;
}

static RecordStatus write_cell(Rows *rows, const uint8_t *text, size_t size, bool is_quoted) {
    if (!output_reserve(&rows->out, 2 * size + 2)) {
        return RECORD_FAILED;
    }
    size_t plain = 0;
    while (plain < size && !rows->needs_quotes[text[plain]]) {
        plain++;
    }
    is_quoted |= plain < size;
    uint8_t *at = rows->out.at;
    *at = '"';
    at = (uint8_t *)memcpy(at + is_quoted, text, plain) + plain;
    for (const uint8_t *next = text + plain, *end = text + size; next < end; next++) {
        at[0] = at[1] = *next;
        at += 1 + (*next == '"');
    }
    *at = '"';
    rows->out.at = at + is_quoted;
    return RECORD_OK;
}

static bool may_need_guard_or_quotes(const uint8_t *text, size_t size) {
    /* The full-width forms of = + - and @ start with EF BC. */
    return strchr("=+-@'[{", *text) || (*text == 0xEF && text[1] == 0xBC) ||
           may_be_padded(text, size) || may_be_scalar(text, size);
}

static RecordStatus write_text_cell(Rows *rows, const Token *value, bool is_mixed) {
    const uint8_t *text;
    size_t size;
    RecordStatus status = read_contents(rows->run, value, &rows->scratch, &text, &size);
    if (status != RECORD_OK) {
        return status;
    }
    if (!size || (*text != '0' && count_digits(text, text + size) == size)) {
        return write_cell(rows, text, size, true);
    }
    if (!may_need_guard_or_quotes(text, size)) {
        return write_cell(rows, text, size, is_mixed);
    }
    PyObject *result = PyObject_CallFunction(rows->text_cell, "s#i", text, size, is_mixed);
    Py_ssize_t cell_size;
    int is_guarded = false;
    bool ok = result && PyArg_Parse(result, "(s#p)", &text, &cell_size, &is_guarded) &&
              output_add(&rows->out, text, (size_t)cell_size);
    Py_XDECREF(result);
    rows->guarded += (size_t)is_guarded;
    return ok_or_failed(ok);
}

/* Numbers keep their text, and strings are spelled as the writer spells them. */
static RecordStatus write_json_cell(Rows *rows, const Token *value) {
    Output *json = &rows->copy.out, *scratch = &rows->scratch;
    int repeats = repeats_keys(rows->run->text, value);
    if (repeats) {
        return repeats < 0 && !PyErr_NoMemory() ? RECORD_FAILED : RECORD_DECLINED;
    }
    json->at = json->start;
    if (write_value(&rows->copy, value, 0, SIZE_MAX) != COPY_OK) {
        return declined_or_failed();
    }
    const uint8_t *text = json->start;
    size_t size = output_size(json);
    if (kind_of(value) == KIND_NON_FINITE && *text == 'n') {
        return RECORD_OK;
    }
    if (size > MAX_TOKEN_SIZE) {
        return RECORD_DECLINED;
    }
    if (!output_reserve(scratch, rows->escapes_json ? 7 * size : size)) {
        return RECORD_FAILED;
    }
    uint8_t *unused = scratch->start;
    if (rows->run->flags & HAS_ODD_TOKEN) {
        /* Only strings have backslashes, so the whole text can be respelled as one. */
        Token whole = make_token(0, size, KIND_ODD_STRING);
        size = (size_t)(respell_string(text, &whole, unused) - unused);
        text = unused;
        unused += size;
    }
    if (rows->escapes_json) {
        size = (size_t)(escape_text(text, size, rows->escapes_html, unused) - unused);
        text = unused;
    }
    return write_cell(rows, text, size, false);
}

static RecordStatus write_cells(Rows *rows, size_t width) {
    size_t row_start = output_size(&rows->out);
    for (size_t place = 0; place < width; place++) {
        const Token *value = rows->cells[place];
        unsigned role = rows->roles[place];
        RecordStatus status = RECORD_OK;
        if (value && !(role & (is_string(value) ? TAKES_TEXT : TAKES_OTHERS))) {
            status = RECORD_DECLINED;
        } else if (value && is_string(value)) {
            status = write_text_cell(rows, value, role & IS_MIXED);
        } else if (value && kind_of(value) < KIND_NON_FINITE) {
            const uint8_t *text = rows->run->text + value->start;
            status = kind_of(value) == KIND_ODD_FLOAT && may_be_code(text, size_of(value))
                         ? RECORD_DECLINED
                         : ok_or_failed(output_add(&rows->out, text, size_of(value)));
        } else if (value) {
            status = write_json_cell(rows, value);
        }
        if (status != RECORD_OK) {
            return status;
        }
        if (!output_add(&rows->out, &rows->delimiter, 1)) {
            return RECORD_FAILED;
        }
    }
    /* Readers skip an empty row, which would lose the record. */
    if (output_size(&rows->out) - row_start == width) {
        rows->out.at -= width;
        for (size_t place = 0; place < width; place++) {
            if (!output_add(&rows->out, (char[]){'"', '"', rows->delimiter}, 3)) {
                return RECORD_FAILED;
            }
        }
    }
    rows->out.at--;
    return RECORD_OK;
}

static PyObject *write_rows(Plan *plan, Rows *rows, Py_ssize_t start, Py_ssize_t stop) {
    PyObject *newline = rows->copy.style->newline;
    for (; start < stop; start++, rows->record = next_record(rows->run, rows->record)) {
        size_t size = output_size(&rows->out), guarded = rows->guarded;
        memset(rows->cells, 0, plan->width * sizeof(Token *));
        RecordStatus status = gather_cells(rows, &plan->root, rows->record);
        status = status == RECORD_OK ? write_cells(rows, plan->width) : status;
        if (status == RECORD_DECLINED) {
            rows->out.at = rows->out.start + size;
            rows->guarded = guarded;
            break;
        }
        if (status == RECORD_FAILED || !output_add(&rows->out, PyBytes_AS_STRING(newline),
                                                   (size_t)PyBytes_GET_SIZE(newline))) {
            return NULL;
        }
    }
    return Py_BuildValue("Nnn", output_finish(&rows->out), start, (Py_ssize_t)rows->guarded);
}

PyObject *csv_rows(Plan *self, PyObject *args) {
    Rows rows = {0};
    Py_ssize_t start, stop, width;
    const char *special, *escape;
    if (!PyArg_ParseTuple(args, "O!nny#OO!cys", self->state->document_type, &rows.run, &start,
                          &stop, &rows.roles, &width, &rows.text_cell, self->state->copier_type,
                          &rows.copy.style, &rows.delimiter, &special, &escape) ||
        !(rows.record = first_record(rows.run, start, stop))) {
        return NULL;
    }
    if (!width || (size_t)width != self->width || rows.copy.style->respell_numbers) {
        PyErr_SetString(PyExc_ValueError, "a row needs columns, and numbers as they are spelled");
        return NULL;
    }
    for (; *special; special++) {
        rows.needs_quotes[(uint8_t)*special] = true;
    }
    rows.copy.document = rows.run;
    rows.escapes_json = strcmp(escape, "minimal");
    rows.escapes_html = !strcmp(escape, "html");
    rows.cells = PyMem_Calloc(self->width, sizeof(Token *));
    rows.seen_in = PyMem_Calloc(self->column_count, sizeof(Token *));
    PyObject *result = NULL;
    if (!rows.cells || !rows.seen_in) {
        PyErr_NoMemory();
    } else if (output_reserve(&rows.out, Py_MIN(rows.run->size, USUAL_OUTPUT_SIZE))) {
        result = write_rows(self, &rows, start, stop);
    }
    PyMem_Free(rows.cells);
    PyMem_Free(rows.seen_in);
    Py_XDECREF(rows.out.bytes);
    Py_XDECREF(rows.scratch.bytes);
    Py_XDECREF(rows.copy.out.bytes);
    return result;
}
