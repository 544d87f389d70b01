// From the recorded nodes to those that run. The planner drops what nothing needs, merges what
// goes together, lays out the weights, and links values to their users: see ops/links.c.
#include "ops/shared.h"
#include "program/program.h"

enum { ROOTS = 2, EXAMPLE_GRAIN = 16 }; // a whole number of any vector's lanes

// Each input may get a repeat or a pack, and a fork.
static size_t room_for(size_t recorded, size_t edges) {
    return recorded + 2 * edges;
}

void program_carve(Program *program, size_t edges, Arena *arena) {
    size_t room = room_for(program->recorded, edges);
    program->nodes = arena_take(arena, room * sizeof(Node));
    program->node_count = program->recorded;
    program->shared.nodes = arena_take(arena, room * sizeof(Node *));
    program->parameters.nodes = arena_take(arena, program->recorded * sizeof(Node *));
}

static bool is_parameter(const Node *node) {
    return node->operation == &parameter_operation;
}

static bool is_weight(const Node *node, size_t input) {
    return node->operation->weight_inputs >> input & 1;
}

// An operation on examples needs only the one row that a shared input is copies of.
static Node *source_of(const Program *program, const Node *node, size_t input) {
    Node *source = node->inputs[input];
    bool is_repeated = source->is_shared && !node->is_shared && !is_weight(node, input);
    return program->is_fused && is_repeated ? row_behind(source) : source;
}

// A node with no uses is dead. What the outputs do not need belongs to the objective.
static void count_uses(Program *program) {
    for (Node *node = program->nodes; node < program->nodes + program->recorded; node++) {
        bool is_root = node == program->output || node == program->penalty || node == program->loss;
        node->uses = is_root;
        node->is_objective = node != program->output && node != program->input && !node->is_watched;
    }
    for (Node *node = program->nodes + program->recorded; node-- > program->nodes;) {
        if (!node->uses && !node->is_objective) node->uses = 1;
        for (size_t i = 0; node->uses && i < node->input_count; i++) {
            Node *source = source_of(program, node, i);
            source->uses++;
            source->is_objective &= node->is_objective;
        }
    }
}

static Node *add_link(Program *program, const Operation *operation, Node *source) {
    Node *link = &program->nodes[program->node_count++];
    *link = (Node){.operation = operation,
                   .kernels = source->kernels,
                   .positions = source->positions,
                   .channels = source->channels,
                   .inputs = {source},
                   .input_count = 1,
                   .is_shared = source->is_shared,
                   .shape = source->shape,
                   .uses = 1};
    return link;
}

// A parameter takes the layout that all its users want. Otherwise each gets a packed copy.
static void plan_node(Program *program, Node *node, Stretch *order) {
    if (node->operation->forward)
        node->work = node->positions * divide_up(node->channels, node->kernels->lanes);
    if (!node->operation->plan) return;
    Node *weights = is_weight(node, 1) ? node->inputs[1] : nullptr;
    if (weights && !(is_parameter(weights) && weights->has_one_layout)) {
        weights = node->inputs[1] = add_link(program, &pack_operation, weights);
        order->nodes[order->count++] = weights;
    }
    node->operation->plan(node, weights);
    node->sees_blocks &= program->is_fused;
}

static void find_agreement(const Program *program) {
    for (size_t i = 0; i < program->parameters.count; i++)
        program->parameters.nodes[i]->has_one_layout = true;
    for (Node *node = program->nodes; node < program->nodes + program->recorded; node++)
        for (size_t i = 0; node->uses && i < node->input_count; i++) {
            Node *source = source_of(program, node, i);
            if (source->uses > 1 && !(i == 1 && node->operation == &product_operation))
                source->has_one_layout = false;
        }
}

