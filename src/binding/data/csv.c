// Delimited text as a table of cells. The Lua library looks at the first rows and makes a plan.
#include <math.h>
#include <string.h>

#include "binding/data/rows.h"
#include "binding/data/words.h"
#include "binding/system/files.h"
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

// open_csv(path, encoding) -> a reader, to be closed, and the file's first bytes
static int core_open_csv(lua_State *L) {
    const char *path = check_path(L, 1), *encoding = luaL_checkstring(L, 2);
    Reader *reader = push_resource(L, &reader_kind);
    Text *text = &reader->csv.text;
    if (input_open(&reader->input, path) && text_open(text, &reader->input, encoding)) {
        lua_pushlstring(L, text->bytes, text->left);
        csv_open(&reader->csv);
    }
    if (reader->input.problem[0]) release_reader(reader);
    check_input(L, &reader->input, path);
    return 2;
}

typedef struct {
    lua_State *L;
    lua_Integer rows, hashes, cells_left;
} Peek;

// The fields as a list, with the row's `line`, and `quoted`, a string of a 1 or a 0 for each.
static void push_row(lua_State *L, const CsvRow *row) {
    lua_createtable(L, (int)row->count, 2);
    for (size_t i = 0; i < row->count; i++) {
        Field field = field_unguard(row->fields[i]);
        lua_pushlstring(L, field.text, field.length);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(L, (lua_Integer)row->line);
    lua_setfield(L, -2, "line");
    luaL_Buffer quoted;
    luaL_buffinit(L, &quoted);
    for (size_t i = 0; i < row->count; i++) luaL_addchar(&quoted, row->are_quoted[i] ? '1' : '0');
    luaL_pushresult(&quoted);
    lua_setfield(L, -2, "quoted");
}

static bool starts_with_hash(const CsvRow *row) {
    return row->fields[0].text[0] == '#' && !row->are_quoted[0];
}

// Comments count for little, so that a long preamble does not use the sample up.
static bool collect_row(void *context, const CsvRow *row) {
    enum { FEWEST_ROWS = 20, MOST_HASHES = 5000 };
    Peek *peek = context;
    push_row(peek->L, row);
    lua_rawseti(peek->L, -2, peek->hashes + peek->rows + 1);
    if (starts_with_hash(row) && row->count < 100 && peek->hashes < MOST_HASHES) {
        peek->hashes++;
        return true;
    }
    peek->cells_left -= (lua_Integer)row->count;
    return ++peek->rows < FEWEST_ROWS || peek->cells_left > 0;
}

// peek_csv(..., cells, complains) -> the first rows
static int core_peek_csv(lua_State *L) {
    Reader *reader = check_resource(L, 1, &reader_kind);
    Peek peek = {L, 0, 0, luaL_checkinteger(L, 4)};
    bool complains = lua_toboolean(L, 5);
    lua_newtable(L);
    csv_peek(&reader->csv, *luaL_checkstring(L, SEPARATOR), complains, collect_row, &peek);
    check_input(L, &reader->input, luaL_checkstring(L, PATH));
    return 1;
}

enum { PLAN = 4, MODES, MARKS, NOTES, DICTIONARIES, CELLS };

// A short word that a column had lately, which saves a look into its dictionary.
typedef struct {
    uint64_t key[3]; // the text, and then its length and column
    double code;
} Recent;

enum { RECENT_BITS = 9 };

typedef struct {
    lua_State *L;
    char *modes;
    size_t columns, first_line, rows;
    size_t footer, rows_after_ragged, comments;
    char decimal; // 0 until the file has shown it
    bool has_trailing_separator, splits_at_blanks, has_marked_numbers, quotes_count;
    bool hash_is_comment, hash_is_data, took_point;
    Tensor *cells;
    Recent recent[1 << RECENT_BITS];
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
        if (row->fields[i].length)
            return !(filling->splits_at_blanks && *row->fields[i].text == '#');
    bool ends_empty = row->fields[row->count - 1].length == 0;
    return row->count < filling->columns + (filling->has_trailing_separator && ends_empty);
}

// Keeps the first row of each kind of note, and the place of the field that it is about.
static void note_row(lua_State *L, const char *kind, const CsvRow *row, size_t column) {
    if (lua_getfield(L, NOTES, kind) == LUA_TNIL) {
        push_row(L, row);
        lua_pushinteger(L, (lua_Integer)column + 1);
        lua_setfield(L, -2, "place");
        lua_setfield(L, NOTES, kind);
    }
    lua_pop(L, 1);
}

static bool is_mark(lua_State *L, Field field) {
    lua_pushlstring(L, field.text, field.length);
    return pop_is_mark(L, MARKS);
}

static bool is_number(Field field) {
    double value = 0;
    return cell_number(field, '.', &value) || cell_number(field, ',', &value);
}

// A row that starts with # is a comment, unless it fits the table.
static bool is_comment(const Filling *filling, const CsvRow *row) {
    if (!starts_with_hash(row) || filling->hash_is_data) return false;
    if (filling->hash_is_comment || is_ragged(filling, row)) return true;
    Field first = row->fields[0], rest = {first.text + 1, first.length - 1};
    if (filling->modes[0] == MODE_NUMBERS && !is_mark(filling->L, first))
        return !rest.length || *rest.text == ' ' || is_number(rest);
    for (size_t i = 1; i < filling->columns; i++)
        if (filling->modes[i] == MODE_NUMBERS && !is_number(row->fields[i]) &&
            !is_mark(filling->L, row->fields[i]))
            return true;
    note_row(filling->L, "hash", row, 0);
    return false;
}

// The first number that reads only one way settles the decimal mark. Until then 1.500 is taken as
// it stands, and 1,500 is kept as a word.
static bool read_unsettled(Filling *filling, const CsvRow *row, size_t column, double *value) {
    Field field = row->fields[column];
    if (cell_number_without_mark(field, value)) return true;
    bool with_point = cell_number(field, '.', value), has_comma = strchr(field.text, ',');
    if (!has_comma && (!with_point || !strchr(field.text, '.'))) return with_point;
    double other = 0;
    bool with_comma = cell_number(field, ',', &other);
    if (with_point && with_comma) {
        if (has_comma || !filling->took_point)
            note_row(filling->L, has_comma ? "comma" : "point", row, column);
        filling->took_point |= !has_comma;
        return !has_comma;
    }
    if (with_point || with_comma) filling->decimal = with_point ? '.' : ',';
    if (with_comma) *value = other;
    return with_point || with_comma;
}

// Gives false for what is neither a plain number nor missing.
static bool read_number(Filling *filling, const CsvRow *row, size_t column, double *cell) {
    Field field = row->fields[column];
    if (!filling->has_marked_numbers && cell_short_integer(field, cell)) return true;
    if (!(filling->decimal ? cell_number(field, filling->decimal, cell)
                           : read_unsettled(filling, row, column, cell))) {
        *cell = NAN;
        return is_mark(filling->L, field_unguard(field));
    }
    if (filling->has_marked_numbers) {
        lua_pushnumber(filling->L, *cell);
        if (pop_is_mark(filling->L, MARKS)) return *cell = NAN, true;
    }
    return !cell_is_code(field, *cell);
}

static void add_dictionary(lua_State *L, size_t place) {
    push_dictionary(L);
    lua_rawseti(L, DICTIONARIES, (lua_Integer)place + 1);
}

// The numbers that a column has had so far become its first words.
static void turn_to_words(Filling *filling, size_t column, size_t place) {
    lua_State *L = filling->L;
    filling->modes[column] = MODE_WORDS;
    add_dictionary(L, place);
    lua_rawgeti(L, DICTIONARIES, (lua_Integer)place + 1);
    for (size_t row = 0; row + 1 < filling->rows; row++) {
        double value = tensor_get(filling->cells, row, place);
        if (isnan(value)) continue;
        lua_pushnumber(L, value);
        tensor_set(filling->cells, row, place, pop_word_code(L, CELLS + 1, 0));
    }
    lua_pop(L, 1);
}

static double read_word(Filling *filling, const CsvRow *row, size_t column, size_t place) {
    lua_State *L = filling->L;
    Field field = field_unguard(row->fields[column]);
    bool is_literal = filling->quotes_count && row->are_quoted[column] && field.length;
    uint64_t key[3] = {0, 0, ((column + 1) * 2 + is_literal) << 32 | field.length};
    bool is_short = field.length <= 2 * sizeof *key;
    for (size_t i = 0; is_short && i < field.length; i++)
        key[i / 8] = key[i / 8] << 8 | (unsigned char)field.text[i];
    Recent *recent =
        &filling
             ->recent[(key[0] + 31 * key[1] + key[2]) * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS)];
    if (is_short && memcmp(recent->key, key, sizeof key) == 0) return recent->code;

    lua_rawgeti(L, DICTIONARIES, (lua_Integer)place + 1);
    lua_pushlstring(L, field.text, field.length);
    *recent =
        (Recent){{key[0], key[1], key[2]}, pop_word_code(L, CELLS + 1, is_literal ? 0 : MARKS)};
    lua_pop(L, 1);
    return recent->code;
}

