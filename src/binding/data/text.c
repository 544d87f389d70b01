// Text as characters and as tokens.
#include <utf8proc.h>

#include "binding/data/rows.h"
#include "binding/system/files.h"
#include "io/text.h"

static void release_text(void *text) {
    text_close(text);
}

// read_text(path, encoding) -> it in UTF-8, up to any bad bytes; and what is wrong with those
static int core_read_text(lua_State *L) {
    enum { AT_ONCE = 1 << 16, MOST_BYTES = 1 << 28 };
    static const ResourceKind kind = {{"text"}, sizeof(Text), offsetof(Text, bytes), release_text};
    const char *encoding = luaL_checkstring(L, 2);
    Input *input = push_input(L);
    Text *text = push_resource(L, &kind);
    lua_toclose(L, -1);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (size_t more = text_open(text, input, encoding); more > 0; luaL_addsize(&buffer, more)) {
        more = text_read(text, luaL_prepbuffsize(&buffer, AT_ONCE), AT_ONCE);
        if (luaL_bufflen(&buffer) + more > MOST_BYTES)
            more = input_fail(input, "it is longer than the limit of 256 MB");
    }
    luaL_pushresult(&buffer);
    check_input(L, input, lua_tostring(L, 1));
    lua_pushstring(L, text->has_bad_bytes ? TEXT_BAD_BYTES : nullptr);
    return 2;
}

enum { CODE_POINTS = 0x110000 };

static uint32_t next_code(lua_State *L, const char **at, const char *end) {
    if ((unsigned char)**at < 0x80) return (unsigned char)*(*at)++;
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*at, end - *at, &code);
    if (size < 1) fail(L, "the text is not UTF-8");
    *at += size;
    return (uint32_t)code;
}

// Rows of tokens as they are filled.
typedef struct {
    const Tensor *x, *y; // or nullptr, while they are only counted
    size_t rows, column, longest;
} Cutting;

// Each character is the target of the one before it. A row ends when it is full, or with its line.
static void cut(lua_State *L, Cutting *c, const uint32_t *tokens, size_t length, bool by_line) {
    size_t bytes = 0;
    const char *at = lua_tolstring(L, 1, &bytes), *end = at + bytes;
    for (uint32_t before = next_code(L, &at, end), code = 0; at < end; before = code) {
        code = next_code(L, &at, end);
        c->rows += c->column == 0;
        if (c->x) {
            tensor_set(c->x, c->rows - 1, c->column, tokens[before]);
            tensor_set(c->y, c->rows - 1, c->column, tokens[code]);
        }
        c->longest = larger(c->longest, ++c->column);
        if (by_line ? code == '\n' : c->column == length) c->column = 0;
    }
}

// cut_text(text, length, by_line) -> inputs, targets, and the code point of each token. Lines make
// the rows longer if they need it.
static int core_cut_text(lua_State *L) {
    size_t bytes = 0, length = check_count(L, 2, "the length", 1, MOST_UNITS);
    const char *text = luaL_checklstring(L, 1, &bytes);
    bool by_line = lua_toboolean(L, 3);
    luaL_argcheck(L, bytes > 0, 1, "no text");
    uint32_t *tokens = memset(push_storage(L, 0, CODE_POINTS * sizeof *tokens, 0), 0,
                              CODE_POINTS * sizeof *tokens);
    for (const char *at = text; at < text + bytes;) tokens[next_code(L, &at, text + bytes)] = 1;
    Cutting counted = {};
    cut(L, &counted, tokens, length, by_line);
    luaL_argcheck(L, counted.rows > 0, 1, "too little text");
    Cutting filled = {
        .x = push_zeros(L, counted.rows, larger(length, counted.longest), DTYPE_FLOAT32)};
    filled.y = push_zeros(L, counted.rows, filled.x->columns, DTYPE_FLOAT32);
    lua_newtable(L);
    for (uint32_t code = 0, count = 0; code < CODE_POINTS; code++) {
        if (!tokens[code]) continue;
        lua_pushinteger(L, code);
        lua_rawseti(L, -2, tokens[code] = ++count);
    }
    cut(L, &filled, tokens, length, by_line);
    return 3;
}

const luaL_Reg text_functions[] = {
    {"read_text", core_read_text}, {"cut_text", core_cut_text}, {nullptr, nullptr}};