static Node *for_each_example(Program *program, const Node *user, size_t input, Stretch *order) {
    if (!user->inputs[input]->is_shared) return user->inputs[input];
    Node *repeat = add_link(program, &repeat_operation, user->inputs[input]);
    repeat->inputs[0] = source_of(program, user, input);
    repeat->is_shared = false;
    repeat->is_objective = user->is_objective;
    return order->nodes[order->count++] = repeat;
}

static void add_examples_nodes(Program *program, bool of_objective, Stretch *order) {
    for (Node *node = program->nodes; node < program->nodes + program->recorded; node++) {
        if (!node->uses || node->is_shared || node->is_objective != of_objective) continue;
        for (size_t i = 0; i < node->input_count; i++)
            if (!is_weight(node, i)) node->inputs[i] = for_each_example(program, node, i, order);
        order->nodes[order->count++] = node;
    }
}

static Stretch order_nodes(Program *program) {
    Stretch order = {program->shared.nodes, 0};
    Node *end = program->nodes + program->recorded;
    for (Node *node = program->nodes; node < end; node++)
        if (node->is_shared && (node->uses || is_parameter(node)))
            order.nodes[order.count++] = node;
    find_agreement(program);
    for (Node *node = program->nodes; node < end; node++)
        if (node->uses) plan_node(program, node, &order);
    add_examples_nodes(program, false, &order);
    add_examples_nodes(program, true, &order);
    return order;
}

// Going back, the first user of a value writes its delta, and the others add to that by forks. The
// objective does not always run, so it adds, except to the outputs' delta, which is then given.
static Node *link_delta(Program *program, const Node *user, Node *input) {
    bool leaves_objective = user->is_objective && !input->is_objective && !input->is_output;
    bool is_first = !input->has_writer;
    bool is_sum = input->is_shared && !user->is_shared;
    program->has_joint_sums |= is_sum && input->has_sum;
    input->has_sum |= is_sum;
    input->has_one_user = is_first && is_sum;
    input->needs_clearing |= is_first && leaves_objective && !input->is_shared;
    input->is_reached = input->has_writer = true;
    if (input->is_shared ? !user->is_shared : is_first && !leaves_objective) return nullptr;
    Node *fork = add_link(program, &fork_operation, input);
    fork->is_reached = true;
    fork->is_objective = user->is_objective;
    return fork;
}

// Moves the nodes to the end of the list's room, with each fork just before its user.
static Stretch add_forks(Program *program, Stretch order, size_t room) {
    Node *roots[ROOTS] = {program->penalty, program->loss ? program->loss : program->output};
    program->output->is_output = program->output->is_reached = true;
    for (size_t i = 0; i < ROOTS; i++)
        if (roots[i]) roots[i]->is_reached = roots[i]->has_writer = true;
    Node **next = order.nodes + room;
    for (size_t place = order.count; place-- > 0;) {
        Node *node = *--next = order.nodes[place];
        bool passes_back = node->is_reached && !(node->operation->traits & NO_GRADIENT);
        for (size_t i = 0; passes_back && i < node->input_count; i++) {
            if (node->operation->fixed_inputs >> i & 1) continue;
            Node *fork = link_delta(program, node, node->inputs[i]);
            if (fork) *--next = node->inputs[i] = fork;
        }
    }
    program->output->needs_clearing |= !program->output->has_writer;
    return (Stretch){next, (size_t)(order.nodes + room - next)};
}

static void cut_into_stretches(Program *program, Stretch order) {
    size_t shared = 0, model = 0;
    for (size_t i = 0; i < order.count; i++) {
        shared += order.nodes[i]->is_shared;
        model += !order.nodes[i]->is_shared && !order.nodes[i]->is_objective;
    }
    program->shared = (Stretch){order.nodes, shared};
    program->model = (Stretch){order.nodes + shared, model};
    program->objective = (Stretch){order.nodes + shared + model, order.count - shared - model};
}

