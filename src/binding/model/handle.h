// A network as a Lua object: it owns the network's memory, and lets the core call back into Lua.
//
// Any allocation may run a finalizer, which may use the same network. So a method allocates its
// results first, then calls handle_prepare, and only then takes pointers into the network.
#ifndef NNLUA_BINDING_MODEL_HANDLE_H
#define NNLUA_BINDING_MODEL_HANDLE_H

#include "binding/data/rows.h"
#include "threads/float_mode.h"
#include "train/network.h"

// The user values of a handle.
enum {
    KEEP_STATE = 1,  // the Lua library's table
    KEEP_FUNCTIONS,  // the user's activations and losses, by number
    KEEP_LABELS,     // label -> the number that stands for it as a target; or nil
    KEEP_CATEGORIES, // by column: name -> number, and at 0 any numbers that mean missing; or nil
    KEEP_SCALING,
    KEEP_PORTS,
    KEEP_PROGRAM,
    KEEP_PARAMETERS,
    KEEP_WORKSPACE,
    KEEP_GRADIENT,
    KEEP_MOMENTS,
    KEEP_SNAPSHOTS,
    KEEP_COUNT = KEEP_SNAPSHOTS,
};

typedef struct {
    const Type *type;
    Network network;
    Shape input_shape, output_shape;
    bool records_loss; // the function at OWN_LOSS then records it for targets of a given width
    bool has_ports;
    bool gradient_waits; // from `backward`, for `update`
    size_t edition;      // changes with the network's structure

    // While the core runs.
    bool busy;
    Caller caller;
    lua_State *L;
    int on_poll; // the stack index of a function to call every few milliseconds, or 0
    bool flushes;
    FloatMode float_mode;
} Handle;

extern const Type network_type;

// The network must be the first argument of every function that uses one.
Handle *check_handle(lua_State *L);
Handle *push_handle(lua_State *L);

typedef enum { NEEDS_NOTHING = 0, NEEDS_ALL_VALUES = 1, NEEDS_TRAINING = 2 } Needs;
// Makes sure of scratch memory for a batch of `rows`.
void handle_prepare(lua_State *L, Handle *, size_t rows, Needs);
void handle_reserve_moments(lua_State *L, Handle *, size_t count);

// These enclose all work of the core. Nothing between them may raise an error; `leave` raises
// the one that a callback met.
void handle_enter(lua_State *L, Handle *);
// Without flushing denormals, for work that is quicker than changing the mode.
void handle_enter_briefly(lua_State *L, Handle *);
void handle_leave(lua_State *L, Handle *);

// For a method that has sized something by the structure, which a finalizer may since have changed.
void check_edition(lua_State *L, const Handle *, size_t edition);
[[noreturn]] void fail_for_waiting_gradient(lua_State *L, const char *method);

// Reads a built-in loss's id or a user's {value, derivative}, and checks that it suits the outputs.
// A user's functions are kept from number `function` on.
Loss handle_read_loss(lua_State *L, const Handle *, int index, int function);

#endif
