// Folders, and the pictures in them.
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "binding/data/rows.h"
#include "binding/system/files.h"
#include "io/image.h"

static void release_folder(void *resource) {
    DIR **folder = resource;
    if (*folder) closedir(*folder);
    *folder = nullptr;
}

// list_folder(path) -> by name, whether each entry is a folder
static int core_list_folder(lua_State *L) {
    static const ResourceKind kind = {{"folder"}, sizeof(DIR *), sizeof(DIR *), release_folder};
    const char *path = check_path(L, 1);
    DIR **folder = push_resource(L, &kind);
    lua_toclose(L, -1);
    *folder = opendir(path);
    int descriptor = *folder ? dirfd(*folder) : -1;
    if (descriptor < 0) fail(L, "cannot read the folder %s: %s", path, strerror(errno));
    lua_newtable(L);
    for (const struct dirent *entry; (entry = readdir(*folder));) {
        struct stat status;
        bool is_folder = entry->d_type != DT_REG &&
                         fstatat(descriptor, entry->d_name, &status, 0) == 0 &&
                         S_ISDIR(status.st_mode);
        lua_pushboolean(L, is_folder);
        lua_setfield(L, -2, entry->d_name);
    }
    return 1;
}

// measure_image(path) -> height, width, channels
static int core_measure_image(lua_State *L) {
    Image image;
    if (!image_measure(&image, check_path(L, 1)))
        fail(L, "cannot read %s: %s", lua_tostring(L, 1), image.problem);
    lua_pushinteger(L, (lua_Integer)image.size.height);
    lua_pushinteger(L, (lua_Integer)image.size.width);
    lua_pushinteger(L, (lua_Integer)image.size.channels);
    return 3;
}

static ImageSize check_size(lua_State *L) {
    ImageSize size = {check_count(L, 2, "the height", 1, MOST_UNITS),
                      check_count(L, 3, "the width", 1, MOST_UNITS),
                      check_count(L, 4, "the channels", 1, 3)};
    luaL_argcheck(L, size.channels != 2, 4, "1 or 3");
    return size;
}

enum { FILES_AT_ONCE = 32 };

// Threads take the next file as they come free, since the sizes differ.
typedef struct {
    ImageSize size;
    View rows;
    size_t count;
    atomic_size_t next;
    const char *paths[FILES_AT_ONCE];
    Image images[FILES_AT_ONCE];
} Reading;

static void read_share(const void *job, size_t, size_t) {
    Reading *reading = *(Reading *const *)job;
    for (size_t i = 0; (i = reading->next++) < reading->count;)
        image_read(&reading->images[i], reading->paths[i], reading->size,
                   (uint8_t *)view_row(reading->rows, i));
}

// read_images(paths, height, width, channels) -> a tensor of pixels, with a row for each
static int core_read_images(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    ImageSize size = check_size(L);
    const Tensor *pixels =
        push_tensor(L, lua_rawlen(L, 1), size.height * size.width * size.channels, DTYPE_PIXEL);
    int top = lua_gettop(L);
    luaL_checkstack(L, FILES_AT_ONCE + LUA_MINSTACK, nullptr);
    Team *team = &engine_of(L)->team;
    for (size_t done = 0; done < pixels->rows; done += FILES_AT_ONCE, lua_settop(L, top)) {
        Reading reading = {size, view_from_row(tensor_view(pixels), done),
                           smaller(pixels->rows - done, FILES_AT_ONCE), .next = 0};
        for (size_t i = 0; i < reading.count; i++) {
            lua_rawgeti(L, 1, (lua_Integer)(done + i) + 1);
            reading.paths[i] = check_path(L, lua_gettop(L));
        }
        team_run(team, smaller(team->threads, reading.count), read_share, &(Reading *){&reading});
        for (size_t i = 0; i < reading.count; i++)
            if (reading.images[i].problem[0])
                fail(L, "cannot read %s: %s", reading.paths[i], reading.images[i].problem);
        run_hooks(L);
    }
    return 1;
}

// encode_png(bytes, height, width, channels) -> the file
static int core_encode_png(lua_State *L) {
    size_t length = 0;
    const uint8_t *pixels = (const uint8_t *)luaL_checklstring(L, 1, &length);
    ImageSize size = check_size(L);
    luaL_argcheck(L, length == size.height * size.width * size.channels, 1, "the wrong length");
    luaL_Buffer buffer;
    size_t room = png_encode(nullptr, 0, pixels, size);
    size_t bytes = png_encode(luaL_buffinitsize(L, &buffer, room), room, pixels, size);
    if (!bytes) fail(L, "cannot encode the picture");
    luaL_pushresultsize(&buffer, bytes);
    return 1;
}

const luaL_Reg image_functions[] = {
    {"list_folder", core_list_folder},
    {"measure_image", core_measure_image},
    {"read_images", core_read_images},
    {"encode_png", core_encode_png},
    {nullptr, nullptr},
};