// The gradient is laid out like the parameters, and the other shared deltas follow it. A large
// parameter starts on a line of the cache, or each strip of it would fetch twice as many.
static void place_shared_values(Program *program) {
    enum { LARGE = 32 * 1024 };
    for (size_t i = 0; i < program->parameters.count; i++) {
        Node *parameter = program->parameters.nodes[i];
        parameter->first = program->count, parameter->bytes = shared_bytes(parameter);
        parameter->offset = round_up(program->bytes, parameter->bytes > LARGE ? WIDEST_VECTOR : 1);
        program->has_gaps |= parameter->offset > program->bytes;
        program->count += shape_count(&parameter->shape);
        program->bytes = parameter->offset + parameter->bytes;
    }
    program->gradient_bytes = program->bytes;
    for (size_t i = 0; i < program->shared.count; i++) {
        Node *node = program->shared.nodes[i];
        if (is_parameter(node)) continue;
        node->bytes = shared_bytes(node);
        node->is_constant = node->operation != &detach_operation;
        for (size_t input = 0; input < node->input_count; input++)
            node->is_constant &= node->inputs[input]->is_constant;
        node->offset = program->gradient_bytes;
        if (!node->is_constant) program->gradient_bytes += node->bytes;
        program->derived_bytes += node->bytes;
        program->has_derived |= !node->is_constant;
    }
}

static void add_up(Program *program, Stretch order) {
    enum { WORK_OF_LEAVING = 8 }; // for each vector of the outputs
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = order.nodes[i];
        program->calls_back |= node->calls_back;
        program->is_random |= node->operation->traits & IS_RANDOM;
        program->has_detach |= node->operation == &detach_operation;
        program->shows_blocks |= node->sees_blocks;
        program->needs_clearing |= node->needs_clearing;
        program->has_tables |= node->operation->prepare != nullptr;
        if (node->is_shared) continue;
        program->work += node->work;
        program->numbers +=
            node->positions * round_up(node->channels, node->kernels->lanes) + node->memo_columns;
        if (node->operation->traits & TAKES_UNPADDED && node->inputs[0] == program->input)
            program->takes_unpadded =
                program->input->uses == 1 && node->inputs[1]->layout != LAYOUT_PANELS_BY_OUTPUT;
    }
    program->work += WORK_OF_LEAVING * program->output->positions *
                     divide_up(program->output->channels, program->kernels->lanes);
    program->inputs = shape_count(&program->input->shape);
    program->outputs = shape_count(&program->output->shape);
    program->targets = program->target ? shape_count(&program->target->shape) : program->outputs;
    program->tokens = setting_up_to(program->input, 0, SIZE_MAX / 2);
    if (program->input->shape.rank == (program->tokens ? 1 : 2))
        program->steps = program->input->shape.sizes[0];
    program->keeps_steps &=
        program->output->shape.rank == 2 && program->output->positions == program->steps;
}

// Small grains share out well and stay in the cache, but each has partials to be summed. A graph
// takes its examples a vector at a time.
static void choose_grain(Program *program, Stretch order) {
    enum {
        WORK_FOR_EACH_PARTIAL_VECTOR = 256,
        NUMBERS_IN_THE_CACHE = 16 * 1024,
        ROWS_WORTH_A_PRODUCT = 128
    };
    bool has_graph = false, has_products = false;
    size_t partial_bytes = 0, largest = 1, most_positions = 1;
    for (size_t i = program->shared.count; i < order.count; i++) {
        const Node *node = order.nodes[i];
        has_graph |= node->operation == &wiring_operation;
        has_products |= node->operation == &product_operation && node->positions > 1;
        most_positions = larger(most_positions, node->positions);
        partial_bytes += node->partial_bytes;
        largest = larger(largest, node->positions * round_up(node->channels, node->kernels->lanes));
    }
    bool has_positions = most_positions >= EXAMPLE_GRAIN;
    size_t vectors = partial_bytes / program->kernels->size / program->kernels->lanes;
    program->grain = has_positions && !has_graph ? 1 : EXAMPLE_GRAIN;
    while (program->grain < EXAMPLE_GRAIN &&
           program->grain * program->work < WORK_FOR_EACH_PARTIAL_VECTOR * vectors)
        program->grain *= 2;
    while (has_products && partial_bytes > 0 && program->grain < EXAMPLE_GRAIN &&
           program->grain * most_positions < ROWS_WORTH_A_PRODUCT)
        program->grain *= 2;
    program->has_partials = partial_bytes > 0;
    program->has_tiles = program->has_partials || (has_positions && !has_graph);
    program->forward_tile = divide_up(NUMBERS_IN_THE_CACHE, largest);
    if (program->has_partials)
        program->forward_tile = smaller(program->forward_tile, program->grain);
    else
        program->forward_tile =
            larger(program->forward_tile, ROWS_WORTH_A_PRODUCT / most_positions);
}

