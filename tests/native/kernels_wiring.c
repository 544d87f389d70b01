// The loops of a connection graph, against sums in long double.
#include "check.h"

enum { SOURCES = 5, NODES = 12, CONNECTIONS = 32 }; // whole vectors of connections at any width

static uint32_t starts[NODES + 1], sources[CONNECTIONS], targets[CONNECTIONS];

// Nodes have from no connections to many.
static void wire() {
    for (size_t node = SOURCES, c = 0; node < NODES; node++) {
        size_t end = node == NODES - 1 ? CONNECTIONS : c + node - SOURCES;
        for (; c < end; c++) sources[c] = (uint32_t)(c * 3 % SOURCES), targets[c] = (uint32_t)node;
        starts[node + 1] = (uint32_t)end;
    }
}

void check_wiring() {
    size_t lanes = under_test->lanes, count = NODES * lanes;
    Matrix weights = random_matrix(1, CONNECTIONS, 0, true);
    Matrix values = random_matrix(1, count, 0, true), deltas = random_matrix(1, count, 0, true);
    Matrix sums = random_matrix(1, count, 1, true), pulls = random_matrix(1, count, 1, true);
    Matrix singles = random_matrix(1, NODES, 1, true);
    Matrix gradient = random_matrix(1, CONNECTIONS, 1, true);
    wire();
    Wiring wiring = {starts, sources, targets, weights.view.data};
    Range nodes = {SOURCES, NODES};
    under_test->sum_nodes(&wiring, sums.view.data, values.view.data, nodes);
    under_test->sum_single_nodes(&wiring, singles.view.data, values.view.data, nodes);
    under_test->pass_deltas_back(&wiring, deltas.view.data, pulls.view.data, nodes);
    under_test->add_wire_gradients(&wiring, gradient.view.data, values.view.data, deltas.view.data,
                                   (Range){0, CONNECTIONS});

    double tolerance = 64 * epsilon(); // up to 16 terms, each below 4
    for (size_t i = 0; i < count; i++) {
        size_t node = i / lanes, lane = i % lanes;
        long double sum = 0, single = 0, pull = 0;
        for (size_t c = 0; c < CONNECTIONS; c++) {
            long double weight = at(weights, 0, c);
            if (sources[c] == node) pull += weight * at(deltas, 0, targets[c] * lanes + lane);
            if (targets[c] != node) continue;
            sum += weight * at(values, 0, sources[c] * lanes + lane);
            single += weight * at(values, 0, sources[c]);
        }
        expect_near("sum_nodes", at(sums, 0, i), sum, tolerance);
        expect_near("sum_single_nodes", at(singles, 0, node), single, tolerance);
        expect_near("pass_deltas_back", at(pulls, 0, i), pull, tolerance);
    }
    for (size_t c = 0; c < CONNECTIONS; c++) {
        long double total = 0;
        for (size_t lane = 0; lane < lanes; lane++)
            total += (long double)at(values, 0, sources[c] * lanes + lane) *
                     at(deltas, 0, targets[c] * lanes + lane);
        expect_near("add_wire_gradients", at(gradient, 0, c), total, tolerance);
    }
    release_matrices();
}
