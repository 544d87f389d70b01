// Copying a planned program is much quicker than planning it again.
#include "program/program.h"

static Node *moved(const Program *to, const Program *from, const Node *node) {
    return node ? to->nodes + (node - from->nodes) : nullptr;
}

static void move_list(const Program *to, const Program *from, Node **list, Stretch original) {
    for (size_t i = 0; i < original.count; i++) list[i] = moved(to, from, original.nodes[i]);
}

void program_copy(Program *to, const Program *from, Arena *arena) {
    Stretch all = {from->shared.nodes,
                   from->shared.count + from->model.count + from->objective.count};
    Node *nodes = arena_take(arena, from->node_count * sizeof(Node));
    Node **lists = arena_take(arena, (all.count + from->parameters.count) * sizeof(Node *));
    if (!nodes) return;
    Caller *caller = to->caller;
    *to = *from;
    to->nodes = memcpy(nodes, from->nodes, from->node_count * sizeof(Node));
    to->caller = caller, to->gradient = nullptr;
    to->workspace = (Workspace){}, to->pace = (Pace){};

    for (Node *node = nodes; node < nodes + to->node_count; node++) {
        for (size_t i = 0; i < node->input_count; i++)
            node->inputs[i] = moved(to, from, node->inputs[i]);
        node->same_value = node->same_delta = nullptr,
        node->folded = nullptr; // until it has a workspace
    }
    Node **roots[] = {&to->input, &to->output, &to->penalty, &to->target, &to->loss};
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        *roots[i] = moved(to, from, *roots[i]);

    to->shared.nodes = lists;
    to->model.nodes = lists + to->shared.count;
    to->objective.nodes = to->model.nodes + to->model.count;
    to->parameters.nodes = lists + all.count;
    move_list(to, from, lists, all);
    move_list(to, from, to->parameters.nodes, from->parameters);
}
