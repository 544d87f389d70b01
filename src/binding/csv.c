// Delimited text as a table of cells. The Lua library looks at the first rows and makes a plan.
#include <math.h>
#include <string.h>

#include "binding/files.h"
#include "binding/rows.h"
#include "binding/words.h"
#include "io/csv.h"

typedef struct {
    Input input;
    Csv csv;
} Reader;

static void release_reader(void *resource) {
    Reader *reader = resource;
    csv_close(&reader->csv);
    input_close(&reader->input);
}

static const ResourceKind reader_kind = {
    {"CSV reader"}, sizeof(Reader), offsetof(Reader, csv.fields), release_reader};

// Each function takes (reader, path, separator, ...).
enum { PATH = 2, SEPARATOR };

// open_csv(path, encoding) -> a reader, to be closed
static int core_open_csv(lua_State *L) {
    const char *path = check_path(L, 1), *encoding = luaL_checkstring(L, 2);
    Reader *reader = push_resource(L, &reader_kind);
    if (!input_open(&reader->input, path) || !csv_open(&reader->csv, &reader->input, encoding))
        release_reader(reader);
    check_input(L, &reader->input, path);
    return 1;
}

typedef struct {
    lua_State *L;
    lua_Integer rows, cells_left;
} Peek;

static void push_fields(lua_State *L, const CsvRow *row) {
    lua_createtable(L, (int)row->count, 1);
    for (size_t i = 0; i < row->count; i++) {
        Field field = field_unguard(row->fields[i]);
        lua_pushlstring(L, field.text, field.length);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

static bool collect_row(void *context, const CsvRow *row) {
    enum { FEWEST_ROWS = 20 };
    Peek *peek = context;
    lua_State *L = peek->L;
    push_fields(L, row);
    lua_pushinteger(L, (lua_Integer)row->line);
    lua_setfield(L, -2, "line");
    lua_rawseti(L, -2, ++peek->rows);
    peek->cells_left -= (lua_Integer)row->count;
    return peek->rows < FEWEST_ROWS || peek->cells_left > 0;
}

// peek_csv(..., cells, complains) -> the first rows as lists of text, each with its `line`
static int core_peek_csv(lua_State *L) {
    Reader *reader = check_resource(L, 1, &reader_kind);
    Peek peek = {L, 0, luaL_checkinteger(L, 4)};
    bool complains = lua_toboolean(L, 5);
    lua_newtable(L);
    csv_peek(&reader->csv, *luaL_checkstring(L, SEPARATOR), complains, collect_row, &peek);
    check_input(L, &reader->input, luaL_checkstring(L, PATH));
    return 1;
}

enum { PLAN = 4, MODES, DICTIONARIES, CELLS };

typedef struct {
    lua_State *L;
    const char *modes; // for each column: n for numbers, w for words, - to leave out
    size_t columns, first_line, rows;
    char decimal;
    bool has_trailing_separator;
    Tensor *cells;

} Filling;

static double *next_row(Filling *filling) {
    Tensor *cells = filling->cells;
    if (filling->rows == cells->rows) {
        filling->cells = push_tensor(filling->L, 2 * cells->rows, cells->columns, DTYPE_FLOAT64);
        memcpy(filling->cells->data, cells->data, tensor_count(cells) * sizeof(double));
        lua_replace(filling->L, CELLS);
    }
    return (double *)filling->cells->data + filling->rows++ * filling->cells->columns;
}

// A row that lacks a field but keeps the file's trailing separator has the right count by accident.
static bool is_ragged(const Filling *filling, const CsvRow *row) {
    for (size_t i = filling->columns; i < row->count; i++)
        if (row->fields[i].length) return true;
    bool ends_empty = row->fields[row->count - 1].length == 0;
    return row->count < filling->columns + (filling->has_trailing_separator && ends_empty);
}

// Leaves the line, the column (0 for a ragged row) and what is there on the stack.
static bool note_fault(lua_State *L, const CsvRow *row, size_t column) {
    lua_pushinteger(L, (lua_Integer)row->line);
    lua_pushinteger(L, (lua_Integer)column);
    push_fields(L, row);
    return false;
}

// While the file has shown only whole numbers, the first that reads one way alone settles the mark.
static bool read_number(Filling *filling, Field field, double *value) {
    if (filling->decimal) return cell_number(field, filling->decimal, value);
    bool with_point = cell_number(field, '.', value);
    if (!strchr(field.text, ',')) {
        if (with_point && strchr(field.text, '.')) filling->decimal = '.';
        return with_point;
    }
    if (with_point == cell_number(field, ',', value)) return false;
    filling->decimal = with_point ? '.' : ',';
    return cell_number(field, filling->decimal, value);
}

static bool fill_row(void *context, const CsvRow *row) {
    Filling *filling = context;
    lua_State *L = filling->L;
    if (row->line < filling->first_line) return true;
    if (is_ragged(filling, row)) return note_fault(L, row, 0);
    double *first = next_row(filling), *cell = first;
    for (size_t column = 0; column < filling->columns; column++) {
        Field field = row->fields[column];
        char mode = filling->modes[column];
        if (mode == '-') continue;
        if (mode != 'n' || !read_number(filling, field, cell)) {
            *cell = NAN;
            if (mode == 'n' && !cell_is_missing(field)) return note_fault(L, row, column + 1);
        }
        if (mode == 'w' && !cell_is_missing(field)) {
            field = field_unguard(field);
            lua_rawgeti(L, DICTIONARIES, cell - first + 1);
            lua_pushlstring(L, field.text, field.length);
            *cell = pop_word_code(L, CELLS + 1);
            lua_pop(L, 1);
        }
        cell++;
    }
    *cell = (double)row->line;
    return true;
}

// read_csv(..., {modes, first_line, decimal, trailing, row_bytes}) -> cells, with each row's line
// in a last column, and dictionaries by their columns there. At a fault: nil, and what note_fault
// gives.
static int core_read_csv(lua_State *L) {
    Reader *reader = check_resource(L, 1, &reader_kind);
    luaL_checktype(L, PLAN, LUA_TTABLE);
    lua_settop(L, PLAN);
    lua_getfield(L, PLAN, "modes");
    Filling filling = {.L = L,
                       .first_line = (size_t)number_field(L, PLAN, "first_line"),
                       .decimal = (char)number_field(L, PLAN, "decimal"),
                       .has_trailing_separator = flag_field(L, PLAN, "trailing")};
    filling.modes = luaL_checklstring(L, MODES, &filling.columns);
    lua_newtable(L);
    size_t kept = 1;
    for (size_t column = 0; column < filling.columns; column++) {
        kept += filling.modes[column] != '-';
        if (filling.modes[column] != 'w') continue;
        push_dictionary(L);
        lua_rawseti(L, DICTIONARIES, (lua_Integer)kept - 1);
    }
    // Rows that are reserved and never filled cost no memory, but copying to grow does.
    double row_bytes = fmax(number_field(L, PLAN, "row_bytes"), (double)kept);
    double expected =
        fmin(1.3 * (double)reader->input.file_bytes / row_bytes, 0x1p26 / (double)kept);
    filling.cells = push_tensor(L, (size_t)expected + 16, kept, DTYPE_FLOAT64);

    csv_read(&reader->csv, *luaL_checkstring(L, SEPARATOR), fill_row, &filling);
    check_input(L, &reader->input, luaL_checkstring(L, PATH));
    if (lua_gettop(L) > CELLS) {
        lua_pushnil(L);
        lua_replace(L, CELLS);
        return 4;
    }
    if (filling.rows == 0) fail(L, "%s has no rows of data", lua_tostring(L, PATH));
    filling.cells->rows = filling.rows;
    lua_insert(L, DICTIONARIES);
    return 2;
}

const luaL_Reg csv_functions[] = {
    {"open_csv", core_open_csv},
    {"peek_csv", core_peek_csv},
    {"read_csv", core_read_csv},
    {NULL, NULL},
};
