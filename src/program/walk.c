#include "program/walk.h"

static void walk_each_tile(const Program *program, Walk walk, const Slice *slice) {
    Slice tile = *slice;
    size_t grain = slice->only_outputs ? program->forward_tile : program->grain;
    if (!program->workspace.keeps_all)
        tile.locality = slice->only_outputs ? LOCAL_FORWARD : LOCAL_BOTH_WAYS;
    for (size_t done = 0; done < slice->examples; done += grain) {
        tile.first = slice->first + done, tile.place = slice->place + done;
        tile.examples = smaller(slice->examples - done, grain);
        walk_plainly(walk, &tile);
        if (walk.meeting) walk.meeting->operation->summarise(walk.meeting, &tile, walk.goes_back);
    }
}

// Takes the nodes that come next and are all tiled, or all not, off the stretch.
static Stretch take_run(Stretch *rest, bool goes_back) {
    Node **from = goes_back ? rest->nodes + rest->count - 1 : rest->nodes;
    size_t count = 1;
    while (count < rest->count &&
           (*(goes_back ? from - count : from + count))->is_tiled == (*from)->is_tiled)
        count++;
    rest->count -= count;
    if (!goes_back) rest->nodes += count;
    return (Stretch){goes_back ? from + 1 - count : from, count};
}

void walk_in_tiles(const Program *program, Walk walk, const Slice *slice) {
    for (Stretch rest = walk.stretch; rest.count > 0;) {
        Walk run = {take_run(&rest, walk.goes_back), walk.goes_back, walk.done, nullptr};
        if (!run.stretch.nodes[0]->is_tiled) {
            walk_plainly(run, slice);
            continue;
        }
        if (rest.count == 0) run.meeting = walk.meeting, walk.meeting = nullptr;
        walk_each_tile(program, run, slice);
    }
    walk.stretch.count = 0;
    if (walk.meeting) walk_each_tile(program, walk, slice);
}