static void plan_tiles(Program *program, Stretch order) {
    for (size_t i = program->shared.count; i < order.count; i++) {
        Node *node = order.nodes[i];
        program_choose_memory(program, node, false);
        program_fuse(node, node->may_fuse ? order.nodes[i - 1] : nullptr);
        if (program->is_fused) program_find_bands(node);
        node->grain = program->grain;
        node->is_tiled = !(node->operation->traits & NEVER_TILED) &&
                         (node->partial_bytes > 0 || node->positions > 1 ||
                          (node->inputs[0] && node->inputs[0]->positions > 1));
        program->keeps_unpadded |=
            program->takes_unpadded && node->partial_bytes > 0 && node->inputs[0] == program->input;
    }
    if (program->is_fused) program_find_locals(program);
}

void program_plan(Program *program) {
    size_t edges = 0;
    for (Node *node = program->nodes; node < program->nodes + program->recorded; node++) {
        edges += node->input_count;
        if (is_parameter(node)) program->parameters.nodes[program->parameters.count++] = node;
    }
    count_uses(program);
    for (size_t i = 0; program->is_fused && i < program->recorded; i++)
        if (program->nodes[i].uses && !program->nodes[i].is_shared)
            program_merge(&program->nodes[i]);
    count_uses(program);
    Stretch order = add_forks(program, order_nodes(program), room_for(program->recorded, edges));
    cut_into_stretches(program, order);
    place_shared_values(program);
    add_up(program, order);
    program->chain_length = program_list_chain(program, nullptr);
    choose_grain(program, order);
    if (program->has_tiles) plan_tiles(program, order);
    program_find_dependence(program);
}

static bool keeps_statistics(const Node *node) {
    unsigned places = node->operation->statistic_inputs;
    for (size_t i = 0; i < node->input_count; i++)
        if (places >> i & 1 && (!node->inputs[i]->is_statistic || node->inputs[i]->is_frozen))
            return false;
    return places && !node->is_objective;
}

void program_find_dependence(Program *program) {
    program->has_unlearned = program->has_meetings = false;
    program->updates_by_piece = true;
    Node **end = program->objective.nodes + program->objective.count;
    for (Node **place = program->shared.nodes; place < end; place++) {
        Node *node = *place;
        node->depends = node == program->input ? BY_INPUTS : 0;
        if (is_parameter(node)) {
            node->depends = is_learned(node) ? BY_PARAMETERS : 0;
            program->has_unlearned |= !is_learned(node);
            program->updates_by_piece &=
                !is_learned(node) || (node->is_reached && node->has_one_user);
        }
        for (size_t i = 0; !(node->operation->traits & NO_GRADIENT) && i < node->input_count; i++)
            if (!(node->operation->fixed_inputs >> i & 1))
                node->depends |= node->inputs[i]->depends;
        if (!node->is_reached) node->depends = 0;
        node->may_meet = keeps_statistics(node);
        program->has_meetings |= node->may_meet;
    }
}
