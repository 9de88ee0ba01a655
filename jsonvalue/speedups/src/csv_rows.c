/* Indexed records as CSV rows. `CsvEncoder` in formats/csv/encoder.py does the same in Python. */
#include "copying.h"
#include "plan.h"

typedef struct {
    const Column *column;
    const Token *value;
} Cell;

typedef struct {
    Document *run;
    Output out, scratch;
    /* Its output is the JSON text of one cell. */
    Copy copy;
    /* The cells of the row in hand. */
    Cell *cells;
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
        rows->cells[column->place] = (Cell){column, value};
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

/* This and the next two are true of all that the conventions treat specially, and of some more. */
static bool may_be_space(const uint8_t *character) {
    unsigned lead = character[0];
    return lead <= ' ' || lead == 0xC2 || lead == 0xE1 || (lead == 0xE2 && character[1] <= 0x81) ||
           (lead == 0xE3 && character[1] == 0x80 && character[2] == 0x80);
}

static bool may_be_scalar(const uint8_t *text, size_t size) {
    static const char *const words[] = {"true", "false", "nan", "infinity"};
    for (size_t word = 0; size <= 8 && word < Py_ARRAY_LENGTH(words); word++) {
        if ((*text | 32) == *words[word] && size == strlen(words[word])) {
            return !PyOS_strnicmp((const char *)text, words[word], (Py_ssize_t)size);
        }
    }
    if (!is_digit(*text) && *text != '.' && *text != ',') {
        return false;
    }
    for (size_t place = 1; place < size; place++) {
        uint8_t byte = text[place];
        bool is_exponent_sign = (byte == '+' || byte == '-') && (text[place - 1] | 32) == 'e';
        if (!is_digit(byte) && byte < 0x80 && !is_exponent_sign && !strchr(".,' eE", byte)) {
            return false;
        }
    }
    return true;
}

static bool may_need_guard_or_quotes(const uint8_t *text, size_t size) {
    const uint8_t *last = text + size - 1;
    while ((*last & 0xC0) == 0x80) {
        last--;
    }
    /* U+2212 is a minus, and the full-width forms of = + - and @ start with EF BC. */
    bool has_wide_sign = (*text == 0xE2 && text[1] == 0x88) || (*text == 0xEF && text[1] == 0xBC);
    return may_be_space(text) || may_be_space(last) || strchr("=+-@'[{", *text) || has_wide_sign ||
           may_be_scalar(text, size);
}

static bool is_natural_number(const uint8_t *text, size_t size) {
    size_t digits = 0;
    while (digits < size && is_digit(text[digits])) {
        digits++;
    }
    return digits == size && *text != '0';
}

static RecordStatus write_text_cell(Rows *rows, Cell cell) {
    const uint8_t *text;
    size_t size;
    RecordStatus status = read_contents(rows->run, cell.value, &rows->scratch, &text, &size);
    if (status != RECORD_OK) {
        return status;
    }
    if (!size || is_natural_number(text, size)) {
        return write_cell(rows, text, size, true);
    }
    if (cell.column->kind != COLUMN_STRUCT && !may_need_guard_or_quotes(text, size)) {
        return write_cell(rows, text, size, cell.column->kind == COLUMN_JSON);
    }
    if (!cell.column->convert) {
        return RECORD_DECLINED;
    }
    PyObject *result = PyObject_CallFunction(cell.column->convert, "s#", text, (Py_ssize_t)size);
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
        Cell cell = rows->cells[place];
        RecordStatus status = RECORD_OK;
        if (cell.value && is_string(cell.value)) {
            status = write_text_cell(rows, cell);
        } else if (cell.value && kind_of(cell.value) < KIND_NON_FINITE) {
            const uint8_t *text = rows->run->text + cell.value->start;
            status = ok_or_failed(output_add(&rows->out, text, size_of(cell.value)));
        } else if (cell.value) {
            status = write_json_cell(rows, cell.value);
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
        memset(rows->cells, 0, plan->width * sizeof(Cell));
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
    Py_ssize_t start, stop;
    const char *special, *escape;
    if (!PyArg_ParseTuple(args, "O!nnO!cys", self->state->document_type, &rows.run, &start, &stop,
                          self->state->copier_type, &rows.copy.style, &rows.delimiter, &special,
                          &escape) ||
        !(rows.record = first_record(rows.run, start, stop))) {
        return NULL;
    }
    if (!self->width || rows.copy.style->respell_numbers) {
        PyErr_SetString(PyExc_ValueError, "a row needs columns, and numbers as they are spelled");
        return NULL;
    }
    for (; *special; special++) {
        rows.needs_quotes[(uint8_t)*special] = true;
    }
    rows.copy.document = rows.run;
    rows.escapes_json = strcmp(escape, "minimal");
    rows.escapes_html = !strcmp(escape, "html");
    rows.cells = PyMem_Calloc(self->width, sizeof(Cell));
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