static bool fill_row(void *context, const CsvRow *row) {
    Filling *filling = context;
    bool is_blank = filling->columns > 1 && row->count == 1 && !row->fields[0].length;
    if (row->line < filling->first_line || is_blank) return true;
    if (is_comment(filling, row)) return ++filling->comments;
    if (filling->rows_after_ragged || is_ragged(filling, row)) {
        note_row(filling->L, "ragged", row, 0);
        return ++filling->rows_after_ragged <= filling->footer;
    }
    double *cells = next_row(filling);
    size_t place = 0;
    for (size_t column = 0; column < filling->columns; column++) {
        if (filling->modes[column] == MODE_NUMBERS &&
            !read_number(filling, row, column, &cells[place]))
            turn_to_words(filling, column, place);
        if (filling->modes[column] == MODE_WORDS)
            cells[place] = read_word(filling, row, column, place);
        place += filling->modes[column] != MODE_SKIP;
    }
    cells[place] = (double)row->line;
    return true;
}

static void note_number(lua_State *L, const char *name, size_t number) {
    lua_pushinteger(L, (lua_Integer)number);
    lua_setfield(L, NOTES, name);
}

// read_csv(..., plan) -> notes, dictionaries by the place of their columns, and cells with each
// row's line in a last column. See data/csv/init.lua for the plan and the notes.
static int core_read_csv(lua_State *L) {
    Reader *reader = check_resource(L, 1, &reader_kind);
    char separator = *luaL_checkstring(L, SEPARATOR);
    luaL_checktype(L, PLAN, LUA_TTABLE);
    lua_settop(L, PLAN);
    Filling filling = {.L = L,
                       .first_line = (size_t)number_field(L, PLAN, "first_line"),
                       .footer = (size_t)number_field(L, PLAN, "footer"),
                       .decimal = (char)number_field(L, PLAN, "decimal"),
                       .has_trailing_separator = flag_field(L, PLAN, "trailing"),
                       .splits_at_blanks = separator == CSV_BLANKS,
                       .has_marked_numbers = flag_field(L, PLAN, "has_marked_numbers"),
                       .quotes_count = flag_field(L, PLAN, "quotes_count"),
                       .hash_is_comment = flag_field(L, PLAN, "hash_is_comment"),
                       .hash_is_data = flag_field(L, PLAN, "hash_is_data")};
    lua_getfield(L, PLAN, "modes");
    const char *modes = luaL_checklstring(L, MODES, &filling.columns);
    filling.modes =
        memcpy(lua_newuserdatauv(L, filling.columns + 1, 0), modes, filling.columns + 1);
    lua_replace(L, MODES);
    lua_getfield(L, PLAN, "marks");
    luaL_checktype(L, MARKS, LUA_TTABLE);
    lua_newtable(L);
    lua_newtable(L);
    size_t kept = 1;
    for (size_t column = 0; column < filling.columns; column++) {
        if (filling.modes[column] == MODE_WORDS) add_dictionary(L, kept - 1);
        kept += filling.modes[column] != MODE_SKIP;
    }
    // Rows that are reserved and never filled cost no memory, but copying to grow does.
    double row_bytes = fmax(number_field(L, PLAN, "row_bytes"), (double)kept);
    double expected =
        fmin(1.3 * (double)reader->input.file_bytes / row_bytes, 0x1p26 / (double)kept);
    filling.cells = push_tensor(L, (size_t)expected + 16, kept, DTYPE_FLOAT64);

    csv_read(&reader->csv, separator, fill_row, &filling);
    while (csv_read_more(&reader->csv)) run_hooks(L);
    check_input(L, &reader->input, luaL_checkstring(L, PATH));
    note_number(L, "decimal", (size_t)filling.decimal);
    note_number(L, "comments", filling.comments);
    note_number(L, "rows", filling.rows);
    note_number(L, "rows_after_ragged", filling.rows_after_ragged);
    filling.cells->rows = larger(filling.rows, 1);
    if (filling.rows == 0) memset(filling.cells->data, 0, kept * sizeof(double));
    return 3;
}

const luaL_Reg csv_functions[] = {
    {"open_csv", core_open_csv},
    {"peek_csv", core_peek_csv},
    {"read_csv", core_read_csv},
    {nullptr, nullptr},
};
